"""What a replay and a live ingest share: cutting blocks into shards for the feature workers."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import asdict

from ...pipeline.lending.loans import Lender
from ...pipeline.lending.pool import pool_if_possible
from ...pipeline.links import Link
from ...pipeline.stage import Stage, Wiring
from ...pipeline.wire import Message
from ..features.layout import FEW_CELLS, Shard, make_layout, shards
from ..features.windowing import WindowSettings
from ..features.workload import useful_workers
from ..numerics.jit import first_compile
from ..records.messages import End, Hello, News, PartEnd, Pulses, Ready, RecordedPulses, Watch
from ..records.stream import Block, Stream, first_channel
from ..records.window import Turn
from .antenna.planner import Plan, WindowPlanner
from .clip_buffer import ClipBuffer
from .front_end.each_channel import FrontEnds
from .source import Source
from .watched_cells import WatchedCells

# A `hello` or an `end` that has had no answer is repeated this often.
REPEAT_S = 0.2
# A live recording that has had no room for this long loses pulses, so that detection does not.
RECORDER_WAIT_S = 0.5


@dataclass(frozen=True)
class IngestTask:
    """`workers` are the feature stages' names, and `wanted_workers` the setting, or 0."""

    source: Source
    windowing: WindowSettings
    front_end: bool
    workers: list[str]
    wanted_workers: int
    block_pulses: int
    queue_s: float
    records: bool
    keeps_clips: bool


class IngestStage(Stage):
    def __init__(self, wiring: Wiring, task: IngestTask) -> None:
        super().__init__(wiring)
        first_compile.tell(self.say, self.expect_long_work)
        self.task = task
        are_local = all(self.endpoints[worker].startswith("ipc://") for worker in task.workers)
        self._pool = pool_if_possible() if are_local else None
        self.workers = [self._link_to(*each) for each in enumerate(task.workers)]
        self._recorder = self.outbox("publish", 16) if task.records else None
        self._console = self.outbox("publish", 64)
        self._console.socket.linger = 0
        self._front_end = FrontEnds(task.front_end)
        self._watched = WatchedCells()
        self._clips = ClipBuffer(self._console.offer, self.live)
        self._header: Stream | None = None
        self._planner: WindowPlanner | None = None
        self._shards: list[Shard] = []
        self._marker: Message | None = Message.of(Hello(asked=self.started))
        self._marked_s = 0.0
        self._recorded_s = 0.0
        self.serial = 0
        self.ready = False
        self.ended = False
        self.handle(Ready, self._on_ready)
        self.handle(Watch, self._on_watch)

    def begin(self, earlier: Ready) -> None:
        """Called once every stage has answered."""

    def repeat_marker(self) -> float:
        if self._marker and time.monotonic() - self._marked_s > REPEAT_S:
            self._marked_s = time.monotonic()
            self.tell_workers(self._marker)
            if self.ended and self._recorder:
                self._recorder.offer(Message.of(PartEnd("samples")))
        return REPEAT_S

    def tell_workers(self, message: Message) -> None:
        for worker in self.workers:
            worker.offer(message)

    def has_room(self) -> bool:
        if self._recorder and self._recorder.has_room:
            self._recorded_s = time.monotonic()
        elif self._recorder and time.monotonic() - self._recorded_s < RECORDER_WAIT_S:
            return False
        return all(link.has_room for link in self.workers[: len(self._shards) or None])

    def shared(self, block: Block) -> Block:
        """In memory that the workers can read, where there is such."""
        return Block(block.pulse, self._pool.holding(block.samples)) if self._pool else block

    def forward(
        self,
        block: Block,
        header: Stream,
        received_s: float,
        news: News,
        turns: Sequence[Turn] = (),
        shared: Block | None = None,
    ) -> Plan:
        """A recording gets the pulses as they came, and its replay cleans them again.

        `shared` is the block's copy for the workers, if that has been made. Clips keep a replay's
        own block, which is seldom in memory, and a live feed's copy, so that only one is held.
        """
        if header is not self._header and (self._header is None or self._header.moves_to(header)):
            self._cut_shards(header)
        if self._planner is None:
            # Windows count from the run's first pulse, so a restarted ingest plans the same ones.
            windowing, origin = self.task.windowing.for_stream(header), news.tally.first
            self._planner = WindowPlanner(windowing.features.window, windowing.hop_pulses, origin)
        plan = self._planner.plan(range(block.pulse, block.stop), header, turns)
        shared = shared or self.shared(block)
        cleaned, notes = self._front_end.clean(shared, header)
        cleaned = self.shared(cleaned)
        count = len(self._shards)
        for worker, shard in zip(self.workers, self._shards, strict=False):
            body = Pulses(
                **asdict(news), header=header, received_s=received_s, shards=count, shard=shard
            )
            body.notes = notes
            body.windows, body.too_fast = plan
            samples = cleaned.samples[:, shard.low : shard.high]
            worker.send(Message.of(body, block.pulse, {"samples": samples}))
        if self._recorder:
            whole = Message.of(
                RecordedPulses(header, list(turns)), block.pulse, {"samples": block.samples}
            )
            (self._recorder.offer if self.live else self._recorder.send)(whole)
        self._show(self._watched.add(Block(block.pulse, first_channel(cleaned.samples))))
        if self.task.keeps_clips:
            self._clips.add(shared if self.live else block, header, turns)
        self.note_delay(received_s)
        self.pulses += len(block.samples)
        self.serial += 1
        return plan

    def end(self, news: News) -> None:
        body = End(**asdict(news), interrupted=self.parent.stopping)
        self._marker = Message.of(body, news.tally.stop)
        self._marked_s = 0
        self.ended = True
        if not self.live:
            for worker in self.workers:
                worker.send(self._marker)
        self.repeat_marker()

    def _link_to(self, index: int, worker: str) -> Link | Lender:
        link = self.outbox(worker)
        return Lender(link, self._pool, index) if self._pool else link

    def _on_ready(self, ready: Ready, message: Message) -> None:
        if ready.asked == self.started and not self.ready and not self.ended:
            self.ready = True
            self._marker = None
            self.begin(ready)

    def _on_watch(self, watch: Watch, message: Message) -> None:
        self._show(self._watched.watch(watch.cells, watch.fresh))
        self._clips.want(watch.clips, self.ended)

    def _cut_shards(self, header: Stream) -> None:
        cells, features = header.cells, self.task.windowing.for_stream(header).features
        if self._header is None and cells < FEW_CELLS:
            self.say(
                f"With fewer than {FEW_CELLS} cells, each is compared with its own past."
                " An echo that is present from the start may be missed."
            )
        reach = make_layout(features, cells, header.cell_spacing_m).reach
        count = min(useful_workers(self.task.wanted_workers, cells), len(self.workers))
        self._shards = shards(0, cells, count, reach, cells)
        self._header = header

    def _show(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._console.offer(message)
