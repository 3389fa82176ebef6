"""The false-alarm rate that the cells taken for clutter have really given."""

from collections import deque

from ...model.tail import CLUSTER
from ...numerics.statistics import poisson_interval
from .timing import Timing

MEASURED_S = 600.0


class MeasuredRate:
    """Over the last `MEASURED_S`."""

    def __init__(self, timing: Timing) -> None:
        self._cluster = CLUSTER * timing.repeats
        self._steps: deque[tuple[int, int]] = deque(maxlen=timing.steps(MEASURED_S))
        self._alarms = 0
        self.windows = 0

    def add(self, alarms: int, windows: int) -> None:
        if len(self._steps) == self._steps.maxlen:
            old_alarms, old_windows = self._steps[0]
            self._alarms -= old_alarms
            self.windows -= old_windows
        self._steps.append((alarms, windows))
        self._alarms += alarms
        self.windows += windows

    @property
    def pfa(self) -> float | None:
        return self._alarms / self.windows if self.windows else None

    @property
    def interval(self) -> tuple[float, float] | None:
        if not self.windows:
            return None
        low, high = poisson_interval(self._alarms, self._cluster)
        return low / self.windows, high / self.windows
