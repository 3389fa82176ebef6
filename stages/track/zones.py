"""Guard zones: a confirmed track that enters one raises an alarm, standing until acknowledged."""

import msgspec

from ...pipeline.errors import InputError
from ..records.commands import AlreadyDone
from ..records.events import AlarmRaised
from ..records.status import Alarm, Interval
from ..records.stream import Stream
from .track import Track

# Past this many, the oldest alarm leaves the list; its event stays in the log.
MAX_ALARMS = 100
# A track has left a zone once it is this far outside, so that one on the edge alarms once.
LEAVE_CELLS = 2.0
# A zone that is given again with its ends this close, as after rounding, is the same zone.
SAME_ZONE_CELLS = 0.5
Entry = tuple[int, float, float]


def _is_among(entry: Entry, entries: set[Entry]) -> bool:
    track, near, far = entry
    return entry in entries or any(
        other == track and max(abs(near - low), abs(far - high)) <= SAME_ZONE_CELLS
        for other, low, high in entries
    )


class Guard(msgspec.Struct):
    """`inside` holds each track's id with the zone that it is in."""

    alarms: list[Alarm] = []
    inside: set[Entry] = set()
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
                was_inside = _is_among(entry, before) or _is_among(entry, self.inside)
                reach = track.extent / 2 + (LEAVE_CELLS if was_inside else 0)
                if near - reach <= track.cell <= far + reach:
                    self.inside.add(entry)
                    if not was_inside:
                        events.append(self._raise(track, near, far, stream, pulse))
        return events

    def acknowledge(self, numbers: tuple[int, ...]) -> str:
        """With no `numbers`, all of them. Returns what was done."""
        done = [each.alarm for each in self.alarms if each.alarm in numbers or not numbers]
        if not done:
            if numbers and all(1 <= number <= self.raised for number in numbers):
                raise AlreadyDone(f"alarm {', '.join(map(str, numbers))} acknowledged already")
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
