"""Detect and track as a stage: the workers' features in, in pulse order, and results out."""

import time
from typing import Any

import msgspec
import numpy as np
import zmq

from ...pipeline.errors import InputError, RunError
from ...pipeline.relay import Sender
from ...pipeline.stage import HEALTH_S
from ...pipeline.wire import MalformedError, Message
from ..assembly.task import RadarStage, Task
from ..ingest.formats import recorded_run
from ..model.model import encode_model, load_model
from ..model.pretrained import starting_model
from ..records.stream import Stream
from .classifier_feed import ClassifierFeed
from .commands import Command
from .details import cell_detail
from .detector import Detector, warm_up
from .gather import Gather, Joined
from .pulse_accounting import PulseAccount
from .recovery.journal import Playback
from .recovery.resume import Earlier, earlier_of, remember, resumed
from .remote_retrainer import RemoteRetrainer

# A live run sends its status even with no pulses, so that a new publisher has the standing alarms.
STATUS_S, IDLE_STATUS_S = 0.09, 1.0
# How soon results that had no room are offered again, and how often the saved state is asked for.
RETRY_S, ASK_S = 0.01, 0.25


class DetectStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self.announce_compiling()
        self._live = task.source.live
        self._results = Sender(self.outbox("publish", depth=64), self._live)
        self._aside = self.outbox("publish", depth=16)  # for what may be lost
        self._aside.socket.linger = 0
        self._retrainer = RemoteRetrainer(self) if "retrain" in task.stage_names else None
        self._looks = ClassifierFeed(self) if "classify" in task.stage_names else None
        self._playback = None
        if task.source.as_run:
            self._playback = Playback(recorded_run(task.source.location)["journal"])
        self._commands = self.links.bind(zmq.REP, self.endpoints["commands"])
        self.watch(self._commands.socket, self._answer)
        self._gather, self._ledger = Gather(), PulseAccount()
        self._detector: Detector | None = None
        self._header: dict[str, Any] | None = None
        self._earlier: Earlier | None = None
        self._watched: dict[str, Any] = {"pictures": False, "cells": []}
        self._basis, self._status_sent, self._asked = "", 0.0, 0.0
        # A live run takes nothing until it has heard what was saved.
        self._working, self._ended = not self._live, False
        if task.settings.model and not self.parent.cause:
            load_model(task.settings.model)  # a live run should not wait for its feed to find out
        warm_up()

    def tick(self) -> float:
        if not (self._working or self._ended) and time.monotonic() - self._asked > ASK_S:
            self._asked = time.monotonic()
            self._aside.offer(Message("resume", body={"sender": self._results.name}))
        if self._live and self._working and self._detector and self._status_age_s > IDLE_STATUS_S:
            self._send("results", self._detector.pulse)
        return RETRY_S if self._results.flush() else HEALTH_S

    def health(self) -> dict[str, Any]:
        return {"looks_dropped": self._looks.dropped} if self._looks else {}

    def on_saved(self, message: Message) -> None:
        if self._working or self._ended or message.body["sender"] != self._results.name:
            return
        self._working, self._earlier = True, earlier_of(message.body, self.say)
        if self._earlier and self._earlier.same_run:
            self._ledger = msgspec.convert(self._earlier.memory.ledger, PulseAccount)
            self._ledger.serial = -1
            self._start(self._earlier.memory.stream.as_dict())

    def on_ack(self, message: Message) -> None:
        self._results.acknowledged(message.body["mark"])

    def on_watch(self, message: Message) -> None:
        self._watched = message.body

    def on_hello(self, message: Message) -> None:
        if self._whole(message):
            ledger = self._ledger
            earlier = {"tally": ledger.tally, "malformed": ledger.malformed, "header": self._header}
            self._aside.offer(Message("hello", body=message.body | earlier))

    def on_news(self, message: Message) -> None:
        if self._whole(message):
            self._account(message, 0)
            self._send("results", message.pulse)

    def on_features(self, message: Message) -> None:
        body = message.body
        if not (parts := self._whole(message, body["shards"])) or self._ledger.is_past(
            message.pulse
        ):
            return
        detector = self._detector or self._start(body["header"])
        self._account(message, body["length"])
        block = Joined(parts, self._ledger.unbroken_since)
        if self._looks and "samples" in message.arrays:
            self._looks.hear(message.pulse, [part.arrays["samples"] for part in block.parts])
        arrays = self._score(detector, block) if block.windows else {}
        self.pulses += body["length"]
        if arrays:
            self.note_delay(body["received_s"])
        if arrays or self._status_age_s > STATUS_S:
            self._send("results", message.pulse, arrays, received_s=body["received_s"])

    def on_end(self, message: Message) -> None:
        if not self._whole(message):
            return
        self._account(message, 0)
        if self._detector:
            self._detector.finish()
        if self._looks:
            self._looks.end()
        self._working, self._ended, self._status_sent = False, True, 0
        self._send("end", message.pulse, interrupted=message.body["interrupted"])

    @property
    def _status_age_s(self) -> float:
        return time.monotonic() - self._status_sent

    def _whole(self, message: Message, workers: int = 0) -> list[Message] | None:
        return self._gather.add(message, workers or self.task.workers) if self._working else None

    def _account(self, message: Message, length: int) -> None:
        if not self._live and message.body["serial"] != self._ledger.serial:
            raise RunError("pulses were lost between two stages")
        for event in self._ledger.enter(message.pulse, length, message.body):
            if self._detector:
                self._detector.note(**event)

    def _score(self, detector: Detector, block: Joined) -> dict[str, Any]:
        scores = []
        for index, pulse in enumerate(block.windows):
            for command in self._playback.commands(detector.steps) if self._playback else ():
                detector.obey(command)
            earlier = len(detector.results.tracks)
            scores.append(detector.step(*block.window(index)))
            if self._looks:
                tracks = detector.results.tracks[earlier:]
                self._looks.send(pulse, self._header, tracks, block.range_profiles[index])
        for cell in self._watched["cells"]:
            if cell < len(scores[-1]):
                self._aside.offer(cell_detail(detector, cell, block.window(-1)[1], scores[-1]))
        arrays = {"pulse": np.array(block.windows, np.int64), "score": np.stack(scores)}
        return arrays | ({"amplitude": block.echo[..., 0]} if self._watched["pictures"] else {})

    def _start(self, header: dict[str, Any]) -> Detector:
        self.expect_long_work()
        stream, settings = msgspec.convert(header, Stream), self.task.settings
        playback, self._header = self._playback, header
        if playback:
            self._detector = Detector(settings, stream, playback.model, playback)
        else:
            self._detector, self._basis = resumed(
                self._earlier,
                settings,
                stream,
                lambda: starting_model(settings, stream.prf_hz, self.say),
                self._retrainer,
            )
        return self._detector

    def _send(self, topic: str, pulse: int, arrays: Any = None, **body: Any) -> None:
        body["header"], detector = self._header, self._detector
        if detector:
            results = detector.take_results()
            body |= vars(results) | {"models": {m.id: encode_model(m) for m in results.models}}
            body["threshold"] = detector.applied_threshold
            if self._live:
                body["memory"] = remember(detector, self._basis, self._ledger)
        if body.get("events") or self._status_age_s > STATUS_S:
            self._status_sent = time.monotonic()
            nothing = {"windows_tested": 0, "detections": 0, "tracks_confirmed": 0}
            body["status"] = self._ledger.totals() | (detector.status() if detector else nothing)
        self._results.send(Message(topic, pulse, body, arrays or {}))

    def _answer(self) -> None:
        try:
            if (request := self._commands.receive()) is None:
                return
            if self._detector is None or self._ended:
                raise InputError("the run has ended" if self._ended else "no pulses have come yet")
            reply = {"done": self._detector.obey(msgspec.convert(request.body, Command))}
            self._send("results", self._detector.pulse)
        except (InputError, MalformedError, msgspec.ValidationError) as error:
            reply = {"refused": str(error)}
        self._commands.offer(Message("reply", body=reply))
