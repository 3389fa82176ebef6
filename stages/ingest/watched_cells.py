"""The pulses of the cells that a console is looking at."""

import time
from collections.abc import Iterator

from ...pipeline.wire import Message
from ..features.pulse_history import PulseHistory
from ..records.published import CellPulses, detail_message
from ..records.stream import Block

# Blocks are only held, and nothing is copied until somebody asks.
MAX_BYTES, MAX_PULSES = 16 << 20, 16_384
# A message costs far more than its samples, so they gather for this long.
SEND_S = 0.25


class WatchedCells:
    def __init__(self) -> None:
        self._history = PulseHistory(0)
        self._swath = 0
        self._cells: list[int] = []
        self._sent_until = 0
        self._sent_s = 0.0

    def watch(self, cells: list[int], fresh: list[int]) -> Iterator[Message]:
        """Those of `cells` that are `fresh` start with what has already come."""
        self._cells = cells
        return self._columns(fresh, self._history.span.start)

    def add(self, block: Block) -> Iterator[Message]:
        history = self._history
        self._swath = block.samples.shape[1]
        history.pulses = min(MAX_BYTES // (8 * self._swath), MAX_PULSES)
        history.add(block.pulse, [block.samples])
        start = max(self._sent_until, history.span.start)
        if block.stop - start >= history.pulses or time.monotonic() - self._sent_s > SEND_S:
            self._sent_until = block.stop
            self._sent_s = time.monotonic()
            yield from self._columns(self._cells, start)

    def _columns(self, cells: list[int], start: int) -> Iterator[Message]:
        for cell in cells:
            if cell < self._swath:
                samples = self._history.cut(start, self._history.span.stop, range(cell, cell + 1))
                yield detail_message(CellPulses(cell), start, {"samples": samples[:, 0]})
