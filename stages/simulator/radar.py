"""The simulated radar: its geometry, its receiver's flaws and its waveform."""

import math
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from ...pipeline.config import (
    Finite,
    NonNegative,
    Positive,
    Section,
    Share,
)
from ..records.stream import LIGHT_MPS, MAX_CELLS, Bearing, Cells, Channels, Prf, Site, Stream

Decibels = Annotated[float, msgspec.Meta(ge=-100, le=100)]
# Raw output is a product with a matrix of cells by samples, which is held in memory.
MAX_RAW_MATRIX = 1 << 24


class Radar(Section, frozen=True):
    """The defaults are those of IPIX at Dartmouth, but for a resolution of one cell."""

    cells: Cells = 14
    prf_hz: Prf = 1000.0
    rf_ghz: Positive = 9.39
    first_range_m: Positive = 2574.0
    cell_spacing_m: Positive = 15.0
    resolution_cells: Annotated[float, msgspec.Meta(ge=0.1, le=4)] = 1.0
    falloff_exponent: NonNegative = 3.0
    bearing_deg: Bearing = 128.0
    site: Site | None = None
    sidelobe_db: Annotated[float, msgspec.Meta(ge=-100, le=0)] | None = None
    sidelobe_reach_m: Positive = 750.0
    start_time: datetime | None = None
    channels: Channels | None = None

    def __post_init__(self) -> None:
        if self.channels and len(set(self.channels)) < len(self.channels):
            raise ValueError("channels names one polarisation twice")

    @property
    def hz_per_mps(self) -> float:
        return 2 * self.rf_ghz * 1e9 / LIGHT_MPS

    def stream(self) -> Stream:
        return msgspec.convert(self, Stream, from_attributes=True)


class Receiver(Section, frozen=True):
    """Perfect by default. Levels are over the noise. nuisances.toml explains each key."""

    stc_exponent: Annotated[float, msgspec.Meta(ge=0, le=8)] = 0.0
    dc_db: Decibels | None = None
    dc_spread: Share = 0.1
    leakage_db: Decibels | None = None
    leakage_reach_m: Positive = 30.0
    leakage_drift_s: Positive = 20.0
    hum_db: Decibels | None = None
    hum_hz: Positive = 50.0
    hum_harmonics: Annotated[int, msgspec.Meta(ge=1, le=50)] = 3
    spur_db: Decibels | None = None
    spur_hz: Finite = 0.0
    phase_noise_dbc: Annotated[float, msgspec.Meta(ge=-100, le=0)] | None = None
    phase_noise_hz: Positive = 100.0
    iq_gain_db: Annotated[float, msgspec.Meta(ge=-20, le=20)] = 0.0
    iq_phase_deg: Annotated[float, msgspec.Meta(ge=-45, le=45)] = 0.0


class Waveform(Section, frozen=True):
    """Rows are uncompressed chirps or FMCW beats. A negative bandwidth sweeps down."""

    kind: Literal["chirp", "fmcw"]
    bandwidth_hz: Finite
    duration_s: Positive
    sample_rate_hz: Positive

    @property
    def resolution_m(self) -> float:
        """Compression spreads an echo's main lobe about this far either way."""
        return LIGHT_MPS / (2 * abs(self.bandwidth_hz))

    def samples(self, radar: Radar) -> int:
        """In a row: a sweep, or from the start of the first cell's chirp to the end of the last."""
        window_s = self.duration_s + (self._swath_s(radar) if self.kind == "chirp" else 0)
        return math.ceil(window_s * self.sample_rate_hz - 0.5)

    def check(self, radar: Radar) -> None:
        if (
            not self.bandwidth_hz
            or not 2 / self.sample_rate_hz <= self.duration_s <= 1 / radar.prf_hz
        ):
            raise ValueError(
                "a [waveform] needs a bandwidth_hz, and a duration_s from two samples to 1 / prf_hz"
            )
        band_hz = abs(self.bandwidth_hz)
        if self.kind == "fmcw":
            band_hz *= self._swath_s(radar) / self.duration_s
        if band_hz > self.sample_rate_hz:
            raise ValueError(f"this [waveform] needs a sample_rate_hz of at least {band_hz:g}")
        most = min(MAX_CELLS, MAX_RAW_MATRIX // radar.cells)
        if self.samples(radar) > most:
            raise ValueError(
                f"this [waveform] has {self.samples(radar):,} samples a pulse;"
                f" with {radar.cells} cells the most is {most:,}"
            )

    @staticmethod
    def _swath_s(radar: Radar) -> float:
        return 2 * (radar.cells - 1) * radar.cell_spacing_m / LIGHT_MPS
