"""Classify as a stage: each confirmed track's range profiles in, its class so far out."""

from pathlib import Path
from typing import Any

import msgspec

from ...pipeline.stream import Stream
from ...pipeline.wire import Message
from ..task import RadarStage, Task
from .hrrp.model import load_classifier
from .tracks import TrackClassifier


class ClassifyStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._publish, wanted = self.outbox("publish", 64), task.settings.classify.hrrp_model
        self._model = load_classifier(wanted) if wanted else None
        self._tracks: TrackClassifier | None = None
        self._first = 0

    def on_looks(self, message: Message) -> None:
        if self._tracks is None:
            self._first = message.pulse
            stream, folder = (
                msgspec.convert(message.body["header"], Stream),
                self.task.settings.classify.save_looks,
            )
            saved = Path(folder) / f"run-{message.stream[:8]}" if folder else None
            self._tracks = TrackClassifier(self._model, stream, saved, self.say)
        self.pulses = message.pulse - self._first
        if records := self._tracks.take(message.body["tracks"], message.arrays.get("profiles")):
            body = {"header": message.body["header"], "classifications": records}
            self._publish.send(Message("results", message.pulse, body))

    def on_end(self, message: Message) -> None:
        if self._tracks:
            self._tracks.finish()
        self._publish.send(Message("part_end", body={"part": "classify"}))
