"""One track: a Kalman filter on range and range rate, with Doppler beside it."""

import math
from dataclasses import dataclass
from typing import Self

from ..records.results import SumName, TrackState
from .plane.motion import Motion
from .plots import Plot
from .scales import Scales

# Plots of overlapping windows share their errors, so each is trusted less than a cell's width.
PLOT_ERROR_CELLS = 0.6
# A long hull's ends fade in and out, which moves its middle by this share of its length.
HULL_ERROR_SHARE = 0.2
# A track with fewer plots than this may not have seen its whole hull yet.
NEW_PLOTS = 4
# The change of speed to expect in a second.
ACCELERATION_MPS2 = 0.35
# As a measure of range rate, one window's Doppler is worth this. Waves sway it for seconds on end.
DOPPLER_ERROR_MPS = 1.5
# Doppler and range rate agree to within this, unless I and Q are swapped or the carrier is wrong.
AGREE_MPS = 1.5
# Most craft are slower than this, which settles the alias until the range rate is known.
USUAL_SPEED_MPS = 7.0
# A speed that Doppler has settled is this unsure, which lets range show that the alias was wrong.
SETTLED_ERROR_MPS = 2.25
# Share of each new plot in the running Doppler.
BLEND = 0.25
# And in how much that sways.
SWAY_BLEND = BLEND / 4
# The mean Doppler and the extent are averaged over this time, which is about half a wave.
MEAN_S = 3.0
# A plot further than this from the mean Doppler is a stray. So many in a row are a new speed.
STRAY_MPS, STRAYS = 1.5, 4
# A hard echo, such as land, stays within this of zero Doppler, or within a share of a Doppler bin.
# Nothing afloat does. A new track is taken to sway by much more.
STATIONARY_MPS, STATIONARY_BINS, FIRST_SWAY = 0.016, 0.25, 10.0


@dataclass(frozen=True, slots=True)
class Confirmation:
    """The sum that confirmed a track, what it stood at, and the level that it had to reach."""

    by: SumName
    evidence: float
    level: float


def _stationary_hz(scales: Scales) -> float:
    return max(STATIONARY_MPS * scales.hz_per_mps, STATIONARY_BINS * scales.weight / scales.step_s)


def _plot_error(extent: float) -> float:
    """The variance of a plot's cell."""
    return PLOT_ERROR_CELLS**2 + (HULL_ERROR_SHARE * (extent - 1)) ** 2


