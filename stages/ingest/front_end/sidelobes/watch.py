"""Cheap signs of a strong echo: a cell that stands out, or a pulse that jumps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....records.stream import Samples
from ..frames import TINY, Floats, columns, finite, mean_power, power
from . import fitting

Mask = NDArray[np.bool_]

# About this many pulses give each cell's power.
PROFILE_PULSES = 16
# The sea's level is read in zones of this many cells.
ZONE_CELLS = 64
# An echo with less of its power than this away from zero Doppler is land.
MOVING_SHARE = 0.2
# A ship has come at once if a pulse has this much more energy than any in the frame before, and a
# peak this far over its surroundings, which have themselves risen by the third figure.
JUMP, JUMP_CONTRAST, JUMP_BESIDE = 3.0, 40.0, 3.0
# One pulse shows a hull only roughly.
JUMP_MARGIN_CELLS = 3


class Profile(NamedTuple):
    """Each cell's `power`, that over the sea's, and whether its echo is `moving`."""

    power: Floats
    contrast: Floats
    moving: Mask

    @classmethod
    def of(cls, pieces: list[Samples], held: Mask) -> "Profile":
        """The `held` cells are given no contrast."""
        stride = max(sum(map(len, pieces)) // PROFILE_PULSES, 1)
        some = columns(pieces, range(len(held)), stride)
        total = mean_power(some)
        if not np.isfinite(total).all():
            some = finite(some)
            total = mean_power(some)
        contrast = np.where(held, 0, total) / (_sea_level(total) + TINY)
        steady = power(some.sum(0)) / len(some) ** 2
        return cls(total, contrast, steady < (1 - MOVING_SHARE) * total)


class Arrival(NamedTuple):
    """A ship that came at once in `row`, with `peak_power` in cell `peak`."""

    row: int
    cells: range
    peak: int
    peak_power: float

    def was_a_spike(self, pieces: list[Samples]) -> bool:
        """From the pulses that start with its own."""
        since = power(finite(columns(pieces, range(self.peak, self.peak + 1))))[1:]
        return bool(len(since) and np.median(since) < self.peak_power / JUMP_CONTRAST)


class JumpWatch:
    """Reads every pulse's energy, so that not one pulse of a new ship's sidelobes need pass."""

    def __init__(self, gap: int) -> None:
        self._gap = gap
        self._energy = 0.0
        self._jump_energy = np.inf

    def arrival(self, samples: Samples, held: Mask, before: Profile | None) -> Arrival | None:
        """Only the first jump in a frame is looked into."""
        parts = np.ascontiguousarray(samples[:, ~held] if held.any() else samples).view(np.float32)
        energy = np.vecdot(parts, parts)
        most = float(np.fmax.reduce(energy, initial=0))
        self._energy = max(self._energy, most)
        if most <= self._jump_energy or before is None:
            return None
        row = int(np.argmax(energy.astype(float) > self._jump_energy))
        self._jump_energy = np.inf
        now = np.where(held, 0, power(finite(samples[row]).astype(complex)))
        rise = now / (before.power + TINY)
        peak = int(now.argmax())
        cells = fitting.widened(fitting.hull(now, peak, self._gap), JUMP_MARGIN_CELLS, len(now))
        stands_out = all(
            each[peak] > JUMP_CONTRAST * fitting.level_beside(each, cells) for each in (now, rise)
        )
        if stands_out and fitting.level_beside(rise, cells) > JUMP_BESIDE:
            return Arrival(row, cells, peak, float(now[peak]))
        return None

    def end_frame(self, watched_all: bool) -> None:
        self._jump_energy = JUMP * self._energy if watched_all and self._energy else np.inf
        self._energy = 0.0


def _sea_level(cell_power: Floats) -> Floats:
    """For each cell, the power that a third of the cells in its zone are under."""
    cells = len(cell_power)
    size = min(ZONE_CELLS, cells)
    # The last zone ends with the swath, so it may overlap the one before.
    starts = np.minimum(np.arange(0, cells, size), cells - size)
    zones = cell_power[starts[:, None] + np.arange(size)]
    return np.repeat(np.sort(zones)[:, size // 3], size)[:cells]
