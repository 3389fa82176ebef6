"""Where references may lie, and how the range axis is cut into shards that overlap by that much."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .settings import FeatureSettings

MIN_GUARD_CELLS = 2
# References are sought this far either way: past the longest ship.
REACH_M, MIN_REACH_CELLS, MAX_REACH_CELLS = 400.0, 32, 256
# With fewer cells than this, a cell's references are windows from its own past.
FEW_CELLS = 8
PAST_COLUMNS = 16


class Layout(NamedTuple):
    """`group` is 0 across range. For a cell's own past it is the columns that each cell has."""

    guard: int
    reach: int
    group: int

    def tested(self, columns: int) -> NDArray[np.int64]:
        return np.arange(0, columns, self.group or 1)


def guard_cells(settings: FeatureSettings, cell_spacing_m: float | None) -> int:
    cells = math.ceil(settings.guard_m / cell_spacing_m - 0.01) if cell_spacing_m else 0
    return min(max(MIN_GUARD_CELLS, cells), MAX_REACH_CELLS // 2)


def make_layout(settings: FeatureSettings, cells: int, cell_spacing_m: float | None) -> Layout:
    if cells < FEW_CELLS:
        return Layout(0, PAST_COLUMNS, PAST_COLUMNS)
    guard = guard_cells(settings, cell_spacing_m)
    reach = math.ceil(REACH_M / cell_spacing_m) if cell_spacing_m else 0
    return Layout(guard, min(max(reach, MIN_REACH_CELLS, 2 * guard), MAX_REACH_CELLS), 0)


class Shard(NamedTuple):
    """Cells `first` to `stop`, which need the samples of cells `low` to `high`."""

    low: int
    first: int
    stop: int
    high: int


def shards(first: int, stop: int, count: int, reach: int, cells: int) -> list[Shard]:
    edges = np.linspace(first, stop, count + 1).round().astype(int).tolist()
    return [Shard(max(a - reach, 0), a, b, min(b + reach, cells)) for a, b in pairwise(edges)]
