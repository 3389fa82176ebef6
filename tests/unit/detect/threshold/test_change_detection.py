"""Both tests for a change of sea: quiet on a steady one, and quick on a changed one."""

import numpy as np
import pytest
from seastare.stages.detect.threshold.change_detection import DriftTest, RateTest

STEPS_A_SECOND, HOUR = 4, 14_400


def first_rate_change(true_rates, windows=128, seed=0):
    """False alarms come in pairs, as overlapping windows give them."""
    passed = 2 * np.random.default_rng(seed).poisson(np.array(true_rates) * windows / 2)
    test = RateTest()
    for step, count in enumerate(passed.tolist()):
        if change := test.add(step, count, windows, 1e-2, 1):
            return step, change
    return None


@pytest.mark.parametrize("seed", range(3))
def test_a_rate_that_is_held_raises_nothing_in_an_hour(seed):
    assert first_rate_change([1e-2] * HOUR, seed=seed) is None


@pytest.mark.parametrize(("factor", "side"), [(4, "above"), (1 / 8, "below")])
def test_a_wrong_rate_is_found_and_dated(factor, side):
    step, change = first_rate_change([1e-2] * 400 + [factor * 1e-2] * 400)
    assert 400 < step < 400 + 20 * STEPS_A_SECOND
    assert change.trigger == "false_alarm_rate" and side in change.reason
    assert change.since == pytest.approx(400, abs=5 * STEPS_A_SECOND)


def test_one_flood_of_interference_is_no_change():
    assert first_rate_change([1e-2] * 100 + [1.0] * 3 + [1e-2] * 100) is None


def first_drift(shifts, cells=64, seed=0):
    """The second of two features moves by `shifts`, in standard deviations."""
    rng, test = np.random.default_rng(seed), DriftTest(("still", "moving"), STEPS_A_SECOND, 2)
    for step, shift in enumerate(shifts):
        clutter = (rng.normal(size=(cells, 2)) + np.array([0, shift])).astype(np.float32)
        if change := test.add(step, clutter, np.ones(cells, bool)):
            return step, change
    return None


@pytest.mark.parametrize("cells", [4, 64])
def test_steady_features_do_not_drift(cells):
    assert first_drift([0] * (HOUR // 4), cells) is None


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_feature_that_moves_is_named(shift):
    step, change = first_drift([0] * 400 + [shift] * 400)
    assert 400 < step < 400 + 12 * STEPS_A_SECOND
    assert change.trigger == "drift" and "moving" in change.reason
    assert 400 - 2 * STEPS_A_SECOND <= change.since <= step


def test_a_step_without_clutter_is_passed_over():
    assert first_drift([0] * 200, cells=0) is None
