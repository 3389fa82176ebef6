"""Whether the antenna stares or scans, as its windows show."""

import math

from ...records.stream import degrees_apart
from ...track.plane.tracker import RESTS_WITHIN, STARE_S


class ScanWatch:
    """`revisit_s` is about the longest that a bearing has lately waited to be looked at again."""

    def __init__(self) -> None:
        self.scanning = False
        self.rest_deg: float | None = None
        self._rested_s = -math.inf
        self._latest_s = 0.0
        self._longest_s = 0.0

    @property
    def revisit_s(self) -> float:
        return self._longest_s if self.scanning else 0.0

    def add(self, time_s: float, bearing_deg: float | None, beam_deg: float, away_s: float) -> bool:
        """Take a window, whose sector was last seen `away_s` before.

        Returns whether a staring beam has been aimed anew.
        """
        self._longest_s = max(self._longest_s - (time_s - self._latest_s) / 10, away_s)
        has_stared = self._latest_s - self._rested_s >= STARE_S
        self._latest_s = time_s
        if bearing_deg is None:
            return False
        near_deg = RESTS_WITHIN * beam_deg
        if self.rest_deg is not None and degrees_apart(bearing_deg, self.rest_deg) <= near_deg:
            self.scanning &= not has_stared
            return False
        is_first = self.rest_deg is None
        self.rest_deg, self._rested_s = bearing_deg, time_s
        if not is_first:
            self.scanning = not has_stared
        return has_stared and not is_first
