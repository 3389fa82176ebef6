"""How often clutter scores above a level, in each range zone and Doppler region.

Neighbouring zones are pooled until their counts show that they differ. A pool's rate is counted
up to its last few windows, and is exponential from there. docs/threshold.md has the equations.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.tail import BIN_WIDTH, BINS, CLUSTER, LOWEST
from ...numerics.jit import helper, kernel

# These histograms join so many of a tail's bins into one.
JOINED = 4
LEVELS, LEVEL_WIDTH = BINS // JOINED, BIN_WIDTH * JOINED
HIGHEST = LOWEST + LEVELS * LEVEL_WIDTH
# The exponential starts where this share of a pool's windows is left, within these counts. Any
# lower, it would be fitted to the common clutter, and miss the rare bursts that make the tail.
ANCHOR_SHARE, FEWEST_ANCHORED, MOST_ANCHORED = 5e-4, 6.0, 40.0
# Its scale is fitted to this many times as many, and the model's own counts for PRIOR_WINDOWS.
FITTED_FACTOR, PRIOR_WINDOWS = 5.0, 12.0
# Zones are compared by their shares of this many of the highest scores, and of 4 and 16 times more,
COMPARED = 12.0
# but of no more than this share of their windows.
TAIL_SHARE = 0.05
# They differ if the likelihood-ratio statistic is above this, with so many windows on each side.
DIFFERENT, POOL_WINDOWS = 12.0, 300.0
# A zone is checked against its pools at this many times the rate. They count for so many alarms.
CHECKED_FACTOR, PRIOR_ALARMS = 2.0, 6.0
# Levels are found to within this.
PRECISION = 0.002


class RegionalTails(NamedTuple):
    """`above[z, d, k]` counts Doppler region d's windows in the zones before z, from level k up.

    The other arrays are (zones, Doppler regions), and describe the pool that each belongs to: its
    zones `first` to `stop`, and its exponential, which has `anchored` windows above `anchor`.
    """

    above: NDArray[np.int32]
    windows_before: NDArray[np.int64]
    first: NDArray[np.int64]
    stop: NDArray[np.int64]
    anchor: NDArray[np.float64]
    anchored: NDArray[np.float64]
    scale: NDArray[np.float64]


def rate_interval(rate: float, windows: float) -> tuple[float, float]:
    """A 95% interval for the true rate, at a threshold that so many windows have set for `rate`."""
    expected = windows * rate
    anchored = _anchored.py_func(windows)  # pyright: ignore
    beyond = math.log(max(anchored / expected, 1))
    variance = 1 / max(expected, anchored) + beyond**2 / (FITTED_FACTOR * anchored + PRIOR_WINDOWS)
    factor = math.exp(1.96 * math.sqrt(CLUSTER * variance))
    return rate / factor, min(rate * factor, 1.0)


def cautious(rate: float, windows: float) -> float:
    """The rate to aim at. Windows come in clusters, so a level read from few is a little low."""
    counted = max(rate * windows, _anchored.py_func(windows))  # pyright: ignore
    return rate * counted / (counted + 1)


@helper
def _anchored(windows: float) -> float:
    return min(max(ANCHOR_SHARE * windows, FEWEST_ANCHORED), MOST_ANCHORED)


@helper
def _count(above: NDArray, first: int, stop: int, level: int) -> int:
    return above[stop, level] - above[first, level]


@helper
def _level_with(above: NDArray, first: int, stop: int, count: float) -> int:
    """The highest level that has at least `count` windows in it or above."""
    low, high = 0, LEVELS
    while high - low > 1:
        middle = (low + high) // 2
        if _count(above, first, stop, middle) >= count:
            low = middle
        else:
            high = middle
    return low


@helper
def _score_with(above: NDArray, first: int, stop: int, count: float) -> float:
    """The score that `count` windows exceed."""
    level = _level_with(above, first, stop, count)
    from_here, from_next = _count(above, first, stop, level), _count(above, first, stop, level + 1)
    return LOWEST + LEVEL_WIDTH * (level + (from_here - count) / (from_here - from_next))


@helper
def _deviance(count: float, expected: float) -> float:
    return 2 * count * np.log(count / expected) if count else 0.0


@helper
def _boundary(
    above: NDArray, windows_before: NDArray, first: int, stop: int, pfa: float, repeats: float
) -> int:
    """The zone at which the pool should be cut in two, or 0 if it is all alike."""
    windows = windows_before[stop] - windows_before[first]
    best, boundary = DIFFERENT * CLUSTER * repeats, 0
    for factor in (1, 4, 16):
        compared = min(factor * max(COMPARED * repeats, pfa * windows), TAIL_SHARE * windows)
        level = _level_with(above, first, stop, compared)
        high = _count(above, first, stop, level)
        for zone in range(first + 1, stop):
            nearer = windows_before[zone] - windows_before[first]
            if min(nearer, windows - nearer) < POOL_WINDOWS * repeats:
                continue
            found, expected = _count(above, first, zone, level), high * nearer / windows
            statistic = _deviance(found, expected) + _deviance(high - found, high - expected)
            if statistic > best:
                best, boundary = statistic, zone
    return boundary


@helper
def _exponential(
    above: NDArray, first: int, stop: int, windows: float, prior_scale: float, repeats: float
) -> tuple[float, float, float]:
    """A pool's anchor, the count of windows above it, and its scale."""
    half = _count(above, first, stop, 0) / 2
    if not half:
        return LOWEST, 0.0, prior_scale
    anchored = min(_anchored(windows / repeats) * repeats, half)
    fitted = min(FITTED_FACTOR * anchored, TAIL_SHARE * windows, half)
    level = _level_with(above, first, stop, fitted)
    # The sum of the counts above each level is that of the scores' excesses over the lowest.
    count = _count(above, first, stop, level)
    excess = count / 2
    for higher in range(level + 1, LEVELS):
        excess += _count(above, first, stop, higher)
    prior = PRIOR_WINDOWS * repeats
    scale = (excess * LEVEL_WIDTH + prior * prior_scale) / (count + prior)
    return _score_with(above, first, stop, anchored), anchored, scale


