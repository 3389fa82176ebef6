"""Ingest of a recording."""

import mmap
import time

import numpy as np

from ...pipeline.stage import Wiring
from ..records.messages import News, Tally
from ..records.stream import Block
from .formats import open_source
from .live.feed import Pace, paced_block_pulses
from .read_ahead import copying_threads, read_ahead
from .stage import REPEAT_S, IngestStage, IngestTask


class ReplayStage(IngestStage):
    """Loses nothing: it reads only as fast as the workers take."""

    def __init__(self, wiring: Wiring, task: IngestTask) -> None:
        super().__init__(wiring, task)
        self.repeat_marker()
        self._recording = open_source(task.source)
        prf_hz, speed = self._recording.stream.prf_hz, task.source.speed
        paced = paced_block_pulses(prf_hz, speed) if speed else 0
        blocks = self._recording.blocks(task.block_pulses or paced)
        self._blocks = read_ahead(blocks, self._copy, copying_threads())
        self._pace = Pace(prf_hz, speed)
        self._next = next(self._blocks, None)
        self._tally = Tally()

    def tick(self) -> float:
        if self.ended or not (self.ready or self.parent.stopping):
            return self.repeat_marker()
        if self._next is None or self.parent.stopping:
            self.end(News(tally=self._tally, serial=self.serial))
            return REPEAT_S
        block, shared = self._next
        if (wait_s := self._pace.wait_s(block)) > 0:
            return wait_s
        self._tally = Tally(first=self._recording.origin, stop=block.stop)
        news = News(tally=self._tally, serial=self.serial)
        header, turns = self._recording.header_at(block.pulse), self._recording.turns_in(block)
        self.forward(block, header, time.time(), news, turns, shared)
        self._next = next(self._blocks, None)
        return 0

    def _copy(self, block: Block) -> Block:
        """Clips hold on to a mapped block, but seldom read it, so its pages are given back."""
        shared, owner = self.shared(block), block.samples
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap) and shared.samples is not block.samples:
            owner.madvise(mmap.MADV_DONTNEED)
        return shared
