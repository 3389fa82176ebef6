"""From profiles to features: each cell set against its references."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ..settings import LINE_NAMES, PAPER_NAMES, SEA_NAMES
from . import columns as col
from . import constants as c
from .references import CENSORED, CLEAN, DEAD, reference_count
from .scales import Scales

Columns = NDArray[np.float32]
_PAPER, _SEA, _PER_LINE = len(PAPER_NAMES), len(SEA_NAMES), len(LINE_NAMES)
# Squares of images scaled by more than this would overflow float32.
_MAX_GAIN = 1e12


@kernel
def grade_cells(columns: Columns) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """Each cell's fitness as a reference, and its mean amplitude."""
    grade, amplitude = np.empty(len(columns), np.int8), np.empty(len(columns))
    for cell, own in enumerate(columns):
        amplitude[cell] = np.float64(own[col.PEAK]) * own[col.AMPLITUDE]
        gain = max(own[col.SLOW_LINE + col.GAIN], own[col.FAST_LINE + col.GAIN])
        grade[cell] = DEAD if own[col.PEAK] == 0 else CENSORED if gain > c.CENSOR_GAIN else CLEAN
    return grade, amplitude


@helper
def wrapped(turns: float) -> float:
    return turns - np.floor(turns + 0.5)


@helper
def _line_features(
    own: Columns, others: Columns, near: NDArray, loudness: float, scales: Scales, out: Columns
) -> None:
    """`loudness` is the references' mean amplitude, on the cell's own scale."""
    sea = np.arctan2(own[col.CENTROID_IM], own[col.CENTROID_RE]) / (2 * np.pi) / scales.presum
    unit = scales.speed_per_turn
    centroid, length, gain, log_scale = 0j, 0.0, 0.0, 0.0
    for other in near:
        theirs = complex(others[other, col.CENTROID_RE], others[other, col.CENTROID_IM])
        centroid, length = centroid + theirs, length + np.sqrt(theirs.real**2 + theirs.imag**2)
        gain += others[other, col.SLOW_LINE + col.GAIN]
        log_scale += np.log(np.float64(others[other, col.PEAK]) / own[col.PEAK])
    out[_PAPER] = abs(sea) * unit
    out[_PAPER + 1] = 1 - np.hypot(own[col.CENTROID_RE], own[col.CENTROID_IM])
    out[_PAPER + 2] = abs(np.angle(centroid)) / (2 * np.pi) * unit / scales.presum
    out[_PAPER + 3] = 1 - length / len(near)
    if scales.filters:  # version 2 gives the spreads as RMS widths
        for at in (_PAPER + 1, _PAPER + 3):
            out[at] = np.sqrt(2 * max(out[at], 0)) / (2 * np.pi) * unit / scales.presum
    out[_PAPER + 4] = gain / len(near)
    for index, line in enumerate((col.SLOW_LINE, col.FAST_LINE)):
        at, turns = _PAPER + _SEA + index * _PER_LINE, own[line + col.TURNS]
        for column in range(col.POWER):
            out[at + column] = own[line + column]
        place = col.LEVELS + int(np.floor(turns * scales.levels + c.ROUNDING)) % scales.levels
        common, level = 0, log_scale
        for other in near:
            common += abs(others[other, line + col.TURNS] - turns) < scales.same_line_turns
            level += others[other, place]
        at += col.POWER
        out[at] = own[line + col.POWER] - 2 * np.log(loudness)
        out[at + 1] = abs(turns) * unit
        out[at + 2] = wrapped(turns - sea) * (unit if sea >= 0 else -unit)
        out[at + 3] = common / len(near)
        out[at + 4] = own[line + col.POWER] - 2 * level / len(near)
        out[at + 5] = own[place] - level / len(near)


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
    for index, cell in enumerate(tested):
        own, out, count = columns[cell], values[index], reference_count(references[index])
        if own[col.PEAK] == 0 or count < 2:
            references[index] = -1
            continue
        loudness, height, entropy = 0.0, 0.0, 0.0
        for rank in range(count):
            other = others[references[index, rank]]
            ratio = min(max(np.float64(other[col.PEAK]) / own[col.PEAK], 1 / _MAX_GAIN), _MAX_GAIN)
            gains[index, rank] = min(ratio**2, _MAX_GAIN)
            loudness += ratio * other[col.AMPLITUDE] / count
            height += other[col.PEAK_HEIGHT] / count
            entropy += other[col.ENTROPY] / count
        out[0] = own[col.HURST]
        out[1] = own[col.AMPLITUDE] / loudness
        out[2] = own[col.PEAK_HEIGHT] / max(height, 1e-6)
        out[3] = own[col.ENTROPY] / max(entropy, 1e-6)
        turns = own[col.PEAK_TURNS]
        if len(out) > _PAPER:
            _line_features(own, others, references[index, :count], loudness, scales, out)
            faster = own[col.FAST_LINE + col.GAIN] > own[col.SLOW_LINE + col.GAIN]
            line = col.FAST_LINE if faster else col.SLOW_LINE
            turns = own[line + col.TURNS]
            echo[index, 2] = own[line + col.POWER] + 2 * np.log(own[col.PEAK])
        else:
            echo[index, 2] = 2 * np.log(np.float64(own[col.PEAK]) * own[col.AMPLITUDE])
        echo[index, 0], echo[index, 1] = own[col.PEAK] * own[col.AMPLITUDE], turns * prf_hz
    return gains
