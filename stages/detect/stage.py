"""Detect and track as a stage: the workers' features in, in pulse order, and results out."""

import time
from dataclasses import dataclass
from enum import Enum, auto

import msgspec
import numpy as np
import zmq

from ...pipeline.errors import InputError, RunError
from ...pipeline.refusals import in_plain_words
from ...pipeline.relay import Sender
from ...pipeline.stage import HEALTH_S, Stage, StageLoad, Wiring
from ...pipeline.wire import Arrays, Fields, MalformedError, Message, fields_of
from ..ais.feed import AisFeed
from ..model.model import encode_model, load_model
from ..numerics.jit import first_compile
from ..numerics.threads import spare_threads, threads
from ..records import messages
from ..records.commands import AlreadyDone, Command, OrderName, Reply
from ..records.events import Resumed
from ..records.messages import End, FeatureBlock, Hello, LastResults, News, Results, Watch
from ..records.status import Health
from ..records.stream import Stream
from ..records.window import Window, columns_of
from ..track.plane.warm_up import warm_up_scan
from .classifier_feed import ClassifierFeed
from .details import cell_detail
from .detector import Detector
from .gather import Gather, Joined
from .pulse_accounting import PulseAccount
from .recovery.journal import Entry, Playback
from .recovery.resume import Earlier, earlier_of
from .recovery.starting import first_model, resume
from .recovery.waiting import Waiting
from .retraining.remote import RemoteRetrainer
from .settings import DetectorSettings
from .warm_up import warm_up

# A live run sends its status even with no pulses, so that a new publisher has the standing alarms.
STATUS_S, IDLE_STATUS_S = 0.09, 1.0
# How soon results that had no room are offered again, and how often the saved state is asked for.
RETRY_S, ASK_S = 0.01, 0.25


@dataclass(frozen=True)
class DetectTask:
    """`typed` are the orders given on the command line. `journal` is a recorded run's."""

    settings: DetectorSettings
    workers: int
    retrains: bool
    classifies: bool
    sends_dwells: bool
    keeps_journal: bool
    typed: tuple[OrderName, ...]
    journal: list[Entry] | None


class Phase(Enum):
    # A live run takes nothing until it has heard what was saved.
    ASKING = auto()
    WORKING = auto()
    ENDED = auto()


