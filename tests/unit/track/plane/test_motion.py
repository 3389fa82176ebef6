import numpy as np
import pytest
from scipy.stats import multivariate_normal
from seastare.stages.records.stream import turn_deg
from seastare.stages.track.plane.beams import Reading, bearing_of, outshines
from seastare.stages.track.plane.kalman import (
    STEADY_MPS2,
    TOSS,
    TOSSED_SHARE,
    PlanePlot,
    Prior,
    fit,
)
from seastare.stages.track.plane.motion import Motion


def plot_of(time_s, place, velocity, noise=(0, 0, 0), blind_mps=0.0):
    """Places and velocities are north + j east."""
    closing_mps = -(velocity * np.conj(place)).real / abs(place) + 0.7 * noise[2]
    if blind_mps:
        closing_mps = (closing_mps + blind_mps / 2) % blind_mps - blind_mps / 2
    bearing_deg = (np.angle(place, deg=True) + 0.2 * noise[1]) % 360
    values = time_s, abs(place) + 6 * noise[0], 6, bearing_deg, 0.2, closing_mps, 0.7, blind_mps
    return PlanePlot(*map(float, values))


@pytest.mark.parametrize("seed", range(5))
def test_a_steady_update_is_the_textbook_one(seed):
    rng = np.random.default_rng(seed)
    place, velocity = 1500 * np.exp(7j * rng.random()), 5 * np.exp(7j * rng.random())
    first = Motion.begun(plot_of(0, place, velocity, rng.normal(size=3)))
    plot = plot_of(8, place + 8 * velocity, velocity, rng.normal(size=3))
    state, covariance = np.array(first.state), np.array(first.covariance)
    # With this `manoeuvring`, the chance of a manoeuvre is next to none.
    fitted = fit(state, covariance, Prior(8.0, 0.0, False, -0.03 / 0.67 + 1e-12, 1.0, 25.0), plot)

    step = np.kron([[1, 8], [0, 1]], np.eye(2))
    drift = STEADY_MPS2**2 * np.kron([[8**3 / 3, 8**2 / 2], [8**2 / 2, 8]], np.eye(2))
    state, covariance = step @ state, step @ covariance @ step.T + drift
    east, north = np.sin(np.radians(plot.bearing_deg)), np.cos(np.radians(plot.bearing_deg))
    seen = np.array([[east, north, 0, 0], [north, -east, 0, 0], [0, 0, east, north]])
    miss = [plot.range_m, 0, -plot.closing_mps] - seen @ state

    def spread_for(variance):
        errors = np.diag([6**2, (plot.range_m * np.radians(0.2)) ** 2, variance])
        return seen @ covariance @ seen.T + errors

    shares, variances = np.array([1 - TOSSED_SHARE, TOSSED_SHARE]), np.array([0.7, 0.7 * TOSS]) ** 2
    densities = shares * [multivariate_normal(cov=spread_for(each)).pdf(miss) for each in variances]
    assert fitted.log_density == pytest.approx(np.log(densities.sum()))
    gain = covariance @ seen.T @ np.linalg.inv(spread_for(np.average(variances, weights=densities)))
    np.testing.assert_allclose(fitted.state, state + gain @ miss, atol=1e-6)
    np.testing.assert_allclose(fitted.covariance, covariance - gain @ seen @ covariance, atol=1e-6)


def test_the_stated_deviations_cover_the_errors_at_any_bearing_and_alias():
    rng, scaled = np.random.default_rng(1), []
    for _ in range(200):
        place = 2500 * np.exp(7j * rng.random())
        velocity = rng.uniform(3, 14) * np.exp(7j * rng.random())
        plots = [
            plot_of(time_s, place + time_s * velocity, velocity, rng.normal(size=3), 16.0)
            for time_s in range(0, 61, 10)
        ]
        motion = Motion.begun(plots[0])
        for plot in plots[1:]:
            motion = motion.updated(plot, 25.0)
        polar, moving, place = motion.polar(65), motion.velocity(65), place + 65 * velocity
        scaled.append(
            [
                (polar.range_m - abs(place)) / polar.range_sd_m,
                turn_deg(polar.bearing_deg - np.angle(place, deg=True)) / polar.bearing_sd_deg,
                turn_deg(moving.course_deg - np.angle(velocity, deg=True)) / moving.course_sd_deg,
                (moving.speed_mps - abs(velocity)) / moving.speed_sd_mps,
            ]
        )
    assert np.abs(scaled).max() < 4
    assert all(0.4 < rms < 1.1 for rms in np.std(scaled, 0))


def readings(true_deg, beams_deg, peak=0.0):
    return [Reading(each % 360, peak - 5.53 * ((each - true_deg) / 1.5) ** 2) for each in beams_deg]


@pytest.mark.parametrize("true_deg", [-0.4, -0.1, 0.2, 0.37])
def test_a_bearing_is_finer_than_the_beam_across_north_and_at_a_sectors_edge(true_deg):
    for beams_deg in (np.arange(-3, 3.1, 0.75), [-0.75, 0.75], [-0.4, 0.35, 1.1]):
        bearing_deg, sd_deg = bearing_of(readings(true_deg, beams_deg), 1.5)
        assert abs(turn_deg(bearing_deg - true_deg)) < 0.15 < sd_deg < 0.35


def test_one_bearing_gives_itself_and_the_beams_width():
    assert bearing_of([Reading(77.0, 3.0)], 3.0) == (77, pytest.approx(1.04, abs=0.01))


def test_a_sidelobe_is_outshone_but_not_a_neighbour_or_a_fade():
    ship = readings(10, [9.25, 10, 10.75], peak=10.0)
    assert outshines(ship, Reading(12.4, 10 - 26 * 0.23), 1.5)
    assert not outshines(ship, Reading(14.0, 10 - 15 * 0.23), 1.5)
    assert not outshines(ship[1:2], Reading(10.2, -20.0), 1.5)
