"""The search of a whitened band for chirps, each weighed by how likely a target is to make it.

A line's coherent gain is close to its log likelihood ratio. With its prior log odds added, the
greatest is the likeliest line, and the logarithm of the sum of their exponentials is the evidence
that there is any.
"""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper
from ...numerics.lanes import Real, exp, get, if_greater, log, maximum, power, put, spread
from . import columns as col
from .constants import BAND, CORE, INTERBIN
from .plan import Plan
from .scratch import Scratch
from .whitening import add_to_profile, around, band_fft, level_in_time

_NONE_YET = -1e30


@helper
def signed(row: int) -> int:
    return row - BAND if row >= BAND // 2 else row


@helper
def _likeliest_bin(band: int, plan: Plan, work: Scratch) -> tuple[Real, Real]:
    """The most gain plus log odds in a band's core, at whole and half bins, and its offset."""
    spectrum, low, high = work.fft_data, plan.cores[band, 0], plan.cores[band, 1]
    whole, half, whole_at, half_at = spread(_NONE_YET), spread(_NONE_YET), spread(0), spread(0)
    offset, value = spread(low), get(spectrum, low & (BAND - 1))
    for row in range(low, high):
        following = get(spectrum, (row + 1) & (BAND - 1))
        prior = plan.bin_priors[band, np.uintp(row + CORE)]
        on, between = power(value) + prior, power(value - following) * INTERBIN + prior
        whole_at, whole = if_greater(on, whole, offset, whole_at), maximum(on, whole)
        half_at, half = if_greater(between, half, offset, half_at), maximum(between, half)
        offset, value = offset + 1, following
    return maximum(half, whole), if_greater(half, whole, half_at + 0.5, whole_at)


@helper
def search(first: int, stop: int, plan: Plan, work: Scratch) -> tuple[Real, Real, Real, Real, Real]:
    """The middle bin, offset, sweep and bend of the likeliest chirp in bands `first` to `stop`.

    Last comes the evidence for any. Leaves the last band as `level_in_time` does.
    """
    middle, offset, sweep, bend = spread(0), spread(0), spread(0), spread(0)
    best, odds = spread(_NONE_YET), spread(0)
    for index in range(first, stop):
        band = plan.bands[index]
        for row in range(BAND):
            source = around(band + signed(row), plan.segment_size)
            put(work.fft_data, -row & (BAND - 1), get(work.spectrum, source))
        level_in_time(plan, work)
        for chirp in range(plan.fast_chirps if first else len(plan.chirps)):
            band_fft(work.band, plan.dechirps[chirp], work.fft_data, plan, work)
            found, at = _likeliest_bin(index, plan, work)
            found += plan.chirp_priors[chirp]
            odds += exp(found)
            middle = if_greater(found, best, band, middle)
            offset = if_greater(found, best, at, offset)
            sweep = if_greater(found, best, plan.chirps[chirp, 0], sweep)
            bend = if_greater(found, best, plan.chirps[chirp, 1], bend)
            best = maximum(found, best)
    return middle, offset, sweep, bend, log(odds)


@helper
def _half_evidence(dechirps: NDArray[np.complex64], plan: Plan, work: Scratch) -> Real:
    """Half a band's samples give bins that are twice as wide, so none is needed between them."""
    odds = spread(0)
    for chirp in range(len(plan.half_priors)):
        band_fft(work.band, dechirps[chirp], work.fft_data, plan, work)
        best = spread(_NONE_YET)
        for row in range(plan.cores[0, 0], plan.cores[0, 1]):
            gain = power(get(work.fft_data, row & (BAND - 1)))
            best = maximum(gain + plan.bin_priors[0, np.uintp(row + CORE)], best)
        odds += exp(best + plan.half_priors[chirp])
    return log(odds)


@helper
def search_halves(plan: Plan, work: Scratch) -> None:
    """Add one segment's share of the halves' evidence to the profile, after the slow `search`."""
    early = _half_evidence(plan.half_dechirps[0], plan, work)
    late = _half_evidence(plan.half_dechirps[1], plan, work)
    share = 1 / len(plan.segments)
    add_to_profile(work.profile, col.HALVES, early + late, share)
    add_to_profile(work.profile, col.BETTER_HALF, maximum(early, late), share)
