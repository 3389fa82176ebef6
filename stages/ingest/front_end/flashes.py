"""Noticing an antenna that turns, where the header does not say so."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...features.pulse_history import every
from ...records.stream import Samples
from .frames import Floats

# A beam of one degree at 40 turns a minute is on an echo for this long.
SAMPLE_S = 0.004
# A flash is this far over its cell's mean in the frames on either side, and in its own.
OVER_NEIGHBOURS, OVER_OWN = 14.0, 3.0
# More flashes at once than this share of the cells, or this number, are interference.
MOST_SHARE, MOST_FLASHES = 0.25, 32
# So many flashes in one cell, or the next, must be evenly spaced to within this time.
FLASHES, TOLERANCE_S = 5, 0.03
PERIODS_S = (0.8, 15.0)
KEPT_FLASHES = 4096
# The finding stands this long after its last flash.
STANDS_S = 60.0


class _Frame(NamedTuple):
    """The `sizes` (pulses, cells) of every few pulses from `start_s` on, and each cell's power."""

    start_s: float
    sizes: Floats
    mean: Floats
    peak: Floats


class Flashes:
    """A turning beam lights an echo for some milliseconds, once a turn. No sea is so regular."""

    def __init__(self, cells: int, prf_hz: float) -> None:
        self._cells, self._prf_hz = cells, prf_hz
        self._stride = max(round(SAMPLE_S * prf_hz), 1)
        self._frames: deque[_Frame] = deque(maxlen=3)
        self._time_s = 0.0
        # The latest flashes, in a ring.
        self._times_s = np.full(KEPT_FLASHES, -np.inf)
        self._flash_cells = np.full(KEPT_FLASHES, -2, np.int32)
        self._count = 0
        self._period_s = 0.0
        self._seen_s = -np.inf

    def learn(self, frame: list[Samples]) -> None:
        sizes = np.concatenate([np.abs(rows) for rows in every(frame, self._stride)])
        mean = np.einsum("pc,pc->c", sizes, sizes) / len(sizes)
        self._frames.append(_Frame(self._time_s, sizes, mean, sizes.max(0) ** 2))
        self._time_s += sum(map(len, frame)) / self._prf_hz
        if len(self._frames) < 3:
            return
        before, middle, after = self._frames
        level = OVER_NEIGHBOURS * np.maximum(before.mean, after.mean)
        cells = np.flatnonzero(middle.peak > np.maximum(level, OVER_OWN * middle.mean))
        if len(cells) > min(MOST_SHARE * self._cells, MOST_FLASHES):
            return
        for cell in cells.tolist():
            pulse = int(middle.sizes[:, cell].argmax()) * self._stride
            self._add(middle.start_s + pulse / self._prf_hz, cell)

    def findings(self) -> dict[str, str]:
        if self._time_s - self._seen_s > STANDS_S:
            return {}
        flashing = f"echoes flash past every {self._period_s:.1f} s"
        return {"antenna_turning": f"{flashing}, so the antenna seems to turn too fast"}

    def _add(self, time_s: float, cell: int) -> None:
        ages_s = time_s - self._times_s[np.abs(self._flash_cells - cell) <= 1]
        place = self._count % KEPT_FLASHES
        self._times_s[place], self._flash_cells[place] = time_s, cell
        self._count += 1
        if period_s := _period_s(ages_s):
            # A flash that is missed makes the period seem longer.
            self._period_s = min(period_s, self._period_s) if self.findings() else period_s
            self._seen_s = time_s


def _period_s(ages_s: NDArray[np.float64]) -> float | None:
    """The shortest period at which earlier flashes lead up to one now."""
    if len(ages_s) < FLASHES - 1:
        return None
    periods_s = np.sort(ages_s) / (FLASHES - 1)
    periods_s = periods_s[(periods_s > PERIODS_S[0]) & (periods_s < PERIODS_S[1])]
    for period_s in periods_s.tolist():
        wanted_s = period_s * np.arange(1, FLASHES - 1)
        if np.abs(ages_s[:, None] - wanted_s).min(0).max() < TOLERANCE_S:
            return period_s
    return None
