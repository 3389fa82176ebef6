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
from ..overview import Overview
from ..subscriber import Subscriber
from .pictures import POWER_DB, ROWS, SPECTRUM_DB, THRESHOLD, CloseLook, Waterfall

Record = dict[str, Any]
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
    sent: Record = field(default_factory=dict)


class Hub:
    """With no `endpoint`, it shows the run on this machine, and then the next."""

    def __init__(self, links: Links, endpoint: str | None) -> None:
        self._links, self._fixed = links, endpoint
        self._endpoint: str | None = None
        self._subscriber: Subscriber | None = None
        self.situation, self.viewers = Overview(), set[Viewer]()
        self._fresh: set[str] = set()
        self._run = 0
        self._begin_run()
        self._connect()

    def select(self, viewer: Viewer, cell: int | None, track: int | None) -> None:
        viewer.look = CloseLook(cell, track)
        self._fresh |= viewer.look.topics

    def tick(self) -> None:
        self._connect()
        now, situation = time.monotonic(), self.situation
        looking = [viewer for viewer in self.viewers if now - viewer.drawn_s < FROZEN_S]
        for look in (viewer.look for viewer in looking):
            if look.track is not None and (track := situation.tracks.get(look.track)):
                look.cell = track["cell"]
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
        self._run, self._waterfall, self._seen = self._run + 1, Waterfall(), ""
        self._history: deque[list[Any]] = deque(maxlen=HISTORY_POINTS)
        for viewer in self.viewers:
            viewer.look, viewer.serial = CloseLook(), 0

    def _take(self, message: Message) -> None:
        situation = self.situation
        if message.topic == "state":
            if self._seen not in ("", message.body["run"]):
                self._begin_run()
            self._seen = message.body["run"]
        situation.take(message)
        if not (header := situation.header):
            return
        status = situation.status
        if message.topic == "strip":
            self._waterfall.add(message, status, list(situation.tracks.values()))
        elif "part" in message.body:
            for viewer in self.viewers:
                if message.topic in viewer.look.topics:
                    viewer.look.take(message, header["prf_hz"])
        elif not self._history or status["time_s"] - self._history[-1][0] >= HISTORY_S:
            interval = status["measured_pfa_interval"] or (None, None)
            self._history.append(
                [status["time_s"], status["pfa"], status["measured_pfa"], *interval]
            )

    def _parts(self) -> Record:
        situation = self.situation
        return {
            "run": self._run,
            "scales": _SCALES | {"row_s": self._waterfall.row_s},
            "banner": situation.banner(),
            "troubles": situation.troubles(),
            "status": situation.status if situation.header else None,
            "tracks": situation.track_rows()[:TRACK_ROWS],
            "stages": situation.stage_rows(),
            "events": situation.events,
            "history": list(self._history),
        }

    def _update(self, viewer: Viewer, parts: Record) -> None:
        frame = {name: part for name, part in parts.items() if viewer.sent.get(name, ...) != part}
        frame |= {"rows": self._waterfall.since(viewer.serial), "look": viewer.look.news()}
        viewer.sent, viewer.serial = parts, self._waterfall.serial
        viewer.undrawn += 1
        viewer.send(msgspec.json.encode(frame))
