"""Where the windows lie. That follows from the pointing alone, as it comes, however it is cut up.

A staring beam has windows a hop apart. A stepping one has them from the start of each dwell, with
one more at its end, or has one shorter window if the dwell is short. A sweeping one has windows
that are at most a beam wide. A slew has none.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from ...features.settings import MIN_WINDOW
from ...records.stream import SAME_BEARING_DEG, Stream, turn_deg
from ...records.window import Turn, Window
from .dwell import Dwell

# A shorter window is a whole number of these parts of a full one, so that few lengths are in use.
LENGTH_STEPS = 32
# The end of a dwell gets a window of its own if this share of one would be left untested.
LEAST_LEFT = 0.25
# The antenna slews if it turns by half a beam within so many pulses.
SLEW_PULSES = MIN_WINDOW // 2
# A step of over half a beam ends a dwell that has lasted this share of a window.
STEP_AFTER = 0.75
# Slewing for so long with no window is a fault.
BLIND_S = 5.0


def too_fast_words(stream: Stream) -> str:
    width = f"{stream.beam_deg:g} degrees"
    if stream.beamwidth_deg is None:
        width += " (assumed, without --beamwidth-deg)"
    return (
        f"the antenna turns too fast: a target is in its beam of {width} for under {MIN_WINDOW}"
        f" pulses, so nothing can be tested. At {stream.prf_hz:g} Hz it may sweep at up to"
        f" {stream.beam_deg * stream.prf_hz / MIN_WINDOW:.3g} degrees a second, or dwell for"
        f" {MIN_WINDOW / stream.prf_hz:.3g} s or more"
    )


class Plan(NamedTuple):
    """The `windows` that are now complete. See `Pulses` for `too_fast`."""

    windows: list[Window]
    too_fast: list[int]


class WindowPlanner:
    """Until the antenna first turns, windows start on multiples of `hop` from `origin`.

    No window spans a gap or a change of geometry.
    """

    def __init__(self, window: int, hop: int, origin: int | None = None) -> None:
        self._window, self._hop, self._origin = window, hop, origin
        self._header: Stream | None = None
        self._dwell = Dwell(0, 0.0, 1.0, window)
        self._bearing_deg = 0.0
        self._recent: deque[Turn] = deque()
        self._has_turned = False
        self._stop = self._next = self._tested_until = self._blind_since = 0
        self._latest = -1
        self._plan = Plan([], [])

    def plan(self, pulses: range, header: Stream, turns: Sequence[Turn] = ()) -> Plan:
        """Take a block, whose `header` is that of its first pulse, and the `turns` within it."""
        before, self._header, self._plan = self._header, header, Plan([], [])
        bearing_deg = header.bearing_deg or 0.0
        if before is None:
            self._blind_since = pulses.start
        if before is None or pulses.start != self._stop or before.moves_to(header):
            self._resume(pulses.start, bearing_deg)
        elif bearing_deg != self._bearing_deg:
            self._turn(Turn(pulses.start, bearing_deg))
        for turn in turns:
            self._turn(turn)
        self._stop = pulses.stop
        self._cut_until(pulses.stop)
        return self._plan

    def _resume(self, pulse: int, bearing_deg: float) -> None:
        self._origin = pulse if self._origin is None else self._origin
        self._recent.clear()
        self._begin(pulse, bearing_deg)
        if not self._has_turned:
            self._next += (self._origin - pulse) % self._hop

    def _begin(self, pulse: int, bearing_deg: float) -> None:
        assert self._header is not None
        self._dwell = Dwell(pulse, bearing_deg, self._header.beam_deg, self._window)
        self._bearing_deg = bearing_deg
        self._next = self._tested_until = pulse

    def _turn(self, turn: Turn) -> None:
        self._cut_until(turn.pulse)
        self._has_turned = True
        by_deg = turn_deg(turn.bearing_deg - self._bearing_deg)
        while self._recent and turn.pulse - self._recent[0].pulse > SLEW_PULSES:
            self._recent.popleft()
        if self._leaves(turn, abs(by_deg)):
            self._end(self._recent[0].pulse if self._recent else turn.pulse)
            self._begin(turn.pulse, turn.bearing_deg)
        else:
            self._dwell.add(turn.pulse, by_deg)
            self._bearing_deg = turn.bearing_deg
            self._cut_until(turn.pulse)
        self._check_blindness(turn.pulse)
        if abs(by_deg) > SAME_BEARING_DEG:
            self._recent.append(turn)

    def _leaves(self, turn: Turn, by_deg: float) -> bool:
        """Whether this is a step or a slew, and not part of a sweep or a wobble."""
        assert self._header is not None
        beam_deg, held = self._header.beam_deg, turn.pulse - self._dwell.last_read
        if by_deg >= beam_deg or (by_deg > beam_deg / 2 and held > STEP_AFTER * self._window):
            return True
        if by_deg <= SAME_BEARING_DEG or not self._recent:
            return False
        return abs(turn_deg(turn.bearing_deg - self._recent[0].bearing_deg)) > beam_deg / 2

    def _length(self, most: float) -> int:
        """Of the next window, given `most` pulses. It is under `MIN_WINDOW` if none will do."""
        most = min(most, self._dwell.on_target(self._next - self._window))
        if most >= self._window:
            return self._window
        step, most = self._window // LENGTH_STEPS, round(most)
        return max(most - most % step, min(most, MIN_WINDOW))

    def _cut_until(self, stop: int, is_end: bool = False) -> None:
        """While the antenna turns, a window waits a little for the reading that follows it."""
        dwell = self._dwell
        while self._next + (length := self._length(self._window)) <= stop:
            end = self._next + length
            is_turning = dwell.last_turned > self._next - self._window
            if is_turning and not is_end and dwell.last_read < end > stop - self._window // 2:
                return
            if length >= MIN_WINDOW:
                self._add(self._next, length)
            self._next += max(length * self._hop // self._window, 1)
            dwell.forget_before(self._next - 2 * self._window)

    def _end(self, stop: int) -> None:
        """Use what is left of a dwell that ends at `stop`."""
        self._dwell.end_at(stop)
        self._cut_until(stop, is_end=True)
        length = self._length(stop - self._dwell.start)
        start, left = stop - length, stop - self._tested_until
        # With a hop of a window or more, the user wants no overlap.
        is_new = start > self._latest if self._hop < self._window else left >= length
        if length >= MIN_WINDOW and left >= LEAST_LEFT * length and is_new:
            self._add(start, length)

    def _add(self, pulse: int, length: int) -> None:
        assert self._header is not None
        if self._header.bearing_deg is None:
            window = Window(pulse, length, dwell=self._dwell.start)
        else:
            window = self._dwell.window(pulse, length)
        self._plan.windows.append(window)
        self._latest = pulse
        self._tested_until = self._blind_since = window.stop

    def _check_blindness(self, pulse: int) -> None:
        assert self._header is not None
        if pulse - self._blind_since > BLIND_S * self._header.prf_hz + 2 * self._window + self._hop:
            self._plan.too_fast.append(pulse)
            self._blind_since = pulse
