"""Track before detect for faint, lasting targets: evidence summed at each steady speed.

A lane is a place in range that moves at one speed. An echo in it counts only if its Doppler is
that speed's, so the sea, whose Doppler is not that of its progress in range, adds up poorly.
Each echo is also set against what the cells around have lately shown at that speed. That makes
this a CFAR, whose level holds whatever the model, the sea or the rain.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import helper, kernel
from .scales import Scales, lingering

Floats = NDArray[np.float32]

# Speeds are tried this far apart, up to this speed. Faster targets are left to the fast sum.
SPEED_STEP_MPS, FASTEST_MPS = 1.0, 30.0
# A target's Doppler sways about its mean speed by this much, RMS.
SWAY_MPS = 0.55
# With two lanes to a pool, one of them stays in a target's pool for most of the time.
LANES = 2
# An echo's strength is its likelihood ratio, exp(evidence), between these limits of evidence.
LEAST_EVIDENCE, MOST_EVIDENCE = -3.5, 3.0
# A faint target shows in this share of the windows, and one window is worth at most this much.
SHOWS, MOST_GAIN = 0.15, 2.0
MISS_COST = -math.log(1 - SHOWS)
# The references are this many pools either side, averaged over this time.
REFERENCE_POOLS, REFERENCE_S = 12, 4.0
# No reference counts as weaker than this, and a side needs this many pools.
LEAST_REFERENCE, FEWEST_REFERENCES = 0.06, 3
# Clutter falls with range, so the first pools are louder than the only references that they have.
# Those then count this many times.
NEAR_EDGE = 3.0
# A wave's crest moves at 5 to 20 m/s, and an aliased lane at that speed may ride it with the sea's
# own Doppler. So in aliased lanes the references count this many times, as they would on a crest.
CREST = 4.0
# Clutter passes a level L in a share LEVEL_SHARE x exp(-L / LEVEL_SCALE) of its pools and steps.
LEVEL_SHARE, LEVEL_SCALE = 0.08, 0.6
# That holds on simulated seas, whose peaks have an RMS under this. On a more persistent sea the
# level rises with the RMS, over this time, in the median pool. Targets must not raise it further.
USUAL_RMS, RMS_S, MOST_RAISE = 0.33, 60.0, 2.0


class Lanes(NamedTuple):
    """`totals` is (speeds, lanes). Each row is a ring, turned by `turned` lanes so far."""

    totals: Floats
    turned: NDArray[np.int64]


class References(NamedTuple):
    """`strength` (pools, speeds) is a running mean, and `summed` its cumulative sum over pools.

    `counted` is the cumulative count of the pools in that sum. At each speed, `guards` pools
    either side of an echo are left out, since they hold its own trail, and the mean of the
    rest is multiplied by `factors`.
    """

    strength: Floats
    summed: NDArray[np.float64]
    counted: NDArray[np.int64]
    guards: NDArray[np.int64]
    factors: NDArray[np.float64]


class Peaks(NamedTuple):
    """For each pool: the highest total that this window added to, its speed, and the cell."""

    total: Floats
    speed_mps: Floats
    cell: NDArray[np.int64]


@helper
def _mean_over(references: References, first: int, stop: int, row: int) -> float:
    """The mean strength of those pools at one speed, or -1 if too few of them hold clutter."""
    pools = len(references.strength)
    first, stop = min(max(first, 0), pools), min(max(stop, 0), pools)
    count = references.counted[stop] - references.counted[first]
    if count < FEWEST_REFERENCES:
        return -1.0
    return (references.summed[stop, row] - references.summed[first, row]) / count


@helper
def _reference(references: References, pool: int, row: int) -> float:
    """The greater of the means on either side, or the edge of a shower would add up."""
    near, far = pool - references.guards[row], pool + references.guards[row] + 1
    mean = max(
        _mean_over(references, near - REFERENCE_POOLS, near, row),
        _mean_over(references, far, far + REFERENCE_POOLS, row),
    )
    if near < FEWEST_REFERENCES:
        mean *= NEAR_EDGE
    return np.inf if mean < 0 else references.factors[row] * mean + LEAST_REFERENCE


@helper
def _agreement(apart_mps: float) -> float:
    """A bell that falls to zero at 2.5 times the sway."""
    return max(1 - (apart_mps / (2.5 * SWAY_MPS)) ** 2, 0.0) ** 2


@helper
def _gain(ratio: float) -> float:
    """The log likelihood ratio of a window whose echo is `ratio` times the references'."""
    return min(math.log(1 - SHOWS + SHOWS * ratio), MOST_GAIN)


