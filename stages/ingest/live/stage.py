"""Ingest of a live feed."""

import time

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.stage import HEALTH_S, StageLoad, Wiring
from ....pipeline.wire import MalformedError, Message
from ...records.events import FeedEvent, FeedLost, FeedResumed
from ...records.messages import News, Ready, Tally
from ...records.status import Health
from ...records.stream import Block
from ..antenna.planner import too_fast_words
from ..channels import ChannelChoice
from ..front_end.each_channel import Transform, rows_to_cells
from ..recording import MAX_BLOCK_BYTES
from ..stage import REPEAT_S, IngestStage, IngestTask
from .queue import PulseQueue, Queued
from .receivers import NativeReceiver, RawReceiver
from .sequencer import Accepted, Sequencer

# How soon the queue looks again for room downstream.
RETRY_S = 0.002
# A feed is logged as lost after this silence, and refused if no header will do for this long.
LOST_S, REFUSE_S = 5.0, 3.0


class LiveStage(IngestStage):
    """Never holds the feed up. When its queue is full it drops whole blocks, oldest first."""

    def __init__(self, wiring: Wiring, task: IngestTask) -> None:
        super().__init__(wiring, task)
        self._sequencer = Sequencer(task.source)
        self._queue: PulseQueue | None = None
        self._receiver: NativeReceiver | RawReceiver | None = None
        self._to_cells: Transform = self._sequencer.compression
        self._columns = 0
        self._closed = False
        self._has_tested = False
        self._too_fast = 0
        self._lost_since: float | None = None
        self._first_complaint = ""
        self._heard_s = self._told_s = self._acceptable_s = time.monotonic()
        self._last_told: tuple[int, ...] = ()
        if task.source.correct_iq or task.front_end:
            from ..front_end import kernels

            kernels.load()
        if task.source.correct_iq:
            from ..front_end import iq

            iq.load()
        self._sequencer.compression.load()

    def begin(self, earlier: Ready) -> None:
        source = self.task.source
        self._sequencer = Sequencer(source, earlier.tally, earlier.header)
        self.malformed = earlier.malformed
        self._has_tested = earlier.header is not None
        self._heard_s = time.monotonic()
        if source.raw:
            resumed = earlier.tally is not None
            self._receiver = RawReceiver(self, source, self._take, self._complain, resumed)
        else:
            self._receiver = NativeReceiver(self, source, self._take, self._complain)

    def health(self, load: StageLoad) -> Health:
        health = Health.of(load)
        health.queued_bytes = self._queue.bytes if self._queue else 0
        health.silent_s = round(time.monotonic() - self._heard_s, 1)
        health.rejecting = self._sequencer.complaint
        return health

    def tick(self) -> float:
        if self.ended or not self.ready:
            return self.repeat_marker()
        self._watch_feed()
        while self._queue and self.has_room():
            block, header, tally, received_s = self._queue.take()
            plan = self.forward(block, header, received_s, self._news(tally))
            self._has_tested |= bool(plan.windows)
            self._too_fast += len(plan.too_fast)
        self._refuse_a_spin()
        if self._queue:
            return RETRY_S
        if self._closed:
            self.end(self._news(self._sequencer.tally))
            self.parent.tell("drained")
        elif time.monotonic() - self._told_s > HEALTH_S and self._state() != self._last_told:
            self._tell_news()
        return REPEAT_S

    def _refuse_a_spin(self) -> None:
        """The first complaint may be of a long slew to the first dwell, unless the feed ends."""
        is_over = self._closed and not self._queue and not self.parent.stopping
        if self._too_fast >= (1 if is_over else 2) and not self._has_tested:
            assert self._sequencer.stream is not None
            words = too_fast_words(self._sequencer.stream)
            raise InputError(f"{self.task.source.location}: {words}")

    def _watch_feed(self) -> None:
        sequencer, now, idle_s = self._sequencer, time.monotonic(), self.task.source.idle_s
        if not sequencer.refusal:
            self._acceptable_s = now
        elif self._closed or now - self._acceptable_s > REFUSE_S:
            raise InputError(sequencer.refusal)
        silent_s = now - self._heard_s if sequencer.stream or self._first_complaint else 0
        if self.parent.stopping:
            self._close_feed()
        elif idle_s and silent_s > idle_s:
            if sequencer.stream is None:
                raise InputError(f"nothing from the feed could be read: {self._first_complaint}")
            self._close_feed()
        elif sequencer.stream and silent_s > LOST_S and not (self._lost_since or self._closed):
            self._lost_since = self._heard_s
            reason = f"no pulses for {LOST_S:g} s"
            sequencer.note(FeedLost(pulse=sequencer.tally.stop, reason=reason))

    def _state(self) -> tuple[int, ...]:
        tally = self._sequencer.tally
        return tally.rejected, tally.duplicates, self.malformed, len(self._sequencer.events)

    def _tell_news(self) -> None:
        """What is rejected or missing is accounted for even while no block goes down the chain."""
        tally = self._sequencer.tally
        if tally.first is not None and all(worker.has_room for worker in self.workers):
            news = self._news(tally)
            news.asked = time.time()
            self.tell_workers(Message.of(news, tally.stop))

    def _news(self, tally: Tally) -> News:
        sequencer = self._sequencer
        self.malformed += sequencer.strays
        news = News(
            tally=tally, serial=self.serial, events=sequencer.events, malformed=self.malformed
        )
        sequencer.strays = 0
        sequencer.events = []
        if self._queue is not None:
            news.overloaded = self._queue.overloaded
            self._queue.overloaded = False
        self._told_s = time.monotonic()
        self._last_told = self._state()
        return news

    def _close_feed(self) -> None:
        receiver, self._receiver = self._receiver, None
        self._closed = True
        if receiver:
            receiver.close()

    def _complain(self, fault: str) -> None:
        if not self._first_complaint:
            self._first_complaint = fault[:300]
            self.warn(f"Ignoring malformed messages from the feed. The first: {fault[:300]}.")
            if self._sequencer.stream is None:
                self._heard_s = time.monotonic()
        self.malformed += 1

    def _take(self, message: Message) -> None:
        if message.topic not in ("pulses", "end"):
            raise MalformedError(f"its topic is {message.topic[:40]!r}, not 'pulses'")
        sequencer, ends = self._sequencer, message.topic == "end"
        stop = sequencer.tally.stop
        for accepted in sequencer.finish(message) if ends else sequencer.accept(message):
            self._enqueue(accepted)
        self._heard_s = time.monotonic()
        if ends:
            self._close_feed()
            return
        if self._lost_since and sequencer.tally.stop > stop:
            reason = f"pulses are coming again, after {self._heard_s - self._lost_since:.0f} s"
            sequencer.note(FeedResumed(pulse=sequencer.tally.stop, reason=reason))
            self._lost_since = None
        if self.task.source.raw:
            for event in msgspec.convert(message.body["events"], list[FeedEvent]):
                event.pulse += sequencer.tally.offset
                sequencer.note(event)

    def _enqueue(self, accepted: Accepted) -> None:
        block, header, tally = accepted
        if self._queue is None:
            self._queue = PulseQueue(header, self.task.queue_s)
            if used := self._sequencer.used_channels:
                self.say(f"The feed is polarimetric: {ChannelChoice(used).in_words()}.")
        if (columns := block.samples.shape[1]) != self._columns:
            self._columns = columns
            corrects, compression = self.task.source.correct_iq, self._sequencer.compression
            self._to_cells = rows_to_cells(columns, header.channels, corrects, compression)
        size = MAX_BLOCK_BYTES // block.samples[0].nbytes
        for row in range(0, len(block.samples), size):
            part = Block(block.pulse + row, self._to_cells(block.samples[row : row + size]))
            self._queue.put(Queued(part, header, tally, time.time()))
