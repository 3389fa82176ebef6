"""From a stream's own seconds to the time under which the history keeps them."""

import time
from bisect import bisect_right

from ...records.stream import Stream
from .entries import ClockName

# Pulses may reach this machine so much later than their fellows, and keep their even spacing.
JITTER_S = 1.0
# Enough to place the first moment of a track that has only now been confirmed.
MAX_ANCHORS = 4096


class Clock:
    """The source's clock where it gives one. Otherwise a live run has this machine's."""

    def __init__(self, live: bool) -> None:
        self._live = live
        self._origin: float | None = None
        self._fixed: ClockName | None = None
        self._header: Stream | None = None
        # Where the machine's clock put some moments of the stream.
        self._stream_s: list[float] = []
        self._machine_s: list[float] = []
        self._heard_s = 0.0

    @property
    def name(self) -> ClockName:
        if self._origin is not None:
            return self._fixed or "radar"
        return "machine" if self._stream_s else "none"

    def fix(self, name: ClockName, origin: float) -> None:
        """For a run that is over: its stream began at `origin`, whatever its header says."""
        self._fixed, self._origin = name, origin

    def follow(self, header: Stream) -> None:
        if header != self._header and not self._fixed:
            self._header = header
            start = header.moment(0)
            self._origin = start.timestamp() if start else None

    def observe(self, time_s: float, received_s: float) -> None:
        """The stream's moment `time_s` reached this machine at the Unix time `received_s`."""
        if not self._live or (self._stream_s and time_s <= self._stream_s[-1]):
            return
        expected = self._by_machine(time_s) if self._stream_s else received_s
        self._stream_s.append(time_s)
        self._machine_s.append(min(max(expected, received_s - JITTER_S), received_s))
        self._heard_s = time.monotonic()
        if len(self._stream_s) > MAX_ANCHORS:
            del self._stream_s[: MAX_ANCHORS // 2], self._machine_s[: MAX_ANCHORS // 2]

    def at(self, time_s: float) -> float:
        if self._origin is not None:
            return round(self._origin + time_s, 4)
        return round(self._by_machine(time_s) if self._stream_s else time_s, 4)

    def in_silence(self) -> float | None:
        """The time now, if a live feed has stopped. The stream's own time then stands still."""
        silent_s = time.monotonic() - self._heard_s
        if not self._stream_s or silent_s < 2 * JITTER_S:
            return None
        return self.at(self._stream_s[-1]) + silent_s

    def _by_machine(self, time_s: float) -> float:
        stream_s, machine_s = self._stream_s, self._machine_s
        after = bisect_right(stream_s, time_s)
        before = max(after - 1, 0)
        rate = 1.0
        if 0 < after < len(stream_s):
            rate = (machine_s[after] - machine_s[before]) / (stream_s[after] - stream_s[before])
        return machine_s[before] + rate * (time_s - stream_s[before])
