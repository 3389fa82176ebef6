"""The stretches of pulses that the front end measures, and small sums that its parts share."""

import numpy as np
from numpy.typing import NDArray

from ...features.pulse_history import every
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


def _parts(values: Complexes) -> Floats:
    """I and Q side by side."""
    return np.ascontiguousarray(values).view(values.real.dtype)


def mean_power(rows: Complexes) -> Floats:
    """Of each cell, from (pulses, cells), in one pass."""
    parts = _parts(rows)
    sums = np.einsum("pc,pc->c", parts, parts)
    return (sums[::2] + sums[1::2]) / len(rows)


def quantile(values: Floats, share: float) -> np.floating:
    """As NumPy's, whose checks take twenty times as long as sorting a few values."""
    ordered = np.sort(values)
    if not len(ordered) or np.isnan(ordered[-1]):
        return ordered.dtype.type(np.nan)
    index, beyond = divmod(share * (len(ordered) - 1), 1)
    below = ordered[int(index)]
    return below * (1 - beyond) + ordered[int(index) + 1] * beyond if beyond else below


def median(values: Floats) -> np.floating:
    return quantile(values, 0.5)


def finite(values: Complexes) -> Complexes:
    """With zero for NaN and infinity, which must not get into an estimate."""
    # The test of a real part is three times as quick as that of a complex number.
    if np.isfinite(_parts(values)).all():
        return values
    return np.where(np.isfinite(values), values, 0)


def hann(pulses: int) -> NDArray[np.float32]:
    """With a sum of one, so that it gives a tone's amplitude."""
    window = np.hanning(pulses + 2)[1:-1]
    return (window / window.sum()).astype(np.float32)


def joined(pieces: list[Samples]) -> Samples:
    """In C order, so that sums over it do not depend on how it was cut."""
    return np.ascontiguousarray(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))


def columns(pieces: list[Samples], cells: range, stride: int = 1) -> Samples:
    """Those cells of every `stride`th pulse of consecutive pieces."""
    return joined([rows[:, cells.start : cells.stop] for rows in every(pieces, stride)])


def decibels(ratio: float) -> float:
    return 10 * float(np.log10(ratio + TINY))
