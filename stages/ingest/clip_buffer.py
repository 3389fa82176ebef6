"""The latest pulses of every cell, from which the clips of tracks and alarms are cut."""

import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from ...pipeline.wire import Message
from ..records.messages import ClipPulses, ClipWanted
from ..records.stream import Block, Stream, degrees_apart
from ..records.window import Turn, by_bearing

# A clip is asked for only once its pulses have been through every stage. So besides a clip's own
# past, the blocks that may be between here and there are held, up to this much memory.
PAST_S, BLOCKS_IN_FLIGHT, MAX_BYTES = 6.0, 16, 192 << 20
# A live feed that has been silent for this long may never send the rest of a clip.
SILENT_S = 3.0


class _Cut:
    """One clip's pulses so far."""

    def __init__(self, wanted: ClipWanted) -> None:
        self.wanted = wanted
        self.stretches: list[list[Block]] = []

    def add(self, block: Block, header: Stream, turns: Sequence[Turn]) -> None:
        """Pulses from other bearings are left out."""
        wanted = self.wanted.header
        if wanted.moves_to(header):
            return
        for piece, own in by_bearing(block, header, turns):
            if degrees_apart(own.bearing_deg or 0, wanted.bearing_deg or 0) < own.beam_deg:
                self._add(piece)

    def _add(self, block: Block) -> None:
        start, stop = self.wanted.pulses
        start, stop = max(start, block.pulse), min(stop, block.stop)
        if start >= stop:
            return
        if not self.stretches or self.stretches[-1][-1].stop != start:
            self.stretches.append([])
        rows, cells = slice(start - block.pulse, stop - block.pulse), slice(*self.wanted.cells)
        self.stretches[-1].append(Block(start, block.samples[rows, cells].copy()))

    def message(self) -> Message:
        starts = [blocks[0].pulse for blocks in self.stretches]
        arrays = {
            f"samples{index}": np.concatenate([block.samples for block in blocks])
            for index, blocks in enumerate(self.stretches)
        }
        return Message.of(ClipPulses(self.wanted.clip, starts), 0, arrays)


class ClipBuffer:
    """Blocks are only held: nothing is copied until a clip is wanted.

    `send` returns whether there was room. Publish repeats what it wants until it has it.
    """

    def __init__(self, send: Callable[[Message], bool], live: bool) -> None:
        self._send, self._live = send, live
        self._blocks: deque[tuple[Block, Stream, Sequence[Turn]]] = deque()
        self._bytes = 0
        self._cuts: dict[str, _Cut] = {}
        self._sent: set[str] = set()
        self._added_s = time.monotonic()

    def add(self, block: Block, header: Stream, turns: Sequence[Turn] = ()) -> None:
        blocks = self._blocks
        blocks.append((block, header, turns))
        self._bytes += block.samples.nbytes
        self._added_s = time.monotonic()
        oldest_wanted = block.pulse - PAST_S * header.prf_hz
        while len(blocks) > 1 and (
            self._bytes > MAX_BYTES
            or (len(blocks) > BLOCKS_IN_FLIGHT and blocks[BLOCKS_IN_FLIGHT][0].stop < oldest_wanted)
        ):
            self._bytes -= blocks.popleft()[0].samples.nbytes
        for cut in self._cuts.values():
            cut.add(block, header, turns)
        self._send_finished(no_more=False)

    def want(self, clips: list[ClipWanted], ended: bool) -> None:
        names = {wanted.clip for wanted in clips}
        self._sent &= names
        self._cuts = {name: cut for name, cut in self._cuts.items() if name in names}
        for wanted in clips:
            if wanted.clip not in self._cuts and wanted.clip not in self._sent:
                cut = self._cuts[wanted.clip] = _Cut(wanted)
                for held in self._blocks:
                    cut.add(*held)
        silent = self._live and time.monotonic() - self._added_s > SILENT_S
        self._send_finished(no_more=ended or silent)

    def _send_finished(self, no_more: bool) -> None:
        latest = self._blocks[-1][0].stop if self._blocks else 0
        for name, cut in list(self._cuts.items()):
            if (no_more or latest >= cut.wanted.pulses[1]) and self._send(cut.message()):
                del self._cuts[name]
                self._sent.add(name)
