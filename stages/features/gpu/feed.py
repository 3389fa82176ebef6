"""A stream's blocks on the GPU."""

from ...records.stream import Block
from ...records.window import Window
from ..pulse_history import PulseHistory
from ..windows import HELD_WINDOWS
from .extractor import GpuExtractor, GpuFeatures
from .memory import upload


class GpuFeed:
    """Each pulse goes up once, however many windows it lies in."""

    def __init__(self, longest: int) -> None:
        self._history = PulseHistory(HELD_WINDOWS * longest)

    def add(self, block: Block) -> None:
        self._history.add(block.pulse, [upload(block.samples)])

    def start(self, extractor: GpuExtractor, window: Window, tested: range) -> GpuFeatures:
        return extractor.start(self._history.pieces(window.pulse, window.stop), tested)
