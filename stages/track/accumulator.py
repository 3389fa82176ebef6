"""Track before detect: evidence summed along the best path through range."""

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import kernel

Floats = NDArray[np.float32]
# A path pays this much to change cells, for the freedom that it gives clutter to add up.
MOVE_COST = 2.0


@kernel
def _advance(
    total: Floats, origin: NDArray, evidence: Floats, reach: int, step: int, pool: int
) -> None:
    before, came_from = total.copy(), origin.copy()
    for cell in range(len(total)):
        best, source = before[cell], cell
        for other in range(max(cell - reach, 0), min(cell + reach + 1, len(total))):
            if before[other] - MOVE_COST > best:
                best, source = before[other] - MOVE_COST, other
        if best > 0:
            origin[cell, 0], origin[cell, 1] = came_from[source, 0], came_from[source, 1]
        else:
            origin[cell, 0], origin[cell, 1] = step, cell * pool + pool // 2
        total[cell] = max(best + evidence[cell], 0)


class Accumulator:
    """Page's cumulative sum, over paths that move at most `reach` pools of `pool` cells a step.

    `total` is each cell's best sum, and `origin` the step and cell at which its path began.
    Clearing any cell's total clears its pool's.
    """

    def __init__(self, cells: int, pool: int, reach: int) -> None:
        self.total = np.zeros(cells, np.float32)
        self.origin = np.zeros((cells, 2), np.int64)
        self._pool, self._reach, self._starts = pool, reach, np.arange(0, cells, pool)

    def pooled(self, evidence: Floats) -> Floats:
        """The log likelihood ratio of a target in any one of a pool's cells."""
        if self._pool == 1:
            return evidence
        return np.logaddexp.reduceat(evidence, self._starts) - np.float32(np.log(self._pool))

    def add(self, step: int, pooled: Floats) -> None:
        if self._pool == 1:
            _advance(self.total, self.origin, pooled, self._reach, step, 1)
            return
        total, origin = np.minimum.reduceat(self.total, self._starts), self.origin[self._starts]
        _advance(total, origin, pooled, self._reach, step, self._pool)
        self.total[:] = total.repeat(self._pool)[: len(self.total)]
        self.origin[:] = origin.repeat(self._pool, 0)[: len(self.total)]
