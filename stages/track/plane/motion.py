"""Position and velocity in the plane: a Kalman filter on range, bearing and radial speed.

The state is (east, north, east speed, north speed), in metres and seconds. Along and across a
plot's own bearing all three measurements are linear in it, so the filter needs no Jacobian.
"""

import math
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel

Array = NDArray[np.float64]

# The change of velocity to expect in a second, of a craft on passage and of one that manoeuvres.
STEADY_MPS2, MANOEUVRE_MPS2 = 0.05, 0.7
# This share of the intervals between plots holds a manoeuvre, which changes the velocity by about
# this much at most.
MANOEUVRE_SHARE, MANOEUVRE_MPS = 0.1, 3.0
# A first plot says nothing of the speed across the beam. It is usually within the first of these,
# and for the same share of craft within the second.
USUAL_CROSSING_MPS, FAST_CROSSING_MPS = 3.5, 10.0
# Closing speeds are spread as a Cauchy distribution of this half width, which ranks the aliases.
USUAL_CLOSING_MPS = 4.0
# A plot further than this from the prediction, in squared standard deviations, is another target's.
GATE = 18.0


class PlanePlot(NamedTuple):
    """One body, as one pass of the beam showed it. Each `_sd_` field is a standard deviation.

    `closing_mps` may be out by any multiple of `blind_mps`, which is zero if the alias is known.
    """

    time_s: float
    range_m: float
    range_sd_m: float
    bearing_deg: float
    bearing_sd_deg: float
    closing_mps: float
    closing_sd_mps: float
    blind_mps: float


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
    """The estimate at `time_s`, from `plots` plots. `blind_mps` is as a plot's."""

    time_s: float
    state: list[float]
    covariance: list[list[float]]
    blind_mps: float
    plots: int

    @classmethod
    def begun(cls, plot: PlanePlot) -> Self:
        state, covariance = _begin(plot)
        return cls(plot.time_s, state.tolist(), covariance.tolist(), plot.blind_mps, 1)

    def updated(self, plot: PlanePlot, max_speed_mps: float) -> "Motion":
        state, covariance = np.array(self.state), np.array(self.covariance)
        seconds = plot.time_s - self.time_s
        is_new = self.plots == 1
        fitted = fit(state, covariance, seconds, self.blind_mps, is_new, max_speed_mps, plot)
        aliases_part = self.blind_mps * seconds > 8 * plot.range_sd_m
        blind_mps = 0.0 if aliases_part else min(self.blind_mps, plot.blind_mps)
        return Motion(
            plot.time_s, fitted[2].tolist(), fitted[3].tolist(), blind_mps, self.plots + 1
        )

    def polar(self, time_s: float) -> Polar:
        """As predicted for `time_s`."""
        return Polar(*_polar(np.array(self.state), np.array(self.covariance), time_s - self.time_s))

    def velocity(self, time_s: float) -> Velocity:
        state, covariance = np.array(self.state), np.array(self.covariance)
        return Velocity(*_velocity(state, covariance, time_s - self.time_s))


@helper
def closing_density(closing_mps: float) -> float:
    """The share of targets, for each metre a second, that close at this speed."""
    return 1 / (math.pi * USUAL_CLOSING_MPS * (1 + (closing_mps / USUAL_CLOSING_MPS) ** 2))


@helper
def folded(value: float, period: float) -> float:
    """`value`, less the nearest multiple of `period`. A period of zero leaves it as it is."""
    return value - period * np.floor(value / period + 0.5) if period else value


@helper
def _spread(covariance: Array, first: int, east: float, north: float, variance: float) -> None:
    """Add `variance` in one direction, to the position (`first` is 0) or the velocity (2)."""
    covariance[first, first] += variance * east * east
    covariance[first, first + 1] += variance * east * north
    covariance[first + 1, first] += variance * east * north
    covariance[first + 1, first + 1] += variance * north * north


@helper
def _variance(covariance: Array, first: int, east: float, north: float) -> float:
    """In one direction, of the position (`first` is 0) or the velocity (2)."""
    return (
        east * east * covariance[first, first]
        + 2 * east * north * covariance[first, first + 1]
        + north * north * covariance[first + 1, first + 1]
    )


@helper
def _predict(state: Array, covariance: Array, seconds: float, acceleration_mps2: float) -> None:
    """x = F x and P = F P F' + Q, for constant velocity and a white acceleration."""
    for axis in range(2):
        state[axis] += seconds * state[axis + 2]
        for other in range(4):
            covariance[axis, other] += seconds * covariance[axis + 2, other]
    for axis in range(2):
        for other in range(4):
            covariance[other, axis] += seconds * covariance[other, axis + 2]
    speed_variance = min(acceleration_mps2**2 * abs(seconds), MANOEUVRE_MPS**2)
    for axis in range(2):
        covariance[axis, axis] += speed_variance * seconds**2 / 3
        covariance[axis, axis + 2] += speed_variance * seconds / 2
        covariance[axis + 2, axis] += speed_variance * seconds / 2
        covariance[axis + 2, axis + 2] += speed_variance


