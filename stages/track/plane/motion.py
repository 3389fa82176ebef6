"""A target's position and velocity in the plane, in a form that can be saved."""

from typing import NamedTuple, Self

import msgspec
import numpy as np

from .kalman import Array, Fit, PlanePlot, Prior, begin, fit, polar_ahead, velocity_ahead

# The alias is settled once the others would be this many standard deviations away in range, or
# after this many plots.
ALIASES_APART, ALIAS_PLOTS = 8.0, 3


class Polar(NamedTuple):
    """A motion as the radar sees it. Each `_sd_` field is a standard deviation."""

    range_m: float
    range_sd_m: float
    bearing_deg: float
    bearing_sd_deg: float
    closing_mps: float


class Velocity(NamedTuple):
    course_deg: float
    course_sd_deg: float
    speed_mps: float
    speed_sd_mps: float


class Motion(msgspec.Struct, frozen=True):
    """The estimate at `time_s`, from `plots` plots. `blind_mps` is as a plot's.

    `manoeuvring` is the chance that the target was turning, or changing speed, before the latest.
    `sense` is -1 if its range has shown that its Doppler has the wrong sign.
    """

    time_s: float
    state: list[float]
    covariance: list[list[float]]
    blind_mps: float
    plots: int
    manoeuvring: float = 0.0
    sense: float = 1.0

    @classmethod
    def begun(cls, plot: PlanePlot) -> Self:
        state, covariance = begin(plot)
        return cls(plot.time_s, state.tolist(), covariance.tolist(), plot.blind_mps, 1)

    def fitted(self, plot: PlanePlot, max_speed_mps: float) -> Fit:
        seconds = plot.time_s - self.time_s
        is_new = self.plots == 1
        prior = Prior(seconds, self.blind_mps, is_new, self.manoeuvring, self.sense, max_speed_mps)
        return fit(np.array(self.state), np.array(self.covariance), prior, plot)

    def updated(self, plot: PlanePlot, max_speed_mps: float) -> "Motion":
        fitted = self.fitted(plot, max_speed_mps)
        apart = self.blind_mps * (plot.time_s - self.time_s) / plot.range_sd_m
        aliases_part = apart > ALIASES_APART or self.plots >= ALIAS_PLOTS
        return Motion(
            time_s=plot.time_s,
            state=fitted.state.tolist(),
            covariance=fitted.covariance.tolist(),
            blind_mps=0.0 if aliases_part else min(self.blind_mps, plot.blind_mps),
            plots=self.plots + 1,
            manoeuvring=fitted.manoeuvring,
            sense=fitted.sense,
        )

    def polar(self, time_s: float) -> Polar:
        """As predicted for `time_s`."""
        return Polar(*polar_ahead(*self._ahead(time_s)))

    def velocity(self, time_s: float) -> Velocity:
        return Velocity(*velocity_ahead(*self._ahead(time_s)))

    def _ahead(self, time_s: float) -> tuple[Array, Array, float, float]:
        return (
            np.array(self.state),
            np.array(self.covariance),
            time_s - self.time_s,
            self.manoeuvring,
        )
