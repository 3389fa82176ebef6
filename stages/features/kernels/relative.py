"""From profiles to features: each cell set against its references."""

import math

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ...numerics.lanes import LANES, prefetch
from ..settings import LINE_NAMES, PAPER_NAMES, SEA_NAMES
from . import columns as col
from . import constants as c
from .references import AHEAD_CELLS, CENSORED, CLEAN, DEAD, reference_count
from .scales import Scales

Columns = NDArray[np.float32]
_PAPER, _SEA, _PER_LINE = len(PAPER_NAMES), len(SEA_NAMES), len(LINE_NAMES)
# Squares of images scaled by more than this would overflow float32.
_MAX_GAIN = 1e12


@helper
def grade_cell(own: Columns) -> tuple[int, float]:
    """A cell's fitness as a reference, and its mean amplitude."""
    gain = max(own[col.SLOW_LINE + col.GAIN], own[col.FAST_LINE + col.GAIN])
    grade = DEAD if own[col.PEAK] == 0 else CENSORED if gain > c.CENSOR_GAIN else CLEAN
    return grade, np.float64(own[col.PEAK]) * own[col.AMPLITUDE]


@kernel
def grade_cells(columns: Columns) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    grade, amplitude = np.empty(len(columns), np.int8), np.empty(len(columns))
    for cell in range(len(columns)):
        grade[cell], amplitude[cell] = grade_cell(columns[cell])
    return grade, amplitude


@helper
def wrapped(turns: float) -> float:
    return turns - math.floor(turns + 0.5)


@helper
def nearest_step(turns: float, count: int) -> int:
    """Of `count` steps around the circle of Doppler."""
    return int(math.floor(turns * count + c.ROUNDING)) % count  # noqa: RUF046 - a float on a GPU


@helper
def _line_features(
    own: Columns, others: Columns, near: NDArray, loudness: float, scales: Scales, out: Columns
) -> None:
    """`loudness` is the references' mean amplitude, on the cell's own scale."""
    sea = math.atan2(own[col.CENTROID_IM], own[col.CENTROID_RE]) / (2 * np.pi) / scales.presum
    unit = scales.speed_per_turn
    centroid, length, gain, log_scale, scale = 0j, 0.0, 0.0, 0.0, 1.0
    for other in near:
        theirs = complex(others[other, col.CENTROID_RE], others[other, col.CENTROID_IM])
        centroid, length = centroid + theirs, length + math.sqrt((theirs * theirs.conjugate()).real)
        gain += others[other, col.SLOW_LINE + col.GAIN]
        scale *= np.float64(others[other, col.PEAK]) / own[col.PEAK]
        if not 1 / _MAX_GAIN < scale < _MAX_GAIN:  # a logarithm is slow, so it is taken seldom
            log_scale, scale = log_scale + math.log(scale), 1.0
    log_scale += math.log(scale)
    out[_PAPER] = abs(sea) * unit
    out[_PAPER + 1] = 1 - math.hypot(own[col.CENTROID_RE], own[col.CENTROID_IM])
    out[_PAPER + 2] = (
        abs(math.atan2(centroid.imag, centroid.real)) / (2 * np.pi) * unit / scales.presum
    )
    out[_PAPER + 3] = 1 - length / len(near)
    if scales.filters:  # version 2 gives the spreads as RMS widths
        for at in (_PAPER + 1, _PAPER + 3):
            out[at] = math.sqrt(2 * max(out[at], 0)) / (2 * np.pi) * unit / scales.presum
    out[_PAPER + 4] = gain / len(near)
    for index, line in enumerate((col.SLOW_LINE, col.FAST_LINE)):
        at, turns = _PAPER + _SEA + index * _PER_LINE, own[line + col.TURNS]
        for column in range(col.POWER):
            out[at + column] = own[line + column]
        place = col.LEVELS + nearest_step(turns, scales.levels)
        common, level = 0, log_scale
        for other in near:
            common += abs(others[other, line + col.TURNS] - turns) < scales.same_line_turns
            level += others[other, place]
        at += col.POWER
        out[at] = own[line + col.POWER] - 2 * math.log(loudness)
        out[at + 1] = abs(turns) * unit
        out[at + 2] = wrapped(turns - sea) * (unit if sea >= 0 else -unit)
        out[at + 3] = common / len(near)
        out[at + 4] = own[line + col.POWER] - 2 * level / len(near)
        out[at + 5] = own[place] - level / len(near)


@helper
def relate_cell(
    own: Columns,
    others: Columns,
    references: NDArray[np.int64],
    scales: Scales,
    prf_hz: float,
    out: Columns,
    echo: Columns,
    gains: Columns,
) -> None:
    """One row of each of the arrays of `relate`."""
    count = reference_count(references)
    if own[col.PEAK] == 0 or count < 2:
        for rank in range(count):
            references[rank] = -1
        return
    loudness, height, entropy = 0.0, 0.0, 0.0
    for rank in range(count):
        other = others[references[rank]]
        ratio = min(max(np.float64(other[col.PEAK]) / own[col.PEAK], 1 / _MAX_GAIN), _MAX_GAIN)
        gains[rank] = min(ratio * ratio, _MAX_GAIN)
        loudness += ratio * other[col.AMPLITUDE] / count
        height += other[col.PEAK_HEIGHT] / count
        entropy += other[col.ENTROPY] / count
    out[0] = own[col.HURST]
    out[1] = own[col.AMPLITUDE] / loudness
    out[2] = own[col.PEAK_HEIGHT] / max(height, 1e-6)
    out[3] = own[col.ENTROPY] / max(entropy, 1e-6)
    turns = own[col.PEAK_TURNS]
    if len(out) > _PAPER:
        _line_features(own, others, references[:count], loudness, scales, out)
        faster = own[col.FAST_LINE + col.GAIN] > own[col.SLOW_LINE + col.GAIN]
        line = col.FAST_LINE if faster else col.SLOW_LINE
        turns = own[line + col.TURNS]
        echo[2] = own[line + col.POWER] + 2 * math.log(own[col.PEAK])
    else:
        echo[2] = 2 * math.log(np.float64(own[col.PEAK]) * own[col.AMPLITUDE])
    echo[0], echo[1] = own[col.PEAK] * own[col.AMPLITUDE], turns * prf_hz


@kernel
def relate(
    columns: Columns,
    tested: NDArray[np.int64],
    others: Columns,
    references: NDArray[np.int64],
    scales: Scales,
    prf_hz: float,
    values: Columns,
    echo: Columns,
) -> Columns:
    """Fill `values` but for the ridge, and `echo`; return the gains of the references' images.

    A dead cell, or one with under two references, is left as zeros and loses its references.
    """
    gains = np.zeros(references.shape, np.float32)
    for at in range(len(tested)):
        for column in range(0, col.LEVELS + scales.levels, LANES):
            prefetch(others, (tested[at] + AHEAD_CELLS) * others.shape[1] + column)
        own, near = columns[tested[at]], references[at]
        relate_cell(own, others, near, scales, prf_hz, values[at], echo[at], gains[at])
    return gains
