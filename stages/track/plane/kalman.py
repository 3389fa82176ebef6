"""A Kalman filter on range, bearing and radial speed.

The state is (east, north, east speed, north speed), in metres and seconds. Along and across a
plot's own bearing all three measurements are linear in it, so the filter needs no Jacobian.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel

Array = NDArray[np.float64]
# Where each pair begins in the state.
POSITION, VELOCITY = 0, 2

# The change of velocity to expect in a second, of a craft on passage and of one that manoeuvres.
STEADY_MPS2, MANOEUVRE_MPS2 = 0.05, 0.5
# The chances that a manoeuvre begins between two plots, and that one goes on.
MANOEUVRE_BEGINS, MANOEUVRE_GOES_ON = 0.03, 0.7
# However long the interval, a manoeuvre changes the velocity by about this much at most.
MANOEUVRE_MPS = 3.0
# A first plot says nothing of the speed across the beam. It is usually within the first of these,
# and for this share of craft it is within the second.
USUAL_CROSSING_MPS, FAST_CROSSING_MPS, FAST_SHARE = 3.5, 10.0, 0.1
# Closing speeds are spread as a Cauchy distribution of this half width, which ranks the aliases.
USUAL_CLOSING_MPS = 4.0
# The odds that a radar's I and Q are swapped, so that its Doppler has the wrong sign.
SWAPPED_ODDS = 0.02
# A steep wave tosses a small craft about. So this share of Dopplers is out by this many times more.
TOSSED_SHARE, TOSS = 0.2, 2.5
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


class Prior(NamedTuple):
    """What is known of a motion besides its state, `seconds` before a plot."""

    seconds: float
    blind_mps: float
    is_new: bool
    manoeuvring: float
    sense: float
    max_speed_mps: float


class Fit(NamedTuple):
    """A motion after a plot. `log_density` is the plot's, per square metre and metre a second."""

    log_density: float
    chi_square: float
    manoeuvring: float
    sense: float
    state: Array
    covariance: Array


@helper
def _manoeuvre_chance(manoeuvring: float) -> float:
    """Before the next plot, given that before the latest."""
    return MANOEUVRE_BEGINS + (MANOEUVRE_GOES_ON - MANOEUVRE_BEGINS) * manoeuvring


@helper
def _mean_acceleration_mps2(manoeuvring: float) -> float:
    return math.sqrt(STEADY_MPS2**2 + _manoeuvre_chance(manoeuvring) * MANOEUVRE_MPS2**2)


@kernel
def closing_density(closing_mps: float) -> float:
    """The share of targets, for each metre a second, that close at this speed."""
    return 1 / (math.pi * USUAL_CLOSING_MPS * (1 + (closing_mps / USUAL_CLOSING_MPS) ** 2))


@helper
def folded(value: float, period: float) -> float:
    """`value`, less the nearest multiple of `period`. A period of zero leaves it as it is."""
    return value - period * np.floor(value / period + 0.5) if period else value


@helper
def _spread(covariance: Array, first: int, east: float, north: float, variance: float) -> None:
    """Add `variance` in one direction, to the pair that begins at `first`."""
    covariance[first, first] += variance * east * east
    covariance[first, first + 1] += variance * east * north
    covariance[first + 1, first] += variance * east * north
    covariance[first + 1, first + 1] += variance * north * north


@helper
def _variance(covariance: Array, first: int, east: float, north: float) -> float:
    """In one direction, of the pair that begins at `first`."""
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
def begin(plot: PlanePlot) -> tuple[Array, Array]:
    bearing = math.radians(plot.bearing_deg)
    east, north = math.sin(bearing), math.cos(bearing)
    range_m, opening_mps = plot.range_m, -plot.closing_mps
    state = np.array([range_m * east, range_m * north, opening_mps * east, opening_mps * north])
    covariance = np.zeros((4, 4))
    _spread(covariance, POSITION, east, north, plot.range_sd_m**2)
    _spread(covariance, POSITION, north, -east, (range_m * math.radians(plot.bearing_sd_deg)) ** 2)
    closing_variance = (1 + TOSSED_SHARE * (TOSS**2 - 1)) * plot.closing_sd_mps**2
    _spread(covariance, VELOCITY, east, north, closing_variance)
    _spread(covariance, VELOCITY, north, -east, USUAL_CROSSING_MPS**2)
    return state, covariance


@helper
def _log_normal(error: float, variance: float) -> float:
    return -(error**2 / variance + math.log(2 * math.pi * variance)) / 2


@kernel
def _update(state: Array, covariance: Array, plot: PlanePlot, sense: float) -> tuple[float, float]:
    """Take the plot's three measurements in turn. Returns their log density and chi-square."""
    bearing = math.radians(plot.bearing_deg)
    east, north = math.sin(bearing), math.cos(bearing)
    across_sd_m = plot.range_m * math.radians(plot.bearing_sd_deg)
    measurements = (
        (POSITION, north, -east, 0.0, across_sd_m, 0.0),
        (POSITION, east, north, plot.range_m, plot.range_sd_m, 0.0),
        (VELOCITY, east, north, -sense * plot.closing_mps, plot.closing_sd_mps, plot.blind_mps),
    )
    log_density, chi_square = 0.0, 0.0
    for first, by_east, by_north, value, deviation, period in measurements:
        error = folded(value - by_east * state[first] - by_north * state[first + 1], period)
        predicted = _variance(covariance, first, by_east, by_north)
        variance = predicted + deviation**2
        log_measured = _log_normal(error, variance)
        if first == VELOCITY:
            tossed = predicted + (TOSS * deviation) ** 2
            log_tossed = _log_normal(error, tossed) + math.log(TOSSED_SHARE)
            log_measured = np.logaddexp(log_measured + math.log(1 - TOSSED_SHARE), log_tossed)
            variance += math.exp(log_tossed - log_measured) * (tossed - variance)
        cross = by_east * covariance[first] + by_north * covariance[first + 1]
        for row in range(4):
            state[row] += cross[row] * error / variance
            for column in range(4):
                covariance[row, column] -= cross[row] * cross[column] / variance
        chi_square += error**2 / variance
        log_density += log_measured
    return log_density, chi_square