@kernel
def _accumulate(counts: NDArray[np.int32]) -> NDArray[np.int32]:
    zones, dopplers, _ = counts.shape
    above = np.zeros((zones + 1, dopplers, LEVELS + 1), np.int32)
    for zone in range(zones):
        for doppler in range(dopplers):
            total = 0
            for level in range(LEVELS - 1, -1, -1):
                total += counts[zone, doppler, level]
                above[zone + 1, doppler, level] = above[zone, doppler, level] + total
    return above


@kernel
def _fit_pools(tails: RegionalTails, pfa: float, prior_scale: float, repeats: float) -> None:
    """Cut the nearest pool until it is all alike, fit it, and go on to the next."""
    zones, dopplers = tails.first.shape
    for doppler in range(dopplers):
        above = tails.above[:, doppler]
        for first in range(zones):
            if first and tails.stop[first - 1, doppler] > first:
                continue
            stop = boundary = tails.stop[first, doppler]
            while boundary:
                stop = boundary
                tails.stop[first:stop, doppler] = stop
                boundary = _boundary(above, tails.windows_before, first, stop, pfa, repeats)
            windows = tails.windows_before[stop] - tails.windows_before[first]
            anchor, anchored, scale = _exponential(
                above, first, stop, windows, prior_scale, repeats
            )
            tails.first[first:stop, doppler] = first
            tails.anchor[first:stop, doppler] = anchor
            tails.anchored[first:stop, doppler] = anchored
            tails.scale[first:stop, doppler] = scale


def fit_regions(
    counts: NDArray[np.int32], pfa: float, prior_scale: float, repeats: float
) -> RegionalTails:
    """`counts` is (zones, Doppler regions, LEVELS), with each window counted `repeats` times."""
    above, shape = _accumulate(counts), counts.shape[:2]
    tails = RegionalTails(
        above,
        windows_before=above[:, :, 0].sum(1, dtype=np.int64),
        first=np.zeros(shape, np.int64),
        stop=np.full(shape, len(counts)),
        anchor=np.zeros(shape),
        anchored=np.zeros(shape),
        scale=np.zeros(shape),
    )
    _fit_pools(tails, float(pfa), float(prior_scale), float(repeats))
    return tails


