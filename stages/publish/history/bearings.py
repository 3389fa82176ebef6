"""Which bearings were watched when, a second at a time."""

import math
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Slot N is the bearings from N to N + 1 quarters of a degree.
SLOTS_PER_DEGREE = 4
SLOTS = 360 * SLOTS_PER_DEGREE
SWEEP_S = 1.0
# Seconds that watched the same bearings are joined, up to this long.
LONGEST_SWEEP_S = 60.0


@dataclass
class Sweep:
    """From `start` to `stop`, each of the `slots` was in the beam for a window that was tested."""

    start: float
    stop: float
    slots: NDArray[np.bool_]

    def packed(self) -> bytes:
        return zlib.compress(np.packbits(self.slots).tobytes())


def unpacked_slots(data: bytes) -> NDArray[np.bool_]:
    return np.unpackbits(np.frombuffer(zlib.decompress(data), np.uint8)).view(bool)


def slots_in_beam(bearing_deg: float, beam_deg: float) -> NDArray[np.intp]:
    first = math.floor((bearing_deg - beam_deg / 2) * SLOTS_PER_DEGREE + 0.5)
    return (first + np.arange(max(round(beam_deg * SLOTS_PER_DEGREE), 1))) % SLOTS


class Sweeps:
    """`changed` holds each sweep under its start, until it is taken."""

    def __init__(self) -> None:
        self.changed: dict[float, Sweep] = {}
        self._latest: Sweep | None = None

    def add(self, start: float, stop: float, bearing_deg: float, beam_deg: float) -> None:
        sweep, slots = self._latest, slots_in_beam(bearing_deg, beam_deg)
        if sweep is None or not self._continues(sweep, start, slots):
            sweep = self._latest = Sweep(start, stop, np.zeros(SLOTS, bool))
        sweep.slots[slots] = True
        sweep.stop = stop
        self.changed[sweep.start] = sweep

    @staticmethod
    def _continues(sweep: Sweep, start: float, slots: NDArray[np.intp]) -> bool:
        if not sweep.start <= start <= sweep.stop + SWEEP_S:
            return False
        # An encoder's jitter may add a slot on each side.
        is_steady = (
            np.count_nonzero(sweep.slots) <= len(slots) + 2 and sweep.slots[slots[1:-1]].all()
        )
        is_steady = is_steady and sweep.slots[slots].any()
        return start - sweep.start < (LONGEST_SWEEP_S if is_steady else SWEEP_S)
