"""The last moments of the stream, from which a console is sent the pulses of one cell."""

import time
from collections import deque
from collections.abc import Iterator

import numpy as np

from ...pipeline.wire import Message
from ..records.stream import Block

# Blocks are only held, and nothing is copied until somebody asks.
MAX_BYTES, MAX_PULSES = 16 << 20, 16_384
# A message costs far more than its samples, so they gather for this long.
SEND_S = 0.25


def _column(cell: int, blocks: list[Block]) -> Message:
    samples = np.concatenate([block.samples[:, cell] for block in blocks])
    return Message(
        "detail", blocks[0].pulse, {"part": "pulses", "cell": cell}, {"samples": samples}
    )


class RecentPulses:
    def __init__(self) -> None:
        self._blocks: deque[Block] = deque()
        self._cells: list[int] = []
        self._unsent, self._sent_s = 0, 0.0

    def watch(self, cells: list[int], fresh: list[int]) -> Iterator[Message]:
        """Those of `cells` that are `fresh` start with what has already come."""
        self._cells = cells
        if self._blocks:
            yield from self._columns(fresh, list(self._blocks))

    def add(self, block: Block) -> Iterator[Message]:
        blocks = self._blocks
        if blocks and blocks[-1].stop != block.pulse:
            blocks.clear()
            self._unsent = 0
        blocks.append(block)
        pulses = min(MAX_BYTES // (8 * block.samples.shape[1]), MAX_PULSES)
        while len(blocks) > self._unsent + 1 and block.stop - blocks[0].pulse > pulses:
            blocks.popleft()
        self._unsent += bool(self._cells)
        full = self._unsent and block.stop - blocks[-self._unsent].pulse >= pulses
        if self._unsent and (full or time.monotonic() - self._sent_s > SEND_S):
            unsent = [blocks[-back] for back in range(self._unsent, 0, -1)]
            self._unsent, self._sent_s = 0, time.monotonic()
            yield from self._columns(self._cells, unsent)

    @staticmethod
    def _columns(cells: list[int], blocks: list[Block]) -> Iterator[Message]:
        return (_column(cell, blocks) for cell in cells if cell < blocks[0].samples.shape[1])
