"""The last moments of the stream, from which a console is sent the pulses of one cell."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ...pipeline.stream import Block
from ...pipeline.wire import Message

# Blocks are only held, and nothing is copied until somebody asks.
MAX_BYTES, MAX_PULSES = 16 << 20, 16_384


def _column(cell: int, blocks: list[Block]) -> Message:
    samples = np.concatenate([block.samples[:, cell] for block in blocks])
    return Message(
        "detail", blocks[0].pulse, {"part": "pulses", "cell": cell}, {"samples": samples}
    )


class RecentPulses:
    def __init__(self) -> None:
        self._blocks: deque[Block] = deque()
        self._cells: list[int] = []

    def watch(self, cells: list[int], fresh: list[int]) -> Iterator[Message]:
        """Those of `cells` that are `fresh` start with what has already come."""
        self._cells = cells
        if self._blocks:
            yield from self._columns(fresh, list(self._blocks))

    def add(self, block: Block) -> Iterator[Message]:
        blocks = self._blocks
        if blocks and blocks[-1].stop != block.pulse:
            blocks.clear()
        blocks.append(block)
        pulses = min(MAX_BYTES // (8 * block.samples.shape[1]), MAX_PULSES)
        while len(blocks) > 1 and block.stop - blocks[0].pulse > pulses:
            blocks.popleft()
        yield from self._columns(self._cells, [block])

    @staticmethod
    def _columns(cells: list[int], blocks: list[Block]) -> Iterator[Message]:
        return (_column(cell, blocks) for cell in cells if cell < blocks[0].samples.shape[1])
