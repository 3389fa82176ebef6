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


class Windows:
    """Cuts windows of up to `longest` pulses. It holds on to the blocks, and does not copy them.

    With a grouped layout each cell is followed by columns from its own past, newest first.
    """

    def __init__(
        self, longest: int, layout: Layout, beam_deg: float = ASSUMED_BEAMWIDTH_DEG
    ) -> None:
        self._longest, self._group, self._beam_deg = longest, layout.group, beam_deg
        self._blocks: deque[Block] = deque()
        self._buffer: Samples = np.empty((0, 0), np.complex64)
        self._pasts: dict[Hashable, deque[Block]] = {}

    def push(self, block: Block, windows: Iterable[Window]) -> Iterator[tuple[Window, Samples]]:
        """Those `windows` whose pulses it has had. Each is good only until the next."""
        blocks = self._blocks
        if blocks and blocks[-1].stop != block.pulse:
            blocks.clear()
        blocks.append(block)
        if not self._buffer.size:
            self._buffer = np.empty((self._longest, *block.samples.shape[1:]), np.complex64)
        for window in windows:
            if window.pulse >= blocks[0].pulse:
                samples = self._cut(window)
                yield window, self._with_past(window, samples) if self._group else samples
        while blocks[0].stop <= block.stop - HELD_WINDOWS * self._longest:
            blocks.popleft()

    def _cut(self, window: Window) -> Samples:
        pieces = [
            samples[max(window.pulse - pulse, 0) : window.stop - pulse]
            for pulse, samples in self._blocks
            if window.pulse - len(samples) < pulse < window.stop
        ]
        return np.concatenate(pieces, out=self._buffer[: window.pulses])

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
