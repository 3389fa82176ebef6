"""Where results go, besides the output folder."""

from typing import Annotated, Literal

import msgspec

from ...pipeline.config import Positive, Section
from ...pipeline.errors import InputError
from ..records.stream import Stream

Octet = Annotated[int, msgspec.Meta(ge=0, le=255)]
_RANGE_AND_BEARING = ("first_range_m", "cell_spacing_m", "bearing_deg")
_NEEDS = {
    "TTM": _RANGE_AND_BEARING,
    "TLL": (*_RANGE_AND_BEARING, "site"),
    "ASTERIX": (*_RANGE_AND_BEARING, "site", "start_time"),
}


class OutputSettings(Section, frozen=True):
    publish: tuple[str, ...] = ()
    csv: bool = False
    nmea: tuple[str, ...] = ()
    sentences: tuple[Literal["TTM", "TLL"], ...] = ("TTM", "TLL")
    asterix: tuple[str, ...] = ()
    sac_sic: tuple[Octet, Octet] = (0, 0)
    metrics: str | None = None
    record: str | None = None
    # A live run sets a result file aside at this size, and keeps this many of each; 0 keeps all.
    rotate_mb: Positive = 100.0
    keep_files: Annotated[int, msgspec.Meta(ge=0)] = 0

    def check(self, stream: Stream) -> None:
        """Refuse an output that needs something the stream does not say."""
        for kind in (*self.sentences * bool(self.nmea), *["ASTERIX"] * bool(self.asterix)):
            if unknown := [name for name in _NEEDS[kind] if getattr(stream, name) is None]:
                options = " and ".join(f"--{name.replace('_', '-')}" for name in unknown)
                raise InputError(
                    f"{kind} output needs {' and '.join(unknown)}, which the source does not say:"
                    f" give {options}" + (", or --sentences TTM" if kind == "TLL" else "")
                )
