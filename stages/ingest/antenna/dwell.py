"""The antenna's path through one unbroken stare or sweep."""

import math
from bisect import bisect_left, bisect_right

from ...records.stream import SAME_BEARING_DEG
from ...records.window import Window


class Dwell:
    """From pulse `start`. Its bearings run on past north, so that they can be subtracted.

    Between readings that are within half of the `longest` window, it is taken to turn steadily.
    """

    def __init__(self, start: int, bearing_deg: float, beam_deg: float, longest: int) -> None:
        self.start = start
        self._beam_deg, self._longest = beam_deg, longest
        self._pulses = [start]
        self._bearings_deg = [bearing_deg]
        # For each reading, the pulses that the beam had just taken to cross its own width.
        self._crossings = [math.inf]
        self.last_turned = -math.inf

    @property
    def last_read(self) -> int:
        return self._pulses[-1]

    def add(self, pulse: int, by_deg: float) -> None:
        """From `pulse` on, the antenna reads so much further clockwise."""
        self._pulses.append(pulse)
        self._bearings_deg.append(self._bearings_deg[-1] + by_deg)
        self._crossings.append(self._latest_crossing())
        if abs(by_deg) > SAME_BEARING_DEG:
            self.last_turned = pulse

    def end_at(self, pulse: int) -> None:
        """The readings from there on have proved to be the start of a slew."""
        kept = max(bisect_left(self._pulses, pulse), 1)
        del self._pulses[kept:], self._bearings_deg[kept:], self._crossings[kept:]

    def forget_before(self, pulse: int) -> None:
        if (spent := bisect_right(self._pulses, pulse) - 1) > 0:
            del self._pulses[:spent], self._bearings_deg[:spent], self._crossings[:spent]

    def on_target(self, since: int) -> float:
        """The fewest pulses for which a target has been in the beam, by the readings `since`."""
        return min(self._crossings[bisect_right(self._pulses, since) :], default=math.inf)

    def window(self, pulse: int, pulses: int) -> Window:
        stop = pulse + pulses
        among = slice(bisect_right(self._pulses, pulse), bisect_left(self._pulses, stop))
        seen = [self._bearing_at(pulse), *self._bearings_deg[among], self._bearing_at(stop - 1)]
        swept_deg = max(seen) - min(seen)
        swept_deg = round(swept_deg, 2) if swept_deg > SAME_BEARING_DEG else 0.0
        bearing_deg = round(self._bearing_at(pulse + pulses // 2) % 360, 4)
        return Window(pulse, pulses, bearing_deg, swept_deg, self.start)

    def _bearing_at(self, pulse: int) -> float:
        pulses, bearings_deg = self._pulses, self._bearings_deg
        last = max(bisect_right(pulses, pulse) - 1, 0)
        if last + 1 == len(pulses) or pulses[last + 1] - pulses[last] > self._longest / 2:
            return bearings_deg[last]
        share = (pulse - pulses[last]) / (pulses[last + 1] - pulses[last])
        return bearings_deg[last] + share * (bearings_deg[last + 1] - bearings_deg[last])

    def _latest_crossing(self) -> float:
        pulses, bearings_deg = self._pulses, self._bearings_deg
        nearer_deg = 0.0
        for index in range(len(pulses) - 2, -1, -1):
            if pulses[-1] - pulses[index + 1] > self._longest:
                break
            further_deg = abs(bearings_deg[-1] - bearings_deg[index])
            if further_deg >= self._beam_deg:
                share = (self._beam_deg - nearer_deg) / (further_deg - nearer_deg)
                between = min(pulses[index + 1] - pulses[index], self._longest)
                return pulses[-1] - pulses[index + 1] + share * between
            nearer_deg = further_deg
        return math.inf
