"""Interleaved I and Q in a binary file, cell after cell: raw files, and SigMF's datasets."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ...records.stream import MAX_CELLS, Block, Samples
from ..datatypes import component_type, decoded, looks_like_floats
from ..recording import Contents
from ..source import Source

# The start of a raw file that is looked at, to check what the user says of it.
SAMPLED_BYTES = 2 << 20
# Echoes persist from pulse to pulse, so samples a pulse apart are often at least this alike.
PERSISTENT = 0.5


class Piece(NamedTuple):
    """`size` bytes that belong at the byte `position` of the stream, stored from `offset`."""

    position: int
    size: int
    offset: int


class Dataset:
    """The whole pulses in a file, some of whose stream may be missing."""

    def __init__(
        self,
        opened: Callable[[], IO[bytes]],
        component: np.dtype[Any],
        per_pulse: int,
        pieces: list[Piece],
    ) -> None:
        self._opened = opened
        self._component = component
        self._per_pulse = per_pulse
        self._pulse_bytes = 2 * component.itemsize * per_pulse
        self._pieces = [piece for piece in pieces if piece.size]
        unbroken: list[range] = []
        for position, size, _ in self._pieces:
            follows = unbroken and unbroken[-1].stop == position
            unbroken.append(range(unbroken.pop().start if follows else position, position + size))
        whole = (
            range(-(-each.start // self._pulse_bytes), each.stop // self._pulse_bytes)
            for each in unbroken
        )
        self.runs = [run for run in whole if run]

    @property
    def pulses(self) -> int:
        return self.runs[-1].stop if self.runs else 0

    def read(self, start: int, stop: int, size: int) -> Iterator[Block]:
        with self._opened() as file:
            for run in self.runs:
                last = min(run.stop, stop)
                for pulse in range(max(run.start, start), last, size):
                    yield Block(pulse, self._samples(file, pulse, min(size, last - pulse)))

    def _samples(self, file: Any, pulse: int, pulses: int) -> Samples:
        parts = np.empty(2 * self._per_pulse * pulses, self._component)
        room, position = parts.view(np.uint8).data, pulse * self._pulse_bytes
        index = bisect_right(self._pieces, position, key=lambda piece: piece.position) - 1
        while len(room):
            piece = self._pieces[index]
            count = min(piece.position + piece.size - position, len(room))
            file.seek(piece.offset + position - piece.position)
            if file.readinto(room[:count]) < count:
                raise EOFError("it ends early")
            room = room[count:]
            position += count
            index += 1
        return decoded(parts, self._per_pulse)


def cut_short_note(path: Path, spare_bytes: int) -> tuple[str, ...]:
    note = f"{path} ends in mid-pulse, so its last {spare_bytes} bytes are left out."
    return (note,) if spare_bytes else ()


def _likelier_cells(parts: NDArray[Any], samples: int, cells: int) -> int | None:
    """A length of pulse that divides the file, and that its echoes follow better than `cells`."""
    if len(parts) <= 2 * cells:
        return None
    head = np.nan_to_num(decoded(parts, 1).ravel().astype(complex), posinf=0, neginf=0)
    likeness = np.abs(np.fft.ifft(np.abs(np.fft.fft(head - head.mean(), 2 * len(head))) ** 2))
    lags = np.arange(2, min(len(head) // 8, MAX_CELLS))
    lags = lags[(samples % lags == 0) & (likeness[lags] > likeness[lags - 1])]
    if not len(lags):
        return None
    best = int(lags[likeness[lags].argmax()])
    return best if likeness[best] > max(PERSISTENT * likeness[0], 1.2 * likeness[cells]) else None


def read(path: Path, source: Source) -> Contents:
    datatype = source.dtype or ("cf32" if source.raw else path.suffix[1:])
    component, cells = component_type(datatype), source.cells
    if component is None or cells is None:
        raise InputError(
            f"{path}: raw samples need --cells N, and a complex --dtype such as cf32_le (GNU"
            " Radio's), ci16_le or cu8"
        )
    size, sample_bytes = path.stat().st_size, 2 * component.itemsize
    head = np.fromfile(path, component, 2 * (min(size, SAMPLED_BYTES) // sample_bytes))
    if component.kind == "f" and looks_like_floats(head) is False:
        raise InputError(
            f"{path}: read as {datatype}, the sizes of its samples are absurd. Give their type,"
            " such as --dtype ci16_le for int16"
        )
    spare_bytes = size % (cells * sample_bytes)
    if spare_bytes and (other := _likelier_cells(head, size // sample_bytes, cells)):
        raise InputError(
            f"{path} is not a whole number of pulses of {cells} cells, and its echoes repeat"
            f" every {other} samples. Check --cells and --dtype"
        )
    dataset = Dataset(partial(path.open, "rb"), component, cells, [Piece(0, size, 0)])
    notes = cut_short_note(path, spare_bytes)
    details = {"datatype": datatype}
    return Contents("raw binary", dataset.pulses, cells, dataset.read, {}, details, notes)
