"""Cells that look like a target for longer than any wave lasts."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import kernel
from .timing import Timing

Mask = NDArray[np.bool_]
# A twentieth of clutter windows favour a target. Simulated seas reach 0.3 over eight seconds.
SUSPECT_SHARE = 0.45
# Suspects that cover this share of the cells, and this many, in long runs are a change of sea.
SEA_SHARE, SEA_CELLS = 0.25, 12
# A cell is in doubt once it has been hit for longer than a burst, and this share of the time more.
BURST_S, DOUBT_SHARE = 0.75, 0.1
# An echo is steady where it has been within this speed of zero for most of this time.
STEADY_MPS, STEADY_S, STEADY_SHARE = 0.024, 1.5, 0.8
# A line's Doppler is known no better than to this share of a window's resolution.
FINEST_BINS = 0.25


@kernel
def _widen(cells: Mask, margin: int, out: Mask) -> None:
    marked = 0
    for cell in range(len(cells)):
        if cells[cell]:
            stop = min(cell + margin + 1, len(cells))
            for near in range(max(cell - margin, marked), stop):
                out[near] = True
            marked = stop


def widened(cells: Mask, margin: int) -> Mask:
    """`cells`, dilated by `margin` either way."""
    out = np.zeros(len(cells), bool)
    _widen(cells, margin, out)
    return out


class Steadiness:
    """Land, however many cells it fills, is neither a change of sea nor clutter."""

    def __init__(self, cells: int, timing: Timing, hz_per_mps: float) -> None:
        self._share = np.zeros(cells, np.float32)
        self._gain = np.float32(min(timing.step_s / STEADY_S, 0.2))
        self._limit_hz = max(STEADY_MPS * hz_per_mps, FINEST_BINS / timing.window_s)

    def add(self, hits: Mask, doppler_hz: NDArray[np.float32]) -> Mask:
        self._share += self._gain * ((hits & (np.abs(doppler_hz) < self._limit_hz)) - self._share)
        return self._share > STEADY_SHARE


class Persistence:
    def __init__(self, cells: int, timing: Timing, guard: int) -> None:
        self._burst_steps = (BURST_S + timing.window_s) / timing.step_s
        self._hits = np.zeros((timing.quarantine, cells), bool)
        self._count = np.zeros(cells, np.int32)
        self._step, self._guard = 0, guard

    def add(self, hits: Mask) -> Mask:
        """The cells that have been hit for much of the last `steps`."""
        row = self._hits[self._step % len(self._hits)]
        self._count += hits
        self._count -= row
        row[:], self._step = hits, self._step + 1
        return self._count >= SUSPECT_SHARE * len(self._hits)

    def in_doubt(self) -> Mask:
        """The cells that have been hit more than one burst and chance would explain."""
        return self._count > self._burst_steps + DOUBT_SHARE * min(self._step, len(self._hits))

    def is_sea(self, suspects: Mask) -> bool:
        """Whether the suspects are too many, and too joined up, to be targets."""
        least = max(SEA_SHARE * len(suspects), SEA_CELLS)
        if np.count_nonzero(suspects) < least:
            return False
        in_long_runs = widened(~widened(~suspects, self._guard + 1), self._guard + 1)
        return bool(np.count_nonzero(in_long_runs) >= least)
