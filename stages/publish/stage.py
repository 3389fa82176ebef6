"""Publish as a stage: results to files, without loss, and to subscribers, who may miss some."""

import time
from pathlib import Path
from typing import Any

import msgspec
import zmq

from ...pipeline.metrics import Delays
from ...pipeline.wire import Message
from ..task import RadarStage, Task
from .picture import Picture, strip_of
from .results import LINE_FILES, ResultFiles

# Messages held for each subscriber. One that falls further behind loses messages, and slows nobody.
SUBSCRIBER_DEPTH = 1000


class PublishStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._others = {other: self.outbox(other) for other in task.stage_names if other != name}
        endpoints = [self.endpoints["monitor"], *task.publish]
        self._outlets = [self.links.bind(zmq.XPUB, each, SUBSCRIBER_DEPTH) for each in endpoints]
        self._wanted: set[tuple[int, bytes]] = set()
        for index, outlet in enumerate(self._outlets):
            outlet.socket.xpub_verbose = True
            self.watch(outlet.socket, lambda index=index: self._subscription(index))
        self._picture, self._delays = Picture(), Delays()
        self._files: ResultFiles | None = None

    def health(self) -> dict[str, Any]:
        return {"delay_s": self._delays.latest_s}

    def on_hello(self, message: Message) -> None:
        self._others["ingest"].send(Message("ready"))
        self.parent.tell("ready")

    def on_health(self, message: Message) -> None:
        self._broadcast("health", 0, message.body)

    def on_results(self, message: Message) -> None:
        body, arrays, files = message.body, message.arrays, self._open_files()
        for name in LINE_FILES:
            if records := body.get(name):
                self._broadcast(name, message.pulse, {"records": records})
                if files:
                    files.add_lines(name, records)
        if arrays:
            self._delays.add(time.time() - body["received_s"])
            if any(b"strip".startswith(prefix) for _, prefix in self._wanted):
                strip = {"pulse": arrays["pulse"][-16:], "score": strip_of(arrays["score"][-16:])}
                self._send(Message("strip", message.pulse, arrays=strip))
            if files:
                files.add_scores(arrays["pulse"], arrays["score"])
        if files:
            for name, data in body.get("models", {}).items():
                files.add_model(name, data)
        if status := body.get("status"):
            self.pulses = status["pulses_processed"]
            self._broadcast("status", message.pulse, status | {"header": body["header"]})
            self.parent.tell("progress", status["pulses_in"])

    def on_end(self, message: Message) -> None:
        self.on_results(message)
        summary = self._picture.status | {
            "interrupted": message.body["interrupted"],
            "delay_median_s": self._delays.quantile_s(0.5),
            "delay_p99_s": self._delays.quantile_s(0.99),
            "source": self.task.source.location,
            "settings": msgspec.to_builtins(self.task.settings),
        }
        if self._files:
            self._files.finish(summary, (summary["header"] or {}).get("cells", 0))
        self._broadcast("end", message.pulse, summary)
        self.parent.tell("summary", summary)
        for other in self._others.values():
            other.offer(Message("exit"))
        self.finished = True

    def _open_files(self) -> ResultFiles | None:
        """Not before the first results, so that a run which cannot start leaves the folder alone."""
        if self._files is None and self.task.out is not None:
            scores = self.task.settings.run.scores
            self._files = ResultFiles(Path(self.task.out), self.task.overwrite, scores)
        return self._files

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