@kernel
def _turn(lanes: Lanes, turned: NDArray[np.int64], loss: float) -> None:
    """Move each speed's lanes on, empty those that enter the swath, and charge all for a miss."""
    count = lanes.totals.shape[1]
    for row, totals in enumerate(lanes.totals):
        first, stop = min(lanes.turned[row], turned[row]), max(lanes.turned[row], turned[row])
        for lane in range(first, min(stop, first + count)):
            totals[lane % count] = 0
        lanes.turned[row] = turned[row]
        for lane in range(count):
            totals[lane] = max(totals[lane] - np.float32(loss), np.float32(0))


@kernel
def _clear(lanes: Lanes, pools: NDArray[np.int64]) -> None:
    for row, totals in enumerate(lanes.totals):
        for pool in pools:
            for lane in range(LANES * pool, LANES * (pool + 1)):
                totals[(lane + lanes.turned[row]) % len(totals)] = 0


@kernel
def _agreeing(
    strength: Floats, speed_mps: Floats, blind_mps: float, rows: int, out: Floats
) -> None:
    """Spread each pool's echo over the speeds that agree with any alias of its Doppler."""
    middle, reach = rows // 2, 2.5 * SWAY_MPS / SPEED_STEP_MPS
    period = max(blind_mps / SPEED_STEP_MPS, 1.0)
    out[:] = 0
    for pool in np.flatnonzero(strength):
        alias = (speed_mps[pool] / SPEED_STEP_MPS + middle + reach) % period - reach
        while alias < rows + reach:
            for row in range(max(math.ceil(alias - reach), 0), min(int(alias + reach) + 1, rows)):
                share = _agreement((row - alias) * SPEED_STEP_MPS)
                out[pool, row] = max(out[pool, row], strength[pool] * share)
            alias += period


@kernel
def _average(references: References, seen: Floats, clutter: NDArray[np.bool_], gain: float) -> None:
    strength, summed, counted = references.strength, references.summed, references.counted
    for pool in range(len(seen)):
        counted[pool + 1] = counted[pool] + clutter[pool]
        share, counts = np.float32(gain * clutter[pool]), np.float32(clutter[pool])
        for row in range(seen.shape[1]):
            strength[pool, row] += share * (seen[pool, row] - strength[pool, row])
            summed[pool + 1, row] = summed[pool, row] + counts * strength[pool, row]


