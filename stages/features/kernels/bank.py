"""A Doppler filter bank, with each filter set against the same filter of the references.

It needs no coherence, and knows at which speeds the sea around a cell has clutter. So it holds a
faint boat that is clear of the sea, and a target at carriers where the sea itself is a line.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ...numerics.lanes import (
    LANES,
    Rows,
    get,
    if_greater,
    maximum,
    prefetch,
    put,
    rows,
    share_lanes,
    spread,
)
from ..settings import CHIRP_NAMES, LASTING_NAMES, LINE_NAMES, PAPER_NAMES, PEAK_NAMES, SEA_NAMES
from . import columns as col
from . import constants as c
from .constants import FLOOR
from .references import AHEAD_CELLS, reference_count
from .relative import Columns, nearest_step, wrapped
from .scales import Scales

_LINES_AT, _PER_LINE = len(PAPER_NAMES) + len(SEA_NAMES), len(LINE_NAMES)
_POWER, _CONTRAST = LINE_NAMES.index("power"), LASTING_NAMES.index("contrast")
_LASTING_AT, _PER_LASTING = len(PAPER_NAMES) + len(CHIRP_NAMES), len(LASTING_NAMES)
_PEAKS_AT, _PER_PEAK = _LASTING_AT + 2 * _PER_LASTING, len(PEAK_NAMES)
_HALVES_AT = _PEAKS_AT + 2 * _PER_PEAK


class BankScratch(NamedTuple):
    """Working memory for one cell. Each array of rows is a view of the array of the same name."""

    around: Columns
    around_rows: Rows
    wrapping: Columns  # the contrast, with a row's room at each end
    wrapping_rows: Rows
    lone: Columns
    lone_rows: Rows
    spare: Rows


def bank_scratch(scales: Scales, allocate: Callable[..., Rows] = rows) -> BankScratch:
    count = scales.filters // LANES
    views = []
    for each in (allocate(count), allocate(count + 2), allocate(count)):
        views += [each.reshape(*each.shape[:-2], each.shape[-2] * LANES), each]
    return BankScratch(*views, spare=allocate(2))


class _Filters(NamedTuple):
    """Each filter's power on one cell's scale. `downwind` is the speed of a turn with the sea."""

    own: Columns
    around: Columns
    contrast: Columns
    noise: float
    downwind: float


@helper
def _average(
    others: Rows, first: int, parts: int, near: NDArray, gains: NDArray, around: Rows, spare: Rows
) -> float:
    """Fill `around` with the references' mean. Returns the noise: that mean's harmonic mean.

    Each profile in `others` has `parts` rows, and its filters begin at row `first`.
    """
    inverses = spread(0)
    for row in range(len(around)):
        total = spread(0)
        prefetch(others, ((near[0] + AHEAD_CELLS) * parts + first + row) * LANES)
        for rank in range(len(near)):
            total += get(others, near[rank] * parts + first + row) * gains[rank]
        mean = total * (1 / len(near)) + FLOOR
        put(around, row, mean)
        inverses += 1 / mean
    put(spare, 0, inverses)
    share_lanes()
    total = 0.0
    for lane in range(LANES):
        total += spare[0, lane]
    return around.size / total


@helper
def _fill_contrast(own: Rows, around: Rows, noise: float, contrast: Rows) -> None:
    """Up to twice the noise, the references' mean is only a rough measure of that noise."""
    for row in range(len(around)):
        level = maximum(get(around, row) - noise, spread(noise))
        put(contrast, row, (get(own, row) + FLOOR) / level)
    share_lanes()


@helper
def _fill_lone(wrapping: Columns, lone: Columns) -> None:
    """Each filter's contrast over that of the filters on its louder side, where they are raised.

    So a line keeps its contrast, and the edge of the cell's own clutter, or a burst, does not.
    `wrapping` is the contrast with room at each end, which is filled here from the other end.
    """
    count, (near, far) = len(lone), c.BESIDE_FILTERS
    for step in range(LANES):
        wrapping[step] = wrapping[count + step]
        wrapping[count + LANES + step] = wrapping[LANES + step]
    here = wrapping[LANES:]
    near_below, far_below = wrapping[LANES - near :], wrapping[LANES - far :]
    near_above, far_above = wrapping[LANES + near :], wrapping[LANES + far :]
    for at in range(count):
        beside = max(near_below[at] + far_below[at], near_above[at] + far_above[at])
        raised = beside * np.float32(0.5) - np.float32(c.CLEAR_LEVEL - 1)
        lone[at] = here[at] / max(raised, np.float32(1))


@helper
def _peak(contrasts: Rows, around: Rows, highest: float, spare: Rows) -> int:
    """The filter of the greatest contrast, of those where the references are under `highest`."""
    best, best_row = spread(-1), spread(0)
    for row in range(len(around)):
        contrast = if_greater(get(around, row), highest, spread(-1), get(contrasts, row))
        best_row, best = if_greater(contrast, best, row, best_row), maximum(contrast, best)
    share_lanes()
    put(spare, 0, best)
    put(spare, 1, best_row)
    share_lanes()
    winner, most = 0, spare[0, 0]
    for lane in range(LANES):
        if spare[0, lane] > most:
            winner, most = lane, spare[0, lane]
    return int(spare[1, winner]) * LANES + winner


