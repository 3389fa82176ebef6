"""One model of a recording, which every format's reader fills."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..features.layout import Layout
from ..features.windows import Windows
from ..records.stream import Block, Facts, Pol, Samples, Stream
from ..records.window import Turn, Window
from .antenna.held import steadied, turns_of
from .antenna.planner import WindowPlanner, too_fast_words
from .channels import (
    ChannelChoice,
    choose_channels,
    never_changes,
    picked,
    wants_first_only,
)
from .front_end.compression import Compression
from .front_end.each_channel import FrontEnds, rows_to_cells
from .headers import HeaderChange, Headers, leaves_beam
from .source import Source
from .truth import Presence

# Blocks of about this size keep the cost of a message small, and the queues too.
BLOCK_BYTES, MAX_BLOCK_PULSES = 4 << 20, 4096
# The features of a larger block might not fit in a frame.
MAX_BLOCK_BYTES = 64 << 20
TURNED_CELLS = 32
Read = Callable[[int, int, int], Iterator[Block]]


def bearing_changes(bearing_deg: NDArray[np.float64]) -> tuple[HeaderChange, ...]:
    """From a reading for each pulse."""
    turns = turns_of(steadied(bearing_deg))
    return tuple(HeaderChange(pulse, {"bearing_deg": now_deg}) for pulse, now_deg in turns)


@dataclass(frozen=True)
class Contents:
    """What a reader found. `read(start, stop, size)` gives blocks of any complex type.

    `facts` are fields of `Stream`; `details` and `notes` are for the user.
    Where a file has several `pols`, they are the last axis of what `read` gives. But if it keeps
    them apart, `read` gives one and `read_pol` reads any.
    """

    format: str
    pulses: int
    cells: int
    read: Read
    facts: Facts = field(default_factory=dict)
    details: Facts = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    raw_counts: bool = False
    # The index of the first pulse: a recorded run keeps the indices that it had.
    origin: int = 0
    truth: Callable[[], list[Presence]] | None = None
    changes: tuple[HeaderChange, ...] = ()
    pols: tuple[Pol, ...] = ()
    pols_apart: bool = False
    read_pol: Callable[[Pol], Read] | None = None
    may_be_idle: bool = True


def sliced(rows: Callable[[slice], Any]) -> Read:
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

    def with_pol(self, pol: str) -> Self:
        """As if it had been opened with this `--pol`."""
        if pol == self.source.pol or not self.contents.pols:
            return self
        return type(self)(replace(self.source, pol=pol), self.contents, self.compression)

    def one_channel(self) -> Self:
        """The first of its channels that is live."""
        used, idle = self.channels
        return self.with_pol(next(pol for pol in used if pol not in idle)) if used[1:] else self

    @cached_property
    def channels(self) -> ChannelChoice:
        """Unless `--pol` says, all on a file's last axis, but one of those that it keeps apart."""
        contents = self.contents
        if not contents.pols:
            return ChannelChoice()
        first_only = wants_first_only(self.source, by_default=contents.pols_apart)
        return choose_channels(self.source, contents.pols, self._is_idle, first_only)

    def _is_idle(self, pol: Pol) -> bool:
        """A run that is repeated keeps all that it had."""
        source = self.source
        if source.as_run or not self.contents.may_be_idle:
            return False
        pulses = self._chosen if source.start_s or source.stop_s else range(self.contents.pulses)
        return never_changes(
            self._read((pol,), pulses, self._block_pulses(len(self.contents.pols)))
        )

    def _read(self, pols: tuple[Pol, ...], pulses: range, size: int) -> Iterator[Block]:
        contents, span = self.contents, (pulses.start, pulses.stop, size)
        if not pols:
            yield from contents.read(*span)
        elif contents.read_pol is None:
            for pulse, samples in contents.read(*span):
                yield Block(pulse, picked(samples, contents.pols, pols))
        else:
            for blocks in zip(*(contents.read_pol(pol)(*span) for pol in pols), strict=True):
                each = [block.samples for block in blocks]
                yield Block(blocks[0].pulse, np.stack(each, 2) if pols[1:] else each[0])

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
        return self.header_at(self.origin)

    def header_at(self, pulse: int) -> Stream:
        return self._headers.at(pulse)

    def turns_in(self, block: Block) -> list[Turn]:
        """The antenna's readings after the block's first pulse."""
        return self._headers.turns_in(range(block.pulse, block.stop))

    @property
    def turns(self) -> list[Turn]:
        """All the antenna's readings after its first."""
        return self._headers.turns_in(range(self.origin, self.origin + self.pulses))

    def bearings_deg(self) -> NDArray[np.float64] | None:
        """The bearing at each pulse, if the antenna turns."""
        if not self.turns or self.stream.bearing_deg is None:
            return None
        starts, bearings_deg = zip((self.origin, self.stream.bearing_deg), *self.turns, strict=True)
        return np.repeat(bearings_deg, np.diff([*starts, self.origin + self.pulses]))

    @cached_property
    def _headers(self) -> Headers:
        """Those of the chosen pulses."""
        chosen, said = self._chosen, self._whole
        headers = Headers(self.origin, self._renumbered(said))
        first_deg, changes = self.contents.facts.get("bearing_deg"), self.contents.changes
        if "bearing_deg" in self.source.overrides and leaves_beam(first_deg, changes, chosen, said):
            raise InputError(
                f"{self.source.location}: the antenna turns, so one --bearing-deg cannot be"
                " right. Leave it out, or pick out one dwell with --start and --stop"
            )
        for pulse, facts in self.contents.changes:
            if pulse >= chosen.stop:
                break
            pulse = max(pulse - chosen.start, 0) + self.origin
            if facts.keys() == {"bearing_deg"} and said.bearing_deg is not None:
                # A sweep has many of these, so they are not checked as a whole header is.
                said = said.turned(self.source.overrides.get("bearing_deg", facts["bearing_deg"]))
                headers.turn(pulse, said.bearing_deg)
            else:
                said = self.source.stream(said.as_dict() | facts)
                headers.change(pulse, self._renumbered(said))
        return headers

    def _renumbered(self, said: Stream) -> Stream:
        """That of its cells, with its clock set for pulses that count from `origin`."""
        used = self.channels.used
        said = replace(self.compression.header(said), channels=used if used[1:] else None)
        if self.source.overrides.get("start_time") == "now":
            return said.timed(self.origin, self._whole.start_time)
        skipped = self._chosen.start + self.contents.origin - self.origin
        return said.timed(-skipped, said.start_time) if skipped else said

    def require_window(self, window: int) -> None:
        """A `window` of 1 asks only that it is not empty."""
        if self.pulses < window:
            turned = self.contents.cells >= window
            raise InputError(
                f"{self.source.location} has {self.pulses} pulses, so it is"
                f" shorter than a window of {window}."
                + (" If its rows are cells, give --axes cells,pulses" if turned else "")
            )
        if window == 1 or any(self.planned(window, window // 2)):
            return
        if self.turns:
            raise InputError(f"{self.source.location}: {too_fast_words(self.stream)}")
        raise InputError(
            f"{self.source.location}: the geometry changes so often that no window of {window} fits"
        )

    def planned(self, window: int, hop: int) -> Iterator[Window]:
        """The windows that a run would have, were there no gaps. No samples are read."""
        planner, stop = WindowPlanner(window, hop, self.origin), self.origin + self.pulses
        for start in range(self.origin, stop, MAX_BLOCK_PULSES):
            for pulses in self._headers.split(range(start, min(start + MAX_BLOCK_PULSES, stop))):
                turns = self._headers.turns_in(pulses)
                yield from planner.plan(pulses, self.header_at(pulses.start), turns).windows

    def blocks(self, size: int = 0) -> Iterator[Block]:
        """In blocks of at most `size` pulses; by default, some megabytes.

        Within a block, only the bearing may change.
        """
        chosen, cells = self._chosen, self.contents.cells
        size = self._block_pulses(len(self.channels.used) or 1, size)
        corrects = self.contents.raw_counts or self.source.correct_iq
        to_cells = rows_to_cells(cells, self.stream.channels, corrects, self.compression)
        for pulse, samples in self._read(self.channels.used, chosen, size):
            samples = to_cells(_row_by_row(samples))
            yield from self._split(Block(pulse - chosen.start + self.origin, samples))

    def windows(self, window: int, hop: int, layout: Layout) -> Iterator[Block]:
        """As a run cuts them, so a scan may have shorter ones. Each is good until the next."""
        header, planner = self.stream, WindowPlanner(window, hop, self.origin)
        cutter = Windows(window, layout, header.beam_deg)
        for block in self.blocks():
            before, header = header, self.header_at(block.pulse)
            if before.moves_to(header):
                cutter = Windows(window, layout, header.beam_deg)
            plan = planner.plan(range(block.pulse, block.stop), header, self.turns_in(block))
            for each, samples in cutter.push(block, plan.windows):
                yield Block(each.pulse, samples)

    def _block_pulses(self, channels: int, wanted: int = 0) -> int:
        pulse_bytes = 8 * self.contents.cells * channels
        size = wanted or min(max(BLOCK_BYTES // pulse_bytes, 1), MAX_BLOCK_PULSES)
        return min(size, MAX_BLOCK_BYTES // pulse_bytes)

    def _split(self, block: Block) -> Iterator[Block]:
        for part in self._headers.split(range(block.pulse, block.stop)):
            rows = slice(part.start - block.pulse, part.stop - block.pulse)
            yield Block(part.start, block.samples[rows])

    def read(self) -> Samples:
        """All of it in memory, (pulses, cells) or (pulses, cells, channels). Gaps are zeros."""
        whole = np.zeros((self.pulses, *self.stream.pulse_shape), np.complex64)
        for block in self.blocks():
            whole[block.pulse - self.origin : block.stop - self.origin] = block.samples
        return whole


class _Cleaned(Recording):
    def blocks(self, size: int = 0) -> Iterator[Block]:
        front_end = FrontEnds()
        for block in super().blocks(size):
            yield front_end.clean(block, self.header_at(block.pulse))[0]
