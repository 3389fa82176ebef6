"""Cancelling the range sidelobes of several strong ships."""

import numpy as np

from ....records.stream import Samples, Stream
from .canceller import ShipCanceller
from .watch import Mask

MAX_SHIPS = 4


class Sidelobes:
    """A canceller for each ship, each working on what the one before has left.

    The last has no ship yet, and watches for the next.
    """

    def __init__(self, header: Stream, frame: int) -> None:
        self._header, self._frame = header, frame
        self._cancellers = [ShipCanceller(header, frame)]
        self._nothing = np.zeros(header.cells, bool)

    @property
    def ships(self) -> int:
        return sum(bool(each.ship) for each in self._cancellers)

    @property
    def shadowed(self) -> list[int]:
        return [cell for canceller in self._cancellers for cell in canceller.shadowed]

    def subtract(self, samples: Samples) -> Samples:
        held = self._nothing
        for canceller in self._cancellers:
            samples = canceller.subtract(samples, held)
            held = _with_ship(held, canceller)
        return samples

    def learn(self) -> None:
        """Call at the end of each frame."""
        held = self._nothing
        for canceller in self._cancellers:
            canceller.learn(held)
            held = _with_ship(held, canceller)
        *earlier, last = self._cancellers
        self._cancellers = [*(each for each in earlier if each.ship), last]
        if last.ship and len(self._cancellers) < MAX_SHIPS:
            self._cancellers.append(ShipCanceller(self._header, self._frame))

    def findings(self) -> dict[str, str]:
        places = [
            f"{each.ship[0]}-{each.ship[-1]}"
            for each in self._cancellers
            if each.ship and each.certain
        ]
        if not places:
            return {}
        echo = f"a strong echo in cells {', '.join(places)}"
        return {"range_sidelobes": f"{echo} has range sidelobes; they are being cancelled"}


def _with_ship(held: Mask, canceller: ShipCanceller) -> Mask:
    if not canceller.ship:
        return held
    held = held.copy()
    held[canceller.ship.start : canceller.ship.stop] = True
    return held
