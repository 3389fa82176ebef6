"""The tracker's metres and seconds, in one stream's cells, hertz and steps."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..features.bands import carrier_ghz, hz_per_mps
from ..records.stream import Stream

ASSUMED_SPACING_M = 15.0
# Finer cells are pooled to this, or a boat would have to change cells at every step.
POOL_M = 16.0
# Where a Doppler bin is wider than this, as at L band, the sea stays like a line for seconds.
FINE_BIN_MPS = 0.08


def lingering(window_s: float, hz_per_mps: float) -> float:
    """How many times higher the sea drives a sum of evidence than it does at X band."""
    bin_mps = 1 / (window_s * hz_per_mps)
    return max(bin_mps / FINE_BIN_MPS, 1) ** 0.5


class Scales(NamedTuple):
    """`guard` and `pool` are in cells. `weight` is the share of each window that is new.

    `doppler_is_speed` is false where the carrier or the cell spacing has had to be assumed.
    """

    cells: int
    spacing_m: float
    prf_hz: float
    hz_per_mps: float
    step_s: float
    weight: float
    guard: int
    pool: int
    max_speed_mps: float
    doppler_is_speed: bool

    @classmethod
    def of(cls, stream: Stream, window: int, hop: int, guard: int, max_speed_mps: float) -> Self:
        spacing_m = stream.cell_spacing_m or ASSUMED_SPACING_M
        return cls(
            cells=stream.cells,
            spacing_m=float(spacing_m),
            prf_hz=float(stream.prf_hz),
            hz_per_mps=hz_per_mps(carrier_ghz(stream)),
            step_s=hop / stream.prf_hz,
            weight=min(hop / window, 1.0),
            guard=guard,
            pool=max(int(POOL_M / spacing_m), 1),
            max_speed_mps=float(max_speed_mps),
            doppler_is_speed=None not in (stream.rf_ghz, stream.cell_spacing_m),
        )

    @property
    def blind_speed_mps(self) -> float:
        """Speeds that differ by this have the same Doppler."""
        return self.prf_hz / self.hz_per_mps

    @property
    def max_rate(self) -> float:
        """In cells a second."""
        return self.max_speed_mps / self.spacing_m

    def likeliest_cells(self, evidence: NDArray[np.float32]) -> NDArray[np.int64]:
        """The cell of each pool that has the most evidence."""
        firsts = np.arange(0, self.cells, self.pool)
        if self.pool == 1:
            return firsts
        padded = np.full((len(firsts), self.pool), -np.inf, np.float32)
        padded.ravel()[: self.cells] = evidence
        return firsts + padded.argmax(1)

    def folded_hz(self, doppler_hz: float) -> float:
        return (doppler_hz + self.prf_hz / 2) % self.prf_hz - self.prf_hz / 2

    def alias_mps(self, doppler_hz: float, near_mps: float) -> float:
        """Of the closing speeds that have this Doppler, the one nearest `near_mps`."""
        return near_mps + self.folded_hz(doppler_hz - near_mps * self.hz_per_mps) / self.hz_per_mps
