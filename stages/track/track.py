"""One track: a Kalman filter on range, with Doppler beside it."""

import math
from dataclasses import dataclass

from ..records.results import SumName, TrackState
from .plots import Plot, folded_hz

# Plots of overlapping windows share their errors, so each is trusted less than a cell's width.
PLOT_ERROR_CELLS = 0.6
# Share of each new plot in the running Doppler and extent.
BLEND = 0.25


@dataclass(frozen=True, slots=True)
class Confirmation:
    """The sum that confirmed a track, what it stood at, and the level that it had to reach."""

    by: SumName
    evidence: float
    level: float


@dataclass(slots=True)
class Track:
    """`rate` is in cells a second. The variances are of `cell`, of both, and of `rate`."""

    id: int
    born_s: float
    cell: float
    rate: float
    rate_variance: float
    doppler_hz: float
    extent: float
    cell_variance: float = 1.0
    cross_variance: float = 0.0
    sway_hz: float = 10.0
    health: float = 0.0
    state: TrackState = "tentative"
    reported_s: float = -math.inf
    observed_s: float | None = None
    confirmation: Confirmation | None = None
    bird: bool = False

    @property
    def plot_variance(self) -> float:
        """Of the next plot about the predicted cell. A long hull's centre of power wanders."""
        return self.cell_variance + PLOT_ERROR_CELLS**2 + ((self.extent - 1) / 4) ** 2

    def predict(self, seconds: float, acceleration: float) -> None:
        """`acceleration` is the change of rate to expect in a second."""
        self.cell += self.rate * seconds
        self.cell_variance += seconds * (2 * self.cross_variance + seconds * self.rate_variance)
        self.cross_variance += seconds * self.rate_variance
        self.rate_variance += seconds * acceleration**2

    def update(self, plot: Plot, prf_hz: float, max_rate: float) -> None:
        """A plot that jumps, as a long hull's may, cannot drive the rate past `max_rate`."""
        error, variance = plot.cell - self.cell, self.plot_variance
        cell_gain, rate_gain = self.cell_variance / variance, self.cross_variance / variance
        self.cell += cell_gain * error
        self.rate = min(max(self.rate + rate_gain * error, -max_rate), max_rate)
        self.rate_variance -= rate_gain * self.cross_variance
        self.cross_variance *= 1 - cell_gain
        self.cell_variance *= 1 - cell_gain
        self.extent += BLEND * (plot.extent - self.extent)
        change_hz = folded_hz(plot.doppler_hz - self.doppler_hz, prf_hz)
        self.doppler_hz = folded_hz(self.doppler_hz + BLEND * change_hz, prf_hz)
        self.sway_hz += BLEND / 4 * (abs(plot.doppler_hz) - self.sway_hz)

    def speed_mps(self, spacing_m: float, wavelength_m: float | None, prf_hz: float) -> float:
        """Closing speed: the alias of the Doppler nearest the range rate, where the two agree."""
        closing = -self.rate * spacing_m
        if wavelength_m is None:
            return closing
        difference = folded_hz(self.doppler_hz - 2 * closing / wavelength_m, prf_hz)
        difference *= wavelength_m / 2
        agrees = abs(difference) < 3 * math.sqrt(self.rate_variance) * spacing_m
        return closing + difference if agrees else closing
