"""Track before detect: evidence summed along the best path through range and Doppler."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import helper, kernel
from .plots import SAME_BODY_MPS, apart_mps
from .scales import Scales

Floats = NDArray[np.float32]

# One window's evidence is clipped, so that no single spike confirms a track and no fade ends one.
EVIDENCE_LIMITS = (-2.0, 4.0)
# A path pays this much to change pools, for the freedom that it gives clutter to add up.
MOVE_COST = 2.0
# A body's Doppler changes smoothly, and that of breaking water leaps about. So an echo that is not
# at the Doppler of its path's last one counts for only this share.
LEAP_SHARE = 0.25


class Paths(NamedTuple):
    """For each pool: the best sum, the step and cell at which it began, and its latest Doppler."""

    total: Floats
    origin: NDArray[np.int64]
    doppler_hz: Floats


@helper
def _worth(evidence: float, doppler_hz: float, before_hz: float, scales: Scales) -> float:
    leaps = evidence > 0 and apart_mps(doppler_hz, before_hz, scales) > SAME_BODY_MPS
    return scales.weight * evidence * (LEAP_SHARE if leaps else 1.0)


@kernel
def _advance(
    before: Paths, evidence: Floats, doppler_hz: Floats, reach: int, step: int, scales: Scales
) -> Paths:
    after = Paths(np.empty_like(evidence), np.empty_like(before.origin), doppler_hz.copy())
    for pool, now in enumerate(evidence):
        best, source = scales.weight * now, -1
        for other in range(max(pool - reach, 0), min(pool + reach + 1, len(evidence))):
            total = before.total[other] - (0.0 if other == pool else MOVE_COST)
            if total > 0:
                total += _worth(now, doppler_hz[pool], before.doppler_hz[other], scales)
                if total > best:
                    best, source = total, other
        after.total[pool] = max(best, 0)
        if source < 0:
            after.origin[pool, 0] = step
            after.origin[pool, 1] = pool * scales.pool + scales.pool // 2
            continue
        after.origin[pool, 0] = before.origin[source, 0]
        after.origin[pool, 1] = before.origin[source, 1]
        if now <= 0:
            after.doppler_hz[pool] = before.doppler_hz[source]
    return after


class Accumulator:
    """Page's cumulative sum, over paths that move at most `reach` pools a step.

    `total` is each cell's best sum, and `origin` the step and cell at which its path began.
    Clearing any cell's total clears its pool's.
    """

    def __init__(self, scales: Scales, reach: int) -> None:
        self._scales, self._reach = scales, reach
        self._firsts = np.arange(0, scales.cells, scales.pool)
        self._doppler_hz = np.zeros(len(self._firsts), np.float32)
        self.total = np.zeros(scales.cells, np.float32)
        self.origin = np.zeros((scales.cells, 2), np.int64)

    def add(self, step: int, evidence: Floats, doppler_hz: Floats) -> None:
        """A pool has the mean likelihood ratio of its cells, and the Doppler of its likeliest."""
        scales, firsts = self._scales, self._firsts
        before = Paths(self.total, self.origin, self._doppler_hz)
        if scales.pool > 1:
            total = np.minimum.reduceat(self.total, firsts)
            before = Paths(total, self.origin[firsts], self._doppler_hz)
            doppler_hz = doppler_hz[scales.likeliest_cells(evidence)]
            evidence = np.logaddexp.reduceat(evidence, firsts) - np.float32(np.log(scales.pool))
        evidence = evidence.clip(*EVIDENCE_LIMITS)
        after = _advance(before, evidence, doppler_hz, self._reach, step, scales)
        self._doppler_hz = after.doppler_hz
        if scales.pool == 1:
            self.total[:], self.origin[:] = after.total, after.origin
            return
        self.total[:] = after.total.repeat(scales.pool)[: scales.cells]
        self.origin[:] = after.origin.repeat(scales.pool, 0)[: scales.cells]
