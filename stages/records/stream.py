"""What every stage knows about a stream of pulses."""

import math
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.config import NonNegative, Positive

MAX_CELLS = 65_536
Cells = Annotated[int, msgspec.Meta(ge=1, le=MAX_CELLS)]
Prf = Annotated[float, msgspec.Meta(ge=50, le=100_000)]
Bearing = Annotated[float, msgspec.Meta(ge=0, le=360)]
Beamwidth = Annotated[float, msgspec.Meta(ge=0.1, le=180)]
Site = tuple[
    Annotated[float, msgspec.Meta(ge=-90, le=90)], Annotated[float, msgspec.Meta(ge=-180, le=180)]
]
# A polarisation: that which is sent, and then that which is received.
Pol = Literal["hh", "hv", "vh", "vv"]
POLS: tuple[Pol, ...] = get_args(Pol)
# Besides a list of those, `--pol` takes these: every live channel, and only the first.
ALL_POLS, FIRST_POL = "all", "first"
Channels = Annotated[tuple[Pol, ...], msgspec.Meta(min_length=1, max_length=len(POLS))]
LIGHT_MPS = 299_792_458.0
# The beamwidth of a stream that does not give its own: that of a five-foot X-band array.
ASSUMED_BEAMWIDTH_DEG = 1.5

# A bearing that moves less than this is the same: an encoder jitters, and no beam is so narrow.
SAME_BEARING_DEG = 0.25
# Likewise for a satellite fix (about ten metres), a range, a spacing or a carrier, and a clock.
SAME_SITE_DEG = 1e-4
SAME_RANGE_M = 0.05
SAME_SHARE = 1e-5
SAME_TIME = timedelta(milliseconds=20)

Samples = NDArray[np.complex64]
# Fields of `Stream` as a source gives them, before they are checked.
Facts = dict[str, Any]
Degrees = TypeVar("Degrees", float, NDArray[np.float64])


def turn_deg(degrees: Degrees) -> Degrees:
    """The same direction, reached the shorter way round: from -180 up to 180."""
    return (degrees + 180) % 360 - 180


def degrees_apart(first_deg: float, second_deg: float) -> float:
    return abs(turn_deg(first_deg - second_deg))


