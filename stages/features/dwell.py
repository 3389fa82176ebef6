"""The latest pulses of the whole swath, from which a track's are cut for imaging."""

from collections import deque

import numpy as np

from ..records.stream import Samples

# A hull rolls through a few milliradians a second, so its parts differ by a few hertz at X band.
DWELL_S, DWELL_CELLS = 2.0, 256


def dwell_pulses(prf_hz: float) -> int:
    return round(DWELL_S * prf_hz)


class Recent:
    """Holds the newest block and the `pulses` before it, uncopied, and nothing across a gap."""

    def __init__(self, pulses: int) -> None:
        self.pulses = pulses
        self._blocks: deque[tuple[int, int, list[Samples]]] = deque()

    def add(self, pulse: int, shards: list[Samples]) -> None:
        """`shards` are the block's cells, in order, in any number of parts."""
        if self._blocks and self._blocks[-1][1] != pulse:
            self._blocks.clear()
        self._blocks.append((pulse, pulse + len(shards[0]), shards))
        while self._blocks[0][1] <= pulse - self.pulses:
            self._blocks.popleft()

    def holds(self, stop: int) -> bool:
        """Whether all the pulses of a cut that ends before `stop` are here."""
        blocks = self._blocks
        return bool(blocks) and blocks[0][0] + self.pulses <= stop <= blocks[-1][1]

    def cut(self, stop: int, cell: int) -> Samples:
        """(pulses, DWELL_CELLS) before `stop` and around `cell`; zero beyond the swath's ends."""
        found, start = np.zeros((self.pulses, DWELL_CELLS), np.complex64), stop - self.pulses
        for first, last, shards in self._blocks:
            top, bottom, edge = max(first, start), min(last, stop), DWELL_CELLS // 2 - cell
            for shard in shards if top < bottom else ():
                left, right = max(edge, 0), min(edge + shard.shape[1], DWELL_CELLS)
                if left < right:
                    found[top - start : bottom - start, left:right] = shard[
                        top - first : bottom - first, left - edge : right - edge
                    ]
                edge += shard.shape[1]
        return found
