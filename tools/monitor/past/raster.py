"""Any span of the history's picture, at the size at which it is to be shown."""

import math
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....stages.publish.history.entries import Period
from ....stages.publish.history.reader import History
from ....stages.publish.history.rows import (
    COARSE,
    DETECTED,
    FINE,
    MEDIUM,
    PER_SCORE,
    POWER,
    SCORE,
    THRESHOLD,
    Axis,
    Grain,
    Row,
    Shades,
    as_planes,
)

Mode = Literal["score", "power"]
# A pixel's byte is 0 for nothing, up to SEA_TOP for the sea, and above that for a detection.
SEA_TOP = 199
# Scores this far under the threshold are the darkest.
SCORE_DEPTH = 10.0
# Over a long span every cell has had a false alarm, so a smaller share of windows is not marked.
LEAST_SHARE = 0.04
_SEA = [0x05080F, 0x0B1730, 0x14305C, 0x1F5A8F, 0x3F94C4, 0xA6DCF2]
_STOPS: dict[Mode, list[int]] = {"score": [*[_SEA[0]] * 4, _SEA[1], *_SEA[1:]], "power": _SEA}
_DETECTION = [0x6B5220, 0xFFB000]


class Swath(NamedTuple):
    """From `near` to `far`, in metres or else in cells. `cell` is the size of the smallest."""

    near: float
    far: float
    cell: float
    in_metres: bool

    @classmethod
    def of(cls, periods: list[Period]) -> "Swath":
        """All that they cover, in the unit of the latest."""
        axes = [Axis.of(period.conditions.header) for period in periods]
        in_metres = axes[-1].first_m is not None
        alike = {axis for axis in axes if (axis.first_m is not None) == in_metres}
        return cls(
            near=min(axis.place(-0.5) for axis in alike),
            far=max(axis.place(axis.cells - 0.5) for axis in alike),
            cell=min(axis.spacing_m or 1.0 for axis in alike),
            in_metres=in_metres,
        )


class Grid(NamedTuple):
    """`lines` of `line_s` from `start`, and `columns` across the `swath`."""

    start: float
    line_s: float
    lines: int
    swath: Swath
    columns: int

    def lines_of(self, row: Row) -> slice:
        """Those whose middles it covers, so that none is skipped; or else the one that it is in."""
        first, stop = ((at - self.start) / self.line_s for at in (row.start, row.stop))
        low, high = math.ceil(first - 0.5), math.ceil(stop - 0.5)
        if low >= high:
            low = math.floor((first + stop) / 2)
            high = low + 1
        return slice(max(low, 0), max(high, 0))


def grains_for(line_s: float) -> tuple[Grain, ...]:
    """The first suits best. The others fill in what it no longer holds, or does not hold yet."""
    if line_s < MEDIUM.row_s / 2:
        return FINE, MEDIUM
    return (MEDIUM, FINE) if line_s < COARSE.row_s / 3 else (COARSE, MEDIUM, FINE)


def render(history: History, grid: Grid) -> Shades:
    """(lines, 3, columns), oldest first: the highest along the range, and the mean in time."""
    totals = np.zeros((grid.lines, 3, grid.columns), np.float32)
    counts = np.zeros_like(totals)
    for grain in grains_for(grid.line_s):
        for first, stop in stretches(counts[:, DETECTED, 0] == 0):
            hole = grid._replace(start=grid.start + first * grid.line_s, lines=stop - first)
            hole_totals, hole_counts = totals[first:stop], counts[first:stop]
            for row in history.rows(grain, hole.start, hole.start + hole.lines * hole.line_s):
                if (row.axis.first_m is not None) == grid.swath.in_metres:
                    planes, lines = _across(row, grid), hole.lines_of(row)
                    counted = planes > 0
                    counted[DETECTED] = True
                    hole_totals[lines] += planes * np.float32(row.windows)
                    hole_counts[lines] += counted * np.float32(row.windows)
    return as_planes(totals, counts)


def pixels(planes: Shades, mode: Mode) -> Shades:
    """(lines, columns), to be coloured by `palette`."""
    darkest = THRESHOLD - SCORE_DEPTH * PER_SCORE
    plane, limits = (SCORE, (darkest, THRESHOLD)) if mode == "score" else (POWER, (1, 255))
    shades = np.arange(256)
    sea = np.where(shades > 0, np.interp(shades, limits, (1, SEA_TOP)), 0).astype(np.uint8)
    marks = np.interp(np.sqrt(shades / 255), (LEAST_SHARE**0.5, 1), (SEA_TOP + 1, 255))
    shares = planes[:, DETECTED]
    return np.where(
        shares > LEAST_SHARE * 255, marks.astype(np.uint8)[shares], sea[planes[:, plane]]
    )


def palette(mode: Mode) -> Shades:
    """(256, 4): red, green, blue and opacity."""
    colours = np.zeros((256, 4), np.uint8)
    colours[1 : SEA_TOP + 1] = _ramp(_STOPS[mode], SEA_TOP)
    colours[SEA_TOP + 1 :] = _ramp(_DETECTION, 255 - SEA_TOP)
    return colours


def _ramp(stops: list[int], count: int) -> NDArray[np.float64]:
    channels = np.array([[*stop.to_bytes(3), 255] for stop in stops]).T
    places = np.linspace(0, len(stops) - 1, count)
    return np.stack([np.interp(places, np.arange(len(stops)), each) for each in channels], 1)


def stretches(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    found, start = [], 0
    for flag, run in groupby(flags.tolist()):
        stop = start + len(list(run))
        if flag:
            found.append((start, stop))
        start = stop
    return found


def _across(row: Row, grid: Grid) -> Shades:
    """(3, columns). A column shows the highest of its bins, so one cell among thousands shows."""
    choices, inside = _bins_by_column(row.axis, row.planes.shape[1], grid.swath, grid.columns)
    return row.planes.take(choices, axis=1).max(1) * inside


@lru_cache(64)
def _bins_by_column(
    axis: Axis, bins: int, swath: Swath, columns: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each column's bins, as (most, columns) with repeats, and whether it has any."""
    cells = np.linspace(axis.cell(swath.near), axis.cell(swath.far), columns + 1)
    edges = (cells + 0.5) * bins / axis.cells
    starts, stops = np.ceil(edges[:-1] - 0.5), np.ceil(edges[1:] - 0.5)
    middles = np.floor((edges[:-1] + edges[1:]) / 2)
    starts, stops = np.where(starts < stops, (starts, stops), (middles, middles + 1)).clip(0, bins)
    steps = np.arange(max((stops - starts).max(), 1))[:, None]
    return np.minimum(starts + steps, stops - 1).clip(0).astype(np.intp), starts < stops
