"""Polarimetric features of each channel's line, against the same Doppler in the references.

With R the references' covariance there and A the cell's own, the whitening filter is
tr(R^-1 A) / n over n channels. None of the features but alpha depends on the channels' gains.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ...numerics.lanes import LANES
from ...records.stream import Samples
from ..kernels.references import reference_count
from .cross_spectra import BAND_BINS, LINE_BINS, SHAPES, SIDE, WHOLE, CrossSpectra

Floats = NDArray[np.float32]
Packed = NDArray[np.float64]
Matrix = NDArray[np.complex128]
Indices = NDArray[np.int64]

POLARIMETRIC_NAMES = (
    "channels",
    "line_whitened",
    "line_entropy",
    "line_own_channel",
    "line_other_channels",
    "line_whitening_gain",
    "band_whitened",
    "band_entropy",
    "band_own_channel",
    "band_other_channels",
    "band_whitening_gain",
    "line_over_band",
    "own_over_others",
    "sea_entropy",
    "sea_at_line",
    "sea_clarity",
    "line_alpha",
    "line_like_ratio",
    "line_cross_share",
)
CHANNELS, LINE, BAND = 0, 1, 6
WHITENED, ENTROPY, OWN, OTHERS, GAIN = range(5)
LINE_OVER_BAND, OWN_OVER_OTHERS, SEA_ENTROPY, SEA_AT_LINE, SEA_CLARITY = range(11, 16)
ALPHA, LIKE_RATIO, CROSS_SHARE = range(16, 19)
# What a channel adds: nothing, being dead or a copy; noise alone; or a view of the sea.
UNUSED, NOISE_ONLY, IN_USE = range(3)
HH, HV, VH, VV = range(SIDE)

# A channel is a copy if under this share of its power differs from an earlier channel's.
COPY_SHARE = 1e-5
# A channel has only noise if its spectrum follows that of the clearest channel by under this many
# standard deviations, or by under the least share; if following it by the sure share would have
# shown; and if the variance of its own spectrum is under so many times that of noise.
HEARD_DEVIATIONS, LEAST_HEARD, SURELY_HEARD, FLAT_VARIANCE = 3.5, 0.02, 0.2, 1.5
# The standard deviation of a band's power in noise, over its mean. The taper joins its bins.
BAND_DEVIATION = (1.25 / BAND_BINS) ** 0.5
# Whitening lifts no direction by more than this power ratio.
MOST_LIFT = 1e3
TINY = 1e-30


class _Work(NamedTuple):
    """`whole` and `shapes` are summed over a cell's references. The last five are matrices."""

    whole: Packed
    shapes: Packed
    typical: Packed
    scale: Packed
    sea: Matrix
    whitener: Matrix
    line: Matrix
    band: Matrix
    spare: Matrix


@helper
def _element(packed: Packed | Floats, i: int, j: int) -> complex:
    if i == j:
        return complex(packed[SIDE * i + i], 0)
    if i < j:
        return complex(packed[SIDE * i + j], packed[SIDE * j + i])
    return complex(packed[SIDE * j + i], -packed[SIDE * i + j])


@helper
def _grade_channels(
    own: Floats, whole: Packed, shapes: Packed, bands: int, grades: Indices
) -> None:
    """From the cell's `own` matrix, and its references' `whole` and `shapes` over `bands` bands."""
    clearest = -1
    for i in range(len(grades)):
        at = (SIDE + 1) * i
        grades[i] = IN_USE if own[at] > 0 and whole[at] > 0 else UNUSED
        for j in range(i):
            shared = whole[SIDE * j + i] ** 2 + whole[SIDE * i + j] ** 2
            if grades[j] and shared > (1 - COPY_SHARE) * whole[at] * whole[(SIDE + 1) * j]:
                grades[i] = UNUSED
        if grades[i] and (clearest < 0 or shapes[at] > shapes[(SIDE + 1) * clearest]):
            clearest = i
    if clearest < 0:
        return
    noise, variance = bands * BAND_DEVIATION**2, shapes[(SIDE + 1) * clearest]
    sea = variance - noise
    needed = max(HEARD_DEVIATIONS * BAND_DEVIATION * np.sqrt(variance), LEAST_HEARD * sea)
    for i in range(len(grades) if needed < SURELY_HEARD * sea else 0):
        is_flat = shapes[(SIDE + 1) * i] < FLAT_VARIANCE * noise
        if grades[i] and is_flat and shapes[SIDE * clearest + i] < needed:
            grades[i] = NOISE_ONLY


