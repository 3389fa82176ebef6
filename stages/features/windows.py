"""Blocks of any size in, overlapping windows out."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ..records.stream import Block, Samples
from .layout import Layout


class Windows:
    """Windows start on multiples of `hop` from `origin` or the first pulse; none spans a gap.

    With a grouped layout each cell is followed by columns from its own past, newest first.
    """

    def __init__(self, window: int, hop: int, layout: Layout, origin: int | None = None) -> None:
        self._window, self._hop, self._group = window, hop, layout.group
        self._origin = origin
        self._buffer: Samples = np.empty((0, 0), np.complex64)
        self._start = self._filled = 0  # the next window's first pulse, and how much of it is here
        self._past: deque[Block] = deque(maxlen=layout.group)

    def push(self, block: Block) -> Iterator[Block]:
        """The windows that `block` completes. Each is good only until the next is asked for."""
        window, hop = self._window, self._hop
        self._origin = block.pulse if self._origin is None else self._origin
        if not self._buffer.size:
            self._start = self._origin
            self._buffer = np.empty((window, block.samples.shape[1]), np.complex64)
        if block.pulse > self._start + self._filled:
            self._start, self._filled = block.pulse + (self._origin - block.pulse) % hop, 0
        while (needed := self._start + self._filled) < block.stop:
            fresh = block.samples[needed - block.pulse : self._start + window - block.pulse]
            self._buffer[self._filled : self._filled + len(fresh)] = fresh
            self._filled += len(fresh)
            if self._filled == window:
                yield Block(self._start, self._with_past() if self._group else self._buffer)
                self._start, self._filled = self._start + hop, max(window - hop, 0)
                for row in range(0, self._filled, hop):  # in pieces that do not overlap
                    count = min(hop, self._filled - row)
                    self._buffer[row : row + count] = self._buffer[row + hop : row + hop + count]

    def _with_past(self) -> Samples:
        window, cells = self._buffer.shape
        swath = np.zeros((window, cells, self._group), np.complex64)
        earlier = [old.samples for old in self._past if old.stop <= self._start]
        for column, samples in enumerate([self._buffer, *earlier][: self._group]):
            swath[:, :, column] = samples
        # Every other window's worth is kept, so that the references cover a swell's period.
        if not self._past or self._start >= self._past[0].stop + window * (len(self._past) > 4):
            self._past.appendleft(Block(self._start, self._buffer.copy()))
        return swath.reshape(window, -1)
