"""The front end's cancellers, in the order in which they act."""

import numpy as np

from ...features.layout import FEW_CELLS
from ...records.stream import Block, FrontEndNote, Samples, Stream
from .flashes import Flashes
from .frames import frame_pulses, joined
from .leakage import Leakage
from .raw_rows import RawRows
from .sidelobes.ships import Sidelobes
from .tones import Tones

# What stands is told again after this many frames.
NOTE_FRAMES = 4


class FrontEnd:
    """Takes a run's blocks in order. It starts afresh after a gap or a change of geometry.

    Each pulse is cleaned from the pulses up to it alone, so the size of the blocks does not matter.
    A block that needs nothing is returned as it came.
    """

    def __init__(self, enabled: bool = True) -> None:
        self._enabled = enabled
        self._chain: _Chain | None = None

    def clean(self, block: Block, header: Stream) -> tuple[Block, list[FrontEndNote]]:
        """With too few cells, nothing can be known to be common to them."""
        if not self._enabled or header.cells < FEW_CELLS:
            return block, []
        chain = self._chain
        if chain is None or not chain.follows(block, header):
            chain = self._chain = _Chain(header, block.pulse)
        with np.errstate(all="ignore"):
            return Block(block.pulse, chain.clean(block.samples)), chain.take_notes()


class _Chain:
    """For one unbroken stretch of pulses from one place."""

    def __init__(self, header: Stream, pulse: int) -> None:
        self._header = header
        self._frame = frame_pulses(header.prf_hz)
        self._first = self._pulse = pulse
        self._tones = Tones(header.cells, header.prf_hz, self._frame)
        self._leakage = Leakage(header.cells, header.prf_hz, self._frame)
        self._sidelobes = Sidelobes(header, self._frame)
        self._raw_rows = RawRows(header.cells)
        self._flashes = Flashes(header.cells, header.prf_hz)
        self._received: list[Samples] = []
        self._cleaned: list[Samples] = []
        self._notes: list[FrontEndNote] = []

    def follows(self, block: Block, header: Stream) -> bool:
        before, self._header = self._header, header
        return block.pulse == self._pulse and (header is before or not before.moves_to(header))

    def clean(self, samples: Samples) -> Samples:
        # NumPy would copy a block that is mapped from an odd place in a file at many steps.
        came, samples = samples, np.require(samples, requirements="A")
        # It costs nothing unless it is written to.
        out = np.empty(samples.shape, np.complex64)
        pieces, changed, all_in_out, done = [], False, True, 0
        while done < len(samples):
            row = (self._pulse - self._first) % self._frame
            piece = samples[done : done + self._frame - row]
            room = out[done : done + len(piece)]
            cleaned = self._leakage.subtract(self._tones.subtract(piece, row, room), room)
            cleaned = self._sidelobes.subtract(cleaned)
            changed |= cleaned is not piece
            all_in_out &= cleaned is room
            pieces.append(cleaned)
            self._received.append(piece)
            self._cleaned.append(cleaned)
            self._pulse += len(piece)
            done += len(piece)
            if row + len(piece) == self._frame:
                self._end_frame()
        if not changed:
            return came
        return out if all_in_out else joined(pieces)

    def take_notes(self) -> list[FrontEndNote]:
        notes, self._notes = self._notes, []
        return notes

    @property
    def _shadowed(self) -> list[int]:
        return self._leakage.shadowed + self._sidelobes.shadowed

    def _end_frame(self) -> None:
        tones, ships = self._tones.removed, self._sidelobes.ships
        shadowed = self._shadowed
        self._tones.learn(self._received, self._cleaned)
        self._leakage.learn()
        self._sidelobes.learn()
        self._raw_rows.learn(self._cleaned)
        self._flashes.learn(self._cleaned)
        adjusted = self._tones.removed > tones or self._sidelobes.ships != ships
        changed = adjusted or self._shadowed != shadowed
        if changed or (self._pulse - self._first) // self._frame % NOTE_FRAMES == 0:
            self._note(adjusted, changed)
        self._received, self._cleaned = [], []

    def _note(self, adjusted: bool, changed: bool) -> None:
        parts = self._tones, self._leakage, self._sidelobes, self._raw_rows, self._flashes
        faults = {name: reason for part in parts for name, reason in part.findings().items()}
        hides_clipping = self._tones.removed or self._leakage.cells
        clipped = _clipped_cells(self._received) if hides_clipping else None
        shadowed = self._shadowed
        if faults or changed or hides_clipping or shadowed:
            self._notes.append(FrontEndNote(self._pulse - 1, faults, adjusted, clipped, shadowed))


def _clipped_cells(frame: list[Samples]) -> list[int]:
    """Imported only when needed, since it takes Numba."""
    from ...features.signal_checks import CLIPPED, check_pieces

    flags = check_pieces(frame, slice(None), np.empty(0, np.int64)).flags
    return np.flatnonzero(flags & CLIPPED).tolist()
