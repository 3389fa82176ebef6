"""One model of a recording, which every format's reader fills."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..features.layout import Layout
from ..features.windows import Windows
from ..records.stream import SAME_BEARING_DEG, Block, Facts, Samples, Stream, degrees_apart
from .front_end.chain import FrontEnd
from .front_end.compression import Compression
from .source import Source
from .truth import Presence

# Blocks of about this size keep the cost of a message small, and the queues too.
BLOCK_BYTES, MAX_BLOCK_PULSES = 4 << 20, 4096
# The features of a larger block might not fit in a frame.
MAX_BLOCK_BYTES = 64 << 20
TURNED_CELLS = 32


class HeaderChange(NamedTuple):
    """From `pulse` on, counted from the file's first, these fields of `Stream` have new values."""

    pulse: int
    facts: Facts


def bearing_changes(bearing_deg: NDArray[np.floating]) -> tuple[HeaderChange, ...]:
    """Where a bearing for each pulse leaves the one before it by more than an encoder's jitter."""
    changes = []
    held_deg = float(bearing_deg[0])
    for pulse in (np.flatnonzero(np.diff(bearing_deg)) + 1).tolist():
        now_deg = float(bearing_deg[pulse])
        if degrees_apart(now_deg, held_deg) > SAME_BEARING_DEG:
            held_deg = now_deg
            changes.append(HeaderChange(pulse, {"bearing_deg": now_deg % 360}))
    return tuple(changes)


@dataclass(frozen=True)
class Contents:
    """What a reader found. `read(start, stop, size)` gives blocks of any complex type.

    `facts` are fields of `Stream`; `details` and `notes` are for the user.
    """

    format: str
    pulses: int
    cells: int
    read: Callable[[int, int, int], Iterator[Block]]
    facts: Facts = field(default_factory=dict)
    details: Facts = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    raw_counts: bool = False
    # The index of the first pulse: a recorded run keeps the indices that it had.
    origin: int = 0
    truth: Callable[[], list[Presence]] | None = None
    changes: tuple[HeaderChange, ...] = ()


def sliced(rows: Callable[[slice], Any]) -> Callable[[int, int, int], Iterator[Block]]:
    """A `read` for a format that can give any slice of its pulses."""

    def read(start: int, stop: int, size: int) -> Iterator[Block]:
        for pulse in range(start, stop, size):
            yield Block(pulse, rows(slice(pulse, min(pulse + size, stop))))

    return read


def _row_by_row(samples: Any) -> Samples:
    """As C-ordered complex64. MATLAB's order is turned in strips, which stay in the cache."""
    if samples.dtype == np.complex64 and samples.flags.c_contiguous:
        return np.asarray(samples)
    out: Samples = np.empty_like(samples, np.complex64, "C", subok=False)
    strip = TURNED_CELLS if samples.strides[0] < samples.strides[1] else out.shape[1]
    with np.errstate(over="ignore"):  # too large for float32 is infinite, so a dead cell
        for cell in range(0, out.shape[1], strip):
            out[:, cell : cell + strip] = samples[:, cell : cell + strip]
    return out


def iq_correction(cells: int, wanted: bool) -> Callable[[Samples], Samples]:
    """Imported only if wanted, since it takes Numba."""
    if not wanted:
        return lambda samples: samples
    from .front_end.iq import IqCorrection

    return IqCorrection(cells)


def chosen_pulses(source: Source, pulses: int, prf_hz: float) -> range:
    """Those from `start_s` to `stop_s`."""
    start = round((source.start_s or 0) * prf_hz)
    stop = pulses if source.stop_s is None else min(round(source.stop_s * prf_hz), pulses)
    if pulses and start >= stop:
        raise InputError(
            f"{source.location}: --start and --stop leave nothing of its {pulses / prf_hz:g} s."
            " They are in seconds"
        )
    return range(start, stop)