@kernel
def _add(lanes: Lanes, references: References, seen: Floats, weight: float, peaks: Peaks) -> None:
    """Add each echo's gain, and the cost of a miss, which the next turn charges to every lane."""
    rows, count = lanes.totals.shape
    for pool in range(len(seen)):
        for row in range(rows):
            if seen[pool, row] < LEAST_REFERENCE:
                continue
            gain = _gain(seen[pool, row] / _reference(references, pool, row))
            first = (LANES * pool + lanes.turned[row]) % count
            for lane in range(first, first + LANES):
                at = lane - count if lane >= count else lane
                total = lanes.totals[row, at] + weight * (gain + MISS_COST)
                lanes.totals[row, at] = total
                if gain > 0 and total - weight * MISS_COST > peaks.total[pool]:
                    peaks.total[pool] = total - weight * MISS_COST
                    peaks.speed_mps[pool] = (row - rows // 2) * SPEED_STEP_MPS


@kernel
def _gain_at(references: References, seen: Floats, place: float, row: int) -> float:
    ratio, nearest = 0.0, math.floor(place)
    for pool in range(max(nearest, 0), min(nearest + 2, len(seen))):
        ratio += (1 - abs(place - pool)) * seen[pool, row] / _reference(references, pool, row)
    return _gain(ratio)


class SlowSum:
    """Page's cumulative sum in every lane. A total of `level` confirms a track."""

    def __init__(self, scales: Scales, false_tracks_per_hour: float) -> None:
        self._scales = scales
        pools, pool_m = -(-scales.cells // scales.pool), scales.pool * scales.spacing_m
        most = round(min(scales.max_speed_mps, FASTEST_MPS) / SPEED_STEP_MPS)
        speeds_mps = np.arange(-most, most + 1) * SPEED_STEP_MPS
        rows = len(speeds_mps)
        self._lanes_a_step = speeds_mps * scales.step_s * LANES / pool_m
        self._lanes = Lanes(np.zeros((rows, LANES * pools), np.float32), np.zeros(rows, np.int64))
        trail_m = scales.guard * scales.spacing_m + np.abs(speeds_mps) * REFERENCE_S
        self._references = References(
            strength=np.zeros((pools, rows), np.float32),
            summed=np.zeros((pools + 1, rows)),
            counted=np.zeros(pools + 1, np.int64),
            guards=np.round(trail_m / pool_m).astype(np.int64),
            factors=np.where(np.abs(speeds_mps) > scales.blind_speed_mps / 2, CREST, 1.0),
        )
        self._seen = np.zeros((pools, rows), np.float32)
        self._firsts = np.arange(0, scales.cells, scales.pool)
        self._steps = 0
        share = false_tracks_per_hour * scales.step_s / scales.weight / 3600 / pools
        self._mean_square = np.zeros(pools, np.float32)
        self._usual_level = LEVEL_SCALE * math.log(LEVEL_SHARE / min(share, LEVEL_SHARE / 1000))
        window_s = scales.step_s / scales.weight
        self.least_level = self._usual_level * lingering(window_s, scales.hz_per_mps)

    def add(self, evidence: Floats, doppler_hz: Floats, tracked: NDArray[np.bool_]) -> Peaks:
        """Take one window. `tracked` cells are no references, and their lanes are emptied."""
        scales, lanes = self._scales, self._lanes
        self._steps += 1
        cells = scales.likeliest_cells(evidence)
        best = evidence[cells] - np.float32(math.log(scales.pool))
        strength = np.exp(np.minimum(best, MOST_EVIDENCE)) * (best > LEAST_EVIDENCE)
        speed_mps = doppler_hz[cells] / np.float32(scales.hz_per_mps)
        _agreeing(strength, speed_mps, scales.blind_speed_mps, len(lanes.turned), self._seen)

        taken = np.logical_or.reduceat(tracked, self._firsts)
        gain = max(1 / self._steps, min(scales.step_s / REFERENCE_S, 1.0))
        _average(self._references, self._seen, ~taken & (best > -np.inf), gain)
        turned = np.round(self._lanes_a_step * self._steps).astype(np.int64)
        _turn(lanes, turned, scales.weight * MISS_COST)
        peaks = Peaks(np.zeros_like(best), np.zeros_like(best), cells)
        _add(lanes, self._references, self._seen, scales.weight, peaks)
        _clear(lanes, np.flatnonzero(taken))
        peaks.total[taken] = 0
        gain = max(1 / self._steps, min(scales.step_s / RMS_S, 1.0))
        self._mean_square += gain * (peaks.total**2 - self._mean_square) * ~taken
        return peaks

    def level(self) -> float:
        rms = math.sqrt(np.median(self._mean_square))
        return max(self.least_level, self._usual_level * min(rms / USUAL_RMS, MOST_RAISE))

    def gain_at(self, cell: float, speed_mps: float) -> float:
        """What the latest window is worth to a target at this place and speed."""
        pool, middle = self._scales.pool, len(self._lanes.turned) // 2
        row = min(max(middle + round(speed_mps / SPEED_STEP_MPS), 0), 2 * middle)
        return _gain_at(self._references, self._seen, (cell - (pool - 1) / 2) / pool, row)

    def forget(self) -> None:
        self._lanes.totals[:] = 0
