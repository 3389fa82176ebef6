"""Track before detect: evidence summed along the best path through range."""

import numpy as np
from numpy.typing import NDArray

from ...pipeline.jit import kernel

Floats = NDArray[np.float32]
# A path pays this much to change cells, for the freedom that it gives clutter to add up.
MOVE_COST = 2.0


@kernel
def _advance(total: Floats, origin: NDArray, evidence: Floats, reach: int, step: int) -> None:
    before, came_from = total.copy(), origin.copy()
    for cell in range(len(total)):
        best, source = before[cell], cell
        for other in range(max(cell - reach, 0), min(cell + reach + 1, len(total))):
            if before[other] - MOVE_COST > best:
                best, source = before[other] - MOVE_COST, other
        if best > 0:
            origin[cell, 0], origin[cell, 1] = came_from[source, 0], came_from[source, 1]
        else:
            origin[cell, 0], origin[cell, 1] = step, cell
        total[cell] = max(best + evidence[cell], 0)


class Accumulator:
    """Page's cumulative sum, over paths that move at most `reach` cells a step.

    `total` is each cell's best sum, and `origin` the step and cell at which its path began.
    """

    def __init__(self, cells: int, reach: int) -> None:
        self.total = np.zeros(cells, np.float32)
        self.origin = np.zeros((cells, 2), np.int64)
        self._reach = reach

    def add(self, step: int, evidence: Floats) -> None:
        _advance(self.total, self.origin, evidence, self._reach, step)
