"""Where results go, besides the output folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ...pipeline.config import NonNegative, Positive, Section, Table
from ...pipeline.errors import InputError
from ..records.stream import Stream

Octet = Annotated[int, msgspec.Meta(ge=0, le=255)]
Sentence = Literal["TTM", "TLL"]
_RANGE_AND_BEARING = ("first_range_m", "cell_spacing_m", "bearing_deg")
_NEEDS = {
    "TTM": _RANGE_AND_BEARING,
    "TLL": (*_RANGE_AND_BEARING, "site"),
    "GeoJSON": (*_RANGE_AND_BEARING, "site"),
    "ASTERIX": (*_RANGE_AND_BEARING, "site", "start_time"),
}


class OutputSettings(Section, frozen=True):
    publish: tuple[str, ...] = ()
    csv: bool = False
    geojson: bool = False
    nmea: tuple[str, ...] = ()
    # Empty means TLL where the site is known, and otherwise TTM.
    sentences: tuple[Sentence, ...] = ()
    asterix: tuple[str, ...] = ()
    sac_sic: tuple[Octet, Octet] = (0, 0)
    metrics: str | None = None
    record: str | None = None
    # A live run sets a result file aside at this size, and keeps this many of each; 0 keeps all.
    rotate_mb: Positive = 100.0
    keep_files: Annotated[int, msgspec.Meta(ge=0)] = 0
    # The most that the history, and the clips, may take on the disk. 0 keeps none.
    history_mb: NonNegative = 2000.0
    clips_mb: NonNegative = 1000.0

    def sentences_for(self, stream: Stream) -> tuple[Sentence, ...]:
        """By default only one: a plotter places TTM from its own position, and TLL on the chart."""
        return self.sentences or (("TLL",) if stream.site else ("TTM",))

    def lack(self, stream: Stream) -> str | None:
        """What an output needs that the stream does not say."""
        kinds: list[str] = [*self.sentences_for(stream)] if self.nmea else []
        if self.asterix:
            kinds.append("ASTERIX")
        if self.geojson:
            kinds.append("GeoJSON")
        for kind in kinds:
            if unknown := [name for name in _NEEDS[kind] if getattr(stream, name) is None]:
                options = " and ".join(f"--{name.replace('_', '-')}" for name in unknown)
                if kind == "TLL" and unknown == ["site"]:
                    options += ", or --sentences TTM"
                return (
                    f"{kind} output needs {' and '.join(unknown)}, which the source does not say:"
                    f" give {options}"
                )
        return None

    def check(self, stream: Stream) -> None:
        if lack := self.lack(stream):
            raise InputError(lack)


@dataclass(frozen=True)
class PublishTask:
    """`inputs` are the files that the run reads, and `settings` the whole run's, for the record."""

    output: OutputSettings
    out: Path
    overwrite: bool
    live: bool
    scores: bool
    run: str
    stages: list[str]
    source: str
    inputs: list[Path]
    settings: Table
    has_ais: bool = False
