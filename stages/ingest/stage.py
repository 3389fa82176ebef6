"""Ingest as a stage: a recording or a live feed, cut into shards for the feature workers."""

import time
from typing import Any

from ...pipeline.stage import HEALTH_S
from ...pipeline.stream import Block, Stream
from ...pipeline.wire import MalformedError, Message
from ..features.layout import FEW_CELLS, Shard, make_layout, shards
from ..task import RadarStage, Task, useful_workers
from .feed import Pace, Sequencer, Tally, paced_block_pulses
from .formats import open_source
from .queue import PulseQueue, Queued
from .receivers import NativeReceiver, RawReceiver
from .recording import MAX_BLOCK_BYTES, iq_correction

# How soon a live queue looks again for room downstream.
RETRY_S = 0.002


class _Ingest(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._workers = [self.outbox(worker) for worker in task.worker_names]
        self._recorder = self.outbox("publish", 16) if task.settings.output.record else None
        self._shards: list[Shard] = []
        self._header: dict[str, Any] = {}
        self.tally, self.ready, self.ended = Tally(), False, False
        for worker in self._workers:
            worker.send(Message("hello"))

    def on_ready(self, message: Message) -> None:
        self.ready = True

    def has_room(self) -> bool:
        links = (*self._workers[: len(self._shards) or None], self._recorder)
        return all(link.has_room for link in links if link)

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
        body |= news | {"shards": len(self._shards)}
        for worker, shard in zip(self._workers, self._shards, strict=False):
            samples = {"samples": block.samples[:, shard.low : shard.high]}
            worker.send(Message("pulses", block.pulse, body | {"shard": shard}, samples))
        if self._recorder:
            whole = {"samples": block.samples}
            self._recorder.send(Message("samples", block.pulse, {"header": self._header}, whole))
        self.pulses += len(block.samples)

    def end(self, **news: Any) -> None:
        self.ended = True
        body = {"tally": self.tally.as_dict(), "interrupted": self.parent.stopping} | news
        for worker in self._workers:
            worker.send(Message("end", self.tally.stop, body))
        if self._recorder:
            self._recorder.send(Message("part_end", body={"part": "samples"}))


class ReplayStage(_Ingest):
    """Loses nothing: it reads only as fast as the workers take."""

    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        recording, speed = open_source(task.source), task.source.speed
        self._stream, self._origin = recording.stream, recording.origin
        paced = paced_block_pulses(self._stream.prf_hz, speed) if speed else 0
        self._blocks = recording.blocks(task.settings.run.block or paced)
        self._pace = Pace(self._stream.prf_hz, speed)
        self._next = next(self._blocks, None)

    def tick(self) -> float:
        if self.ended or not (self.ready or self.parent.stopping):
            return HEALTH_S
        if self._next is None or self.parent.stopping:
            self.end()
            return HEALTH_S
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
        self.tally = self._sequencer.tally
        self._queue: PulseQueue | None = None
        self._receiver: NativeReceiver | RawReceiver | None = None
        self._closed = False
        self._correct = iq_correction(0, False)
        self._heard = time.monotonic()

    def on_ready(self, message: Message) -> None:
        if not self.ready and not self._closed:
            kind = RawReceiver if self.task.source.raw else NativeReceiver
            self._receiver = kind(self, self.task.source, self._take, self._complain)
        self.ready = True

    def health(self) -> dict[str, Any]:
        silent_s = round(time.monotonic() - self._heard, 1)
        return {"queued_bytes": self._queue.bytes if self._queue else 0, "silent_s": silent_s}

    def tick(self) -> float:
        idle_s, stream = self.task.source.idle_s, self._sequencer.stream
        if self.parent.stopping or (stream and idle_s and time.monotonic() - self._heard > idle_s):
            self._close_feed()
        while self._queue and stream and self.has_room():
            block, received_s, tally = self._queue.take()
            self.forward(block, stream, received_s, tally=tally, **self._news())
        if self._closed and not self._queue and not self.ended:
            self.end(**self._news())
        return RETRY_S if self._queue else HEALTH_S

    def _news(self) -> dict[str, Any]:
        events, self._sequencer.events = self._sequencer.events, []
        news = {"events": events, "malformed": self.malformed}
        if self._queue is not None:
            news["overloaded"], self._queue.overloaded = self._queue.overloaded, False
        return news

    def _close_feed(self) -> None:
        receiver, self._receiver, self._closed = self._receiver, None, True
        if receiver:
            receiver.close()

    def _complain(self, fault: str) -> None:
        if not self.malformed:
            self.say(f"Ignoring malformed messages from the feed. The first: {fault}.")
        self.malformed += 1

    def _take(self, message: Message) -> None:
        self._heard = time.monotonic()
        if message.topic == "end":
            self._sequencer.finish(message)
            self._close_feed()
        elif message.topic != "pulses":
            raise MalformedError(f"its topic is {message.topic[:40]!r}, not 'pulses'")
        elif (block := self._sequencer.accept(message)) and (stream := self._sequencer.stream):
            if self.task.source.raw:
                self._sequencer.events += message.body["events"]
            if self._queue is None:
                self._queue = PulseQueue(stream, self.task.settings.run.queue_s)
                self._correct = iq_correction(stream.cells, self.task.source.correct_iq)
            size = MAX_BLOCK_BYTES // (8 * stream.cells)
            for row in range(0, len(block.samples), size):
                part = Block(block.pulse + row, self._correct(block.samples[row : row + size]))
                self._queue.put(Queued(part, time.time(), self.tally.as_dict()))
