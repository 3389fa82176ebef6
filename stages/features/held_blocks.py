"""The latest blocks of a stream, from which windows are cut."""

from collections import deque

from ..records.stream import Block, Samples
from ..records.window import Window

# A window is asked for before it is this many windows' lengths old.
HELD_WINDOWS = 2


class HeldBlocks:
    """For windows of up to `longest` pulses. It copies nothing, and holds nothing across a gap."""

    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._blocks: deque[Block] = deque()

    def add(self, block: Block) -> None:
        blocks = self._blocks
        if blocks and blocks[-1].stop != block.pulse:
            blocks.clear()
        while blocks and blocks[0].stop <= block.pulse - HELD_WINDOWS * self._longest:
            blocks.popleft()
        blocks.append(block)

    def holds(self, window: Window) -> bool:
        return window.pulse >= self._blocks[0].pulse

    def pieces(self, window: Window) -> list[Samples]:
        """The window's pulses in each block that has some."""
        return [
            samples[max(window.pulse - pulse, 0) : window.stop - pulse]
            for pulse, samples in self._blocks
            if window.pulse - len(samples) < pulse < window.stop
        ]
