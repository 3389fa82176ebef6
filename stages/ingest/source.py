"""Where pulses come from, and what the user says about them."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from ...pipeline.config import Finite, NonNegative, Positive, Section, convert
from ...pipeline.errors import InputError
from ..records.stream import ALL_POLS, FIRST_POL, POLS, Cells, Facts, Pol, Stream
from .datatypes import component_type

# A bandwidth in hertz, which is negative if the frequency falls, and a length in seconds.
Sweep = tuple[Finite, Positive]
# A start outside these years is a slip, and near the calendar's ends its times would overflow.
YEARS = range(1900, 2200)


def _check_year(start_time: datetime | None, origin: str) -> None:
    if start_time and start_time.year not in YEARS:
        raise InputError(
            f"{origin} is in the year {start_time.year}. Give a --start-time between"
            f" {YEARS[0]} and {YEARS[-1]}"
        )


def pols_in(text: str, option: str) -> tuple[Pol, ...]:
    """From a list such as "hh,vv"."""
    words = text.lower().replace(",", " ").split()
    pols: tuple[Pol, ...] = tuple(pol for word in words for pol in POLS if pol == word)
    if not words or len(set(pols)) < len(words):
        raise InputError(
            f"{option} is {text[:40]!r}, and must list some of {', '.join(POLS)}, each once"
        )
    return pols


class Source(Section, frozen=True):
    """A file, a scenario or an endpoint. `overrides` are fields of `Stream` that beat its own."""

    location: str
    live: bool = False
    overrides: Facts = msgspec.field(default_factory=dict)
    # Bare samples: from GNU Radio if live, or from a binary file.
    raw: bool = False
    cells: Cells | None = None
    dtype: str | None = None
    # Of fast time: for compression, or in place of a raw feed's `rx_rate`.
    sample_rate_hz: Positive | None = None
    # Rows are raw: echoes of a linear chirp or of the pulse in a file, or the beats of FMCW sweeps.
    chirp: Sweep | None = None
    replica: str | None = None
    fmcw: Sweep | None = None
    # The user vouches that counting a raw feed's samples gives the cell.
    aligned: bool = False
    # The polarisations to use: a list such as "hh,vv", ALL_POLS or FIRST_POL.
    pol: str | None = None
    # What the last axis of (pulses, cells, channels) holds, as such a list.
    channels: str | None = None
    adc_order: tuple[int, ...] | None = None
    # Of a SigMF recording with several channels of fast time.
    channel: Annotated[int, msgspec.Meta(ge=0)] | None = None
    variable: str | None = None
    axes: Literal["pulses,cells", "cells,pulses"] | None = None
    # Of a text file: the decimal mark, and what its columns are.
    decimal: Literal["point", "comma"] | None = None
    columns: str | None = None
    correct_iq: bool = False
    start_s: NonNegative | None = None
    stop_s: Positive | None = None
    # The index that a recording's first pulse is given.
    first_pulse: Annotated[int, msgspec.Meta(ge=0, le=1 << 40)] | None = None
    # A recording is paced at this many times real time; None is as fast as it goes.
    speed: Positive | None = None
    # A live run ends when its feed has been silent this long.
    idle_s: Positive | None = None
    # A recorded run is replayed with its own commands and models.
    as_run: bool = False
    # A live feed that gives no time is timed by its arrival, as AIS from a receiver is.
    needs_clock: bool = False

    def __post_init__(self) -> None:
        if unknown := self.overrides.keys() - set(Stream.__struct_fields__[1:]):
            raise ValueError(f"`overrides` has the unknown field `{min(unknown)}`")
        if self.dtype and component_type(self.dtype) is None:
            raise InputError(
                f"--dtype {self.dtype} is not a complex type, such as cf32_le, ci16_le or cu8"
            )
        if (start_time := self.overrides.get("start_time", "now")) != "now":
            _check_year(convert(start_time, datetime, "--start-time"), "the start time")
        self._check_compression()
        if max(len(self.pols), len(self.axis_pols)) > 1 and (self.raw or self.dtype):
            raise InputError("bare samples have one channel, so leave out --channels and --pol")

    @property
    def pols(self) -> tuple[Pol, ...]:
        """Those that `pol` names one by one."""
        if self.pol is None or self.pol in (ALL_POLS, FIRST_POL):
            return ()
        return pols_in(self.pol, "--pol")

    @property
    def axis_pols(self) -> tuple[Pol, ...]:
        return () if self.channels is None else pols_in(self.channels, "--channels")

    def _check_compression(self) -> None:
        given = [name for name in ("chirp", "replica", "fmcw") if getattr(self, name)]
        if not given:
            return
        option = f"--{given[0]}"
        if len(given) > 1:
            raise InputError(f"give either {option} or --{given[1]}, and not both")
        if self.sample_rate_hz is None:
            raise InputError(f"{option} needs --sample-rate HZ, the rate of the samples in a row")
        if (sweep := self.chirp or self.fmcw) and not sweep[0]:
            raise InputError(f"{option} HZ,SECONDS needs a bandwidth that is not zero")
        if "cell_spacing_m" in self.overrides:
            raise InputError(f"{option} sets the cells' spacing, so leave out --cell-spacing-m")
        if self.as_run:
            raise InputError(f"a recorded run is already compressed, so leave out {option}")

    def raw_stream(self) -> Stream:
        if self.cells is None or "prf_hz" not in self.overrides:
            raise InputError("a raw feed says nothing of itself: give --cells N and --prf HZ")
        return self.stream({"cells": self.cells})

    def stream(self, facts: Facts) -> Stream:
        """The stream's header, from what the source says and the overrides."""
        known = {key: value for key, value in facts.items() if value is not None} | self.overrides
        if known.get("start_time") == "now":
            known["start_time"] = datetime.now(UTC)
        if "prf_hz" not in known:
            raise InputError(f"{self.location} does not say its PRF: give --prf HZ")
        stream = convert(known, Stream, self.location)
        _check_year(stream.start_time, f"the start of {self.location}")
        return stream
