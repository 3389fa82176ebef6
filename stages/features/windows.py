"""Blocks of any size in, the samples of their windows out."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from ..records.stream import ASSUMED_BEAMWIDTH_DEG, Block, Samples
from ..records.window import Window
from .layout import Layout
from .pulse_history import PulseHistory

# A window is asked for before it is this many windows' lengths old.
HELD_WINDOWS = 2
# A cell's past is kept for this many bearings.
MAX_PASTS = 360
ALL_CELLS = slice(None)


class Windows:
    """Cuts windows of up to `longest` pulses. It holds on to the blocks, and does not copy them.

    With a grouped layout each cell is followed by columns from its own past, newest first.
    """

    def __init__(
        self, longest: int, layout: Layout, beam_deg: float = ASSUMED_BEAMWIDTH_DEG
    ) -> None:
        self._group = layout.group
        self._beam_deg = beam_deg
        self._history = PulseHistory(HELD_WINDOWS * longest)
        self._buffer: Samples = np.empty(0, np.complex64)
        self._pasts: dict[Hashable, deque[Block]] = {}

    def add(self, block: Block, windows: Iterable[Window]) -> list[Window]:
        """Returns those `windows` whose pulses it has had, with no gap among them."""
        self._history.add(block.pulse, [block.samples])
        return [each for each in windows if self._history.holds(each.pulse, each.stop)]

    def push(self, block: Block, windows: Iterable[Window]) -> Iterator[tuple[Window, Samples]]:
        """As `add`, with each window's samples, which are good only until the next."""
        return ((window, self.cut(window)) for window in self.add(block, windows))

    def pieces(self, window: Window) -> list[Samples]:
        """The window's pulses, uncopied, in each block that has some."""
        return self._history.pieces(window.pulse, window.stop)

    def cut(self, window: Window, cells: slice = ALL_CELLS) -> Samples:
        """Good only until the next. With a grouped layout, cut each window once and in order."""
        pieces = [piece[:, cells] for piece in self.pieces(window)]
        size = sum(piece.size for piece in pieces)
        if len(self._buffer) < size:
            self._buffer = np.empty(size, np.complex64)
        samples = np.concatenate(pieces, out=self._buffer[:size].reshape(-1, *pieces[0].shape[1:]))
        return self._with_past(window, samples) if self._group else samples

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
