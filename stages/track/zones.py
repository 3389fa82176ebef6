"""Guard zones: a confirmed track that enters one raises an alarm, standing until acknowledged."""

import msgspec

from ...pipeline.errors import InputError
from ..records.events import AlarmRaised
from ..records.status import Alarm, Interval
from ..records.stream import Stream
from .track import Track

# Past this many, the oldest alarm leaves the list; its event stays in the log.
MAX_ALARMS = 100
# A track has left a zone once it is this far outside, so that one on the edge alarms once.
LEAVE_CELLS = 2.0


class Guard(msgspec.Struct):
    """`inside` holds each track's id with the zone that it is in."""

    alarms: list[Alarm] = []
    inside: set[tuple[int, float, float]] = set()
    raised: int = 0

    def check(
        self, tracks: list[Track], zones: list[Interval], stream: Stream, pulse: int
    ) -> list[AlarmRaised]:
        """Call at every window, with `zones` in cells. Returns the events."""
        before = self.inside
        self.inside = set()
        events = []
        for track in tracks:
            for near, far in zones if track.state == "confirmed" else ():
                entry = track.id, near, far
                reach = track.extent / 2 + LEAVE_CELLS * (entry in before)
                if near - reach <= track.cell <= far + reach:
                    self.inside.add(entry)
                    if entry not in before:
                        events.append(self._raise(track, near, far, stream, pulse))
        return events

    def acknowledge(self, numbers: tuple[int, ...]) -> str:
        """With no `numbers`, all of them. Returns what was done."""
        done = [each.alarm for each in self.alarms if each.alarm in numbers or not numbers]
        if not done:
            raise InputError("no such alarm is standing" if numbers else "no alarm is standing")
        self.alarms = [each for each in self.alarms if each.alarm not in done]
        return f"alarm {', '.join(map(str, done))} acknowledged"

    def _raise(
        self, track: Track, near: float, far: float, stream: Stream, pulse: int
    ) -> AlarmRaised:
        ends = stream.range_m(near), stream.range_m(far)
        zone = f"cells {near:g}-{far:g}" if None in ends else f"{ends[0]:.0f}-{ends[1]:.0f} m"
        self.raised += 1
        range_m = stream.range_m(track.cell)
        reason = f"track {track.id} entered the guard zone at {zone}"
        alarm = Alarm(
            self.raised, track.id, range_m, reason, stream.time_s(pulse), stream.utc(pulse)
        )
        self.alarms = [*self.alarms[1 - MAX_ALARMS :], alarm]
        return AlarmRaised(reason=reason, alarm=self.raised, track=track.id, range_m=range_m)
