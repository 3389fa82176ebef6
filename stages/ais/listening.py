"""Whether the AIS source is alive, and for how long it has been. Times are Unix seconds."""

from collections import deque

from .lines import Heard

# The source is silent after so many of its usual gaps, within these limits. A lone vessel at
# anchor leaves gaps of 3 minutes.
SILENT_GAPS, SILENT_LIMITS_S = 10.0, (30.0, 380.0)
# Until many have been seen, the usual gap is taken to be nearer to this.
FIRST_GAP_S = 20.0


class Listening:
    def __init__(self) -> None:
        self._heard_s: deque[float] = deque(maxlen=100)
        self._since_s = 0.0
        self._taken_s: float | None = None

    def hear(self, heard: Heard) -> None:
        """Take a good message from another station."""
        times = self._heard_s
        if not times or abs(heard.heard_s - times[-1]) > self._limit_s:
            times.clear()
            self._since_s = heard.heard_s
        times.append(max(heard.heard_s, times[-1]) if times else heard.heard_s)
        self._taken_s = heard.due_s

    def silent_since(self, now_s: float) -> float | None:
        """None unless the silence is too long for chance."""
        if self._taken_s is None or self._taken_s > now_s:
            self._taken_s = now_s
        return self._taken_s if now_s - self._taken_s > self._limit_s else None

    @property
    def listened_s(self) -> float:
        """From the first message after any silence to the latest."""
        return self._heard_s[-1] - self._since_s if self._heard_s else 0.0

    @property
    def _limit_s(self) -> float:
        times, (least_s, most_s) = self._heard_s, SILENT_LIMITS_S
        if not times:
            return least_s
        usual_gap_s = (times[-1] - times[0] + FIRST_GAP_S) / len(times)
        return min(max(SILENT_GAPS * usual_gap_s, least_s), most_s)
