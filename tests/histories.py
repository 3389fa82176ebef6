"""Histories that are written to a script, through the writer that a run uses."""

from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace
from seastare.stages.publish.history.entries import Run
from seastare.stages.publish.history.writer import HistoryWriter
from seastare.stages.publish.picture import margins_of
from seastare.stages.records import commands, events
from seastare.stages.records.results import Classification
from seastare.stages.records.status import Alarm, Status
from seastare.stages.records.stream import Stream
from support import report

DUSK = datetime(2027, 1, 31, 22, 0, tzinfo=UTC)
HOP = 250


class Scribe:
    """A run whose sea is noise, and whose targets are detected in every window."""

    def __init__(self, path, name="first", cells=200, start=DUSK, limit_bytes=1e12, source="radar"):
        self.header = Stream(cells, 1000, 9.4, 1000, 10, 128, (44.62, -63.43), start)
        self.writer = HistoryWriter(path, Run(name, source, live=False), limit_bytes)
        self.status = Status(header=self.header, hop=HOP, window=2 * HOP, pfa=1e-3, model="abc")
        self.status.threshold, self.status.provisional = 3.0, False
        self.pulse, self.rng, self.targets = 0, np.random.default_rng(0), {}
        self.writer.set_status(self.status)

    @property
    def time_s(self):
        return self.pulse / 1000

    def note(self, event, **changes):
        self.writer.add_events([event.at(self.pulse, self.header)])
        self.status = replace(self.status, **changes)

    def order(self, command, reason, **changes):
        self.note(events.CommandDone(reason=reason, command=command), **changes)

    def alarm(self, number, track):
        range_m, reason = self.line(track).range_m, f"track {track} entered the guard zone"
        alarm = Alarm(number, track, range_m, reason, self.time_s)
        event = events.AlarmRaised(reason=reason, alarm=number, track=track, range_m=range_m)
        self.note(event, alarms=[*self.status.alarms, alarm])

    def appear(self, track, cell, speed_mps=0.0, extent_m=10.0, label=None):
        self.targets[track] = cell, speed_mps, extent_m, self.time_s
        self.writer.stories.add_reports([self.line(track)], self.header)
        if label:
            answer = Classification(track, self.time_s, "ship", label, 0.9, 3, "user")
            self.writer.stories.add_classifications([answer])

    def vanish(self, track, coast_s=7):
        """The tracker coasts on before it ends the track."""
        last = self.line(track, coast_s)
        self.writer.stories.add_reports([self.line(track)], self.header)
        ended = replace(last, state="ended", observed_s=self.time_s)
        self.writer.stories.add_reports([ended], self.header)
        del self.targets[track]

    def line(self, track, later_s=0):
        cell, speed_mps, extent_m, since_s = self.targets[track]
        time_s = self.time_s + later_s
        cell -= speed_mps * (time_s - since_s) / 10
        place = {"cell": round(cell), "range_m": self.header.range_m(cell), "extent_m": extent_m}
        evidence = {"confirmed_by": "fast", "evidence": 12.5, "confirmation_level": 9.0}
        motion = {"speed_mps": speed_mps, "age_s": time_s - since_s + 1, "observed_s": time_s}
        return report(track, time_s, **place, **evidence, **motion)

    def watch(self, seconds, blips=(), pfa=0.0):
        """`blips` are cells that are detected in the first window alone."""
        for step in range(round(seconds * 1000 / HOP)):
            cells = self.header.cells
            score = np.minimum(self.rng.normal(-6, 1.5, (1, cells)), -0.5).astype("f4")
            score[self.rng.random((1, cells)) < pfa] = 0.7
            score[0, list(blips if step == 0 else ())] = 2.5
            lines = [self.line(track) for track in self.targets]
            for line in lines:
                half = int(line.extent_m // 20)
                score[0, max(line.cell - half, 0) : max(line.cell + half + 1, 0)] = 6
            self.status = replace(self.status, pulse=self.pulse, time_s=self.time_s)
            self.writer.set_status(self.status)
            margins = margins_of({"score": score}, 0.0, self.status)
            amplitude = self.rng.rayleigh(1, (1, cells)).astype("f4")
            self.writer.add_windows(
                [self.pulse], margins, amplitude, lines if step % 4 == 0 else ()
            )
            self.pulse += HOP

    def lose_feed(self, seconds):
        self.note(events.FeedLost(reason="no pulses for 5 s"))
        self.pulse += 1000 * seconds


def write_evening(path, label="ferry", source="radar"):
    """Ten minutes from 22:00: a run that is killed at 22:05, and another from 22:06."""
    first = Scribe(path, source=source)
    first.order(commands.AddZone((1500, 1700)), "guard zone 1500-1700 m added", zones=[(50, 70)])
    first.watch(60)
    first.appear(1, 100, speed_mps=10, label=label)
    first.watch(30)
    first.alarm(1, 1)
    first.watch(10)
    first.order(commands.Acknowledge((1,)), "alarm 1 acknowledged", alarms=[])
    first.vanish(1)
    first.watch(20)
    first.lose_feed(30)
    first.watch(30)
    first.order(commands.AddMask((2500, 2600)), "mask 2500-2600 m added", masks=[(150, 160)])
    first.order(commands.SetPfa(1e-4), "Pfa set to 0.0001, from 0.001", pfa=1e-4)
    first.watch(60)
    first.order(commands.RemoveMask((2500, 2600)), "mask 2500-2600 m removed", masks=[])
    first.watch(60)
    first.writer.commit()
    first.writer.close()

    second = Scribe(path, "second", start=DUSK.replace(minute=6), source=source)
    second.status = replace(second.status, zones=[(50, 70)])
    second.watch(170)
    second.appear(201, 120, extent_m=200)
    second.appear(202, 30), second.appear(203, 34), second.appear(204, 60, label="unknown")
    second.watch(10)
    for number in range(2, 9):
        second.alarm(number, 204)
        second.watch(2)
    second.watch(16)
    second.watch(30, blips=[180])
    second.writer.finish("interrupted")
