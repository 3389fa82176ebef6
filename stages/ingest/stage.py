"""Ingest as a stage: a recording or a live feed, cut into shards for the feature workers."""

import time
from collections.abc import Iterable
from typing import Any

from ...pipeline.errors import InputError
from ...pipeline.stage import HEALTH_S
from ...pipeline.wire import MalformedError, Message
from ..assembly.task import RadarStage, Task, useful_workers
from ..features.layout import FEW_CELLS, Shard, make_layout, shards
from ..records.stream import Block, Stream
from .formats import open_source
from .live.feed import Pace, paced_block_pulses
from .live.queue import PulseQueue, Queued
from .live.receivers import NativeReceiver, RawReceiver
from .live.sequencer import Sequencer, Tally
from .recent import RecentPulses
from .recording import MAX_BLOCK_BYTES, iq_correction

# How soon a live queue looks again for room downstream.
RETRY_S = 0.002
# A `hello` or an `end` that has had no answer is repeated this often.
REPEAT_S = 0.2
# A live recording that has had no room for this long loses pulses, so that detection does not.
RECORDER_WAIT_S = 0.5
# A feed is logged as lost after this silence, and refused if no header will do for this long.
LOST_S, REFUSE_S = 5.0, 3.0


class _Ingest(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._workers = [self.outbox(worker) for worker in task.worker_names]
        self._recorder = self.outbox("publish", 16) if task.settings.output.record else None
        self._console, self._recent = self.outbox("publish", 64), RecentPulses()
        self._console.socket.linger = 0
        self._shards: list[Shard] = []
        self._header: dict[str, Any] = {}
        self._marker: Message | None = Message("hello", body={"asked": self.started})
        self._marked = self._recorded = 0.0
        self._serial = 0
        self.tally, self.ready, self.ended = Tally(), False, False

    def on_ready(self, message: Message) -> None:
        if message.body["asked"] == self.started and not self.ready and not self.ended:
            self.ready, self._marker = True, None
            self.begin(message.body)

    def begin(self, earlier: dict[str, Any]) -> None:
        """`earlier` has the `tally` and `header` that detect last had from this stage."""

    def on_watch(self, message: Message) -> None:
        self._show(self._recent.watch(message.body["cells"], message.body["fresh"]))

    def repeat_marker(self) -> float:
        if self._marker and time.monotonic() - self._marked > REPEAT_S:
            self._marked = time.monotonic()
            self.tell_workers(self._marker)
            if self.ended and self._recorder:
                self._recorder.offer(Message("part_end", body={"part": "samples"}))
        return REPEAT_S

    def tell_workers(self, message: Message) -> None:
        for worker in self._workers:
            worker.offer(message)

    def has_room(self) -> bool:
        if self._recorder and self._recorder.has_room:
            self._recorded = time.monotonic()
        elif self._recorder and time.monotonic() - self._recorded < RECORDER_WAIT_S:
            return False
        return all(link.has_room for link in self._workers[: len(self._shards) or None])

    def forward(self, block: Block, stream: Stream, received_s: float, **news: Any) -> None:
        if not self._shards:
            cells, settings = stream.cells, self.task.settings
            reach = make_layout(settings.features, cells, stream.cell_spacing_m).reach
            count = min(useful_workers(settings, cells), len(self._workers))
            self._shards, self._header = shards(0, cells, count, reach, cells), stream.as_dict()
            if cells < FEW_CELLS:
                self.say(
                    f"With fewer than {FEW_CELLS} cells, each is compared with its own past."
                    " An echo that is present from the start may be missed."
                )
        body = {"header": self._header, "received_s": received_s, "tally": self.tally.as_dict()}
        body |= news | {"shards": len(self._shards), "serial": self._serial}
        for worker, shard in zip(self._workers, self._shards, strict=False):
            samples = {"samples": block.samples[:, shard.low : shard.high]}
            worker.send(Message("pulses", block.pulse, body | {"shard": shard}, samples))
        if self._recorder:
            whole = Message("samples", block[0], {"header": self._header}, {"samples": block[1]})
            (self._recorder.offer if self.task.source.live else self._recorder.send)(whole)
        self._show(self._recent.add(block))
        self.note_delay(received_s)
        self.pulses, self._serial = self.pulses + len(block.samples), self._serial + 1

    def end(self, **news: Any) -> None:
        body = {"tally": self.tally.as_dict(), "interrupted": self.parent.stopping} | news
        self._marker = Message("end", self.tally.stop, body | {"serial": self._serial})
        self.ended, self._marked = True, 0
        if not self.task.source.live:
            for worker in self._workers:
                worker.send(self._marker)
        self.repeat_marker()

    def _show(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._console.offer(message)


class ReplayStage(_Ingest):
    """Loses nothing: it reads only as fast as the workers take."""

    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self.repeat_marker()
        recording, speed = open_source(task.source), task.source.speed
        self._stream, self._origin = recording.stream, recording.origin
        paced = paced_block_pulses(self._stream.prf_hz, speed) if speed else 0
        self._blocks = recording.blocks(task.settings.run.block or paced)
        self._pace = Pace(self._stream.prf_hz, speed)
        self._next = next(self._blocks, None)

    def tick(self) -> float:
        if self.ended or not (self.ready or self.parent.stopping):
            return self.repeat_marker()
        if self._next is None or self.parent.stopping:
            self.end()
            return REPEAT_S
        if (wait_s := self._pace.wait_s(self._next)) > 0:
            return wait_s
        self.tally.first, self.tally.stop = self._origin, self._next.stop
        self.forward(self._next, self._stream, time.time())
        self._next = next(self._blocks, None)
        return 0


class LiveStage(_Ingest):
    """Never holds the feed up. When its queue is full it drops whole blocks, oldest first."""

    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._sequencer = Sequencer(task.source)
        self._queue: PulseQueue | None = None
        self._receiver: NativeReceiver | RawReceiver | None = None
        self._closed = self._lost = False
        self._correct = iq_correction(0, False)
        self._heard = self._told = self._acceptable = time.monotonic()
        self._last_told: Any = None
        if task.source.correct_iq:
            self.announce_compiling()

    def begin(self, earlier: dict[str, Any]) -> None:
        source = self.task.source
        self._sequencer = Sequencer(source, earlier["tally"], earlier["header"])
        self.tally, self.malformed = self._sequencer.tally, earlier["malformed"]
        self._heard = time.monotonic()
        if source.raw:
            resumed = earlier["tally"] is not None
            self._receiver = RawReceiver(self, source, self._take, self._complain, resumed)
        else:
            self._receiver = NativeReceiver(self, source, self._take, self._complain)

    def health(self) -> dict[str, Any]:
        return {
            "queued_bytes": self._queue.bytes if self._queue else 0,
            "silent_s": round(time.monotonic() - self._heard, 1),
            "rejecting": self._sequencer.complaint,
        }

    def tick(self) -> float:
        if self.ended or not self.ready:
            return self.repeat_marker()
        self._watch_feed()
        stream = self._sequencer.stream
        while self._queue and stream and self.has_room():
            block, received_s, tally = self._queue.take()
            self.forward(block, stream, received_s, tally=tally, **self._news())
        if self._queue:
            return RETRY_S
        if self._closed:
            self.end(**self._news())
            self.parent.tell("drained")
        elif time.monotonic() - self._told > HEALTH_S and self._state() != self._last_told:
            self._tell_news()
        return REPEAT_S

    def _watch_feed(self) -> None:
        sequencer, now, idle_s = self._sequencer, time.monotonic(), self.task.source.idle_s
        if not sequencer.refusal:
            self._acceptable = now
        elif self._closed or now - self._acceptable > REFUSE_S:
            raise InputError(sequencer.refusal)
        silent_s = now - self._heard if sequencer.stream else 0
        if self.parent.stopping or (idle_s and silent_s > idle_s):
            self._close_feed()
        elif self._lost != (silent_s > LOST_S) and not self._closed:
            self._lost = not self._lost
            lost = "feed_lost", f"no pulses for {LOST_S:g} s"
            sequencer.note(*lost if self._lost else ("feed_resumed", "pulses are coming again"))

    def _state(self) -> tuple[Any, ...]:
        tally = self.tally
        return tally.rejected, tally.duplicates, self.malformed, len(self._sequencer.events)

    def _tell_news(self) -> None:
        """What is rejected or missing is accounted for even while no block goes down the chain."""
        if self.tally.first is not None and all(worker.has_room for worker in self._workers):
            body = self._news() | {"tally": self.tally.as_dict(), "serial": self._serial}
            body["asked"] = time.time()
            self.tell_workers(Message("news", self.tally.stop, body))

    def _news(self) -> dict[str, Any]:
        sequencer = self._sequencer
        events, sequencer.events = sequencer.events, []
        self.malformed, sequencer.strays = self.malformed + sequencer.strays, 0
        self._told, self._last_told = time.monotonic(), self._state()
        news = {"events": events, "malformed": self.malformed, "overloaded": False}
        if self._queue is not None:
            news["overloaded"], self._queue.overloaded = self._queue.overloaded, False
        return news

    def _close_feed(self) -> None:
        receiver, self._receiver, self._closed = self._receiver, None, True
        if receiver:
            receiver.close()

    def _complain(self, fault: str) -> None:
        if not self.malformed:
            self.say(f"Ignoring malformed messages from the feed. The first: {fault[:300]}.")
        self.malformed += 1

    def _take(self, message: Message) -> None:
        if message.topic not in ("pulses", "end"):
            raise MalformedError(f"its topic is {message.topic[:40]!r}, not 'pulses'")
        sequencer, ends = self._sequencer, message.topic == "end"
        for block, tally in (sequencer.finish if ends else sequencer.accept)(message):
            self._enqueue(block, tally)
        self._heard = time.monotonic()
        if ends:
            self._close_feed()
        elif self.task.source.raw:
            sequencer.events += message.body["events"]

    def _enqueue(self, block: Block, tally: dict[str, Any]) -> None:
        stream = self._sequencer.stream
        assert stream is not None
        if self._queue is None:
            self._queue = PulseQueue(stream, self.task.settings.run.queue_s)
            self._correct = iq_correction(stream.cells, self.task.source.correct_iq)
        size = MAX_BLOCK_BYTES // (8 * stream.cells)
        for row in range(0, len(block.samples), size):
            part = Block(block.pulse + row, self._correct(block.samples[row : row + size]))
            self._queue.put(Queued(part, time.time(), tally))
