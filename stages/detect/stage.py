"""Detect and track as a stage: the workers' features in, in pulse order, and results out."""

import time
from collections import defaultdict
from typing import Any

import msgspec
import numpy as np
import zmq

from ...pipeline.errors import InputError
from ...pipeline.stage import HEALTH_S
from ...pipeline.stream import Stream
from ...pipeline.wire import MalformedError, Message
from ..features.extractor import Features
from ..ingest.formats import recorded_run
from ..task import RadarStage, Task
from .commands import Command
from .detector import Detector, warm_up
from .exchange import job_message, verdict_of
from .general import starting_model
from .journal import Playback
from .ledger import Ledger
from .looks import LookSender
from .model import encode_model, load_model
from .sample import Job, Verdict

STATUS_S = 0.1


class _RemoteRetrainer:
    def __init__(self, stage: RadarStage) -> None:
        self._stage, self._jobs = stage, stage.outbox("retrain")
        self._jobs.socket.linger = 0
        self._verdicts = stage.links.bind(zmq.PULL, stage.endpoints["verdicts"])

    def submit(self, job: Job) -> None:
        self._jobs.offer(job_message(job))

    def verdict(self, due: bool) -> Verdict | None:
        message = self._verdicts.receive() if self._stage.task.source.live else None
        while due and message is None and not self._stage.task.source.live:
            self._stage.report_health()
            message = self._verdicts.receive(HEALTH_S)
        return message and verdict_of(message)


class DetectStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self.announce_compiling()
        self._publish = self.outbox("publish", depth=64)
        self._retrainer = _RemoteRetrainer(self) if "retrain" in task.stage_names else None
        self._looks = LookSender(self) if "classify" in task.stage_names else None
        self._playback = None
        if task.source.as_run:
            self._playback = Playback(recorded_run(task.source.location)["journal"])
        self._commands = self.links.bind(zmq.REP, self.endpoints["commands"])
        self.watch(self._commands.socket, self._answer)
        self._parts: dict[tuple[str, int], list[Message]] = defaultdict(list)
        self._detector: Detector | None = None
        self._header: dict[str, Any] | None = None
        self._ledger, self._status_sent = Ledger(), 0.0
        if task.settings.model:  # a live run should not wait for its feed to find a bad file
            load_model(task.settings.model)
        warm_up()

    def on_hello(self, message: Message) -> None:
        if self._gather(message, self.task.workers):
            self._publish.send(message)

    def on_features(self, message: Message) -> None:
        if not (parts := self._gather(message, message.body["shards"])):
            return
        body, parts = message.body, sorted(parts, key=lambda part: part.body["shard"])
        detector = self._detector or self._start(body["header"])
        for event in self._ledger.enter(message.pulse, body["length"], body):
            detector.note(**event)
        if self._looks and "samples" in message.arrays:
            self._looks.hear(message.pulse, [part.arrays["samples"] for part in parts])
        arrays = {}
        if windows := body["windows"]:

            def joined(name: str) -> Any:
                found = [part.arrays[name] for part in parts if name in part.arrays]
                return np.concatenate(found, 1) if found else None

            values, echo, glances, scores = joined("values"), joined("echo"), joined("glance"), []
            for index, pulse in enumerate(windows):
                for command in self._playback.commands(detector.steps) if self._playback else ():
                    detector.obey(command)
                earlier, features = (
                    len(detector.results.tracks),
                    Features(values[index], echo[index]),
                )
                scores.append(detector.step(pulse, features, joined(f"patch{pulse}")))
                if self._looks:
                    self._looks.send(
                        pulse, body["header"], detector.results.tracks[earlier:], glances[index]
                    )
            arrays = {"pulse": np.array(windows, np.int64), "score": np.stack(scores)}
        self.pulses += body["length"]
        if arrays or time.monotonic() - self._status_sent > STATUS_S:
            self._send("results", message.pulse, arrays, received_s=body["received_s"])

    def on_end(self, message: Message) -> None:
        if not self._gather(message, self.task.workers):
            return
        events = self._ledger.enter(message.pulse, 0, message.body)
        if self._detector:
            for event in events:
                self._detector.note(**event)
            self._detector.finish()
        if self._looks:
            self._looks.end()
        self._status_sent = 0
        self._send("end", message.pulse, {}, interrupted=message.body["interrupted"])

    def _gather(self, message: Message, count: int) -> list[Message] | None:
        """Every worker's part, once the last has come. Each worker sends in order."""
        key = message.topic, message.pulse
        self._parts[key].append(message)
        return self._parts.pop(key) if len(self._parts[key]) == count else None

    def health(self) -> dict[str, Any]:
        return {"looks_dropped": self._looks.dropped} if self._looks else {}

    def _start(self, header: dict[str, Any]) -> Detector:
        stream, settings = msgspec.convert(header, Stream), self.task.settings
        playback, self._header = self._playback, header
        model = playback.model if playback else starting_model(settings, stream.prf_hz, self.say)
        self._detector = Detector(settings, stream, model, playback or self._retrainer)
        return self._detector

    def _send(self, topic: str, pulse: int, arrays: dict[str, Any], **body: Any) -> None:
        body["header"] = self._header
        if self._detector:
            results = self._detector.take_results()
            body |= vars(results) | {"models": {m.id: encode_model(m) for m in results.models}}
        if time.monotonic() - self._status_sent > STATUS_S:
            self._status_sent = time.monotonic()
            nothing = {"windows_tested": 0, "detections": 0, "tracks_confirmed": 0}
            status = self._detector.status() if self._detector else nothing
            body["status"] = self._ledger.totals() | status
        self._publish.send(Message(topic, pulse, body, arrays))

    def _answer(self) -> None:
        try:
            if (request := self._commands.receive()) is None:
                return
            if self._detector is None:
                raise InputError("no pulses have come yet")
            reply = {"done": self._detector.obey(msgspec.convert(request.body, Command))}
            self._status_sent = 0
            self._send("results", self._detector.pulse, {})
        except (InputError, MalformedError, msgspec.ValidationError) as error:
            reply = {"refused": str(error)}
        self._commands.offer(Message("reply", body=reply))
