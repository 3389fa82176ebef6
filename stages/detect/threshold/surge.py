"""A worse sea raises the thresholds within a second, long before the record has caught up."""

import math
from collections import deque

import numpy as np

from ...model.tail import CLUSTER
from .clutter_record import Floats
from .timing import Timing

# The latest clutter, over this time, is set against the level that this share of the record passes.
SURGE_S, USUAL_SHARE = 1.0, 0.2
# It has surged if its share is higher by so many standard deviations, and by at least this.
DEVIATIONS, LEAST_EXCESS = 4.0, 0.12


class Surge:
    """`lift` is added to the thresholds. One serves all the sectors of a scan.

    Fine cells share their waves, so those within half a `guard` count as one window.
    """

    def __init__(self, timing: Timing, guard: int) -> None:
        self._alike = CLUSTER * timing.repeats * max(guard // 2, 1)
        self._margins: deque[Floats] = deque(maxlen=timing.steps(SURGE_S))
        self._passes: deque[int] = deque(maxlen=timing.steps(SURGE_S))
        self.lift = 0.0

    def add(self, margins: Floats) -> None:
        """Take how far each clutter cell of one step scored over its record's usual level."""
        self._margins.append(margins)
        self._passes.append(int(np.count_nonzero(margins > 0)))
        windows = max(sum(map(len, self._margins)), 1)
        deviation = math.sqrt(USUAL_SHARE * (1 - USUAL_SHARE) * self._alike / windows)
        excess = sum(self._passes) / windows - USUAL_SHARE
        self.lift = 0.0
        if excess > max(DEVIATIONS * deviation, LEAST_EXCESS):
            self.lift = float(np.quantile(np.concatenate(self._margins), 1 - USUAL_SHARE))
