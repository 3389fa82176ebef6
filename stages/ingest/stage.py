"""Ingest as a stage: a recording or a live feed, cut into shards for the feature workers."""

import time
from collections import deque
from typing import Any

import zmq

from ...pipeline.links import Link
from ...pipeline.stage import HEALTH_S
from ...pipeline.stream import Block, Stream
from ...pipeline.wire import MalformedError, Message
from ..features.layout import FEW_CELLS, Shard, make_layout, shards
from ..task import RadarStage, Task, useful_workers
from .feed import Pace, Sequencer, Tally, paced_block_pulses
from .formats import open_source
from .iq import IqCorrection

# A narrow swath is worked off in a moment, so it may queue more than `queue_s` of pulses.
MIN_QUEUE_BYTES, MAX_QUEUE_BYTES = 32 << 20, 512 << 20
# How soon a live queue looks again for room downstream.
RETRY_S = 0.002


class _Ingest(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._workers = [self.outbox(worker) for worker in task.worker_names]
        self._shards: list[Shard] = []
        self._header: dict[str, Any] = {}
        self.tally, self.ready, self.ended = Tally(), False, False
        for worker in self._workers:
            worker.send(Message("hello"))

    def on_ready(self, message: Message) -> None:
        self.ready = True

    def has_room(self) -> bool:
        return all(worker.has_room for worker in self._workers[: len(self._shards) or None])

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
        self.pulses += len(block.samples)

    def end(self, **news: Any) -> None:
        self.ended = True
        body = {"tally": self.tally.as_dict(), "interrupted": self.parent.stopping} | news
        for worker in self._workers:
            worker.send(Message("end", self.tally.stop, body))


class ReplayStage(_Ingest):
    """Loses nothing: it reads only as fast as the workers take."""

    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        recording, speed = open_source(task.source), task.source.speed
        self._stream = recording.stream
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
        self.tally.first, self.tally.stop = 0, self._next.stop
        self.forward(self._next, self._stream, time.time())
        self._next = next(self._blocks, None)
        return 0


class LiveStage(_Ingest):
    """Never holds the feed up. When its queue is full it drops whole blocks, oldest first."""

    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self._sequencer = Sequencer(task.source)
        self.tally = self._sequencer.tally
        self._queue: deque[tuple[Block, float, dict[str, Any]]] = deque()
        self._queued_bytes, self._overloaded = 0, False
        self._feed: Link | None = None
        self._closed = False
        self._correct: IqCorrection | None = None
        self._heard = time.monotonic()

    def on_ready(self, message: Message) -> None:
        if not self.ready:
            self._feed = feed = self.links.connect(zmq.PULL, self.task.source.location, 16)
            self.watch(feed.socket, lambda: self._read_feed(feed))
        self.ready = True

    def health(self) -> dict[str, Any]:
        silent_s = round(time.monotonic() - self._heard, 1)
        return {"queued_bytes": self._queued_bytes, "silent_s": silent_s}

    def tick(self) -> float:
        if self.parent.stopping:
            self._close_feed()
        while self._queue and self.has_room():
            assert self._sequencer.stream is not None
            block, received_s, tally = self._take()
            self.forward(block, self._sequencer.stream, received_s, tally=tally, **self._news())
        if self._closed and not self._queue and not self.ended:
            self.end(**self._news())
        return RETRY_S if self._queue else HEALTH_S

    def _news(self) -> dict[str, Any]:
        events, self._sequencer.events = self._sequencer.events, []
        overloaded, self._overloaded = self._overloaded, False
        return {"events": events, "overloaded": overloaded, "malformed": self.malformed}

    def _close_feed(self) -> None:
        if self._feed is not None and not self._closed:
            self.unwatch(self._feed.socket)
        self._closed = True

    def _take(self) -> tuple[Block, float, dict[str, Any]]:
        self._queued_bytes -= self._queue[0][0].samples.nbytes
        return self._queue.popleft()

    def _read_feed(self, feed: Link) -> None:
        try:
            message = feed.receive()
            if message is None:
                return
            if message.topic == "end":
                self._sequencer.finish(message)
                self._close_feed()
            elif message.topic != "pulses":
                raise MalformedError(f"its topic is {message.topic[:40]!r}, not 'pulses'")
            elif block := self._sequencer.accept(message):
                self._enqueue(block)
        except MalformedError as error:
            if not self.malformed:
                self.say(f"Ignoring malformed messages from the feed. The first: {error}")
            self.malformed += 1

    def _enqueue(self, block: Block) -> None:
        stream = self._sequencer.stream
        assert stream is not None
        if self.task.source.correct_iq:
            self._correct = self._correct or IqCorrection(stream.cells)
            block = Block(block.pulse, self._correct(block.samples))
        self._heard = time.monotonic()
        self._queue.append((block, time.time(), self.tally.as_dict()))
        self._queued_bytes += block.samples.nbytes
        wanted = self.task.settings.run.queue_s * stream.prf_hz * stream.cells * 8
        limit = min(max(wanted, MIN_QUEUE_BYTES), MAX_QUEUE_BYTES)
        while len(self._queue) > 1 and self._queued_bytes > limit:
            self._take()
            self._overloaded = True
