"""Publish as a stage: results to files, without loss, and to subscribers, who may miss some."""

import time
from pathlib import Path
from typing import Any

import msgspec
import zmq

from ...pipeline.metrics import Delays
from ...pipeline.stream import Block, Stream
from ...pipeline.wire import Message
from ..task import RadarStage, Task
from .outputs import Outputs
from .picture import Picture, strip_of
from .recorder import Recorder
from .results import LINE_FILES, ResultFiles

# Messages held for each subscriber. One that falls further behind loses messages, and slows nobody.
SUBSCRIBER_DEPTH = 1000
CLASSIFY_WAIT_S = 5.0


class PublishStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._others = {other: self.outbox(other) for other in task.stage_names if other != name}
        endpoints = [self.endpoints["monitor"], *task.settings.output.publish]
        self._outlets = [self.links.bind(zmq.XPUB, each, SUBSCRIBER_DEPTH) for each in endpoints]
        self._wanted: set[tuple[int, bytes]] = set()
        for index, outlet in enumerate(self._outlets):
            outlet.socket.xpub_verbose = True
            self.watch(outlet.socket, lambda index=index: self._subscription(index))
        self._picture, self._delays = Picture(), Delays()
        self._outputs = Outputs(task.settings.output, self._picture, self._delays)
        self._files: ResultFiles | None = None
        self._recorder: Recorder | None = None
        self._end: Message | None = None
        parts = {"samples": task.settings.output.record, "classify": task.settings.classify.enabled}
        self._awaited, self._ended_s = {part for part, wanted in parts.items() if wanted}, 0.0

    def health(self) -> dict[str, Any]:
        return {"delay_s": self._delays.latest_s, "outputs_lost": self._outputs.lost}

    def on_hello(self, message: Message) -> None:
        self._others["ingest"].send(Message("ready"))
        self.parent.tell("ready")

    def on_health(self, message: Message) -> None:
        self._broadcast("health", 0, message.body)

    def on_samples(self, message: Message) -> None:
        self._begin(message.body["header"])
        assert self._recorder is not None
        self._recorder.add_samples(Block(message.pulse, message.arrays["samples"]))

    def on_part_end(self, message: Message) -> None:
        self._awaited.discard(message.body["part"])
        self._finish()

    def tick(self) -> float:
        """A live run does not wait long for a classifier that is stuck."""
        if (
            self._end
            and self.task.source.live
            and time.monotonic() > self._ended_s + CLASSIFY_WAIT_S
        ):
            self._awaited.discard("classify")
            self._finish()
        return super().tick()

    def on_results(self, message: Message) -> None:
        body, arrays = message.body, message.arrays
        files = self._begin(body["header"])
        for name in LINE_FILES:
            if records := body.get(name):
                self._broadcast(name, message.pulse, {"records": records})
                files.add_lines(name, records)
        self._outputs.send_tracks(body.get("tracks", []))
        if arrays:
            self._delays.add(time.time() - body["received_s"])
            if any(b"strip".startswith(prefix) for _, prefix in self._wanted):
                strip = {"pulse": arrays["pulse"][-16:], "score": strip_of(arrays["score"][-16:])}
                self._send(Message("strip", message.pulse, arrays=strip))
            files.add_scores(arrays["pulse"], arrays["score"])
        for name, data in body.get("models", {}).items():
            files.add_model(name, data)
        if self._recorder:
            self._recorder.add_results(body.get("detections", []), body.get("journal", []))
        if status := body.get("status"):
            self.pulses = status["pulses_processed"]
            self._broadcast("status", message.pulse, status | {"header": body["header"]})
            self.parent.tell("progress", status["pulses_in"])

    def on_end(self, message: Message) -> None:
        self.on_results(message)
        self._end, self._ended_s = message, time.monotonic()
        self._finish()

    def _begin(self, header: dict[str, Any] | None) -> ResultFiles:
        """Not before the first message, so that a run that cannot start leaves no files."""
        if self._files is None:
            task, settings = self.task, self.task.settings
            if header:
                self._outputs.start(stream := msgspec.convert(header, Stream))
                if name := settings.output.record:
                    self._recorder = Recorder(
                        name, task.overwrite, stream, msgspec.to_builtins(settings)
                    )
            self._files = ResultFiles(
                Path(task.out), task.overwrite, settings.run.scores, settings.output.csv
            )
        return self._files

    def _finish(self) -> None:
        """Once the results, and any recording and classifications, have all ended."""
        if self._end is None or self._files is None or self._awaited or self.finished:
            return
        summary = self._picture.status | {
            "interrupted": self._end.body["interrupted"],
            "delay_median_s": self._delays.quantile_s(0.5),
            "delay_p99_s": self._delays.quantile_s(0.99),
            "source": self.task.source.location,
            "settings": msgspec.to_builtins(self.task.settings),
        }
        if self._recorder:
            self._recorder.finish()
        self._files.finish(summary, (summary["header"] or {}).get("cells", 0))
        self._broadcast("end", self._end.pulse, summary)
        self.parent.tell("summary", summary)
        for other in self._others.values():
            other.offer(Message("exit"))
        self.finished = True

    def _broadcast(self, topic: str, pulse: int, body: dict[str, Any]) -> None:
        self._picture.update(topic, body)
        self._send(Message(topic, pulse, body))

    def _send(self, message: Message) -> None:
        for outlet in self._outlets if self._wanted else ():
            outlet.offer(message)

    def _subscription(self, index: int) -> None:
        """ZeroMQ reports each new subscription, and when the last one to a prefix has gone."""
        frame = self._outlets[index].socket.recv()
        if frame[:1] == b"\1":
            self._wanted.add((index, frame[1:]))
            if b"state".startswith(frame[1:]):
                self._outlets[index].offer(Message("state", body=self._picture.state()))
        elif frame[:1] == b"\0":
            self._wanted.discard((index, frame[1:]))
