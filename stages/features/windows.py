"""Blocks of any size in, the samples of their windows out."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from ..records.stream import ASSUMED_BEAMWIDTH_DEG, Block, Samples
from ..records.window import Window
from .layout import Layout

# A window is asked for before it is this many windows' lengths old.
HELD_WINDOWS = 2
# A cell's past is kept for this many bearings.
MAX_PASTS = 360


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


class Windows:
    """Cuts windows of up to `longest` pulses. It holds on to the blocks, and does not copy them.

    With a grouped layout each cell is followed by columns from its own past, newest first.
    """

    def __init__(
        self, longest: int, layout: Layout, beam_deg: float = ASSUMED_BEAMWIDTH_DEG
    ) -> None:
        self._longest, self._group, self._beam_deg = longest, layout.group, beam_deg
        self.blocks = HeldBlocks(longest)
        self._buffer: Samples = np.empty((0, 0), np.complex64)
        self._pasts: dict[Hashable, deque[Block]] = {}

    def push(self, block: Block, windows: Iterable[Window]) -> Iterator[tuple[Window, Samples]]:
        """Those `windows` whose pulses it has had. Each is good only until the next."""
        self.blocks.add(block)
        return ((window, self.cut(window)) for window in filter(self.blocks.holds, windows))

    def cut(self, window: Window) -> Samples:
        """Good only until the next. With a grouped layout, cut each window once and in order."""
        pieces = self.blocks.pieces(window)
        samples = np.concatenate(pieces, out=self.buffer(pieces[0].shape[1:])[: window.pulses])
        return self._with_past(window, samples) if self._group else samples

    def buffer(self, row_shape: tuple[int, ...]) -> Samples:
        if not self._buffer.size:
            self._buffer = np.full((self._longest, *row_shape), 0, np.complex64)
        return self._buffer

    def _with_past(self, window: Window, samples: Samples) -> Samples:
        past = self._past_of(window)
        pulses, cells, *channels = samples.shape
        swath = np.zeros((pulses, cells, self._group, *channels), np.complex64)
        earlier = [old.samples for old in past if old.stop <= window.pulse]
        for column, each in enumerate([samples, *earlier][: self._group]):
            swath[:, :, column] = each
        # Every other window's worth is kept, so that the references cover a swell's period.
        if not past or window.pulse >= past[0].stop + window.pulses * (len(past) > 4):
            past.appendleft(Block(window.pulse, samples.copy()))
        return swath.reshape(pulses, -1, *channels)

    def _past_of(self, window: Window) -> deque[Block]:
        """The earlier windows of this bearing and length."""
        key = round((window.bearing_deg or 0) / self._beam_deg), window.pulses
        past = self._pasts[key] = self._pasts.pop(key, deque(maxlen=self._group))
        if len(self._pasts) > MAX_PASTS:
            del self._pasts[next(iter(self._pasts))]
        return past
