"""Publish as a stage: results to files, without loss, and to subscribers, who may miss some."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from ...pipeline.errors import InputError, describe
from ...pipeline.metrics import Delays
from ...pipeline.relay import Receiver
from ...pipeline.wire import Message
from ..assembly.task import RadarStage, Task
from ..records.stream import Block, Stream
from .audience import Audience, number_in
from .files.folder import LINE_FILES
from .files.recorder import Recorder, free_recording_name
from .files.results import ResultFiles
from .files.store import Store
from .outputs.routes import Outputs
from .picture import Picture, cues_of, strip_message

# How often the run's place is saved, and the other stages are told what is being looked at.
COMMIT_S = 0.5
# After the results have ended, a part that may have been lost in a crash is awaited this long.
PART_WAIT_S = 5.0


class PublishStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._live, output = task.source.live, task.settings.output
        self._others = {each: self.outbox(each, 16) for each in task.stage_names if each != name}
        self._audience = Audience(self, [self.endpoints["monitor"], *output.publish], self._joined)
        self._picture, self._delays = Picture(), Delays()
        self._outputs = Outputs(output, self._picture, self._delays)
        self._store = Store(task, self.parent.cause is not None, self.say)
        self._results = Receiver(self._store.state.mark, self._store.carries_on)
        if self._store.carries_on:
            self._picture.update("events", {"records": self._store.recent_events()})
        self._recorder: Recorder | None = None
        self._end: Message | None = None
        self._events: list[dict[str, Any]] = []
        self._failing: dict[str, str] = {}
        self._counts: dict[str, int] = {}
        parts = {"samples": output.record, "classify": task.settings.classify.enabled}
        self._awaited = {part for part, wanted in parts.items() if wanted}
        self._ended_s = self._committed_s = 0.0

    def health(self) -> dict[str, Any]:
        lost = self._outputs.lost + self._lines_lost
        return {"outputs_lost": lost, "failing": self._failing}

    def tick(self) -> float:
        if time.monotonic() - self._committed_s > COMMIT_S:
            self._commit()
            self._tell_watched()
        may_be_lost = self._live or any(self._restarts.values())
        if self._end and may_be_lost and time.monotonic() > self._ended_s + PART_WAIT_S:
            self._awaited.clear()
            self._finish()
        return COMMIT_S

    def on_hello(self, message: Message) -> None:
        self._others["ingest"].offer(Message("ready", body=message.body))
        self.parent.tell("ready")

    def on_resume(self, message: Message) -> None:
        self._results.follow(message.body["sender"])
        self._others["detect"].offer(Message("saved", body=message.body | self._store.saved()))

    def on_health(self, message: Message) -> None:
        body, stages = message.body, self._store.state.stages
        name, cause = body["stage"], body["cause"]
        started, restarts = stages.get(name, (None, 0))
        if started is None or body["started"] > started:
            if cause or started is not None:
                restarts += 1
                reason = f"{name}: {cause or 'its process is new'}"
                self._note("stage_restarted", reason, stage=name, restarts=restarts)
            stages[name] = body["started"], restarts
        self._broadcast("health", 0, body | {"restarts": restarts})

    def on_detail(self, message: Message) -> None:
        kind = "cell" if "cell" in message.body else "track"
        message.topic = f"{kind}/{message.body[kind]}/"
        self._audience.send(message)

    def on_samples(self, message: Message) -> None:
        self._begin(message.body["header"])
        with self._recording():
            if self._recorder:
                self._recorder.add_samples(Block(message.pulse, message.arrays["samples"]))

    def on_part_end(self, message: Message) -> None:
        self._awaited.discard(message.body["part"])
        self._counts |= message.body.get("counts", {})
        self._finish()

    def on_results(self, message: Message) -> None:
        if "relay" not in message.body or self._results.accept(message):
            self._take(message)
            self._store.state.mark = self._results.mark
            if message.body.get("events"):  # an operator's order is saved at once
                self._commit()

    def on_end(self, message: Message) -> None:
        """The end is never marked as saved, so a publisher that dies now is sent it again."""
        if self._results.accept(message):
            self._take(message)
            self._end, self._ended_s = message, time.monotonic()
            self._finish()

    @property
    def _restarts(self) -> dict[str, int]:
        return {name: count for name, (_, count) in self._store.state.stages.items()}

    @property
    def _lines_lost(self) -> int:
        return self._results.lost + (self._store.files.lost if self._store.files else 0)

    def _take(self, message: Message) -> None:
        body, arrays = message.body, message.arrays
        files = self._begin(body["header"])
        for name, data in body.get("models", {}).items():
            self._store.add_model(name, data)
        if memory := body.get("memory"):
            self._store.remember(memory)
        for name in LINE_FILES:
            self._log(name, message.pulse, body.get(name))
        if self._audience.wants("cues") and (cues := cues_of(body.get("tracks", []))):
            self._audience.send(Message("cues", message.pulse, {"records": cues}))
        with self._guarded("the track outputs", Exception):
            self._outputs.send_tracks(body.get("tracks", []))
        if arrays:
            self._delays.add(self.note_delay(body["received_s"]))
            if self._audience.wants("strip"):
                self._audience.send(strip_message(message))
            if files:
                files.add_scores(arrays["pulse"], arrays["score"])
        with self._recording():
            if self._recorder:
                self._recorder.add_results(body.get("detections", []), body.get("journal", []))
        if status := body.get("status"):
            self.pulses = status["pulses_processed"]
            self._broadcast("status", message.pulse, status | {"header": body["header"]})
            self.parent.tell("progress", status["pulses_in"])
        if files and "the result files" not in self._failing:
            with self._guarded("the result files"):
                files.flush()

    def _begin(self, header: dict[str, Any] | None) -> ResultFiles | None:
        store, settings = self._store, self.task.settings
        if store.files is None:
            stream = msgspec.convert(header, Stream) if header else None
            if stream:
                self._outputs.start(stream)
            # An output folder that is wrong from the start is the user's to mend.
            with self._guarded("the result files", OSError if self.parent.cause else ()):
                store.open(header)
            if stream and store.files and (name := settings.output.record):
                fresh = not (store.carries_on or self.parent.cause)
                overwrite = self.task.overwrite and fresh
                name = free_recording_name(name) if self._live and not overwrite else name
                with self._recording():
                    self._recorder = Recorder(name, overwrite, stream, settings, whole=fresh)
            self._commit()
        return store.files

    def _log(self, name: str, pulse: int, records: list[dict[str, Any]] | None) -> None:
        if records:
            self._broadcast(name, pulse, {"records": records})
            if self._store.files:
                self._store.files.add_lines(name, records)

    def _note(self, event: str, reason: str, **details: Any) -> None:
        """An event of this stage's own. It is logged at the next commit that knows the time."""
        self._events = [*self._events[-99:], {"event": event, "reason": reason} | details]
        if self._recorder and details.get("stage", "").startswith(("detect", "features")):
            self._recorder.whole = False

    def _log_notes(self) -> None:
        status = self._picture.status
        if status and self._store.files:
            time_s, prf_hz = status.get("time_s", 0.0), (status["header"] or {}).get("prf_hz", 0)
            when = {"pulse": round(time_s * prf_hz), "time_s": time_s}
            events, self._events = self._events, []
            self._log("events", 0, [when | each for each in events])

    def _commit(self) -> None:
        self._committed_s = time.monotonic()
        self._log_notes()
        if not self._live or self._results.behind:  # the files are ahead of the mark till then
            return
        if self._store.files and not self.finished:
            with self._guarded("the result files", recovers=True):
                self._store.commit()
        if mark := self._store.state.mark:
            self._others["detect"].offer(Message("ack", body={"mark": mark}))

    @contextmanager
    def _guarded(self, what: str, faults: Any = OSError, recovers: bool = False) -> Iterator[None]:
        """An output that fails ends a replay. A live run reports it and goes on."""
        try:
            yield
        except faults as error:
            if not self._live or isinstance(error, InputError):
                raise
            if what not in self._failing:
                self._failing[what] = describe(error)
                self._note("output_failed", f"{what}: {describe(error)}")
                self.say(f"Detection goes on, but {what} failed: {describe(error)}.")
        else:
            if recovers and self._failing.pop(what, None):
                self._note("output_restored", f"{what} can be written again")

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """A recording that fails is left as far as it got."""
        with self._guarded("the recording"):
            yield
        if self._recorder and "the recording" in self._failing:
            recorder, self._recorder = self._recorder, None
            recorder.abandon()

    def _finish(self) -> None:
        """Once the results, and any recording and classifications, have all ended."""
        if self._end is None or self._awaited or self.finished:
            return
        summary: dict[str, Any] = self._picture.status | self._counts
        summary |= {
            "interrupted": self._end.body["interrupted"],
            "delay_median_s": self._delays.quantile_s(0.5),
            "delay_p99_s": self._delays.quantile_s(0.99),
            "restarts": {name: count for name, count in self._restarts.items() if count},
            "results_lost": self._lines_lost,
            "source": self.task.source.location,
            "settings": msgspec.to_builtins(self.task.settings),
        }
        self.expect_long_work()
        with self._recording():
            if self._recorder:
                self._recorder.finish()
        self._log_notes()
        try:
            if self._store.files is None:
                self._store.open(summary["header"])
            self._store.finish(summary)
        except OSError as error:
            self._failing["the result files"] = describe(error)
        else:
            self._failing.pop("the result files", None)
        self._broadcast("end", self._end.pulse, summary)
        self.parent.tell("summary", summary | {"failed": self._failing})
        for other in self._others.values():
            other.offer(Message("exit"))
        self.finished = True

    def _broadcast(self, topic: str, pulse: int, body: dict[str, Any]) -> None:
        self._picture.update(topic, body)
        self._audience.send(Message(topic, pulse, body))

    def _joined(self, prefix: bytes | None) -> None:
        if prefix is not None and b"state".startswith(prefix):
            about = {"run": self._store.state.run, "commands": self.endpoints["commands"]}
            self._audience.send(Message("state", body=self._picture.state() | about))
        self._tell_watched(number_in(prefix, "cell"))

    def _tell_watched(self, fresh: int | None = None) -> None:
        cells, pictures = self._audience.watched("cell"), self._audience.wants("strip")
        body = {"cells": cells, "fresh": [fresh] * (fresh in cells), "pictures": pictures}
        for name in ("ingest", "detect"):
            self._others[name].offer(Message("watch", body=body))
        for track in self._audience.watched("track") if "classify" in self._others else ():
            self._others["classify"].offer(Message("inspect", body={"track": track}))
