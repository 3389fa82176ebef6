"""From profiles to features: each cell set against its references."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ..settings import LINE_NAMES, PAPER_NAMES, SEA_NAMES
from . import plan as p
from .references import CENSOR_GAIN, CENSORED, CLEAN, DEAD, reference_count

Columns = NDArray[np.float32]
_PAPER, _SEA, _PER_LINE = len(PAPER_NAMES), len(SEA_NAMES), len(LINE_NAMES)
# Squares of images scaled by more than this would overflow float32.
_MAX_GAIN = 1e12
# A line within this many turns a pulse of a reference's line is a spur common to both.
_SAME_LINE = 1.1 / 512


@kernel
def grade_cells(columns: Columns) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """Each cell's fitness as a reference, and its mean amplitude."""
    grade, amplitude = np.empty(len(columns), np.int8), np.empty(len(columns))
    for cell, own in enumerate(columns):
        amplitude[cell] = np.float64(own[p.PEAK]) * own[p.AMPLITUDE]
        gain = max(own[p.SLOW_LINE + p.GAIN], own[p.FAST_LINE + p.GAIN])
        grade[cell] = DEAD if own[p.PEAK] == 0 else CENSORED if gain > CENSOR_GAIN else CLEAN
    return grade, amplitude


@helper
def _wrapped(turns: float) -> float:
    return turns - np.floor(turns + 0.5)


@helper
def _line_features(
    own: Columns, others: Columns, near: NDArray, loudness: float, prf_hz: float, out: Columns
) -> None:
    """`loudness` is the references' mean amplitude, on the cell's own scale."""
    sea = np.arctan2(own[p.CENTROID_IM], own[p.CENTROID_RE]) / (2 * np.pi)
    centroid, length, gain, log_scale = 0j, 0.0, 0.0, 0.0
    for other in near:
        theirs = complex(others[other, p.CENTROID_RE], others[other, p.CENTROID_IM])
        centroid, length = centroid + theirs, length + np.sqrt(theirs.real**2 + theirs.imag**2)
        gain += others[other, p.SLOW_LINE + p.GAIN]
        log_scale += np.log(np.float64(others[other, p.PEAK]) / own[p.PEAK])
    out[_PAPER] = abs(sea) * prf_hz
    out[_PAPER + 1] = 1 - np.hypot(own[p.CENTROID_RE], own[p.CENTROID_IM])
    out[_PAPER + 2] = abs(np.angle(centroid)) / (2 * np.pi) * prf_hz
    out[_PAPER + 3] = 1 - length / len(near)
    out[_PAPER + 4] = gain / len(near)
    for index, line in enumerate((p.SLOW_LINE, p.FAST_LINE)):
        at, turns = _PAPER + _SEA + index * _PER_LINE, own[line + p.TURNS]
        for column in range(p.POWER):
            out[at + column] = own[line + column]
        place = p.LEVELS + int(np.floor(turns * p.LEVEL_BINS + 0.5)) % p.LEVEL_BINS
        common, level = 0, log_scale
        for other in near:
            common += abs(others[other, line + p.TURNS] - turns) < _SAME_LINE
            level += others[other, place]
        at += p.POWER
        out[at] = own[line + p.POWER] - 2 * np.log(loudness)
        out[at + 1] = abs(turns) * prf_hz
        out[at + 2] = _wrapped(turns - sea) * (prf_hz if sea >= 0 else -prf_hz)
        out[at + 3] = common / len(near)
        out[at + 4] = own[line + p.POWER] - 2 * level / len(near)
        out[at + 5] = own[place] - level / len(near)


@kernel
def relate(
    columns: Columns,
    tested: NDArray[np.int64],
    others: Columns,
    references: NDArray[np.int64],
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
        if own[p.PEAK] == 0 or count < 2:
            references[index] = -1
            continue
        loudness, height, entropy = 0.0, 0.0, 0.0
        for rank in range(count):
            other = others[references[index, rank]]
            ratio = min(max(np.float64(other[p.PEAK]) / own[p.PEAK], 1 / _MAX_GAIN), _MAX_GAIN)
            gains[index, rank] = min(ratio**2, _MAX_GAIN)
            loudness += ratio * other[p.AMPLITUDE] / count
            height += other[p.PEAK_HEIGHT] / count
            entropy += other[p.ENTROPY] / count
        out[0] = own[p.HURST]
        out[1] = own[p.AMPLITUDE] / loudness
        out[2] = own[p.PEAK_HEIGHT] / max(height, 1e-6)
        out[3] = own[p.ENTROPY] / max(entropy, 1e-6)
        turns = own[p.PEAK_TURNS]
        if len(out) > _PAPER:
            _line_features(own, others, references[index, :count], loudness, prf_hz, out)
            faster = own[p.FAST_LINE + p.GAIN] > own[p.SLOW_LINE + p.GAIN]
            line = p.FAST_LINE if faster else p.SLOW_LINE
            turns = own[line + p.TURNS]
            echo[index, 2] = own[line + p.POWER] + 2 * np.log(own[p.PEAK])
        else:
            echo[index, 2] = 2 * np.log(np.float64(own[p.PEAK]) * own[p.AMPLITUDE])
        echo[index, 0], echo[index, 1] = own[p.PEAK] * own[p.AMPLITUDE], turns * prf_hz
    return gains
