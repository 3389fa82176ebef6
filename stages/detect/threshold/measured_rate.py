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

MEASURED_S = 600.0
ALARMS, EXPECTED, WINDOWS = range(3)


class Measured(NamedTuple):
    """`set_pfa` is the rate that was set when those `windows` were tested, on average."""

    windows: int
    pfa: float | None
    interval: Interval | None
    set_pfa: float | None
    left_out_share: float | None


class MeasuredRate:
    """Over the last `MEASURED_S` of the steps that have left quarantine."""

    def __init__(self, regions: Regions, timing: Timing) -> None:
        self._regions = regions
        self._timing = timing
        self._waiting_pfas: deque[float] = deque()
        self._counts = np.zeros((timing.steps(MEASURED_S), 3, regions.zones))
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

    @property
    def span_s(self) -> float:
        return round(self._span_steps * self._timing.step_s, 3)

    def over_swath(self) -> Measured:
        return self._measured(self._sums.sum(1).tolist(), self._regions.cells)

    def by_zone(self) -> list[Measured]:
        cells = np.diff(self._regions.edges).tolist()
        return list(map(self._measured, self._sums.T.tolist(), cells))

    @property
    def _span_steps(self) -> int:
        return min(self._steps, len(self._counts))

    def _measured(self, sums: list[float], cells: int) -> Measured:
        alarms, expected, windows = sums
        left_out = round(1 - windows / (cells * self._span_steps), 4) if self._steps else None
        if not windows:
            return Measured(0, None, None, None, left_out)
        low, high = poisson_interval(alarms, CLUSTER * self._timing.repeats)
        interval = low / windows, high / windows
        set_pfa = float(f"{expected / windows:.4g}")
        return Measured(round(windows), alarms / windows, interval, set_pfa, left_out)