@helper
def _lasting_features(profile: Columns, filters: _Filters, out: Columns) -> None:
    for index, line in enumerate((col.SLOW_LINE, col.FAST_LINE)):
        first, earlier = _LASTING_AT + index * _PER_LASTING, _LINES_AT + index * _PER_LINE
        turns = profile[line + col.TURNS]
        at = nearest_step(turns, len(filters.own))
        shortfall = profile[line + col.WEAKEST_POWER] - profile[line + col.POWER]
        out[first] = profile[line + col.ENDS]
        out[first + 1] = profile[line + col.DEPTH]
        out[first + 2] = profile[line + col.DURATION]
        out[first + 3] = out[earlier + _POWER] + shortfall
        out[first + 4] = turns * filters.downwind
        out[first + 5] = math.log(filters.contrast[at] + FLOOR)
        out[first + 6] = math.log(filters.around[at] / filters.noise)
        out[first + 7] = profile[line + col.CLARITY]
        out[first + 8] = profile[line + col.TILT]
        out[first + 9] = profile[line + col.BOW]
    out[_HALVES_AT] = profile[col.HALVES]
    out[_HALVES_AT + 1] = profile[col.BETTER_HALF]


@helper
def _peak_features(
    profile: Columns, filters: _Filters, at: int, contrast: float, out: Columns
) -> None:
    count, (near, far) = len(filters.own), c.SIDE_FILTERS
    above, below, gain = FLOOR, FLOOR, 0.0
    for step in range(near, far + 1):
        above += filters.own[(at + step) % count]
        below += filters.own[(at - step) % count]
    for line in (col.SLOW_LINE, col.FAST_LINE):
        if abs(wrapped(profile[line + col.TURNS] - at / count)) * count < near:
            gain = max(gain, profile[line + col.GAIN])
    out[0] = math.log(contrast + FLOOR)
    out[1] = wrapped(at / count) * filters.downwind
    out[2] = math.log(filters.around[at] / filters.noise)
    height = (filters.own[at] + FLOOR) * (far + 1 - near)
    out[3] = math.log(height / max(above, below))
    out[4] = math.log(height / min(above, below))
    out[5] = gain


@helper
def _downwind(around: Columns, scales: Scales) -> float:
    """The speed of a turn a pulse, signed by the way that the sea drifts. Rain is mostly faster."""
    count, closing = len(around), 0.0
    for at in range(1, min(int(c.DRIFT_MPS / scales.speed_per_turn * count), count // 4) + 1):
        closing += around[at] - around[count - at]
    return scales.speed_per_turn if closing >= 0 else -scales.speed_per_turn


@helper
def _prefer_peak(
    profile: Columns, filters: _Filters, at: int, prf_hz: float, out: Columns, echo: Columns
) -> None:
    """Where the sea itself is a line, the most coherent line need not be the target's."""
    faster = profile[col.FAST_LINE + col.GAIN] > profile[col.SLOW_LINE + col.GAIN]
    line_contrast = out[_LASTING_AT + (_PER_LASTING if faster else 0) + _CONTRAST]
    if math.log(filters.contrast[at] + FLOOR) > line_contrast + c.SURE_CONTRAST:
        echo[1] = wrapped(at / len(filters.own)) * prf_hz
        echo[2] = math.log(filters.own[at] + FLOOR) + 2 * math.log(profile[col.PEAK])


@helper
def add_cell_bank_features(
    profile: Columns,
    profile_rows: Rows,
    others: Rows,
    references: NDArray[np.int64],
    gains: Columns,
    scales: Scales,
    prf_hz: float,
    work: BankScratch,
    out: Columns,
    echo: Columns,
) -> None:
    """For one cell. `others` holds the references' profiles, flattened to (rows, LANES)."""
    near, first = references[: reference_count(references)], col.LEVELS + scales.levels
    if not len(near):
        return
    around, spare = work.around_rows, work.spare
    contrast, contrast_rows = work.wrapping[LANES:-LANES], work.wrapping_rows[1:-1]
    noise = _average(others, first // LANES, len(profile_rows), near, gains, around, spare)
    downwind = _downwind(work.around, scales)
    filters = _Filters(profile[first:], work.around, contrast, noise, downwind)
    _fill_contrast(profile_rows[first // LANES :], around, noise, contrast_rows)
    _fill_lone(work.wrapping, work.lone)
    _lasting_features(profile, filters, out)
    clear = _peak(work.lone_rows, around, c.CLEAR_LEVEL * noise, spare)
    highest = _peak(contrast_rows, around, np.inf, spare)
    _peak_features(profile, filters, clear, work.lone[clear], out[_PEAKS_AT:])
    _peak_features(profile, filters, highest, contrast[highest], out[_PEAKS_AT + _PER_PEAK :])
    if scales.filter_half_bins == 0:
        _prefer_peak(profile, filters, highest, prf_hz, out, echo)
    share_lanes()


@kernel
def add_bank_features(
    columns: Columns,
    column_rows: Rows,
    tested: NDArray[np.int64],
    others: Rows,
    references: NDArray[np.int64],
    gains: Columns,
    scales: Scales,
    prf_hz: float,
    work: BankScratch,
    values: Columns,
    echo: Columns,
) -> None:
    """After `relate`, fill the rest of `values`. A sure peak takes a line's place in `echo`.

    `column_rows` is `columns` as (cells, rows, LANES).
    """
    for at in range(len(tested)):
        own, own_rows = columns[tested[at]], column_rows[tested[at]]
        near, out = references[at], values[at]
        add_cell_bank_features(
            own, own_rows, others, near, gains[at], scales, prf_hz, work, out, echo[at]
        )