class Stream(msgspec.Struct, frozen=True):
    """The header of a block of pulses. None means unknown. `start_time` is that of pulse 0.

    `cells`, `prf_hz` and `channels` hold for a whole run. The rest may change between blocks.
    Samples are (pulses, cells), or (pulses, cells, channels) if there are `channels`.
    """

    cells: Cells
    prf_hz: Prf
    rf_ghz: Positive | None = None
    first_range_m: NonNegative | None = None
    cell_spacing_m: Positive | None = None
    bearing_deg: Bearing | None = None
    site: Site | None = None
    start_time: datetime | None = None
    beamwidth_deg: Beamwidth | None = None
    channels: Channels | None = None

    @property
    def pulse_shape(self) -> tuple[int, ...]:
        return (self.cells, len(self.channels)) if self.channels else (self.cells,)

    @property
    def pulse_bytes(self) -> int:
        return np.dtype(np.complex64).itemsize * math.prod(self.pulse_shape)

    @property
    def beam_deg(self) -> float:
        """The beamwidth to work with."""
        return self.beamwidth_deg or ASSUMED_BEAMWIDTH_DEG

    @property
    def wavelength_m(self) -> float | None:
        return None if self.rf_ghz is None else LIGHT_MPS / (self.rf_ghz * 1e9)

    def range_m(self, cell: float) -> float | None:
        if self.first_range_m is None or self.cell_spacing_m is None:
            return None
        return round(self.first_range_m + cell * self.cell_spacing_m, 2)

    def time_s(self, pulse: int) -> float:
        return round(pulse / self.prf_hz, 6)

    def moment(self, pulse: int) -> datetime | None:
        """When `pulse` was sent, in UTC. None if that is unknown, or beyond the calendar."""
        if self.start_time is None:
            return None
        try:
            start = self.start_time.replace(tzinfo=self.start_time.tzinfo or UTC).astimezone(UTC)
            return start + timedelta(seconds=pulse / self.prf_hz)
        except OverflowError:
            return None

    def utc(self, pulse: int) -> str | None:
        moment = self.moment(pulse)
        return moment and moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def timed(self, pulse: int, moment: datetime | None) -> "Stream":
        """This stream, with its clock set so that `pulse` falls at `moment`."""
        start_time = msgspec.structs.replace(self, start_time=moment).moment(-pulse)
        return msgspec.structs.replace(self, start_time=start_time)

    def turned(self, bearing_deg: float | None) -> "Stream":
        if bearing_deg == self.bearing_deg:
            return self
        return msgspec.structs.replace(self, bearing_deg=bearing_deg)

    def moves_to(self, other: "Stream") -> list[str]:
        """The fields that make `other` another place. A turn of the antenna does not."""
        is_turn = self.bearing_deg is not None and other.bearing_deg is not None
        return self.differences(other.turned(self.bearing_deg) if is_turn else other)

    def differences(self, other: "Stream") -> list[str]:
        """The fields of the geometry in which `other` differs by more than a reading's jitter."""
        names = ("bearing_deg", "first_range_m", "cell_spacing_m", "rf_ghz", "site")
        return [
            name for name in names if not _is_same(name, getattr(self, name), getattr(other, name))
        ]

    def same_beam(self, other: "Stream") -> bool:
        """Whether both look along one bearing from one site, as far as both say."""
        return not any(
            name in ("bearing_deg", "site")
            and None not in (getattr(self, name), getattr(other, name))
            for name in self.differences(other)
        )

    def followed_by(self, other: "Stream") -> "Stream":
        """The header to use once a source says `other`: this one, but for the true changes."""
        changes = {name: getattr(other, name) for name in self.differences(other)}
        if other.beamwidth_deg != self.beamwidth_deg:
            changes["beamwidth_deg"] = other.beamwidth_deg
        ours, theirs = self.moment(0), other.moment(0)
        if theirs and (ours is None or abs(theirs - ours) > SAME_TIME):
            changes["start_time"] = other.start_time
        return msgspec.structs.replace(self, **changes) if changes else self

    def as_dict(self) -> Facts:
        return msgspec.to_builtins(self)


def _is_same(name: str, ours: Any, theirs: Any) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    match name:
        case "bearing_deg":
            return degrees_apart(ours, theirs) <= SAME_BEARING_DEG
        case "site":
            return max(map(degrees_apart, ours, theirs)) <= SAME_SITE_DEG
        case "first_range_m":
            return abs(ours - theirs) <= SAME_RANGE_M
        case _:
            return math.isclose(ours, theirs, rel_tol=SAME_SHARE)


def first_channel(samples: Samples) -> Samples:
    """(pulses, cells), from samples with or without channels."""
    return samples[..., 0] if samples.ndim == 3 else samples


def each_channel(samples: Samples) -> Samples:
    """(channels, pulses, cells), in C order, from (pulses, cells, channels)."""
    return np.ascontiguousarray(np.moveaxis(samples, 2, 0))


class FrontEndNote(msgspec.Struct, frozen=True):
    """What the front end knew at `pulse`: the `faults` that stand, by name, in an operator's words.

    It has `adjusted` if it began or ceased to remove something there, so the level may step.
    Cleaned samples no longer show clipping, so while it cleans it lists the `clipped` cells.
    `shadowed` cells hold a ship's range sidelobes, or leakage, that it could not remove.
    """

    pulse: int
    faults: dict[str, str]
    adjusted: bool
    clipped: list[int] | None
    shadowed: list[int]


class Block(NamedTuple):
    """Consecutive pulses: the index of the first, and samples of shape (pulses, cells)."""

    pulse: int
    samples: Samples

    @property
    def stop(self) -> int:
        return self.pulse + len(self.samples)