@kernel
def _follow(
    state: Array, covariance: Array, prior: Prior, plot: PlanePlot, sense: float, log_odds: float
) -> Fit:
    """Update the motion as steady and as manoeuvring, and merge the two by their likelihoods."""
    steady, steady_covariance = state.copy(), covariance.copy()
    _predict(steady, steady_covariance, prior.seconds, STEADY_MPS2)
    log_steady, steady_chi_square = _update(steady, steady_covariance, plot, sense)

    turned, turned_covariance = state.copy(), covariance.copy()
    if prior.is_new:
        range_m = max(math.hypot(state[0], state[1]), 1e-6)
        _spread(
            turned_covariance,
            VELOCITY,
            state[1] / range_m,
            -state[0] / range_m,
            FAST_CROSSING_MPS**2,
        )
    _predict(turned, turned_covariance, prior.seconds, MANOEUVRE_MPS2)
    log_turned, turned_chi_square = _update(turned, turned_covariance, plot, sense)

    share = FAST_SHARE if prior.is_new else _manoeuvre_chance(prior.manoeuvring)
    log_turned += math.log(share)
    log_density = np.logaddexp(log_steady + math.log(1 - share), log_turned)
    share = math.exp(log_turned - log_density)
    for row in range(4):
        for column in range(4):
            apart = (turned[row] - steady[row]) * (turned[column] - steady[column])
            change = turned_covariance[row, column] - steady_covariance[row, column]
            steady_covariance[row, column] += share * (change + (1 - share) * apart)
    for row in range(4):
        steady[row] += share * (turned[row] - steady[row])
    chi_square = min(steady_chi_square, turned_chi_square)
    return Fit(log_odds + log_density, chi_square, share, sense, steady, steady_covariance)


@kernel
def fit(state: Array, covariance: Array, prior: Prior, plot: PlanePlot) -> Fit:
    """Update a motion with a plot, at the likeliest radial speed that its Doppler can stand for."""
    range_m = max(math.hypot(state[0], state[1]), 1e-6)
    east, north = state[0] / range_m, state[1] / range_m
    opening_mps = east * state[2] + north * state[3]
    aliases = int(2 * prior.max_speed_mps / prior.blind_mps) if prior.blind_mps else 0
    best = Fit(-np.inf, np.inf, 0.0, prior.sense, state, covariance)
    most = -np.inf
    for flip in range(1, -2 if prior.is_new else 0, -2):
        for alias in range(-aliases, aliases + 1):
            tried_mps = flip * opening_mps + alias * prior.blind_mps
            if alias and abs(tried_mps) > prior.max_speed_mps:
                continue
            tried = state.copy()
            tried[2] += (tried_mps - opening_mps) * east
            tried[3] += (tried_mps - opening_mps) * north
            odds = closing_density(tried_mps) / closing_density(opening_mps)
            log_odds = math.log(odds * (SWAPPED_ODDS if flip < 0 else 1.0))
            fitted = _follow(tried, covariance, prior, plot, flip * prior.sense, log_odds)
            if fitted.log_density > most:
                best = fitted
                most = fitted.log_density
    return best


@kernel
def polar_ahead(
    state: Array, covariance: Array, seconds: float, manoeuvring: float
) -> tuple[float, float, float, float, float]:
    _predict(state, covariance, seconds, _mean_acceleration_mps2(manoeuvring))
    range_m = max(math.hypot(state[0], state[1]), 1e-6)
    east, north = state[0] / range_m, state[1] / range_m
    across_sd_m = math.sqrt(_variance(covariance, POSITION, north, -east))
    return (
        range_m,
        math.sqrt(_variance(covariance, POSITION, east, north)),
        math.degrees(math.atan2(east, north)) % 360,
        math.degrees(math.atan2(across_sd_m, range_m)),
        -east * state[2] - north * state[3],
    )


@kernel
def velocity_ahead(
    state: Array, covariance: Array, seconds: float, manoeuvring: float
) -> tuple[float, float, float, float]:
    _predict(state, covariance, seconds, _mean_acceleration_mps2(manoeuvring))
    course = math.atan2(state[2], state[3])
    east, north = math.sin(course), math.cos(course)
    speed_mps = math.hypot(state[2], state[3])
    sideways_sd_mps = math.sqrt(_variance(covariance, VELOCITY, north, -east))
    return (
        math.degrees(course) % 360,
        math.degrees(math.atan2(sideways_sd_mps, speed_mps)),
        speed_mps,
        math.sqrt(_variance(covariance, VELOCITY, east, north)),
    )