@kernel
def _begin(plot: PlanePlot) -> tuple[Array, Array]:
    bearing = math.radians(plot.bearing_deg)
    east, north = math.sin(bearing), math.cos(bearing)
    range_m, opening_mps = plot.range_m, -plot.closing_mps
    state = np.array([range_m * east, range_m * north, opening_mps * east, opening_mps * north])
    covariance = np.zeros((4, 4))
    _spread(covariance, 0, east, north, plot.range_sd_m**2)
    _spread(covariance, 0, north, -east, (range_m * math.radians(plot.bearing_sd_deg)) ** 2)
    _spread(covariance, 2, east, north, plot.closing_sd_mps**2)
    _spread(covariance, 2, north, -east, USUAL_CROSSING_MPS**2)
    return state, covariance


@kernel
def _update(state: Array, covariance: Array, plot: PlanePlot) -> tuple[float, float]:
    """Take the plot's three measurements in turn. Returns their log density and chi-square."""
    bearing = math.radians(plot.bearing_deg)
    east, north = math.sin(bearing), math.cos(bearing)
    across_sd_m = plot.range_m * math.radians(plot.bearing_sd_deg)
    measurements = (
        (0, north, -east, 0.0, across_sd_m, 0.0),
        (0, east, north, plot.range_m, plot.range_sd_m, 0.0),
        (2, east, north, -plot.closing_mps, plot.closing_sd_mps, plot.blind_mps),
    )
    log_density, chi_square = 0.0, 0.0
    for first, by_east, by_north, value, deviation, period in measurements:
        error = folded(value - by_east * state[first] - by_north * state[first + 1], period)
        variance = _variance(covariance, first, by_east, by_north) + deviation**2
        cross = by_east * covariance[first] + by_north * covariance[first + 1]
        for row in range(4):
            state[row] += cross[row] * error / variance
            for column in range(4):
                covariance[row, column] -= cross[row] * cross[column] / variance
        chi_square += error**2 / variance
        log_density -= (error**2 / variance + math.log(2 * math.pi * variance)) / 2
    return log_density, chi_square


@kernel
def fit(
    state: Array,
    covariance: Array,
    seconds: float,
    blind_mps: float,
    is_new: bool,
    max_speed_mps: float,
    plot: PlanePlot,
) -> tuple[float, float, Array, Array]:
    """Update a motion with a plot `seconds` later, at its likeliest alias, steady or manoeuvring.

    Returns the plot's log density, for each square metre and metre a second, its chi-square, and
    the new state and covariance.
    """
    range_m = max(math.hypot(state[0], state[1]), 1e-6)
    east, north = state[0] / range_m, state[1] / range_m
    opening_mps = east * state[2] + north * state[3]
    aliases = int(2 * max_speed_mps / blind_mps) if blind_mps else 0
    best = -np.inf, np.inf, state, covariance
    for alias in range(-aliases, aliases + 1):
        shift_mps = alias * blind_mps
        if alias and abs(opening_mps + shift_mps) > max_speed_mps:
            continue
        odds = closing_density(opening_mps + shift_mps) / closing_density(opening_mps)
        for manoeuvres in (False, True):
            new_state, new_covariance = state.copy(), covariance.copy()
            new_state[2] += shift_mps * east
            new_state[3] += shift_mps * north
            if manoeuvres and is_new:
                _spread(new_covariance, 2, north, -east, FAST_CROSSING_MPS**2)
            acceleration_mps2 = MANOEUVRE_MPS2 if manoeuvres else STEADY_MPS2
            _predict(new_state, new_covariance, seconds, acceleration_mps2)
            log_density, chi_square = _update(new_state, new_covariance, plot)
            log_density += math.log(odds * (MANOEUVRE_SHARE if manoeuvres else 1 - MANOEUVRE_SHARE))
            if log_density > best[0]:
                best = log_density, chi_square, new_state, new_covariance
    return best


@kernel
def _polar(
    state: Array, covariance: Array, seconds: float
) -> tuple[float, float, float, float, float]:
    _predict(state, covariance, seconds, STEADY_MPS2)
    range_m = max(math.hypot(state[0], state[1]), 1e-6)
    east, north = state[0] / range_m, state[1] / range_m
    across_sd_m = math.sqrt(_variance(covariance, 0, north, -east))
    return (
        range_m,
        math.sqrt(_variance(covariance, 0, east, north)),
        math.degrees(math.atan2(east, north)) % 360,
        math.degrees(math.atan2(across_sd_m, range_m)),
        -east * state[2] - north * state[3],
    )


@kernel
def _velocity(state: Array, covariance: Array, seconds: float) -> tuple[float, float, float, float]:
    _predict(state, covariance, seconds, STEADY_MPS2)
    course = math.atan2(state[2], state[3])
    east, north = math.sin(course), math.cos(course)
    speed_mps = math.hypot(state[2], state[3])
    sideways_sd_mps = math.sqrt(_variance(covariance, 2, north, -east))
    return (
        math.degrees(course) % 360,
        math.degrees(math.atan2(sideways_sd_mps, speed_mps)),
        speed_mps,
        math.sqrt(_variance(covariance, 2, east, north)),
    )
