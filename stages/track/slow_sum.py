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
from ..numerics.lanes import LANES as VECTOR
from ..numerics.lanes import Real, floor, if_greater, log, maximum, minimum, spread
from ..numerics.sliding import load, store
from ..numerics.threads import threads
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
# Every target in the swath is there already when a run starts, so the lanes start this far up
# (Lucas and Crosier's fast initial response). Clutter wears that away over about this span.
HEAD_START, WORN_S = 2.5, (0.0, 16.0)
# It comes to count only over this span, or a plain echo would be confirmed in a lane at one of its
# aliases, before they had drawn apart.
WITHHELD_S = (3.0, 6.0)
# A running mean under this is taken as zero, since arithmetic on the tiniest floats is slow.
FADED = 1e-20
# A thread is worth waking for this many pools at one speed.
THREAD_POOLS = 60_000


class Speeds(NamedTuple):
    """Each array has a row for each speed. Along the pools it is padded with zeros at both ends.

    `totals` is (speeds, LANES, pools), `strength` the running mean that references are made of, and
    `ratios` the latest echoes over their references. The `guards` pools either side of an echo hold
    its own trail and are left out, and the mean of the rest is multiplied by `factors`.
    """

    mps: Floats
    guards: NDArray[np.int64]
    factors: Floats
    totals: Floats
    strength: Floats
    ratios: Floats


# The rows of one window's table of pools: its echo's strength and speed; 1 where it holds no track;
# 1 where it holds clutter; and its number.
ECHO, SPEED, UNTRACKED, CLUTTER, NUMBER = range(5)
# The rows of the working space: the highest total so far, and its speed; how many pools hold
# clutter in the side that starts at each; and for one speed, each echo, each pool's part in a side,
# each side's mean, and the totals before they move.
PEAK, PEAK_SPEED, COUNTED, SEEN, PART, SIDE, BEFORE = range(7)


class Peaks(NamedTuple):
    """For each pool: the highest total that this window added to, its speed, and the cell."""

    total: Floats
    speed_mps: Floats
    cell: NDArray[np.int64]


@helper
def _side_sum(values: Floats, first: int) -> Real:
    total = spread(0.0)
    for pool in range(REFERENCE_POOLS):
        total += load(values, first + pool)
    return total


@helper
def _see(
    speeds: Speeds,
    row: int,
    pools: Floats,
    margin: int,
    blind_mps: float,
    gain: float,
    space: Floats,
) -> None:
    """Weigh each echo by how well its nearest alias agrees with one speed, and average it in.

    The agreement is a bell that falls to zero at 2.5 times the sway.
    """
    strength = speeds.strength[row]
    for at in range(margin, len(strength) - margin, VECTOR):
        apart_mps = speeds.mps[row] - load(pools[SPEED], at)
        apart_mps -= blind_mps * floor(apart_mps * (1 / blind_mps) + 0.5)
        bell = maximum(1 - apart_mps * apart_mps * (2.5 * SWAY_MPS) ** -2, spread(0.0))
        seen, clutter = load(pools[ECHO], at) * bell * bell, load(pools[CLUTTER], at)
        mean = load(strength, at)
        mean += gain * clutter * (seen - mean)
        mean = if_greater(mean, FADED, mean, 0.0)
        store(strength, at, mean)
        store(space[SEEN], at, seen)
        store(space[PART], at, clutter * mean)


@helper
def _compare(speeds: Speeds, row: int, pools: Floats, margin: int, space: Floats) -> None:
    """The reference is the greater side's mean, or the edge of a shower would add up."""
    ratios, guard = speeds.ratios[row], speeds.guards[row]
    for at in range(0, len(ratios) - VECTOR, VECTOR):
        count = load(space[COUNTED], at)
        mean = _side_sum(space[PART], at) / count
        store(space[SIDE], at, if_greater(FEWEST_REFERENCES, count, -1.0, mean))
    for at in range(margin, len(ratios) - margin, VECTOR):
        nearer = load(space[SIDE], at - guard - REFERENCE_POOLS)
        mean = maximum(nearer, load(space[SIDE], at + guard + 1))
        mean *= if_greater(guard + FEWEST_REFERENCES, load(pools[NUMBER], at), NEAR_EDGE, 1.0)
        ratio = load(space[SEEN], at) / (speeds.factors[row] * mean + LEAST_REFERENCE)
        store(ratios, at, if_greater(0.0, mean, 0.0, ratio))


