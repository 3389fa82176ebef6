"""The latest pulses of every cell, from which windows, dwells and a watched cell's are cut."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..records.stream import Samples

# A hull rolls through a few milliradians a second, so its parts differ by a few hertz at X band.
DWELL_S, DWELL_CELLS = 2.0, 256


def dwell_pulses(prf_hz: float) -> int:
    return round(DWELL_S * prf_hz)


def every(pieces: list[Samples], stride: int) -> Iterator[Samples]:
    """Every `stride`th pulse of consecutive pieces, uncopied."""
    row = 0
    for piece in pieces:
        yield piece[-row % stride :: stride]
        row += len(piece)


class _Held(NamedTuple):
    start: int
    stop: int
    shards: list[Samples]


class PulseHistory:
    """Holds the newest block and the `pulses` before it, uncopied, and nothing across a gap."""

    def __init__(self, pulses: int) -> None:
        self.pulses = pulses
        self._blocks: deque[_Held] = deque()

    @property
    def span(self) -> range:
        """The pulses that are here."""
        return range(self._blocks[0].start, self._blocks[-1].stop) if self._blocks else range(0)

    def add(self, pulse: int, shards: list[Samples]) -> None:
        """`shards` are the block's cells, in order, in any number of parts."""
        if self.span.stop != pulse:
            self._blocks.clear()
        self._blocks.append(_Held(pulse, pulse + len(shards[0]), shards))
        while self._blocks[0].stop <= pulse - self.pulses:
            self._blocks.popleft()

    def holds(self, start: int, stop: int) -> bool:
        return bool(self._blocks) and self.span.start <= start and stop <= self.span.stop

    def pieces(self, start: int, stop: int, shard: int = 0) -> list[Samples]:
        """Those pulses of one shard, uncopied, in each block that has some."""
        return [
            block.shards[shard][max(start - block.start, 0) : stop - block.start]
            for block in self._blocks
            if block.start < stop and start < block.stop
        ]

    def dwell(self, stop: int, cell: int) -> Samples:
        """(pulses, DWELL_CELLS) before `stop` and around `cell`."""
        half = DWELL_CELLS // 2
        return self.cut(stop - self.pulses, stop, range(cell - half, cell + half))

    def cut(self, start: int, stop: int, cells: range) -> Samples:
        """Those pulses of those cells; zero beyond the swath's ends."""
        found = np.zeros((stop - start, len(cells)), np.complex64)
        for block in self._blocks:
            top, bottom = max(block.start, start), min(block.stop, stop)
            edge = -cells.start
            for shard in block.shards if top < bottom else ():
                left, right = max(edge, 0), min(edge + shard.shape[1], len(cells))
                if left < right:
                    part = shard[
                        top - block.start : bottom - block.start, left - edge : right - edge
                    ]
                    found[top - start : bottom - start, left:right] = part
                edge += shard.shape[1]
        return found
