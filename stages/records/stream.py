"""What every stage knows about a stream of pulses."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.config import NonNegative, Positive

MAX_CELLS = 65_536
Cells = Annotated[int, msgspec.Meta(ge=1, le=MAX_CELLS)]
Prf = Annotated[float, msgspec.Meta(ge=50, le=100_000)]
Bearing = Annotated[float, msgspec.Meta(ge=0, le=360)]
Site = tuple[
    Annotated[float, msgspec.Meta(ge=-90, le=90)], Annotated[float, msgspec.Meta(ge=-180, le=180)]
]
LIGHT_MPS = 299_792_458.0

# A bearing that moves less than this is the same: an encoder jitters, and no beam is so narrow.
SAME_BEARING_DEG = 0.25

Samples = NDArray[np.complex64]
# Fields of `Stream` as a source gives them, before they are checked.
Facts = dict[str, Any]


def degrees_apart(first_deg: float, second_deg: float) -> float:
    return abs((first_deg - second_deg + 180) % 360 - 180)


class Stream(msgspec.Struct, frozen=True):
    """The header of a stream. None means unknown. `start_time` is that of pulse 0."""

    cells: Cells
    prf_hz: Prf
    rf_ghz: Positive | None = None
    first_range_m: NonNegative | None = None
    cell_spacing_m: Positive | None = None
    bearing_deg: Bearing | None = None
    site: Site | None = None
    start_time: datetime | None = None

    @property
    def wavelength_m(self) -> float | None:
        return None if self.rf_ghz is None else LIGHT_MPS / (self.rf_ghz * 1e9)

    def range_m(self, cell: float) -> float | None:
        if self.first_range_m is None or self.cell_spacing_m is None:
            return None
        return round(self.first_range_m + cell * self.cell_spacing_m, 2)

    def time_s(self, pulse: int) -> float:
        return round(pulse / self.prf_hz, 6)

    def utc(self, pulse: int) -> str | None:
        if self.start_time is None:
            return None
        start = self.start_time.replace(tzinfo=self.start_time.tzinfo or UTC).astimezone(UTC)
        moment = start + timedelta(seconds=pulse / self.prf_hz)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def as_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)


class Block(NamedTuple):
    """Consecutive pulses: the index of the first, and samples of shape (pulses, cells)."""

    pulse: int
    samples: Samples

    @property
    def stop(self) -> int:
        return self.pulse + len(self.samples)
