"""A Doppler filter bank, with each filter set against the same filter of the references.

It needs no coherence, and knows at which speeds the sea around a cell has clutter. So it holds a
faint boat that is clear of the sea, and a target at carriers where the sea itself is a line.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ...numerics.lanes import LANES, Rows, get, if_greater, maximum, put, spread
from ..settings import CHIRP_NAMES, LASTING_NAMES, LINE_NAMES, PAPER_NAMES, PEAK_NAMES, SEA_NAMES
from . import columns as col
from . import constants as c
from .constants import FLOOR
from .references import reference_count
from .relative import Columns, wrapped
from .scales import Scales

_LINES_AT, _PER_LINE = len(PAPER_NAMES) + len(SEA_NAMES), len(LINE_NAMES)
_POWER, _CONTRAST = LINE_NAMES.index("power"), LASTING_NAMES.index("contrast")
_LASTING_AT, _PER_LASTING = len(PAPER_NAMES) + len(CHIRP_NAMES), len(LASTING_NAMES)
_PEAKS_AT, _PER_PEAK = _LASTING_AT + 2 * _PER_LASTING, len(PEAK_NAMES)
_HALVES_AT = _PEAKS_AT + 2 * _PER_PEAK


class _Filters(NamedTuple):
    """Each filter's power on one cell's scale. `downwind` is the speed of a turn with the sea."""

    own: Columns
    around: Columns
    contrast: Columns
    noise: float
    downwind: float


@helper
def _average(others: Rows, starts: NDArray, gains: NDArray, around: Rows, spare: Rows) -> float:
    """Fill `around` with the references' mean. Returns the noise: that mean's harmonic mean."""
    inverses = spread(0)
    for row in range(len(around)):
        total = spread(0)
        for rank in range(len(starts)):
            total += get(others, starts[rank] + row) * gains[rank]
        mean = total * (1 / len(starts)) + FLOOR
        put(around, row, mean)
        inverses += 1 / mean
    put(spare, 0, inverses)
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
    put(spare, 0, best)
    put(spare, 1, best_row)
    winner = 0
    for lane in range(LANES):
        if spare[0, lane] > spare[0, winner]:
            winner = lane
    return int(spare[1, winner]) * LANES + winner


@helper
def _filter_at(turns: float, count: int) -> int:
    return int(np.floor(turns * count + c.ROUNDING)) % count


@helper
def _lasting_features(profile: Columns, filters: _Filters, out: Columns) -> None:
    for index, line in enumerate((col.SLOW_LINE, col.FAST_LINE)):
        first, earlier = _LASTING_AT + index * _PER_LASTING, _LINES_AT + index * _PER_LINE
        turns = profile[line + col.TURNS]
        at = _filter_at(turns, len(filters.own))
        shortfall = profile[line + col.WEAKEST_POWER] - profile[line + col.POWER]
        out[first] = profile[line + col.ENDS]
        out[first + 1] = profile[line + col.DEPTH]
        out[first + 2] = profile[line + col.DURATION]
        out[first + 3] = out[earlier + _POWER] + shortfall
        out[first + 4] = turns * filters.downwind
        out[first + 5] = np.log(filters.contrast[at] + FLOOR)
        out[first + 6] = np.log(filters.around[at] / filters.noise)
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
    out[0] = np.log(contrast + FLOOR)
    out[1] = wrapped(at / count) * filters.downwind
    out[2] = np.log(filters.around[at] / filters.noise)
    height = (filters.own[at] + FLOOR) * (far + 1 - near)
    out[3] = np.log(height / max(above, below))
    out[4] = np.log(height / min(above, below))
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
    if np.log(filters.contrast[at] + FLOOR) > line_contrast + c.SURE_CONTRAST:
        echo[1] = wrapped(at / len(filters.own)) * prf_hz
        echo[2] = np.log(filters.own[at] + FLOOR) + 2 * np.log(profile[col.PEAK])


@kernel
def add_bank_features(
    columns: Columns,
    tested: NDArray[np.int64],
    others: Columns,
    references: NDArray[np.int64],
    gains: Columns,
    scales: Scales,
    prf_hz: float,
    values: Columns,
    echo: Columns,
) -> None:
    """After `relate`, fill the rest of `values`. A sure peak takes a line's place in `echo`."""
    first = col.LEVELS + scales.levels
    other_rows = others.reshape(-1, LANES)
    starts = (references * others.shape[1] + first) // LANES
    around = np.empty(scales.filters, np.float32)
    around_rows, spare = around.reshape(-1, LANES), np.empty((2, LANES), np.float32)
    wrapping = np.empty(scales.filters + 2 * LANES, np.float32)
    contrast, lone = wrapping[LANES:-LANES], np.empty(scales.filters, np.float32)
    contrast_rows, lone_rows = contrast.reshape(-1, LANES), lone.reshape(-1, LANES)
    for index, cell in enumerate(tested):
        count = reference_count(references[index])
        if not count:
            continue
        profile, out = columns[cell], values[index]
        noise = _average(other_rows, starts[index, :count], gains[index], around_rows, spare)
        filters = _Filters(profile[first:], around, contrast, noise, _downwind(around, scales))
        _fill_contrast(filters.own.reshape(-1, LANES), around_rows, noise, contrast_rows)
        _fill_lone(wrapping, lone)
        _lasting_features(profile, filters, out)
        clear = _peak(lone_rows, around_rows, c.CLEAR_LEVEL * noise, spare)
        highest = _peak(contrast_rows, around_rows, np.inf, spare)
        _peak_features(profile, filters, clear, lone[clear], out[_PEAKS_AT:])
        _peak_features(profile, filters, highest, contrast[highest], out[_PEAKS_AT + _PER_PEAK :])
        if scales.filter_half_bins == 0:
            _prefer_peak(profile, filters, highest, prf_hz, out, echo[index])
