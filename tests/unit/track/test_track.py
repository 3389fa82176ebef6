"""One track's Kalman filter, against the same filter in matrices."""

import numpy as np
import pytest
from seastare.stages.track.plots import Plot
from seastare.stages.track.track import PLOT_ERROR_CELLS, Track


def plot_at(cell, doppler_hz=0.0):
    return Plot(round(cell), round(cell), cell, 1.0, doppler_hz, 4.0)


def test_the_filter_is_the_textbook_one():
    rng, seconds, acceleration = np.random.default_rng(0), 0.25, 0.1
    track = Track(1, 0.0, 10.0, 0.0, 0.5, 0.0, 1.0)
    state, covariance = np.array([10.0, 0]), np.diag([1, 0.5])
    motion = np.array([[1, seconds], [0, 1]])
    for cell in 10 + 0.1 * np.arange(40) + rng.normal(0, 0.5, 40):
        track.predict(seconds, acceleration)
        track.update(plot_at(cell), 1000, max_rate=10)
        state = motion @ state
        covariance = motion @ covariance @ motion.T + np.diag([0, seconds * acceleration**2])
        gain = covariance[0] / (covariance[0, 0] + PLOT_ERROR_CELLS**2)
        state += gain * (cell - state[0])
        covariance -= np.outer(gain, covariance[0])
    np.testing.assert_allclose([track.cell, track.rate], state)
    variances = [track.cell_variance, track.cross_variance, track.rate_variance]
    np.testing.assert_allclose(variances, covariance[np.triu_indices(2)])


def test_a_plot_that_jumps_cannot_drive_the_rate_past_the_limit():
    track = Track(1, 0.0, 10.0, 0.0, 25.0, 0.0, 1.0)
    track.predict(0.25, 0.1)
    track.update(plot_at(50), 1000, max_rate=2)
    assert track.rate == 2


def test_the_range_rate_picks_the_alias():
    track = Track(1, 0.0, 10.0, -14 / 15, 0.01, -62.5, 1.0)
    assert track.speed_mps(15, 0.032, 1000) == pytest.approx(15)
