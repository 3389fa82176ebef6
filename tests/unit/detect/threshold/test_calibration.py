"""The calibration's states, on scores whose tail is known exactly."""

import math
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from seastare.stages.detect.threshold.calibration import (
    Calibration,
    CalibrationState,
    SavedCalibration,
)
from seastare.stages.detect.threshold.clutter_record import ClutterRecord, Entry
from seastare.stages.detect.threshold.regional_tails import rate_interval
from seastare.stages.detect.threshold.regions import Regions
from seastare.stages.detect.threshold.timing import Timing
from seastare.stages.model.tail import fit_tail

CELLS = 100
ALL, REGIONS = np.ones(CELLS, bool), Regions(CELLS, hz_per_mps=60)
TIMING = Timing(window_s=0.5, step_s=0.25)


def clutter(shape, floor, seed=0):
    """A share exp(floor - level) of these scores exceeds a level."""
    return (floor + np.random.default_rng(seed).exponential(size=shape)).astype(np.float32)


def model(origin="simulator"):
    return SimpleNamespace(tail=fit_tail(clutter(100_000, -6)), neutral=-3.0, origin=origin)


def record_of(windows, floor, totals_scale=0.5):
    record, rng = ClutterRecord(REGIONS, 1, TIMING.quarantine), np.random.default_rng(1)
    for scores in clutter((TIMING.quarantine + windows // CELLS, CELLS), floor, seed=2):
        totals = rng.exponential(totals_scale, CELLS) * (rng.random(CELLS) < 0.03)
        regions = REGIONS.of(0 * scores)
        record.push(Entry(scores[:, None], scores, totals.astype(np.float32), regions, ALL, ~ALL))
    return record


def fit(calibration, record, likely_clutter=~ALL):
    calibration.fit(record, likely_clutter, 1e-3)
    return calibration.state is CalibrationState.COUNTED


def counted(windows=50_000, floor=-4, **more):
    calibration = Calibration(model(), REGIONS, TIMING)
    assert fit(calibration, record_of(windows, floor, **more))
    return calibration


def test_the_models_levels_hold_until_there_is_clutter_to_count():
    calibration = Calibration(model(), REGIONS, TIMING)
    assert not fit(calibration, record_of(200, -4))
    assert calibration.state is CalibrationState.FROM_MODEL and calibration.provisional
    assert calibration.tail == model().tail and calibration.save() is None


@pytest.mark.parametrize("pfa", [1e-2, 1e-3, 1e-5])
def test_counted_levels_give_the_set_rate(pfa):
    calibration = counted()
    assert calibration.state is CalibrationState.COUNTED and not calibration.provisional
    low, high = rate_interval(pfa, calibration.tail.windows)
    swath, thresholds = calibration.levels(pfa)
    assert low < math.exp(-4 - swath) < high
    assert thresholds[:, 0] == pytest.approx(swath, abs=0.01)


@pytest.mark.parametrize(("floor", "rise"), [(-3, 3), (-9, 0)])
def test_before_that_the_waiting_windows_can_raise_the_levels_but_not_lower_them(floor, rise):
    calibration = Calibration(model(), REGIONS, TIMING)
    before = calibration.levels(1e-2).swath
    assert not fit(calibration, record_of(0, floor), likely_clutter=ALL)
    assert calibration.provisional
    assert calibration.levels(1e-2).swath - before == pytest.approx(rise, abs=0.4)


def test_evidence_starts_where_a_twentieth_of_clutter_passes_and_never_under_neutral():
    assert counted(floor=-4).hit_levels == pytest.approx(-4 + math.log(20), abs=0.1)
    assert set(counted(floor=-9).hit_levels) == {model().neutral}


@pytest.mark.parametrize(("floor", "lift"), [(-1, 3), (-8, 0)])
def test_a_new_sea_lifts_the_levels_and_never_lowers_them(floor, lift):
    calibration = counted()
    calibration.sea_changed()
    for scores in clutter((10, CELLS), floor):
        calibration.observe(scores)
    fit(calibration, record_of(0, floor))
    assert calibration.state is CalibrationState.LIFTED
    assert calibration.lift == pytest.approx(lift, abs=0.2)
    assert fit(calibration, record_of(1000, floor))
    assert calibration.state is CalibrationState.COUNTED and calibration.lift == 0


@pytest.mark.parametrize("fresh", [True, False])
def test_saved_levels_hold_until_the_record_is_worth_more(fresh):
    before, after = counted(), Calibration(model(), REGIONS, TIMING)
    saved = msgspec.json.decode(msgspec.json.encode(before.save()), type=SavedCalibration)
    after.restore(saved, fresh)
    assert not fit(after, record_of(2000, -2))
    assert after.state is CalibrationState.RESTORED and after.provisional is not fresh
    assert after.levels(1e-3).thresholds == pytest.approx(before.levels(1e-3).thresholds)
    assert after.confirmation_level(1e-6) == before.confirmation_level(1e-6)
    assert fit(after, record_of(3000, -2))


def test_a_calibration_saved_without_regions_gives_them_all_its_one_threshold():
    calibration, tail = Calibration(model(), REGIONS, TIMING), counted().tail
    text = msgspec.json.encode({"tail": tail, "totals": None, "hit_level": 0.0})
    calibration.restore(msgspec.json.decode(text, type=SavedCalibration), fresh=True)
    assert set(calibration.levels(1e-3).thresholds.ravel()) == {tail.threshold(1e-3)}


def test_a_change_of_sea_puts_the_confirmation_level_back_to_that_of_a_cold_start():
    calibration = counted()
    calibration.sea_changed()
    cold = Calibration(model(), REGIONS, TIMING)
    assert calibration.confirmation_level(1e-6) == cold.confirmation_level(1e-6)


def test_a_model_that_was_fitted_here_is_not_provisional():
    calibration = counted()
    calibration.use_model(model("stream"))
    assert calibration.state is CalibrationState.FROM_MODEL and not calibration.provisional


def test_the_confirmation_level_starts_high_and_follows_the_sums_within_bounds():
    unknown = Calibration(model(), REGIONS, TIMING).confirmation_level(1e-6)
    short, usual, long, longer = (
        counted(totals_scale=scale).confirmation_level(1e-6) for scale in (0.1, 0.5, 1.5, 3)
    )
    assert usual == pytest.approx(0.5 * math.log(0.03 / 1e-6), abs=0.6)
    assert short <= usual < unknown and usual < long == longer


def test_the_confirmation_level_is_higher_at_l_band_before_any_sum_has_shown_it():
    x_band, l_band = (
        Calibration(model(), Regions(CELLS, hz_per_mps), TIMING).confirmation_level(1e-6)
        for hz_per_mps in (60, 8.7)
    )
    assert l_band > x_band + 3