@helper
def _add(
    speeds: Speeds, row: int, pools: Floats, margin: int, moved: int, weight: float, space: Floats
) -> None:
    """Move one speed's lanes on, charge them for a miss, and add each echo's gain to that."""
    totals, ratios, miss = speeds.totals[row], speeds.ratios[row], weight * MISS_COST
    for lane in range(LANES):
        for at in range(margin, len(ratios) - margin, VECTOR):
            store(space[BEFORE + lane], at, load(totals[lane], at))
    for at in range(margin, len(ratios) - margin, VECTOR):
        gain = minimum(log(1 - SHOWS + SHOWS * load(ratios, at)), spread(MOST_GAIN))
        gain = if_greater(LEAST_REFERENCE, load(space[SEEN], at), -MISS_COST, gain)
        untracked, best = load(pools[UNTRACKED], at), spread(0.0)
        for lane in range(LANES):
            before = load(space[BEFORE + (lane + moved) % LANES], at + (lane + moved) // LANES)
            total = untracked * (maximum(before - miss, spread(0.0)) + weight * (gain + MISS_COST))
            store(totals[lane], at, total)
            best = maximum(best, total - miss)
        best, peak = if_greater(gain, 0.0, best, 0.0), load(space[PEAK], at)
        speed_mps = if_greater(best, peak, speeds.mps[row], load(space[PEAK_SPEED], at))
        store(space[PEAK], at, maximum(best, peak))
        store(space[PEAK_SPEED], at, speed_mps)


@kernel
def _step(
    speeds: Speeds,
    part: slice,
    pools: Floats,
    margin: int,
    moved: NDArray[np.int64],
    blind_mps: float,
    gain: float,
    weight: float,
    space: Floats,
) -> None:
    """One window at a `part` of the speeds. `margin` is the padding, and `space` is zeros."""
    for at in range(0, pools.shape[1] - VECTOR, VECTOR):
        store(space[COUNTED], at, _side_sum(pools[CLUTTER], at))
    for row in range(part.start, part.stop):
        _see(speeds, row, pools, margin, blind_mps, gain, space)
        _compare(speeds, row, pools, margin, space)
        _add(speeds, row, pools, margin, moved[row], weight, space)


def _whole_vectors(pools: float) -> int:
    return math.ceil(pools / VECTOR) * VECTOR


class SlowSum:
    """Page's cumulative sum in every lane. A total of `level` confirms a track.

    Set `has_head_start` before the first window, or never.
    """

    def __init__(self, scales: Scales, false_tracks_per_hour: float) -> None:
        self._scales = scales
        pools, pool_m = -(-scales.cells // scales.pool), scales.pool * scales.spacing_m
        most = round(min(scales.max_speed_mps, FASTEST_MPS) / SPEED_STEP_MPS)
        speeds_mps = np.arange(-most, most + 1) * SPEED_STEP_MPS
        rows = len(speeds_mps)
        self._lanes_a_step = speeds_mps * scales.step_s * LANES / pool_m
        self._turned = np.zeros(rows, np.int64)
        trail_m = scales.guard * scales.spacing_m + np.abs(speeds_mps) * REFERENCE_S
        guards = np.minimum(np.round(trail_m / pool_m), pools).astype(np.int64)
        self._most_moved = min(math.ceil(self._lanes_a_step[-1]) + 1, LANES * pools)
        reach = max(guards[-1] + REFERENCE_POOLS + VECTOR, self._most_moved / LANES + 1)
        self._margin = margin = _whole_vectors(reach)
        width = margin + _whole_vectors(pools) + margin
        is_aliased = np.abs(speeds_mps) > scales.blind_speed_mps / 2
        self._speeds = Speeds(
            mps=speeds_mps.astype(np.float32),
            guards=guards,
            factors=np.where(is_aliased, CREST, 1.0).astype(np.float32),
            totals=np.zeros((rows, LANES, width), np.float32),
            strength=np.zeros((rows, width), np.float32),
            ratios=np.zeros((rows, width), np.float32),
        )
        self._pools = np.zeros((NUMBER + 1, width), np.float32)
        self._pools[NUMBER] = np.arange(width) - margin
        self._inside = slice(margin, margin + pools)
        self._firsts = np.arange(0, scales.cells, scales.pool)
        self._steps = 0
        self.has_head_start = False
        share = false_tracks_per_hour * scales.step_s / scales.weight / 3600 / pools
        self._mean_square = np.zeros(pools, np.float32)
        self._usual_level = LEVEL_SCALE * math.log(LEVEL_SHARE / min(share, LEVEL_SHARE / 1000))
        window_s = scales.step_s / scales.weight
        self.least_level = self._usual_level * lingering(window_s, scales.hz_per_mps)

    def add(self, evidence: Floats, doppler_hz: Floats, tracked: NDArray[np.bool_]) -> Peaks:
        """Take one window. `tracked` cells are no references, and their lanes are emptied."""
        scales, pools = self._scales, self._pools[:, self._inside]
        if self.has_head_start and not self._steps:
            self._speeds.totals[..., self._inside] = HEAD_START
        self._steps += 1
        cells = scales.likeliest_cells(evidence)
        if scales.pool > 1:
            evidence = evidence[cells] - np.float32(math.log(scales.pool))
            doppler_hz = doppler_hz[cells]
            tracked = np.logical_or.reduceat(tracked, self._firsts)
        pools[ECHO] = np.exp(np.minimum(evidence, MOST_EVIDENCE)) * (evidence > LEAST_EVIDENCE)
        pools[SPEED] = doppler_hz / np.float32(scales.hz_per_mps)
        pools[UNTRACKED] = untracked = ~tracked
        pools[CLUTTER] = untracked & (evidence > -np.inf)
        total, speed_mps = self._sum()
        gain = max(1 / self._steps, min(scales.step_s / RMS_S, 1.0))
        earned = self._less_head_start(total, WORN_S)
        self._mean_square += gain * (earned**2 - self._mean_square) * untracked
        return Peaks(self._less_head_start(total, WITHHELD_S), speed_mps, cells)

    def _sum(self) -> tuple[Floats, Floats]:
        """Each pool's highest total and its speed. Of equal totals, the first speed's is taken."""
        scales, pools = self._scales, self._pools
        turned = np.rint(self._lanes_a_step * self._steps).astype(np.int64)
        moved = np.minimum(np.maximum(turned - self._turned, -self._most_moved), self._most_moved)
        self._turned = turned
        gain = max(1 / self._steps, min(scales.step_s / REFERENCE_S, 1.0))
        blind_mps = max(scales.blind_speed_mps, SPEED_STEP_MPS)

        def peaks_of(part: slice) -> Floats:
            space = np.zeros((BEFORE + LANES, pools.shape[1]), np.float32)
            _step(
                self._speeds,
                part,
                pools,
                self._margin,
                moved,
                blind_mps,
                gain,
                scales.weight,
                space,
            )
            return space[: PEAK_SPEED + 1, self._inside]

        best, *others = threads.over(len(moved), THREAD_POOLS // pools.shape[1] + 1, peaks_of)
        for peaks in others:
            best = np.where(peaks[PEAK] > best[PEAK], peaks, best)
        return best[PEAK], best[PEAK_SPEED]

    def _less_head_start(self, totals: Floats, span_s: tuple[float, float]) -> Floats:
        """Less a share of the head start, which falls from all to none over `span_s`."""
        time_s = self._steps * self._scales.step_s
        if not self.has_head_start or time_s >= span_s[1]:
            return totals
        return np.maximum(totals - float(np.interp(time_s, span_s, (HEAD_START, 0))), 0)

    def level(self) -> float:
        rms = math.sqrt(np.median(self._mean_square))
        return max(self.least_level, self._usual_level * min(rms / USUAL_RMS, MOST_RAISE))

    def gain_at(self, cell: float, speed_mps: float) -> float:
        """What the latest window is worth to a target at this place and speed."""
        pool, middle = self._scales.pool, len(self._turned) // 2
        row = min(max(middle + round(speed_mps / SPEED_STEP_MPS), 0), 2 * middle)
        place, ratios = (cell - (pool - 1) / 2) / pool, self._speeds.ratios[row, self._inside]
        nearest = range(max(math.floor(place), 0), min(math.floor(place) + 2, len(ratios)))
        ratio = sum((1 - abs(place - each)) * float(ratios[each]) for each in nearest)
        return min(math.log(1 - SHOWS + SHOWS * ratio), MOST_GAIN)

    def forget(self) -> None:
        self._speeds.totals[:] = 0
