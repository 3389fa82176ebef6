"""The stretches of pulses that the front end measures, and small sums that its parts share."""

import numpy as np
from numpy.typing import NDArray

from ...records.stream import Samples

Floats = NDArray[np.floating]
Complexes = NDArray[np.complexfloating]

# Estimates are renewed after each frame, and used on the next, so no pulse waits for a later one.
FRAME_S = 0.125
MIN_FRAME_PULSES = 16
# Added to a divisor that is zero in a dead cell.
TINY = 1e-30


def frame_pulses(prf_hz: float) -> int:
    return max(round(FRAME_S * prf_hz), MIN_FRAME_PULSES)


def power(values: Complexes) -> Floats:
    return values.real**2 + values.imag**2


def finite(values: Complexes) -> Complexes:
    """With zero for NaN and infinity, which must not get into an estimate."""
    good = np.isfinite(values)
    return values if good.all() else np.where(good, values, 0)


def hann(pulses: int) -> NDArray[np.float32]:
    """With a sum of one, so that it gives a tone's amplitude."""
    window = np.hanning(pulses + 2)[1:-1]
    return (window / window.sum()).astype(np.float32)


def joined(pieces: list[Samples]) -> Samples:
    """In C order, so that sums over it do not depend on how it was cut."""
    return np.ascontiguousarray(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))


def columns(pieces: list[Samples], cells: range, stride: int = 1) -> Samples:
    """Those cells of every `stride`th pulse of consecutive pieces."""
    parts, row = [], 0
    for piece in pieces:
        parts.append(piece[-row % stride :: stride, cells.start : cells.stop])
        row += len(piece)
    return joined(parts)


def decibels(ratio: float) -> float:
    return 10 * float(np.log10(ratio + TINY))