class DetectStage(Stage):
    def __init__(self, wiring: Wiring, task: DetectTask) -> None:
        super().__init__(wiring)
        first_compile.tell(self.say, self.expect_long_work)
        threads.use(spare_threads())
        self._task = task
        self._phase = Phase.ASKING if self.live else Phase.WORKING
        self._results = Sender(self.outbox("publish", depth=64), self.live)
        self._aside = self.outbox("publish", depth=16)  # for what may be lost
        self._aside.socket.linger = 0
        self._retrainer = RemoteRetrainer(self) if task.retrains else None
        self._classifier = ClassifierFeed(self, task.sends_dwells) if task.classifies else None
        self._playback = Playback(task.journal) if task.journal else None
        self._commands = self.links.bind(zmq.REP, self.endpoints["commands"])
        ais = task.settings.ais
        self._ais_feed = AisFeed(ais.source) if ais.source and not ais.log else None
        self._gather = Gather()
        self._account = PulseAccount()
        self._detector: Detector | None = None
        self._earlier: Earlier | None = None
        self._waiting = Waiting()
        self._watched = Watch()
        self._basis = ""
        self._status_sent = 0.0
        self._asked = 0.0
        self.watch(self._commands.socket, self._answer)
        self.handle(messages.Saved, self._on_saved)
        self.handle(messages.Ack, lambda ack, _: self._results.acknowledged(ack.mark))
        self.handle(Watch, self._on_watch)
        self.handle(Hello, self._on_hello)
        self.handle(News, self._on_news)
        self.handle(FeatureBlock, self._on_features)
        self.handle(End, self._on_end)
        if task.settings.model and not self.parent.cause:
            load_model(task.settings.model)  # a live run should not wait for its feed to find out
        warm_up(channels_too=self.live)
        if self.live:
            warm_up_scan()

    def tick(self) -> float:
        if self._phase is Phase.ASKING and time.monotonic() - self._asked > ASK_S:
            self._asked = time.monotonic()
            self._aside.offer(Message.of(messages.Resume(self._results.name)))
        quiet = self.live and self._phase is Phase.WORKING and self._status_age_s > IDLE_STATUS_S
        if quiet:
            self._send_status()
        return RETRY_S if self._results.flush() else HEALTH_S

    def health(self, load: StageLoad) -> Health:
        health = Health.of(load)
        health.looks_dropped = self._classifier.dropped if self._classifier else None
        return health

    def _on_saved(self, saved: messages.Saved, message: Message) -> None:
        if self._phase is not Phase.ASKING or saved.sender != self._results.name:
            return
        self._phase = Phase.WORKING
        self._earlier = earlier_of(saved, self.warn)
        if self._earlier and self._earlier.same_run:
            checkpoint = self._earlier.checkpoint
            self._account = msgspec.structs.replace(checkpoint.account, serial=-1)
            self._start(checkpoint.stream, checkpoint.progress.pulse)
        elif self._earlier:
            self._waiting = Waiting(self._earlier.checkpoint)

    def _on_watch(self, watch: Watch, message: Message) -> None:
        self._watched = watch

    def _on_hello(self, hello: Hello, message: Message) -> None:
        if self._phase is Phase.WORKING and self._gather.add(hello, message, self._task.workers):
            hello.tally = self._account.tally
            hello.malformed = self._account.malformed
            hello.header = self._detector.stream if self._detector else None
            self._aside.offer(Message.of(hello))

    def _on_news(self, news: News, message: Message) -> None:
        if self._phase is Phase.WORKING and self._gather.add(news, message, self._task.workers):
            self._enter(news, message.pulse, 0)
            self._send(message.pulse)

    def _on_features(self, body: FeatureBlock, message: Message) -> None:
        parts = self._phase is Phase.WORKING and self._gather.add(body, message, body.shards)
        if not parts or self._account.is_past(message.pulse):
            return
        detector = self._detector or self._start(body.header, message.pulse)
        self._enter(body, message.pulse, body.length)
        self._follow(detector, body.header, message.pulse)
        detector.hear(body.notes, body.too_fast)
        if self._ais_feed and (moment := body.header.moment(message.pulse + body.length)):
            self._ais_feed.set_clock(moment.timestamp(), body.received_s)
        block = Joined(parts, self._account.unbroken_since)
        if self._classifier and "samples" in message.arrays:
            self._classifier.hear(message.pulse, [part.arrays["samples"] for part in block.parts])
        arrays = self._score(detector, block) if block.windows else {}
        detector.end_block()
        self.pulses += body.length
        if arrays:
            self.note_delay(body.received_s)
        if arrays or self._status_age_s > STATUS_S:
            self._send(message.pulse, arrays, body.received_s)
        if arrays and self._retrainer:
            self._retrainer.in_spare_time(detector.prepare_for)

    def _on_end(self, end: End, message: Message) -> None:
        if self._phase is Phase.WORKING and self._gather.add(end, message, self._task.workers):
            self._enter(end, message.pulse, 0)
            if self._detector:
                self._detector.finish()
            if self._classifier:
                self._classifier.end()
            self._phase = Phase.ENDED
            self._status_sent = 0
            results = self._fill(LastResults(header=None, interrupted=end.interrupted))
            self._results.send(Message.of(results, message.pulse))

    @property
    def _status_age_s(self) -> float:
        return time.monotonic() - self._status_sent

    def _enter(self, news: News, pulse: int, length: int) -> None:
        if not self.live and news.serial != self._account.serial:
            raise RunError("pulses were lost between two stages")
        for event in self._account.enter(pulse, length, news):
            if self._detector:
                self._detector.note(event, event.pulse)

    def _follow(self, detector: Detector, header: Stream, pulse: int) -> None:
        """The old place's tracks are ended and sent on under the old place's header."""
        if detector.stream.moves_to(header):
            self._repeat_commands(detector)
            earlier = len(detector.findings.tracks)
            detector.end_tracks()
            if self._classifier:
                ended = detector.findings.tracks[earlier:]
                self._classifier.send(Window(pulse, 0), detector.stream, ended, np.empty(0, "f4"))
                self._classifier.begin(header)
            self._send(pulse)
        detector.follow(header, pulse)

    def _repeat_commands(self, detector: Detector) -> None:
        if self._playback:
            for command in self._playback.commands(detector.steps, detector.moves):
                detector.obey(command)

    def _score(self, detector: Detector, block: Joined) -> Arrays:
        scores, thresholds = [], []
        for index, window in enumerate(block.windows):
            self._repeat_commands(detector)
            earlier = len(detector.findings.tracks)
            scores.append(detector.step(*block.window(index)))
            thresholds.append(np.where(detector.orders.masked, np.inf, detector.cell_thresholds))
            if self._classifier:
                tracks = detector.findings.tracks[earlier:]
                self._classifier.send(window, detector.stream, tracks, block.range_profiles[index])
        if cells := [cell for cell in self._watched.cells if cell < detector.stream.cells]:
            for cell in cells:
                self._aside.offer(cell_detail(detector, cell, scores[-1]))
        arrays: Arrays = columns_of(block.windows) | {"score": np.stack(scores)}
        arrays["threshold"] = np.stack(thresholds)
        arrays["amplitude"] = block.echo[..., 0]
        return arrays

    def _start(self, stream: Stream, pulse: int) -> Detector:
        self.expect_long_work()
        task, earlier = self._task, self._earlier
        settings = task.settings.for_stream(stream)
        if self._playback:
            model = self._playback.model
        else:
            model, self._basis = first_model(settings, stream, earlier, self.say)
        if not (self._playback or (earlier and earlier.same_run)):
            settings.track.check(stream)
            settings.ais.check(stream)
        retrainer = self._playback or self._retrainer
        detector = Detector(settings, stream, model, retrainer, task.keeps_journal, self._ais_feed)
        self._detector = detector
        if self._classifier:
            self._classifier.begin(stream)
        if self._playback and self._playback.carried_over:
            detector.restore(self._playback.carried_over)
        elif earlier:
            self._resume(detector, earlier, pulse)
        return detector

    def _resume(self, detector: Detector, earlier: Earlier, pulse: int) -> None:
        reason = resume(detector, earlier, self._task.typed)
        for event in (Resumed(reason=reason), *self._waiting.events):
            detector.note(event, pulse)
        if not earlier.same_run:
            self.say(f"Carrying on from the last run in this folder: {reason}.")
            if earlier.model and earlier.model.id != detector.model.id:
                self.say(
                    f"Its model {earlier.model.id} grew from another first model, or on other"
                    " water, so it is not used. It stays in the folder's models/, for --model."
                )
            for warning in detector.orders.warnings.values():
                self.warn(f"In this geometry, {warning}.")

    def _send(self, pulse: int, arrays: Arrays | None = None, received_s: float = 0.0) -> None:
        results = self._fill(Results(header=None, received_s=received_s))
        self._results.send(Message.of(results, pulse, arrays))

    def _send_status(self) -> None:
        if self._detector:
            self._send(self._detector.pulse)
        else:
            self._status_sent = time.monotonic()
            self._aside.offer(Message.of(self._waiting.message(self._account)))

    def _fill(self, results: Results) -> Results:
        """With all that has been found since the last were sent."""
        if detector := self._detector:
            findings = detector.take_findings()
            results.header = detector.stream
            results.detections = findings.detections
            results.tracks = findings.tracks
            results.events = findings.events
            results.journal = findings.journal
            results.vessels = findings.vessels
            results.ais_lines = "".join(findings.ais_lines)
            results.models = {model.id: encode_model(model) for model in findings.models}
            results.threshold = detector.swath_threshold
            if self.live:
                results.memory = msgspec.json.encode(detector.save(self._basis, self._account))
        if results.events or self._status_age_s > STATUS_S:
            self._status_sent = time.monotonic()
            status = detector.status() if detector else self._waiting.status()
            results.status = self._account.add_to(status)
        return results

    def _answer(self) -> None:
        try:
            if (request := self._commands.receive()) is None:
                return
            reply = Reply(done=self._obey(request.body))
        except AlreadyDone as nothing_new:
            reply = Reply(done=str(nothing_new))
        except (InputError, MalformedError) as error:
            reply = Reply(refused=str(error))
        self._commands.offer(Message("reply", body=fields_of(reply)))

    def _obey(self, order: Fields) -> str:
        if self._phase is Phase.ENDED:
            raise InputError("the run has ended")
        try:
            command = msgspec.convert(order, Command)
        except msgspec.ValidationError as error:
            raise InputError(in_plain_words(error, order, Command)) from None
        if self._detector:
            self._detector.orders.check(command)
        done = (self._detector or self._waiting).obey(command)
        self._send_status()
        return done
