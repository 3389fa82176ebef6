"""Classify as a stage: each confirmed track's profiles and chips in, its class so far out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import zmq

from ...pipeline.errors import describe
from ...pipeline.wire import MalformedError, Message
from ..assembly.task import RadarStage, Task
from ..records.stream import Stream
from .camera import Camera, Chip
from .chip_tracks import ChipClassifier
from .hrrp.model import load_classifier
from .profile_tracks import Record, TrackClassifier
from .ship.model import load_ship_model


class ClassifyStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._publish, settings = self.outbox("publish", 64), task.settings.classify
        self._hrrp = load_classifier(settings.hrrp_model) if settings.hrrp_model else None
        self._ship = load_ship_model(settings.ship_model) if settings.ship_model else None
        self._profiles: TrackClassifier | None = None
        self._chips: ChipClassifier | None = None
        self._camera = Camera(self._ship and self._ship.card.origin.kind)
        self._first = self._pulse = self._formed = 0
        if settings.chips:
            self._from_camera = self.links.bind(zmq.PULL, settings.chips)
            self.watch(self._from_camera.socket, self._read_chip)

    def health(self) -> dict[str, Any]:
        settings = self.task.settings.classify
        if settings.chips:
            return {f"chips_{fate}": count for fate, count in self._camera.counts.items()}
        return {"chips_formed": self._formed} if settings.wants_images else {}

    def on_looks(self, message: Message) -> None:
        if self._profiles is None or self._chips is None:
            self._profiles, self._chips = self._start(message)
        self._pulse, self.pulses = message.pulse, message.pulse - self._first
        tracks = message.body["tracks"]
        with self._saving():
            self._send(self._profiles.take(tracks, message.arrays.get("profiles")))
        self._classify(formed := list(self._chips.follow(tracks, message.arrays)))
        self._formed += len(formed)
        if self.task.settings.classify.chips:
            self._classify(self._camera.cue(self._stream.time_s(message.pulse), tracks))

    def on_inspect(self, message: Message) -> None:
        track = message.body.get("track")
        if chip := self._chips and isinstance(track, int) and self._chips.latest(track):
            body = {"part": "chip", "track": track, "kind": chip.kind, "time_s": chip.time_s}
            self._publish.offer(Message("detail", body=body, arrays={"chip": chip.image}))

    def on_end(self, message: Message) -> None:
        if self._profiles:
            with self._saving():
                self._profiles.finish()
        if self.task.settings.classify.chips:
            self.unwatch(self._from_camera.socket)
        self._camera.finish()
        self._publish.send(Message("part_end", body={"part": "classify", "counts": self.health()}))

    def _start(self, message: Message) -> tuple[TrackClassifier, ChipClassifier]:
        settings, self._first = self.task.settings.classify, message.pulse
        self._header = message.body["header"]
        self._stream = stream = msgspec.convert(self._header, Stream)
        folder = settings.save_looks
        saved = Path(folder) / f"run-{message.stream[:8]}" if folder else None
        return (
            TrackClassifier(self._hrrp, stream, saved, self.say),
            ChipClassifier(self._ship, settings, stream, saved, self.say),
        )

    @contextmanager
    def _saving(self) -> Iterator[None]:
        """On a full disk, a live run stops saving looks and goes on classifying."""
        try:
            yield
        except OSError as error:
            if not (self.task.source.live and self._profiles and self._chips):
                raise
            self._profiles.saved = self._chips.saved = None
            self.say(f"No more looks are saved: {describe(error)}.")

    def _read_chip(self) -> None:
        try:
            if (message := self._from_camera.receive()) is None:
                return
        except MalformedError:
            message = None
        self._classify(self._camera.receive(message))

    def _classify(self, chips: Iterable[Chip]) -> None:
        with self._saving():
            self._send(
                [record for chip in chips if self._chips and (record := self._chips.take(chip))]
            )

    def _send(self, records: list[Record]) -> None:
        if records:
            body = {"header": self._header, "classifications": records}
            self._publish.send(Message("results", self._pulse, body))
