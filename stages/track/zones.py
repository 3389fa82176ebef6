"""Guard zones: a confirmed track that enters one raises an alarm, standing until acknowledged."""

import math
from typing import TYPE_CHECKING

import msgspec

from ...pipeline.errors import InputError
from ..records.commands import AlreadyDone
from ..records.events import AlarmRaised
from ..records.results import TrackReport
from ..records.status import Alarm, Interval
from ..records.stream import Stream
from .spans import span_words
from .track import Track

if TYPE_CHECKING:
    from .areas.chart import Chart

# Past this many, the oldest alarm leaves the list; its event stays in the log.
MAX_ALARMS = 100
# A track has left a zone once it is this far outside, so that one on the edge alarms once.
LEAVE_CELLS = 2.0
# From an area it must also be this far as the radar sees it, since bearings wander too.
LEAVE_DEG = 0.5
# A zone that is given again with its ends this close, as after rounding, is the same zone.
SAME_ZONE_CELLS = 0.5
# A track can vanish with no last report, as at a restart. The longest unreported is forgotten.
MAX_TRACKS_INSIDE = 1000
Entry = tuple[int, float, float]


def _is_among(entry: Entry, entries: set[Entry]) -> bool:
    track, near, far = entry
    return entry in entries or any(
        other == track and max(abs(near - low), abs(far - high)) <= SAME_ZONE_CELLS
        for other, low, high in entries
    )


class Guard(msgspec.Struct):
    """`inside` holds each track's id with the span that it is in.

    `in_areas` holds, by track, the words of each area in which it has raised an alarm.
    """

    alarms: list[Alarm] = []
    inside: set[Entry] = set()
    raised: int = 0
    in_areas: dict[int, list[str]] = {}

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
                        where = span_words((near, far), stream)
                        reason = f"track {track.id} entered the guard zone at {where}"
                        range_m = stream.range_m(track.cell)
                        events.append(self._raise(track.id, range_m, reason, stream, pulse))
        return events

    def check_areas(
        self, report: TrackReport, chart: "Chart | None", has_ais: bool, stream: Stream
    ) -> list[AlarmRaised]:
        """Call with every report. Without AIS to go by, only a matched track is let pass."""
        before = self.in_areas.pop(report.track, [])
        if chart is None or not chart.zones or report.state != "confirmed":
            return []
        is_unmatched = report.ais == "unmatched" if has_ais else report.ais != "matched"
        leave_m = max(
            LEAVE_CELLS * (stream.cell_spacing_m or 0.0),
            math.radians(LEAVE_DEG) * (report.range_m or 0.0),
        )
        inside, events = [], []
        for area, distance_m in zip(chart.zones, chart.distances_m(report), strict=True):
            if area.words in before:
                if distance_m <= leave_m:
                    inside.append(area.words)
            elif distance_m == 0 and (is_unmatched or not area.unmatched_only):
                inside.append(area.words)
                who = ", with no AIS," if report.ais == "unmatched" else ""
                reason = f"track {report.track}{who} entered the guard zone {area.short_words}"
                events.append(
                    self._raise(report.track, report.range_m, reason, stream, report.pulse)
                )
        if inside:
            self.in_areas[report.track] = inside
        if len(self.in_areas) > MAX_TRACKS_INSIDE:
            del self.in_areas[next(iter(self.in_areas))]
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
        self, track: int, range_m: float | None, reason: str, stream: Stream, pulse: int
    ) -> AlarmRaised:
        self.raised += 1
        alarm = Alarm(self.raised, track, range_m, reason, stream.time_s(pulse), stream.utc(pulse))
        self.alarms = [*self.alarms[1 - MAX_ALARMS :], alarm]
        return AlarmRaised(reason=reason, alarm=self.raised, track=track, range_m=range_m)
