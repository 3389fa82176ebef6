"""A process's shared memory. It is a file with no name, so it goes with the last that maps it.

It starts with two counters for each borrower, which only that borrower writes: the latest message
that it has taken, and the oldest whose arrays it still holds.
"""

import math
import mmap
import os
import threading
import uuid
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..wire import DataType

# Only the part that has been used takes memory.
CAPACITY_BYTES = 512 << 20
# A smaller array costs little to send.
LEAST_BYTES = 256 << 10
MAX_BORROWERS = 256
TAKEN, OLDEST_HELD = range(2)


class Address(msgspec.Struct, frozen=True):
    """The process `pid` has the memory called `name` open as `fd`."""

    name: str
    pid: int
    fd: int

    def mapped(self) -> mmap.mmap | None:
        """None if that process has gone, or is in another container or under another user."""
        path = Path(f"/proc/{self.pid}/fd/{self.fd}")
        with suppress(OSError):
            if path.readlink().name.startswith(f"memfd:{self.name}"):
                with path.open("r+b") as file:
                    return mmap.mmap(file.fileno(), 0)
        return None


class Place(msgspec.Struct):
    """Where an array lies in the memory. `offset` and `strides` are in bytes."""

    dtype: DataType
    shape: tuple[int, ...]
    offset: int
    strides: tuple[int, ...]


class _Extent(NamedTuple):
    start: int
    stop: int
    array: weakref.ref[NDArray[Any]]


def counters_in(memory: mmap.mmap) -> NDArray[np.int64]:
    return np.ndarray((MAX_BORROWERS, 2), np.int64, memory)


class Pool:
    """Arrays in shared memory. One's place is used again only when no view of it is left.

    Raises OSError where there can be no such memory. Threads may share it.
    """

    def __init__(self, capacity_bytes: int = CAPACITY_BYTES) -> None:
        if not hasattr(os, "memfd_create"):
            raise OSError("only Linux has files with no name")
        name = f"seastare-{uuid.uuid4().hex}"
        fd = os.memfd_create(name)
        weakref.finalize(self, os.close, fd)
        os.ftruncate(fd, capacity_bytes)
        self.address = Address(name, os.getpid(), fd)
        self._memory = mmap.mmap(fd, capacity_bytes)
        self.counters = counters_in(self._memory)
        self._base = self.counters.ctypes.data
        self._extents: list[_Extent] = []
        self._lock = threading.Lock()

    def holding(self, array: NDArray[Any]) -> NDArray[Any]:
        """A copy in the pool. An array that is there already, is small or will not fit is kept."""
        if array.nbytes < LEAST_BYTES or self.place_of(array):
            return array
        copy = self._empty(array.shape, array.dtype)
        if copy is None:
            return array
        copy[...] = array
        return copy

    def place_of(self, array: NDArray[Any]) -> Place | None:
        offset = array.ctypes.data - self._base
        if not (array.size and 0 <= offset < len(self._memory)):
            return None
        dtype: Any = array.dtype.str
        return Place(dtype, array.shape, offset, array.strides)

    def _empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any] | None:
        """In the first gap that is long enough, so that as little memory as may be is touched."""
        pages = -(-math.prod(shape) * dtype.itemsize // mmap.PAGESIZE)
        size, start = pages * mmap.PAGESIZE, self.counters.nbytes
        with self._lock:
            self._extents = [each for each in self._extents if each.array() is not None]
            index = 0
            while index < len(self._extents) and self._extents[index].start < start + size:
                start = self._extents[index].stop
                index += 1
            if start + size > len(self._memory):
                return None
            array = np.ndarray(shape, dtype, self._memory, start)
            self._extents.insert(index, _Extent(start, start + size, weakref.ref(array)))
            return array


def pool_if_possible() -> Pool | None:
    with suppress(OSError):
        return Pool()
    return None