@helper
def _typical_matrix(
    clutter: CrossSpectra, near: Indices, lower: int, upper: int, used: Indices, work: _Work
) -> float:
    """Fill `typical` with the references' covariance in two bands. Each weighs the same in it.

    Returns the natural logarithm of the unit of power that it is in.
    """
    bands, out, weights = clutter.bands, work.typical, work.scale
    for channel in used:
        at, total = (SIDE + 1) * channel, TINY
        for other in near:
            total += bands[other, lower, at] + bands[other, upper, at]
        weights[channel] = 1 / total
    for at in range(LANES):
        out[at] = 0
    log_unit = 0.0
    for other in near:
        level = TINY
        for channel in used:
            at = (SIDE + 1) * channel
            level += (bands[other, lower, at] + bands[other, upper, at]) * weights[channel]
        log_unit += np.log(level * np.float64(clutter.peak[other]) ** 2)
        share = 0.5 / (level * len(near))
        for at in range(LANES):
            out[at] += (bands[other, lower, at] + bands[other, upper, at]) * share
    return log_unit / len(near)


@helper
def _entropy(matrix: Matrix, n: int) -> float:
    """Renyi's, of order two, of its eigenvalues: 0 for one scatterer and 1 if unpolarised."""
    trace, squares = TINY, TINY**2
    for i in range(n):
        trace += matrix[i, i].real
        for j in range(n):
            squares += matrix[i, j].real ** 2 + matrix[i, j].imag ** 2
    return np.log(trace**2 / squares) / np.log(n)


@helper
def _whitener(sea: Matrix, n: int, out: Matrix) -> None:
    """The inverse of the Cholesky factor of `sea`, whose lower triangle the factor replaces."""
    for i in range(n):
        for j in range(i + 1):
            rest = sea[i, j] + (1 / MOST_LIFT if i == j else 0)
            for k in range(j):
                rest -= sea[i, k] * np.conj(sea[j, k])
            sea[i, j] = np.sqrt(max(rest.real, TINY)) if i == j else rest * (1 / sea[j, j].real)
        for j in range(n):
            rest = 1 + 0j if i == j else 0j
            for k in range(j, i):
                rest -= sea[i, k] * out[k, j]
            out[i, j] = rest * (1 / sea[i, i].real)


@helper
def _describe(
    matrix: Matrix, whitener: Matrix, n: int, own: int, half: Matrix, out: Floats
) -> None:
    """`matrix` is in units of each channel's clutter. It is whitened in place."""
    total = TINY
    for i in range(n):
        total += matrix[i, i].real
    ours = matrix[own, own].real
    out[OWN] = np.log(ours + TINY)
    out[OTHERS] = np.log(max(total - ours, TINY) / (n - 1))
    for i in range(n):
        for j in range(n):
            value = 0j
            for k in range(i + 1):
                value += whitener[i, k] * matrix[k, j]
            half[i, j] = value
    whitened = TINY
    for i in range(n):
        for j in range(i + 1):
            value = 0j
            for k in range(j + 1):
                value += half[i, k] * np.conj(whitener[j, k])
            matrix[i, j], matrix[j, i] = value, np.conj(value)
        whitened += abs(matrix[i, i].real)
    out[WHITENED] = np.log(whitened / n)
    out[ENTROPY] = _entropy(matrix, n)
    out[GAIN] = np.log(whitened / total)


@helper
def _signature(line: Matrix, used: Indices, pols: Indices, out: Floats) -> None:
    """What kind of scatterer `line` is, with each channel in units of its clutter.

    cos^2 alpha = |HH + VV|^2 / (2 span): alpha is 0 for a sphere and 90 degrees for a dihedral.
    """
    hh, vv, span, cross = -1, -1, TINY, 0.0
    for index, channel in enumerate(used):
        hh = index if pols[channel] == HH else hh
        vv = index if pols[channel] == VV else vv
        span += line[index, index].real
        cross += line[index, index].real if pols[channel] in (HV, VH) else 0.0
    out[CROSS_SHARE] = cross / span
    if hh >= 0 and vv >= 0:
        single_bounce = (line[hh, hh].real + line[vv, vv].real) / 2 + line[hh, vv].real
        out[ALPHA] = np.degrees(np.arccos(np.sqrt(min(max(single_bounce / span, 0), 1))))
        out[LIKE_RATIO] = np.log((line[hh, hh].real + TINY) / (line[vv, vv].real + TINY))


