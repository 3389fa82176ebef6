"""The false-alarm rate that the cells taken for clutter have really given, zone by zone."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...model.tail import CLUSTER
from ...numerics.statistics import poisson_interval
from ...records.status import Interval
from .clutter_record import Admitted
from .regions import Regions
from .timing import Timing

# The long span gives a narrow interval, and the recent one shows a flood that the long one hides.
MEASURED_S, RECENT_S = 600.0, 30.0
ALARMS, EXPECTED, WINDOWS = range(3)


class Measured(NamedTuple):
    """`set_pfa` is the rate that was set when those `windows` were tested, on average."""

    span_s: float
    windows: int
    pfa: float | None
    interval: Interval | None
    set_pfa: float | None
    left_out_share: float | None


class MeasuredRate:
    """Over the last `span_s` of the steps that have left quarantine."""

    def __init__(self, regions: Regions, timing: Timing, span_s: float = MEASURED_S) -> None:
        self._regions = regions
        self._timing = timing
        self._waiting_pfas: deque[float] = deque()
        self._counts = np.zeros((timing.steps(span_s), 3, regions.zones))
        self._sums = np.zeros((3, regions.zones))
        self._steps = 0

    def add(self, pfa: float, admitted: Admitted | None) -> None:
        """Call at each step, with the rate now set and with what has left quarantine."""
        self._waiting_pfas.append(pfa)
        if len(self._waiting_pfas) <= self._timing.quarantine:
            return
        pfa_then = self._waiting_pfas.popleft()
        row = self._counts[self._steps % len(self._counts)]
        self._sums -= row
        row[:] = 0
        if admitted:
            row[ALARMS] = self._regions.count(admitted.alarms)
            row[WINDOWS] = self._regions.count(admitted.clutter)
            row[EXPECTED] = pfa_then * row[WINDOWS]
        self._sums += row
        self._steps += 1

    def over_swath(self) -> Measured:
        return self._measured(self._sums.sum(1).tolist(), self._regions.cells, len(self._counts))

    def by_zone(self) -> list[Measured]:
        zones = zip(self._sums.T.tolist(), np.diff(self._regions.edges).tolist(), strict=True)
        return [self._measured(sums, cells, len(self._counts)) for sums, cells in zones]

    def recently(self) -> Measured:
        """Over the swath, for the last `RECENT_S` only."""
        steps = self._timing.steps(RECENT_S)
        rows = self._counts.take(range(self._steps - steps, self._steps), 0, mode="wrap")
        return self._measured(rows.sum((0, 2)).tolist(), self._regions.cells, steps)

    def _measured(self, sums: list[float], cells: int, most_steps: int) -> Measured:
        alarms, expected, windows = sums
        steps = min(self._steps, most_steps)
        span_s = round(steps * self._timing.step_s, 3)
        left_out = round(1 - windows / (cells * steps), 4) if steps else None
        if not windows:
            return Measured(span_s, 0, None, None, None, left_out)
        low, high = poisson_interval(alarms, CLUSTER * self._timing.repeats)
        interval = low / windows, high / windows
        set_pfa = float(f"{expected / windows:.4g}")
        return Measured(span_s, round(windows), alarms / windows, interval, set_pfa, left_out)
