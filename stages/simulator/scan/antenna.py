"""An antenna that steps between bearings or sweeps a sector, and its beam."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....pipeline.config import NonNegative, Section
from ...records.stream import Beamwidth, Bearing, turn_deg

Floats = NDArray[np.float64]
DwellSeconds = Annotated[float, msgspec.Meta(ge=0.01, le=1e6)]
# A leg that starts on a pulse must have that pulse, however the times are rounded.
SLACK_S = 1e-7


class Leg(NamedTuple):
    """From `start_s` the antenna turns steadily from `bearing_deg`, or stays there."""

    start_s: float
    bearing_deg: float
    rate_deg_per_s: float


class Antenna(Section, frozen=True):
    """It dwells on each of `bearings_deg` in turn, or sweeps clockwise through `sector_deg`.

    It slews from one dwell to the next, and back to the start of a `one way` sweep, at
    `slew_deg_per_s`, or at once if that is 0. steps.toml and sweep.toml explain each key.
    """

    beamwidth_deg: Beamwidth = 1.5
    bearings_deg: tuple[Bearing, ...] = ()
    dwell_s: DwellSeconds | tuple[DwellSeconds, ...] = 2.0
    sector_deg: tuple[Bearing, Bearing] | None = None
    rate_deg_per_s: Annotated[float, msgspec.Meta(gt=0, le=360)] = 4.0
    sweep: Literal["to and fro", "one way", "all round"] | None = None
    slew_deg_per_s: NonNegative = 0.0

    def __post_init__(self) -> None:
        sweeps = self.sector_deg is not None or self.sweep is not None
        if sweeps == bool(self.bearings_deg):
            raise ValueError("an [antenna] needs either bearings_deg or a sweep, and not both")
        if sweeps and (self.sector_deg is None) != (self.sweep == "all round"):
            raise ValueError('a sweep needs either a sector_deg, or sweep = "all round"')
        if self.sector_deg and self._width_deg < self.beamwidth_deg:
            raise ValueError("sector_deg runs clockwise, and must be at least a beam wide")
        if isinstance(self.dwell_s, tuple) and len(self.dwell_s) != len(self.bearings_deg):
            raise ValueError("dwell_s needs one value, or one for each of bearings_deg")

    def gain(self, off_axis_deg: Floats) -> Floats:
        """An echo's amplitude, out and back. The beam is Gaussian, and 3 dB wide each way."""
        return np.exp(-4 * math.log(2) * (turn_deg(off_axis_deg) / self.beamwidth_deg) ** 2)

    def legs(self) -> Iterator[Leg]:
        """For ever, in order."""
        cycle, period_s = self._cycle()
        for number in count():
            for leg in cycle:
                yield leg._replace(start_s=leg.start_s + number * period_s)

    def bearing_at(self, time_s: Floats) -> Floats:
        cycle, period_s = self._cycle()
        start_s, bearing_deg, rate = np.array(cycle).T
        within_s = (time_s + SLACK_S) % period_s
        leg = np.searchsorted(start_s, within_s, "right") - 1
        return (bearing_deg[leg] + rate[leg] * (within_s - start_s[leg])).round(4) % 360

    @property
    def _width_deg(self) -> float:
        first_deg, last_deg = self.sector_deg or (0, 360)
        return last_deg - first_deg if last_deg >= first_deg else last_deg - first_deg + 360

    def _cycle(self) -> tuple[list[Leg], float]:
        """The legs that repeat, and the time that they take."""
        legs, now_s = [], 0.0
        for bearing_deg, rate, seconds in self._steps() if self.bearings_deg else self._sweeps():
            if seconds:
                legs.append(Leg(now_s, bearing_deg, rate))
                now_s += seconds
        return legs, now_s

    def _steps(self) -> Iterator[tuple[float, float, float]]:
        bearings = self.bearings_deg
        for index, bearing_deg in enumerate(bearings):
            dwell_s = self.dwell_s[index] if isinstance(self.dwell_s, tuple) else self.dwell_s
            yield bearing_deg, 0.0, dwell_s
            next_deg = bearings[(index + 1) % len(bearings)]
            yield self._slew(bearing_deg, turn_deg(next_deg - bearing_deg))

    def _sweeps(self) -> Iterator[tuple[float, float, float]]:
        first_deg = self.sector_deg[0] if self.sector_deg else 0.0
        width_deg, rate = self._width_deg, self.rate_deg_per_s
        yield first_deg, rate, width_deg / rate
        if self.sweep == "one way":
            yield self._slew(first_deg + width_deg, -width_deg)
        elif self.sweep != "all round":
            yield first_deg + width_deg, -rate, width_deg / rate

    def _slew(self, bearing_deg: float, by_deg: float) -> tuple[float, float, float]:
        seconds = abs(by_deg) / self.slew_deg_per_s if self.slew_deg_per_s else 0.0
        return bearing_deg, math.copysign(self.slew_deg_per_s, by_deg), seconds