@helper
def _fill_matrices(
    bins: Samples, below: Floats, above: Floats, used: Indices, gain: float, work: _Work
) -> None:
    """`sea`, `line` and `band`, with each channel in units of the references' power in it."""
    for i, a in enumerate(used):
        work.scale[i] = 1 / np.sqrt(work.typical[(SIDE + 1) * a] + TINY)
    for i, a in enumerate(used):
        for j, b in enumerate(used):
            unit, product = work.scale[i] * work.scale[j], 0j
            for step in range(LINE_BINS):
                product += bins[step, a] * np.conj(bins[step, b])
            work.sea[i, j] = _element(work.typical, a, b) * unit
            work.line[i, j] = product * (unit * gain / LINE_BINS)
            work.band[i, j] = (_element(below, a, b) + _element(above, a, b)) * (unit * gain / 2)


@helper
def _line_features(
    own: CrossSpectra,
    cell: int,
    place: int,
    clutter: CrossSpectra,
    near: Indices,
    used: Indices,
    pols: Indices,
    work: _Work,
    out: Floats,
) -> None:
    """Of the line of channel `used[place]`, in the two bands that lie nearest to it."""
    channel, n, bands = used[place], len(used), own.bands.shape[1] - 2
    lower = int(np.floor(own.line_turns[cell, channel] * bands - 0.5)) % bands
    upper, at = (lower + 1) % bands, (SIDE + 1) * channel
    log_unit = _typical_matrix(clutter, near, lower, upper, used, work)
    gain = np.exp(2 * np.log(np.float64(own.peak[cell])) - log_unit)
    below, above = own.bands[cell, lower], own.bands[cell, upper]
    _fill_matrices(own.lines[cell, channel], below, above, used, gain, work)
    sea_power = TINY
    for other in near:
        sea_power += (clutter.bands[other, lower, at] + clutter.bands[other, upper, at]) / 2
    out[CHANNELS] = n
    out[SEA_ENTROPY] = _entropy(work.sea, n)
    out[SEA_AT_LINE] = np.log(sea_power / work.whole[at])
    out[SEA_CLARITY] = np.log(work.shapes[at] / (len(near) * bands * BAND_DEVIATION**2) + TINY)
    _signature(work.line, used, pols, out)
    _whitener(work.sea, n, work.whitener)
    _describe(work.line, work.whitener, n, place, work.spare, out[LINE:])
    _describe(work.band, work.whitener, n, place, work.spare, out[BAND:])
    out[LINE_OVER_BAND] = out[LINE + WHITENED] - out[BAND + WHITENED]
    out[OWN_OVER_OTHERS] = out[LINE + OWN] - out[LINE + OTHERS]


@kernel
def polarimetric_features(
    own: CrossSpectra, tested: Indices, clutter: CrossSpectra, references: Indices, pols: Indices
) -> Floats:
    """(tested, channels, features). `pols` are the channels' places in POLS.

    The first feature counts the channels in use. It is 0 for a channel that has only noise and -1
    for one that is unused, and the others are 0 unless it is 2 or more.
    """
    count = len(pols)
    out = np.zeros((len(tested), count, len(POLARIMETRIC_NAMES)), np.float32)
    grades, in_use = np.empty(count, np.int64), np.empty(count, np.int64)
    rows, squares = np.empty((4, LANES)), np.empty((5, SIDE, SIDE), np.complex128)
    work = _Work(
        rows[0],
        rows[1],
        rows[2],
        rows[3],
        squares[0],
        squares[1],
        squares[2],
        squares[3],
        squares[4],
    )
    for index, cell in enumerate(tested):
        near = references[index, : reference_count(references[index])]
        for at in range(LANES):
            work.whole[at] = work.shapes[at] = 0
        for other in near:
            for at in range(LANES):
                work.whole[at] += clutter.bands[other, WHOLE, at]
                work.shapes[at] += clutter.bands[other, SHAPES, at]
        bands = len(near) * (own.bands.shape[1] - 2)
        _grade_channels(own.bands[cell, WHOLE], work.whole, work.shapes, bands, grades)
        n = 0
        for channel in range(count):
            out[index, channel, CHANNELS] = grades[channel] - NOISE_ONLY
            in_use[n] = channel
            n += grades[channel] == IN_USE
        for place in range(n if n > 1 else 0):
            row = out[index, in_use[place]]
            _line_features(own, cell, place, clutter, near, in_use[:n], pols, work, row)
    return out
