"""One subscription to a run, shared by every browser that is open."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.links import Links
from ....pipeline.runs import has_gone, local_endpoint
from ....pipeline.wire import Message
from ....stages.publish.history.entries import LoggedAlarm
from ....stages.publish.history.reader import reading
from ....stages.publish.history.rows import POWER_DB
from ....stages.publish.history.stories import is_in_beam
from ....stages.records.areas import Area
from ....stages.records.commands import AlreadyDone
from ....stages.records.published import Strip
from ....stages.records.stream import Stream
from ....stages.track.zones import Guard
from ..overview import Overview, ais_status_words
from ..subscriber import Subscriber
from .inspection import SPECTRUM_DB, Inspection
from .memory import Memory

# What a browser is sent, by the name of each part of its page.
Frame = dict[str, object]
# A browser is sent no more frames while it has this many to draw, so a frozen one costs nothing,
# and after this long it no longer counts as watching.
MAX_UNDRAWN, FROZEN_S = 3, 10.0
TRACK_ROWS = 200
_SCALES = {"power_db": POWER_DB, "spectrum_db": SPECTRUM_DB}


@dataclass(eq=False)
class Viewer:
    """A browser. `sent` holds what it was last sent of each part that seldom changes."""

    send: Callable[[bytes], object]
    inspection: Inspection = field(default_factory=Inspection)
    undrawn: int = 0
    drawn_s: float = field(default_factory=time.monotonic)
    sent: Frame = field(default_factory=dict)


class StandingAlarm(msgspec.Struct):
    """`run` and `at` are None for one that is not in the history."""

    alarm: int
    track: int
    reason: str
    run: int | None
    at: float | None


def _named(areas: tuple[Area, ...]) -> list[tuple[str, Area]]:
    return [(area.words, area) for area in areas]


class Hub:
    """It shows the run at `endpoint`; or those of the folder that `memory` was given; or else the
    run on this machine, and then the next.
    """

    def __init__(self, links: Links, endpoint: str | None, memory: Memory) -> None:
        self._links, self._fixed, self.memory = links, endpoint, memory
        self._follows_folder = memory.folder is not None
        self._endpoint: str | None = None
        self._subscriber: Subscriber | None = None
        self.overview = Overview()
        self.viewers = set[Viewer]()
        self._fresh: set[str] = set()
        self._revision = -1
        self._logged: dict[int, LoggedAlarm] = {}
        # Rises when the cells come to mean other water.
        self._place = 0
        self._connect()

    def select(self, viewer: Viewer, cell: int | None, track: int | None) -> None:
        viewer.inspection = Inspection(cell, track)
        self._follow(viewer.inspection)
        self._fresh |= viewer.inspection.topics

    def acknowledge(self, numbers: tuple[int, ...]) -> str:
        """For alarms that have outlived their run."""
        status, path = self.overview.status, self.memory.path
        guard = Guard(status.alarms, raised=max(numbers, default=0))
        try:
            done = guard.acknowledge(numbers)
        except AlreadyDone as nothing_new:
            return str(nothing_new)
        if path:
            answered = [each.alarm for each in status.alarms if each not in guard.alarms]
            with suppress(InputError), reading(path) as history:  # it may be read-only
                history.acknowledge(answered, time.time())
        self.overview.keep_alarms(guard.alarms)
        return done

    def tick(self) -> None:
        self._connect()
        now = time.monotonic()
        watching = [v.inspection for v in self.viewers if now - v.drawn_s < FROZEN_S]
        if self._subscriber:
            topics = {topic for inspection in watching for topic in inspection.topics}
            if self.memory.wants_strips:
                topics.add(Strip.topic)
            self._subscriber.want(topics, self._fresh)
            self._fresh = set()
            self._subscriber.drain()
        self._remember()
        if ready := [viewer for viewer in self.viewers if viewer.undrawn < MAX_UNDRAWN]:
            parts = self._parts()
            for viewer in ready:
                self._update(viewer, parts)

    def _wanted_endpoint(self) -> str | None:
        if self._fixed:
            return self._fixed
        if self._follows_folder:
            run = self.memory.last_run
            return run.monitor if run and run.ending is None else None
        if self._endpoint is None or has_gone(self._endpoint):
            with suppress(InputError):
                return local_endpoint("monitor")
        return None

    def _connect(self) -> None:
        endpoint = self._wanted_endpoint()
        if endpoint and endpoint != self._endpoint and (self._fixed or not has_gone(endpoint)):
            self._endpoint = endpoint
            if self._subscriber:
                self._subscriber.close()
                self._subscriber = None
            try:
                self._subscriber = Subscriber(self._links, endpoint, self._take, pictures=False)
            except InputError:
                if self._fixed:
                    raise
            self.overview.expect(endpoint)
        if self._endpoint and has_gone(self._endpoint):
            self.overview.lose_run()

    def _take(self, message: Message) -> None:
        overview = self.overview
        run, before = overview.run, overview.status.header
        overview.take(message)
        self.memory.take(message)
        header = overview.status.header
        if run not in (None, overview.run) or (before and header and before.moves_to(header)):
            self._place += 1
            for viewer in self.viewers:
                viewer.inspection = Inspection()
        for inspection in (viewer.inspection for viewer in self.viewers):
            if message.topic == "tracks":
                self._follow(inspection)
            elif header and message.topic in inspection.topics:
                if self._is_of_other_water(message, inspection, header):
                    continue
                inspection.take(message, header.prf_hz)

    def _is_of_other_water(self, message: Message, inspection: Inspection, header: Stream) -> bool:
        """In a scan, a track's cell holds its echo only while the beam is on it."""
        if not self.overview.status.scanning or inspection.track is None:
            return False
        track = self.overview.picture.tracks.get(inspection.track)
        return track is not None and not is_in_beam(track, message.body.get("bearing_deg"), header)

    def _follow(self, inspection: Inspection) -> None:
        """Once its track has ended, another's echo in that cell must not be shown as its own."""
        if inspection.track is not None:
            track = self.overview.picture.tracks.get(inspection.track)
            inspection.ended = track is None
            inspection.cell = track.cell if track else inspection.cell

    def _remember(self) -> None:
        memory, overview = self.memory, self.overview
        memory.refresh()
        numbers = [each.alarm for each in overview.status.alarms]
        if memory.revision == self._revision and self._logged.keys() >= set(numbers):
            return
        if memory.revision != self._revision and overview.run is None and memory.watched_run:
            overview.recall(memory.watched_run)
            numbers = [each.alarm for each in overview.status.alarms]
        self._revision = memory.revision
        self._logged = memory.alarms(numbers)
        if not overview.is_going:
            answered = {each.alarm for each in self._logged.values() if each.acknowledged_at}
            overview.keep_alarms([a for a in overview.status.alarms if a.alarm not in answered])

    def _standing_alarms(self) -> list[StandingAlarm]:
        alarms = []
        for each in self.overview.status.alarms:
            run, at = None, datetime.fromisoformat(each.utc).timestamp() if each.utc else None
            if (logged := self._logged.get(each.alarm)) and logged.reason == each.reason:
                run, at = logged.run, logged.at
            alarms.append(StandingAlarm(each.alarm, each.track, each.reason, run, at))
        return alarms

    def _parts(self) -> Frame:
        overview, memory, status = self.overview, self.memory, self.overview.status
        return {
            "place": self._place,
            "revision": memory.revision,
            "run": memory.run_number,
            "going": overview.is_going,
            "scales": _SCALES,
            "banner": overview.banner(),
            "troubles": overview.troubles(),
            "status": msgspec.structs.replace(status, mask_areas=(), zone_areas=()),
            "areas": {"masks": _named(status.mask_areas), "zones": _named(status.zone_areas)},
            "ais": ais_status_words(status, overview.is_going),
            "alarms": self._standing_alarms(),
            "tracks": overview.track_rows()[:TRACK_ROWS],
            "stages": overview.stage_rows(),
        }

    def _update(self, viewer: Viewer, parts: Frame) -> None:
        frame = {name: part for name, part in parts.items() if viewer.sent.get(name, ...) != part}
        frame["inspection"] = viewer.inspection.news()
        viewer.sent = parts
        viewer.undrawn += 1
        viewer.send(msgspec.json.encode(frame))
