"""A new sea shows at once in how many cells favour a target, seconds before any test is sure."""

from collections import deque

import numpy as np

from .persistence import Mask
from .timing import Timing

# The share of clutter cells with positive evidence is taken over this time.
CROWD_S = 1.0
# The confirmation level rises by MOST_MARGIN as that share goes from the first to the second.
USUAL_SHARE, CROWDED_SHARE = 0.05, 0.15
MOST_MARGIN = 6.0


class Crowding:
    """`margin` is added to the level that confirms a track."""

    def __init__(self, timing: Timing, guard: int) -> None:
        self._one_target = 2 * guard + 1  # so many cells are no crowd
        self._hits: deque[int] = deque(maxlen=timing.steps(CROWD_S))
        self._cells: deque[int] = deque(maxlen=timing.steps(CROWD_S))
        self.margin = 0.0

    def add(self, hits: Mask) -> None:
        """Take whether each clutter cell of one step favoured a target."""
        self._hits.append(int(np.count_nonzero(hits)) - self._one_target)
        self._cells.append(len(hits))
        share = sum(self._hits) / max(sum(self._cells), 1)
        crowded = (share - USUAL_SHARE) / (CROWDED_SHARE - USUAL_SHARE)
        self.margin = MOST_MARGIN * min(max(crowded, 0.0), 1.0)
