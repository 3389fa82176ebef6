"""One track's Kalman filter, against the same filter in matrices."""

import numpy as np
import pytest
from seastare.stages.track.plots import Plot
from seastare.stages.track.track import (
    ACCELERATION_MPS2,
    DOPPLER_ERROR_MPS,
    PLOT_ERROR_CELLS,
    Track,
)
from tracking import STEP_S, radar, scales_of


def plot_at(cell, doppler_hz=0.0):
    return Plot(round(cell), round(cell), cell, 1.0, doppler_hz, 4.0, 0.0)


@pytest.mark.parametrize("rf_ghz", [None, 9.39])
def test_the_filter_is_the_textbook_one(rf_ghz):
    """Doppler is a second measurement only where the carrier is known."""
    rng, scales = np.random.default_rng(0), scales_of(radar(prf_hz=4000, rf_ghz=rf_ghz))
    track = Track(1, 0.0, 10.0, 0.2, 0.004, 0.0, 1.0)
    state, covariance = np.array([10.0, 0.2]), np.diag([1, 0.004])
    motion = np.array([[1, STEP_S], [0, 1]])
    drift = np.diag([0, STEP_S * (ACCELERATION_MPS2 / 15) ** 2])
    errors = np.diag([PLOT_ERROR_CELLS, DOPPLER_ERROR_MPS / 15]) ** 2
    seen = np.eye(2)[: 2 if rf_ghz else 1]
    for step in range(40):
        cell, rate = rng.normal([10 + 0.2 * STEP_S * step, 0.2], [0.5, 0.01])
        track.predict(STEP_S, scales)
        track.update(plot_at(cell, -rate * 15 * scales.hz_per_mps), scales)
        state, covariance = motion @ state, motion @ covariance @ motion.T + drift
        gain = covariance @ seen.T @ np.linalg.inv(seen @ (covariance + errors) @ seen.T)
        state += gain @ seen @ ([cell, rate] - state)
        covariance -= gain @ seen @ covariance
    np.testing.assert_allclose([track.cell, track.rate], state)
    variances = [track.cell_variance, track.cross_variance, track.rate_variance]
    np.testing.assert_allclose(variances, covariance[np.triu_indices(2)])


def test_a_plot_that_jumps_cannot_drive_the_speed_past_the_limit():
    scales, track = scales_of(radar(rf_ghz=None)), Track(1, 0.0, 10.0, 0.0, 25.0, 0.0, 1.0)
    track.predict(STEP_S, scales)
    track.update(plot_at(50), scales)
    assert track.closing_mps(scales) == pytest.approx(-25)


def test_a_few_stray_dopplers_leave_the_speed_alone_and_more_replace_it():
    scales = scales_of(radar())
    track, speeds_mps = Track.begun(1, 0.0, plot_at(10), scales), []
    for _ in range(4):
        track.update(plot_at(10, 3 * scales.hz_per_mps), scales)
        speeds_mps.append(track.closing_mps(scales))
    assert speeds_mps == pytest.approx([0, 0, 0, 3])