class Recording:
    """The chosen part of a file, as corrected complex64 whose pulses count from `origin`.

    Raw rows are compressed to range cells, if it is given a `compression`.
    """

    def __init__(
        self, source: Source, contents: Contents, compression: Compression | None = None
    ) -> None:
        self.source, self.contents = source, contents
        self.compression = compression or Compression()

    def cleaned(self, front_end: bool = True) -> "Recording":
        """As the detector sees it, with the setting `front_end`."""
        return _Cleaned(self.source, self.contents, self.compression) if front_end else self

    @cached_property
    def _whole(self) -> Stream:
        return self.source.stream(self.contents.facts | {"cells": self.contents.cells})

    @cached_property
    def _chosen(self) -> range:
        return chosen_pulses(self.source, self.contents.pulses, self._whole.prf_hz)

    @property
    def origin(self) -> int:
        first = self.source.first_pulse
        return self.contents.origin if first is None else first

    @property
    def pulses(self) -> int:
        return len(self._chosen)

    @property
    def stream(self) -> Stream:
        """The header of its first pulse."""
        return self._headers[0][1]

    def header_at(self, pulse: int) -> Stream:
        return self._headers[max(bisect_right(self._headers, pulse, key=itemgetter(0)) - 1, 0)][1]

    def bearings_deg(self) -> NDArray[np.float64] | None:
        """The bearing that each pulse's header has, if they all have one."""
        starts = [pulse for pulse, _ in self._headers]
        bearings = [header.bearing_deg for _, header in self._headers]
        if None in bearings:
            return None
        return np.repeat(np.array(bearings), np.diff([*starts, self.origin + self.pulses]))

    @cached_property
    def _headers(self) -> list[tuple[int, Stream]]:
        """Each header that the chosen pulses have, with the index of its first pulse."""
        chosen, said = self._chosen, self._whole
        headers = [(self.origin, self._renumbered(said))]
        for pulse, facts in self.contents.changes:
            if pulse >= chosen.stop:
                break
            said = self.source.stream(said.as_dict() | facts)
            if pulse <= chosen.start:
                headers = [(self.origin, self._renumbered(said))]
            elif (header := headers[-1][1].followed_by(self._renumbered(said))) != headers[-1][1]:
                headers.append((pulse - chosen.start + self.origin, header))
        return headers

    def _renumbered(self, said: Stream) -> Stream:
        """That of its cells, with its clock set for pulses that count from `origin`."""
        said = self.compression.header(said)
        if self.source.overrides.get("start_time") == "now":
            return said.timed(self.origin, self._whole.start_time)
        skipped = self._chosen.start + self.contents.origin - self.origin
        return said.timed(-skipped, said.start_time) if skipped else said

    def require_window(self, window: int) -> None:
        if self.pulses < window:
            turned = self.contents.cells >= window
            raise InputError(
                f"{self.source.location} has {self.pulses} pulses, so it is"
                f" shorter than a window of {window}."
                + (" If its rows are cells, give --axes cells,pulses" if turned else "")
            )
        moves = [now[0] for last, now in pairwise(self._headers) if last[1].moves_to(now[1])]
        longest = max(b - a for a, b in pairwise([self.origin, *moves, self.origin + self.pulses]))
        if longest < window:
            raise InputError(
                f"{self.source.location}: the antenna turns, or the geometry changes, every"
                f" {longest} pulses, so no window of {window} fits. The antenna must stare"
            )

    def blocks(self, size: int = 0) -> Iterator[Block]:
        """In blocks of at most `size` pulses; by default, some megabytes. Each has one header."""
        chosen, cells = self._chosen, self.contents.cells
        size = size or min(max(BLOCK_BYTES // (8 * cells), 1), MAX_BLOCK_PULSES)
        size = min(size, MAX_BLOCK_BYTES // (8 * cells))
        correct = iq_correction(cells, self.contents.raw_counts or self.source.correct_iq)
        for pulse, samples in self.contents.read(chosen.start, chosen.stop, size):
            samples = self.compression(correct(_row_by_row(samples)))
            yield from self._split(Block(pulse - chosen.start + self.origin, samples))

    def windows(self, window: int, hop: int, layout: Layout) -> Iterator[Block]:
        """As a run cuts them, so none spans a move. Each is good only until the next."""
        header, cutter = self.stream, Windows(window, hop, layout, self.origin)
        for block in self.blocks():
            before, header = header, self.header_at(block.pulse)
            if before.moves_to(header):
                cutter = Windows(window, hop, layout, self.origin)
            yield from cutter.push(block)

    def _split(self, block: Block) -> Iterator[Block]:
        first = bisect_right(self._headers, block.pulse, key=itemgetter(0))
        last = bisect_right(self._headers, block.stop - 1, key=itemgetter(0))
        changes = (pulse for pulse, _ in self._headers[first:last])
        for start, stop in pairwise([block.pulse, *changes, block.stop]):
            yield Block(start, block.samples[start - block.pulse : stop - block.pulse])

    def read(self) -> Samples:
        """All of it in memory, (pulses, cells), with zeros in any gap."""
        whole = np.zeros((self.pulses, self.stream.cells), np.complex64)
        for block in self.blocks():
            whole[block.pulse - self.origin : block.stop - self.origin] = block.samples
        return whole


class _Cleaned(Recording):
    def blocks(self, size: int = 0) -> Iterator[Block]:
        front_end = FrontEnd()
        for block in super().blocks(size):
            yield front_end.clean(block, self.header_at(block.pulse))[0]