@helper
def _rate(tails: RegionalTails, zone: int, doppler: int, score: float) -> float:
    """The share of the zone's clutter windows that are in that Doppler region and above `score`."""
    first, stop = tails.first[zone, doppler], tails.stop[zone, doppler]
    windows = int(tails.windows_before[stop] - tails.windows_before[first])
    beyond = score - tails.anchor[zone, doppler]
    if beyond >= 0:
        count = tails.anchored[zone, doppler] * np.exp(-beyond / tails.scale[zone, doppler])
        return count / windows
    above = tails.above[:, doppler]
    place = (score - LOWEST) / LEVEL_WIDTH
    level = int(place)
    from_here, from_next = _count(above, first, stop, level), _count(above, first, stop, level + 1)
    return (from_here + (place - level) * (from_next - from_here)) / windows


@helper
def _level_for(
    tails: RegionalTails,
    zones: tuple[int, int],
    dopplers: tuple[int, int],
    ceilings: NDArray,
    rate: float,
) -> float:
    """The level at which those Doppler regions together give `rate`, on average over those zones.

    A region whose ceiling is under the level is counted from its ceiling.
    """
    low, high = LOWEST, 2 * HIGHEST
    while high - low > PRECISION:
        middle, total = (low + high) / 2, 0.0
        for zone in range(*zones):
            for doppler in range(*dopplers):
                total += _rate(tails, zone, doppler, min(middle, ceilings[zone, doppler]))
        if total > rate * (zones[1] - zones[0]):
            low = middle
        else:
            high = middle
    return high


@kernel
def swath_level(tails: RegionalTails, rate: float) -> float:
    """The one level that a share `rate` of all the clutter exceeds."""
    zones, dopplers = tails.first.shape
    return _level_for(tails, (0, zones), (0, dopplers), np.full((zones, dopplers), np.inf), rate)


@kernel
def _zone_levels(
    tails: RegionalTails, rates: NDArray[np.float64], least_share: float, floor: float
) -> NDArray[np.float64]:
    """Levels (zones, Doppler regions) at which each zone's pools give its one of `rates`.

    A zone's regions share one level. But one that would give under `least_share` of the rate has
    its own lowered until it does, though not under `floor`.
    """
    zones, dopplers = tails.first.shape
    levels = np.full((zones, dopplers), np.inf)
    for zone, rate in enumerate(rates):
        here = (zone, zone + 1)
        for doppler in range(dopplers if least_share else 0):
            own = _level_for(tails, here, (doppler, doppler + 1), levels, least_share * rate)
            levels[zone, doppler] = max(own, floor)
        shared = _level_for(tails, here, (0, dopplers), levels, rate)
        for doppler in range(dopplers):
            levels[zone, doppler] = min(levels[zone, doppler], shared)
    return levels


def regional_levels(
    tails: RegionalTails, rate: float | NDArray[np.float64], least_share: float, floor: float
) -> NDArray[np.float64]:
    """Levels (zones, Doppler regions) for a `rate`, which is all zones' or each one's own."""
    return _zone_levels(tails, np.full(len(tails.first), rate), least_share, floor)


def zone_excess(tails: RegionalTails, rate: float, repeats: float) -> NDArray[np.float64]:
    """How many times its pools' rate each zone has, near `rate`. An even swath has 1 throughout.

    Zones whose common clutter is alike share a pool, though their rarest windows may differ.
    """
    if not tails.first.any():
        return np.ones(len(tails.first))
    levels = regional_levels(tails, CHECKED_FACTOR * rate, 0.0, 0.0)
    level = np.rint((levels - LOWEST) / LEVEL_WIDTH).clip(0, LEVELS).astype(int)
    zone, doppler = np.indices(levels.shape)
    found = (tails.above[zone + 1, doppler, level] - tails.above[zone, doppler, level]).sum(1)
    expected = found.sum() * np.diff(tails.windows_before) / tails.windows_before[-1]
    prior = PRIOR_ALARMS * repeats
    return (found + prior) / (expected + prior)
