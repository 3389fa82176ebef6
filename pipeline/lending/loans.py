"""The two ends of a link that lends arrays.

Every message says where the lender's pool is. Arrays travel in frames as usual until the borrower
has shown, by counting in the pool, that it can reach it.
"""

import mmap
import time
import weakref
from collections import deque
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..links import Link
from ..wire import Arrays, MalformedError, Message, fields_of
from .pool import OLDEST_HELD, TAKEN, Address, Place, Pool, counters_in

# A socket would hold hundreds of messages that only name their arrays, so the lender counts them.
IN_FLIGHT = 4
# A borrower that has taken nothing for this long may have died, and is sent frames again.
STALLED_S = 0.5
# How soon a lender looks again for room.
RETRY_S = 0.002


class Loan(msgspec.Struct):
    """A body's `loan`: this is message `number` to `borrower`, and its arrays are at `places`."""

    pool: Address
    borrower: int
    number: int
    places: dict[str, Place]


class Lender:
    """Used as its `link` is. It lends a message's arrays if they all lie in the `pool`.

    Each of a pool's links has its own number, `borrower`.
    """

    def __init__(self, link: Link, pool: Pool, borrower: int) -> None:
        self._link, self._pool, self._borrower = link, pool, borrower
        self._lent: deque[tuple[int, Arrays]] = deque()
        self._sent = self._taken = 0
        self._moved_s = time.monotonic()
        self._is_lending = False

    @property
    def has_room(self) -> bool:
        """For a message such as the last that had arrays."""
        return not self._must_wait() and self._link.has_room

    def send(self, message: Message) -> None:
        """Wait for room: this is the back-pressure."""
        places = self._places(message.arrays)
        while self._must_wait() and places:
            self._link.waiting()
            time.sleep(RETRY_S)
        if message.arrays:
            self._is_lending = bool(places)
        if not self._taken or self._is_full:
            places = {}
        self._link.send(self._numbered(message, places))
        if places:
            self._lent.append((self._sent, message.arrays))

    def offer(self, message: Message) -> bool:
        """Send only if there is room now. Nothing is lent."""
        return self._link.has_room and self._link.offer(self._numbered(message, {}))

    def _places(self, arrays: Arrays) -> dict[str, Place]:
        places = {name: at for name, array in arrays.items() if (at := self._pool.place_of(array))}
        return places if len(places) == len(arrays) else {}

    def _numbered(self, message: Message, places: dict[str, Place]) -> Message:
        if self._sent == self._taken:
            self._moved_s = time.monotonic()
        self._sent += 1
        loan = Loan(self._pool.address, self._borrower, self._sent, places)
        body = message.body | {"loan": fields_of(loan)}
        return Message(message.topic, message.pulse, body, {} if places else message.arrays)

    @property
    def _is_full(self) -> bool:
        return self._sent - self._taken >= IN_FLIGHT

    def _must_wait(self) -> bool:
        """It first reads the borrower's counters, and lets go of what has been given back."""
        counters = self._pool.counters[self._borrower].tolist()
        if counters[TAKEN] > self._taken:
            self._taken, self._moved_s = counters[TAKEN], time.monotonic()
        while self._lent and self._lent[0][0] < counters[OLDEST_HELD]:
            self._lent.popleft()
        is_behind = self._is_lending and self._taken > 0 and self._is_full
        return is_behind and time.monotonic() - self._moved_s < STALLED_S


class Borrower:
    """The receiving end. A lent array is read-only, and good for as long as any view of it is."""

    def __init__(self) -> None:
        self._pool: Address | None = None
        self._memory: mmap.mmap | None = None
        self._held: deque[tuple[int, weakref.ref[NDArray[Any]]]] = deque()

    def take(self, message: Message) -> None:
        """Add the arrays that were lent with `message`. Raises MalformedError if they are gone."""
        if "loan" not in message.body:
            return
        try:
            loan = msgspec.convert(message.body.pop("loan"), Loan)
            # A late message from a lender that has died must not displace its successor.
            if loan.pool != self._pool and (memory := loan.pool.mapped()) is not None:
                self._pool, self._memory = loan.pool, memory
                self._held.clear()
            if loan.pool == self._pool and self._memory is not None:
                message.arrays |= self._borrow(self._memory, loan)
            elif loan.places:
                raise ValueError("its arrays were in the memory of a stage that has gone")
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            raise MalformedError(str(error)) from None

    def _borrow(self, memory: mmap.mmap, loan: Loan) -> Arrays:
        arrays: Arrays = {}
        for name, place in loan.places.items():
            array = np.ndarray(place.shape, place.dtype, memory, place.offset, place.strides)
            array.flags.writeable = False
            arrays[name] = array
            self._held.append((loan.number, weakref.ref(array)))
        while self._held and self._held[0][1]() is None:
            self._held.popleft()
        counters = counters_in(memory)[loan.borrower]
        counters[OLDEST_HELD] = self._held[0][0] if self._held else loan.number
        counters[TAKEN] = loan.number
        return arrays
