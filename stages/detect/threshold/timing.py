"""The threshold control's spans of time, counted in steps from one window to the next."""

import math
from typing import NamedTuple

# A window waits this long before it counts as clutter: longer than a wave takes to break.
QUARANTINE_S, QUARANTINE_WINDOWS = 8.0, 12


class Timing(NamedTuple):
    window_s: float
    step_s: float

    def steps(self, seconds: float) -> int:
        return math.ceil(seconds / self.step_s)

    @property
    def second(self) -> int:
        return max(round(1 / self.step_s), 1)

    @property
    def quarantine(self) -> int:
        seconds = max(QUARANTINE_S, QUARANTINE_WINDOWS * self.window_s)
        return max(self.steps(seconds), QUARANTINE_WINDOWS)

    @property
    def repeats(self) -> float:
        """How often the same clutter is counted. Windows that overlap by half count once."""
        return max(round(self.window_s / self.step_s / 2, 3), 1)
