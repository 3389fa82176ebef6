"""One subscription to a run, shared by every browser that is open."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.links import Links
from ....pipeline.runs import has_gone, local_endpoint
from ....pipeline.wire import Message
from ....stages.records.published import Strip
from ..overview import Overview
from ..subscriber import Subscriber
from .pictures import POWER_DB, ROWS, SPECTRUM_DB, THRESHOLD, CloseLook, Waterfall

# What a browser is sent, by the name of each part of its page.
Frame = dict[str, object]
# A browser is sent no more frames while it has this many to draw, so a frozen one costs nothing,
# and after this long it no longer counts as looking.
MAX_UNDRAWN, FROZEN_S = 3, 10.0
# The measured rate is charted at this interval of stream time, for this many points.
HISTORY_S, HISTORY_POINTS = 2.0, 300
TRACK_ROWS = 200
_SCALES = {"rows": ROWS, "threshold": THRESHOLD, "power_db": POWER_DB, "spectrum_db": SPECTRUM_DB}


@dataclass(eq=False)
class Viewer:
    """A browser. `sent` holds what it was last sent of each part that seldom changes."""

    send: Callable[[bytes], object]
    look: CloseLook = field(default_factory=CloseLook)
    undrawn: int = 0
    drawn_s: float = field(default_factory=time.monotonic)
    serial: int = 0
    sent: Frame = field(default_factory=dict)


class Hub:
    """With no `endpoint`, it shows the run on this machine, and then the next."""

    def __init__(self, links: Links, endpoint: str | None) -> None:
        self._links, self._fixed = links, endpoint
        self._endpoint: str | None = None
        self._subscriber: Subscriber | None = None
        self.overview, self.viewers = Overview(), set[Viewer]()
        self._fresh: set[str] = set()
        self._run = 0
        self._begin_run()
        self._connect()

    def select(self, viewer: Viewer, cell: int | None, track: int | None) -> None:
        viewer.look = CloseLook(cell, track)
        self._fresh |= viewer.look.topics

    def tick(self) -> None:
        self._connect()
        now, overview = time.monotonic(), self.overview
        looking = [viewer for viewer in self.viewers if now - viewer.drawn_s < FROZEN_S]
        for look in (viewer.look for viewer in looking):
            if look.track is not None and (track := overview.picture.tracks.get(look.track)):
                look.cell = track.cell
        if self._subscriber:
            topics = {topic for viewer in looking for topic in (*viewer.look.topics, "strip")}
            self._subscriber.want(topics, self._fresh)
            self._fresh = set()
            self._subscriber.drain()
        if ready := [viewer for viewer in self.viewers if viewer.undrawn < MAX_UNDRAWN]:
            parts = self._parts()
            for viewer in ready:
                self._update(viewer, parts)

    def _connect(self) -> None:
        if self._endpoint is not None and (self._fixed or not has_gone(self._endpoint)):
            return
        if not (endpoint := self._fixed):
            with suppress(InputError):
                endpoint = local_endpoint("monitor")
        if endpoint:
            if self._subscriber:
                self._subscriber.close()
            self._endpoint = endpoint
            self._subscriber = Subscriber(self._links, endpoint, self._take, pictures=False)

    def _begin_run(self) -> None:
        self._run += 1
        self._waterfall = Waterfall()
        self._history: deque[list[Any]] = deque(maxlen=HISTORY_POINTS)
        for viewer in self.viewers:
            viewer.look, viewer.serial = CloseLook(), 0

    def _take(self, message: Message) -> None:
        overview = self.overview
        run, before = overview.run, overview.status.header
        overview.take(message)
        status, header = overview.status, overview.status.header
        # Rows drawn for another run, or for another place, would be read against the wrong scale.
        if run not in (None, overview.run) or (before and header and before.moves_to(header)):
            self._begin_run()
        if header is None:
            return
        if message.topic == Strip.topic:
            self._waterfall.add(
                message, status.hop, header.prf_hz, overview.picture.tracks.values()
            )
        elif "part" in message.body:
            for viewer in self.viewers:
                if message.topic in viewer.look.topics:
                    viewer.look.take(message, header.prf_hz)
        elif not self._history or status.time_s - self._history[-1][0] >= HISTORY_S:
            interval = status.measured_pfa_interval or (None, None)
            self._history.append([status.time_s, status.pfa, status.measured_pfa, *interval])

    def _parts(self) -> Frame:
        overview = self.overview
        return {
            "run": self._run,
            "scales": _SCALES | {"row_s": self._waterfall.row_s},
            "banner": overview.banner(),
            "troubles": overview.troubles(),
            "status": overview.status if overview.status.header else None,
            "tracks": overview.track_rows()[:TRACK_ROWS],
            "stages": overview.stage_rows(),
            "events": overview.picture.events,
            "history": list(self._history),
        }

    def _update(self, viewer: Viewer, parts: Frame) -> None:
        frame = {name: part for name, part in parts.items() if viewer.sent.get(name, ...) != part}
        frame |= {"rows": self._waterfall.since(viewer.serial), "look": viewer.look.news()}
        viewer.sent, viewer.serial = parts, self._waterfall.serial
        viewer.undrawn += 1
        viewer.send(msgspec.json.encode(frame))
