"""The front end, run on each of a stream's channels as if it were alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ...records.stream import POLS, Block, FrontEndNote, Pol, Samples, Stream, each_channel
from .chain import FrontEnd
from .compression import Compression

Transform = Callable[[Samples], Samples]


def _on_each_channel(make: Callable[[], Transform], channels: Sequence[Pol] | None) -> Transform:
    """`make` gives a transform of (pulses, cells). Each channel gets its own."""
    if not channels:
        return make()
    transforms = [make() for _ in channels]

    def transform(samples: Samples) -> Samples:
        pairs = zip(transforms, each_channel(samples), strict=True)
        return np.stack([own(channel) for own, channel in pairs], 2)

    return transform


def rows_to_cells(
    columns: int, channels: tuple[Pol, ...] | None, corrects_iq: bool, compression: Compression
) -> Transform:
    """I/Q correction, which takes Numba and so is imported only if wanted, and compression."""
    if not corrects_iq:
        compresses = type(compression) is not Compression
        return _on_each_channel(lambda: compression, channels if compresses else None)
    from .iq import IqCorrection

    def for_one_channel() -> Transform:
        correct = IqCorrection(columns)
        return lambda rows: compression(correct(rows))

    return _on_each_channel(for_one_channel, channels)


class FrontEnds:
    """As `FrontEnd`, with or without channels. Each receiver has its own faults."""

    def __init__(self, enabled: bool = True) -> None:
        self._enabled = enabled
        self._alone = FrontEnd(enabled)
        self._each: dict[Pol, FrontEnd] = {pol: FrontEnd(enabled) for pol in POLS}
        self._shadowed: dict[Pol, list[int]] = {}
        self._header: Stream | None = None

    def clean(self, block: Block, header: Stream) -> tuple[Block, list[FrontEndNote]]:
        if not (header.channels and self._enabled):
            return self._alone.clean(block, header)
        if self._header and self._header is not header and self._header.moves_to(header):
            self._shadowed = {}
        self._header = header
        cleaned, changed = [], False
        by_pulse: dict[int, dict[Pol, FrontEndNote]] = defaultdict(dict)
        for pol, samples in zip(header.channels, each_channel(block.samples), strict=True):
            own, notes = self._each[pol].clean(Block(block.pulse, samples), header)
            cleaned.append(own.samples)
            changed |= own.samples is not samples
            for note in notes:
                by_pulse[note.pulse][pol] = note
        merged = [self._merged(pulse, by_pulse[pulse]) for pulse in sorted(by_pulse)]
        return Block(block.pulse, np.stack(cleaned, 2)) if changed else block, merged

    def _merged(self, pulse: int, notes: dict[Pol, FrontEndNote]) -> FrontEndNote:
        """A fault that several channels have is told in the words of the first."""
        faults: dict[str, str] = {}
        for name in dict.fromkeys(name for note in notes.values() for name in note.faults):
            pols: list[Pol] = [pol for pol, note in notes.items() if name in note.faults]
            faults[name] = f"{notes[pols[0]].faults[name]} ({', '.join(pols)})"
        self._shadowed |= {pol: note.shadowed for pol, note in notes.items()}
        clipped = [note.clipped for note in notes.values() if note.clipped is not None]
        return FrontEndNote(
            pulse,
            faults,
            adjusted=any(note.adjusted for note in notes.values()),
            clipped=sorted(set().union(*clipped)) if clipped else None,
            shadowed=sorted(set().union(*self._shadowed.values())),
        )