@dataclass(slots=True)
class Track:
    """`rate` is in cells a second. The variances are of `cell`, of both, and of `rate`.

    `doppler_hz` follows the waves, and `mean_doppler_hz` averages `plots` plots to take them out.
    `seen_s` is the time for which it has had plots, and `unseen_s` that since the latest.
    `flutter` is their evidence of wingbeats.

    A scanning radar's track has its `motion` in the plane. For as long as the beam has seen it from
    one bearing alone, that is `only_bearing_deg`.
    """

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
    slow_health: float = 0.0
    usual_gain: float = 0.0
    mean_doppler_hz: float = 0.0
    plots: int = 0
    strays: int = 0
    seen_s: float = 0.0
    unseen_s: float = 0.0
    flutter: float = 0.0
    bearing_deg: float | None = None
    only_bearing_deg: float | None = None
    motion: Motion | None = None

    @classmethod
    def begun(cls, number: int, now_s: float, plot: Plot, scales: Scales) -> Self:
        """A tentative track at `plot`, of unknown speed."""
        return cls(
            id=number,
            born_s=now_s,
            cell=plot.cell,
            rate=0.0,
            rate_variance=scales.max_rate**2,
            doppler_hz=plot.doppler_hz,
            extent=plot.extent,
            cell_variance=_plot_error(plot.extent),
            sway_hz=FIRST_SWAY * _stationary_hz(scales),
            mean_doppler_hz=plot.doppler_hz,
            plots=1,
            seen_s=scales.step_s,
            flutter=scales.weight * plot.flutter,
        )

    @property
    def plot_variance(self) -> float:
        """Of the next plot about the predicted cell."""
        return self.cell_variance + _plot_error(self.extent)

    def nearest_cell(self, scales: Scales) -> int:
        return min(max(round(self.cell), 0), scales.cells - 1)

    def is_stationary(self, scales: Scales) -> bool:
        return self.sway_hz < _stationary_hz(scales)

    def set_speed(self, closing_mps: float, error_mps: float, scales: Scales) -> None:
        self.rate = -closing_mps / scales.spacing_m
        self.rate_variance = (error_mps / scales.spacing_m) ** 2
        self.cross_variance = 0.0

    def settle_speed(self, scales: Scales) -> None:
        """For a fade. If range has yet to show its speed, it would stray and take up clutter."""
        if self._speed_error_mps(scales) > SETTLED_ERROR_MPS:
            self.set_speed(self.closing_mps(scales), SETTLED_ERROR_MPS, scales)

    def is_belied(self, scales: Scales) -> bool:
        """Whether no alias of its Doppler, with I and Q either way round, is its speed in range."""
        by_range_mps = -self.rate * scales.spacing_m
        return scales.doppler_is_speed and not any(
            self._agrees(scales.alias_mps(sign * self.mean_doppler_hz, by_range_mps), scales)
            for sign in (1, -1)
        )

    def predict(self, seconds: float, scales: Scales) -> None:
        self.unseen_s += seconds
        self.cell += self.rate * seconds
        self.cell_variance += seconds * (2 * self.cross_variance + seconds * self.rate_variance)
        self.cross_variance += seconds * self.rate_variance
        self.rate_variance += seconds * (ACCELERATION_MPS2 / scales.spacing_m) ** 2

    def update(self, plot: Plot, scales: Scales) -> None:
        self.seen_s += scales.step_s
        self.unseen_s = 0.0
        self.flutter += scales.weight * plot.flutter
        self._update_range(plot)
        self._update_doppler(plot, scales)
        if scales.doppler_is_speed and not self.strays:
            self._update_rate(plot.doppler_hz, scales)
        self.rate = min(max(self.rate, -scales.max_rate), scales.max_rate)

    def closing_mps(self, scales: Scales) -> float:
        """The alias of the mean Doppler that the motion in range bears out, if there is one."""
        by_range_mps = -self.rate * scales.spacing_m
        if not scales.doppler_is_speed or not self.plots:
            return by_range_mps
        variance = self._speed_error_mps(scales) ** 2
        likely_mps = by_range_mps * USUAL_SPEED_MPS**2 / (USUAL_SPEED_MPS**2 + variance)
        by_doppler_mps = scales.alias_mps(self.mean_doppler_hz, likely_mps)
        speed_mps = by_doppler_mps if self._agrees(by_doppler_mps, scales) else by_range_mps
        return min(max(speed_mps, -scales.max_speed_mps), scales.max_speed_mps)

    def _speed_error_mps(self, scales: Scales) -> float:
        return math.sqrt(self.rate_variance) * scales.spacing_m

    def _agrees(self, closing_mps: float, scales: Scales) -> bool:
        """With the range rate."""
        apart_mps = abs(closing_mps + self.rate * scales.spacing_m)
        return apart_mps < 3 * self._speed_error_mps(scales) + AGREE_MPS

    def _update_range(self, plot: Plot) -> None:
        """Where the two differ in extent, the plot or a new track may be off by half of that."""
        doubt = ((plot.extent - self.extent) / 2) ** 2
        if self.plots < NEW_PLOTS:
            self.cell_variance += doubt
            doubt = 0.0
        error, variance = plot.cell - self.cell, self.plot_variance + doubt
        cell_gain, rate_gain = self.cell_variance / variance, self.cross_variance / variance
        self.cell += cell_gain * error
        self.rate += rate_gain * error
        self.rate_variance -= rate_gain * self.cross_variance
        self.cross_variance *= 1 - cell_gain
        self.cell_variance *= 1 - cell_gain

    def _update_rate(self, doppler_hz: float, scales: Scales) -> None:
        """Doppler measures the range rate too, once range alone has shown that the two agree."""
        by_range_mps = -self.rate * scales.spacing_m
        error_mps = self._speed_error_mps(scales)
        speed_mps = scales.alias_mps(doppler_hz, by_range_mps)
        is_known = error_mps < min(AGREE_MPS, scales.blind_speed_mps / 6)
        if not is_known or abs(speed_mps - by_range_mps) > AGREE_MPS:
            return
        error = -speed_mps / scales.spacing_m - self.rate
        variance = self.rate_variance + (DOPPLER_ERROR_MPS / scales.spacing_m) ** 2
        cell_gain, rate_gain = self.cross_variance / variance, self.rate_variance / variance
        self.cell += cell_gain * error
        self.rate += rate_gain * error
        self.cell_variance -= cell_gain * self.cross_variance
        self.cross_variance *= 1 - rate_gain
        self.rate_variance *= 1 - rate_gain

    def _update_doppler(self, plot: Plot, scales: Scales) -> None:
        change_hz = scales.folded_hz(plot.doppler_hz - self.doppler_hz)
        self.doppler_hz = scales.folded_hz(self.doppler_hz + BLEND * change_hz)
        self.sway_hz += SWAY_BLEND * (abs(plot.doppler_hz) - self.sway_hz)
        change_hz = scales.folded_hz(plot.doppler_hz - self.mean_doppler_hz)
        if self.plots and abs(change_hz) > STRAY_MPS * scales.hz_per_mps:
            self.strays += 1
            if self.strays < STRAYS:
                return
            self.plots = 0
        self.strays = 0
        self.plots += 1
        share = min(max(1 / self.plots, scales.step_s / MEAN_S), 1)
        self.mean_doppler_hz = scales.folded_hz(self.mean_doppler_hz + share * change_hz)
        self.extent += share * (plot.extent - self.extent)
