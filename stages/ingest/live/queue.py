"""The live queue: bounded in bytes, and the only place where pulses are dropped."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...records.messages import Tally
from ...records.stream import Block, Stream
from ..recording import BLOCK_BYTES

# A narrow swath is worked off in a moment, so it may queue more than its seconds of pulses.
MIN_BYTES, MAX_BYTES = 32 << 20, 512 << 20
# What a block costs besides its samples, so that tiny ones cannot pile up either.
OVERHEAD_BYTES = 512


class Queued(NamedTuple):
    """`tally` is ingest's count as it stood when the block came."""

    block: Block
    header: Stream
    tally: Tally
    received_s: float


class PulseQueue:
    def __init__(self, stream: Stream, seconds: float) -> None:
        self._limit = min(max(seconds * stream.prf_hz * stream.pulse_bytes, MIN_BYTES), MAX_BYTES)
        self._items: deque[Queued] = deque()
        self.bytes = 0
        self.overloaded = False

    def __len__(self) -> int:
        return len(self._items)

    def put(self, item: Queued) -> None:
        self._items.append(item)
        self.bytes += item.block.samples.nbytes + OVERHEAD_BYTES
        while len(self._items) > 1 and self.bytes > self._limit:
            self._pop()
            self.overloaded = True

    def take(self) -> Queued:
        """The oldest block, joined to those that follow straight on: a backlog goes in bulk."""
        items, start = [self._pop()], self.bytes
        while (
            self._items
            and self._items[0].block.pulse == items[-1].block.stop
            and self._items[0].header == items[-1].header
            and start - self.bytes + self._items[0].block.samples.nbytes < BLOCK_BYTES
        ):
            items.append(self._pop())
        if len(items) == 1:
            return items[0]
        block = Block(items[0].block.pulse, np.concatenate([item.block.samples for item in items]))
        return items[0]._replace(block=block, tally=items[-1].tally)

    def _pop(self) -> Queued:
        self.bytes -= self._items[0].block.samples.nbytes + OVERHEAD_BYTES
        return self._items.popleft()
