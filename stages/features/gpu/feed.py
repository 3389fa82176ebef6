"""A stream's blocks on the GPU."""

from ...records.stream import Block
from ...records.window import Window
from ..windows import HeldBlocks
from .extractor import Coming, GpuExtractor
from .memory import upload


class GpuFeed:
    """Each pulse goes up once, however many windows it lies in."""

    def __init__(self, longest: int) -> None:
        self._blocks = HeldBlocks(longest)

    def add(self, block: Block) -> None:
        self._blocks.add(Block(block.pulse, upload(block.samples)))

    def start(self, extractor: GpuExtractor, window: Window, tested: range) -> Coming:
        return extractor.start(self._blocks.pieces(window), tested)
