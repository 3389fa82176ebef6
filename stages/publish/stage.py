"""Publish as a stage: results to files, without loss, and to subscribers, who may miss some."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from ...pipeline.errors import describe
from ...pipeline.metrics import Delays
from ...pipeline.relay import Receiver
from ...pipeline.stage import Exit, Stage, StageLoad, Wiring
from ...pipeline.wire import Body, Message, fields_of
from ..records import messages
from ..records.events import StageRestarted
from ..records.messages import LastResults, Results
from ..records.published import Detail, Records, topic_of
from ..records.status import Health, Summary
from ..records.stream import Block, Stream
from ..records.window import by_bearing
from .audience import Audience, number_in
from .failures import FILES, HISTORY, RECORDING, Failures
from .files.recorder import Recorder, name_for_recording
from .files.results import ResultFiles
from .files.store import Store
from .history.keeper import Keeper
from .outputs.routes import Outputs
from .picture import Picture, cues_of, margins_of, strip_message
from .settings import PublishTask

# How often the run's place is saved, and the other stages are told what is being looked at.
COMMIT_S = 0.5
# After the results have ended, a part that may have been lost in a crash is awaited this long.
PART_WAIT_S = 5.0


class PublishStage(Stage):
    def __init__(self, wiring: Wiring, task: PublishTask) -> None:
        super().__init__(wiring)
        self._task = task
        self._others = {each: self.outbox(each, 16) for each in task.stages if each != self.name}
        endpoints = [self.endpoints["monitor"], *task.output.publish]
        self._audience = Audience(self, endpoints, self._joined)
        self._picture = Picture()
        self._delays = Delays()
        self._outputs = Outputs(task.output, self._picture, self._delays)
        self._store = Store(task, self.parent.cause is not None, self.warn)
        self._results = Receiver(self._store.state.mark, self._store.carries_on)
        if self._store.carries_on:
            self._picture.add_events(self._store.recent_events())
        self._recorder: Recorder | None = None
        self._last_results: LastResults | None = None
        self._failures = Failures(self.live, self.warn)
        self._keeper = Keeper(task, self._store.state.run, self.endpoints["monitor"], self.warn)
        if self.live and self._store.keeps_earlier:
            self._keeper.join_earlier()
        self._starting = self.parent.cause is None
        self._counts: dict[str, int] = {}
        parts = {"samples": task.output.record, "classify": "classify" in task.stages}
        self._awaited = {part for part, wanted in parts.items() if wanted}
        self._last_pulse = 0
        self._ended_s = 0.0
        self._committed_s = 0.0
        self.handle(messages.Hello, self._on_hello)
        self.handle(messages.Resume, self._on_resume)
        self.handle(messages.WaitingStatus, self._on_waiting)
        self.handle(Health, self._on_health)
        self.handle(Detail, self._on_detail)
        self.handle(messages.RecordedPulses, self._on_samples)
        self.handle(messages.ClipPulses, self._on_clip)
        self.handle(messages.PartEnd, self._on_part_end)
        self.handle(Results, self._on_results)
        self.handle(LastResults, self._on_end)

    def health(self, load: StageLoad) -> Health:
        health = Health.of(load)
        health.outputs_lost = self._outputs.lost + self._lines_lost
        health.failing = self._failures.failing
        health.starting = self._starting
        return health

    def tick(self) -> float:
        if time.monotonic() - self._committed_s > COMMIT_S:
            self._commit()
            self._tell_watched()
        if self._last_results and time.monotonic() > self._ended_s + PART_WAIT_S:
            if self.live or self._restarts:
                self._awaited.clear()
            self._keeper.give_up_clips()
            self._finish()
        return COMMIT_S

    def _on_hello(self, hello: messages.Hello, message: Message) -> None:
        self._tell("ingest", message.read(messages.Ready))
        self.parent.tell("ready")
        self._starting = False

    def _on_resume(self, resume: messages.Resume, message: Message) -> None:
        self._results.follow(resume.sender)
        saved = self._store.saved(resume.sender)
        if not saved.same_run:
            saved.acknowledged = self._keeper.acknowledged
        self._tell("detect", saved)

    def _on_waiting(self, waiting: messages.WaitingStatus, message: Message) -> None:
        if self._picture.status.header is None:
            self._picture.status = waiting.status
            self._audience.send(Message.of(waiting.status))
            self._keeper.acknowledge(waiting.acknowledged)

    def _on_health(self, health: Health, message: Message) -> None:
        name, stages = health.stage, self._store.state.stages
        started, restarts = stages.get(name, (None, 0))
        if started is None or health.started > started:
            if health.cause or started is not None:
                restarts += 1
                reason = f"{name}: {health.cause or 'its process is new'}"
                event = StageRestarted(reason=reason, stage=name, restarts=restarts)
                self._failures.events.append(event)
                if self._recorder and name.startswith(("detect", "features")):
                    self._recorder.whole = False
            stages[name] = health.started, restarts
        health.restarts = restarts
        self._picture.health[name] = health
        self._audience.send(Message.of(health))

    def _on_detail(self, detail: Detail, message: Message) -> None:
        part = detail.part
        self._audience.send(Message(topic_of(part), message.pulse, fields_of(part), message.arrays))

    def _on_samples(self, body: messages.RecordedPulses, message: Message) -> None:
        self._begin(body.header)
        with self._recording():
            if self._recorder:
                block = Block(message.pulse, message.arrays["samples"])
                for piece, header in by_bearing(block, body.header, body.turns):
                    self._recorder.add_samples(piece, header)

    def _on_clip(self, body: messages.ClipPulses, message: Message) -> None:
        with self._failures.guarding(HISTORY):
            self._keeper.save_clip(body, message)
        self._ended_s = time.monotonic()
        self._finish()

    def _on_part_end(self, end: messages.PartEnd, message: Message) -> None:
        self._awaited.discard(end.part)
        self._counts |= end.counts
        self._finish()

    def _on_results(self, results: Results, message: Message) -> None:
        if "relay" not in message.body or self._results.accept(message):
            self._take(results, message)
            self._store.state.mark = self._results.mark
            if results.events:  # an operator's order is saved at once
                self._commit()

    def _on_end(self, results: LastResults, message: Message) -> None:
        """The end is never marked as saved, so a publisher that dies now is sent it again."""
        if self._results.accept(message):
            self._take(results, message)
            self._last_results = results
            self._last_pulse = message.pulse
            self._ended_s = time.monotonic()
            self._tell_watched()
            self._finish()

    @property
    def _restarts(self) -> dict[str, int]:
        return {name: count for name, (_, count) in self._store.state.stages.items() if count}

    @property
    def _lines_lost(self) -> int:
        return self._results.lost + (self._store.files.lost if self._store.files else 0)

    def _tell(self, stage: str, body: Body) -> None:
        self._others[stage].offer(Message.of(body))

    def _take(self, results: Results, message: Message) -> None:
        files = self._begin(results.header)
        for name, data in results.models.items():
            self._store.add_model(name, data)
        if results.memory:
            self._store.remember(results.memory)
        self._take_lines(results, message.pulse)
        if status := results.status:
            self.pulses = status.pulses_processed
            self._picture.status = status
            self._store.state.header = status.header
            self._audience.send(Message.of(status, message.pulse))
            self.parent.tell("progress", status.pulses_in)
        margins = None
        if arrays := message.arrays:
            self._delays.add(self.note_delay(results.received_s))
            margins = margins_of(arrays, results.threshold, self._picture.status)
            if self._audience.wants("strip"):
                self._audience.send(strip_message(message, results.threshold, margins))
            if files:
                files.add_scores(arrays)
        if self._keeper.take(results, message, margins, self._results.mark):
            self._tell_watched()
        with self._recording():
            if self._recorder:
                self._recorder.add_results(results.detections, results.journal)
                self._recorder.add_ais(results.ais_lines)
        if files and FILES not in self._failures.failing:
            with self._failures.guarding(FILES):
                files.flush()

    def _take_lines(self, results: Results, pulse: int) -> None:
        picture = self._picture
        picture.detections.extend(results.detections)
        picture.add_tracks(results.tracks)
        picture.add_vessels(results.vessels)
        picture.add_classifications(results.classifications)
        picture.add_events(results.events)
        self._log("detections", pulse, results.detections)
        self._log("tracks", pulse, results.tracks)
        self._log("classifications", pulse, results.classifications)
        self._log("events", pulse, results.events)
        self._log("vessels", pulse, results.vessels)
        self._broadcast("cues", pulse, cues_of(results.tracks))
        if results.header and results.tracks:
            with self._failures.guarding("the track outputs", Exception, recovers=True):
                self._outputs.send_tracks(results.tracks, results.header)

    def _begin(self, header: Stream | None) -> ResultFiles | None:
        store, task = self._store, self._task
        if store.files is None:
            if header:
                task.output.check(header)
            # An output folder that is wrong from the start is the user's to mend.
            with self._failures.guarding(FILES, OSError if self.parent.cause else ()):
                self._open(header)
            if header and store.files and task.output.record:
                fresh = not (store.carries_on or self.parent.cause)
                name, overwrite = name_for_recording(task, fresh), task.overwrite and fresh
                with self._recording():
                    self._recorder = Recorder(name, overwrite, header, task.settings, whole=fresh)
                    if task.has_ais:
                        self._recorder.keep_ais(overwrite)
            self._commit()
        return store.files

    def _open(self, header: Stream | None) -> None:
        # The folder's files are read to see whose they are, which would drop SQLite's locks.
        self._keeper.history.close()
        self._keeper.begin(self._store.open(header))

    def _log(self, name: str, pulse: int, records: Sequence[msgspec.Struct]) -> None:
        self._broadcast(name, pulse, records)
        if records and self._store.files:
            self._store.files.add_lines(name, records)

    def _broadcast(self, topic: str, pulse: int, records: Sequence[msgspec.Struct]) -> None:
        if records and self._audience.wants(topic):
            self._audience.send(Message(topic, pulse, fields_of(Records(list(records)))))

    def _log_own_events(self) -> None:
        status = self._picture.status
        if self._store.files and (status.header or self._last_results):
            events = list(self._failures.events)
            self._failures.events.clear()
            if header := status.header:
                events = [event.at(status.pulse, header) for event in events]
                self._keeper.history.add_events(events)
            self._picture.add_events(events)
            self._log("events", 0, events)

    def _commit(self) -> None:
        self._committed_s = time.monotonic()
        self._log_own_events()
        if not self.finished:
            with self._failures.guarding(HISTORY, recovers=True):
                self._keeper.commit()
        if not self.live or self._results.behind:  # the files are ahead of the mark till then
            return
        if self._store.files and not self.finished:
            with self._failures.guarding(FILES, recovers=True):
                self._store.commit()
        if mark := self._store.state.mark:
            self._tell("detect", messages.Ack(mark))

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """A recording that fails is left as far as it got."""
        with self._failures.guarding(RECORDING):
            yield
        if self._recorder and RECORDING in self._failures.failing:
            recorder, self._recorder = self._recorder, None
            recorder.abandon()

    def _finish(self) -> None:
        """Once the results, and any recording, classifications and clips, have all ended."""
        if self._last_results is None or self._awaited or self._keeper.wanted or self.finished:
            return
        self.expect_long_work()
        status = self._picture.status
        with self._recording():
            if self._recorder:
                self._recorder.finish(status.window)
        self._log_own_events()
        with self._failures.guarding(HISTORY, recovers=True):
            self._keeper.finish(self._last_results.interrupted)
        summary = Summary(
            **msgspec.structs.asdict(status),
            interrupted=self._last_results.interrupted,
            delay_median_s=self._delays.quantile_s(0.5),
            delay_p99_s=self._delays.quantile_s(0.99),
            restarts=self._restarts,
            results_lost=self._lines_lost,
            source=self._task.source,
            settings=self._task.settings,
        )
        try:
            if self._store.files is None:
                self._open(status.header)
            summary.first_rotated = self._store.state.since
            self._store.finish(fields_of(summary) | self._counts)
        except OSError as error:
            self._failures.failing[FILES] = describe(error)
        else:
            self._failures.failing.pop(FILES, None)
        fields = fields_of(summary) | self._counts
        self._audience.send(Message(Summary.topic, self._last_pulse, fields))
        self.parent.tell("summary", fields | {"failed": self._failures.failing})
        for name in self._others:
            self._tell(name, Exit())
        self.finished = True

    def _joined(self, prefix: bytes | None) -> None:
        if prefix is not None and b"state".startswith(prefix):
            state = self._picture.state(self._store.state.run, self.endpoints["commands"])
            state.folder = os.fsencode(self._task.out.absolute()).decode(errors="replace")
            state.live = self.live
            self._audience.send(Message.of(state))
        self._tell_watched(number_in(prefix, "cell"))

    def _tell_watched(self, new_cell: int | None = None) -> None:
        cells = self._audience.watched("cell")
        fresh = [cell for cell in cells if cell == new_cell]
        self._tell("ingest", messages.Watch(cells, fresh, self._keeper.wanted))
        self._tell("detect", messages.Watch(cells))
        if "classify" in self._others:
            for track in self._audience.watched("track"):
                self._tell("classify", messages.Inspect(track))
