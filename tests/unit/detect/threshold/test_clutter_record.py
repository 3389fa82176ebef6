"""The clutter record, against a plain list of what should be in it."""

import numpy as np
import pytest
from seastare.stages.detect.threshold import clutter_record
from seastare.stages.detect.threshold.clutter_record import SCORES, ClutterRecord, Entry
from seastare.stages.detect.threshold.regional_tails import JOINED
from seastare.stages.detect.threshold.regions import Regions
from seastare.stages.model.tail import BINS, to_bins

CELLS, QUARANTINE = 10, 12
REGIONS = Regions(CELLS, hz_per_mps=60)
ALL = np.ones(CELLS, bool)


def scores_of(steps, seed=0):
    return np.random.default_rng(seed).normal(size=(steps, CELLS)).astype(np.float32)


def push(record, scores, usable=ALL):
    """The one feature is the score itself, and a window above zero is closing."""
    regions = REGIONS.of(np.float32(100) * (scores > 0))
    return record.push(Entry(scores[:, None], scores, np.abs(scores), regions, usable, scores > 1))


def filled(scores, record=None):
    record = record or ClutterRecord(REGIONS, 1, QUARANTINE)
    for row in scores:
        push(record, row)
    return record


def assert_holds(record, scores):
    assert record.windows == scores.size
    expected = np.bincount(to_bins(scores).ravel(), minlength=BINS)
    whole, regional = record.histograms
    np.testing.assert_array_equal(whole[SCORES], expected)
    np.testing.assert_array_equal(regional.sum((0, 1)), expected.reshape(-1, JOINED).sum(1))


def test_a_window_counts_only_after_its_quarantine():
    scores, record = scores_of(QUARANTINE + 1), ClutterRecord(REGIONS, 1, QUARANTINE)
    *waiting, admitted = (push(record, row) for row in scores)
    assert waiting == [None] * QUARANTINE
    assert admitted.step == 0 and np.sum(admitted.alarms) == np.sum(scores[0] > 1)
    assert_holds(record, scores[0])


def test_no_window_is_left_out_for_scoring_high():
    scores = scores_of(40)
    scores[5, 3] = 25
    assert_holds(filled(scores), scores[:-QUARANTINE])


@pytest.mark.parametrize("seed", range(5))
def test_a_bar_reaches_back_through_the_quarantine_and_on_for_its_hold(seed):
    rng, scores = np.random.default_rng(seed), scores_of(150, seed)
    usable = rng.random(scores.shape) > 0.1
    record, expected = ClutterRecord(REGIONS, 1, QUARANTINE), usable.copy()
    for step, row in enumerate(scores):
        cells, hold = rng.random(CELLS) < 0.01, int(rng.integers(20))
        record.bar(cells, hold)
        expected[max(step - QUARANTINE, 0) : step + hold + 1, cells] = False
        push(record, row, usable[step])
    assert_holds(record, scores[:-QUARANTINE][expected[:-QUARANTINE]])


def test_each_window_counts_in_its_own_doppler_region():
    scores = scores_of(40)
    closing = np.sum(scores[:-QUARANTINE] > 0)
    [counts] = filled(scores).histograms.regional.sum(2).tolist()
    assert counts == [scores[:-QUARANTINE].size - closing, closing, 0, 0]


def test_what_waits_can_be_counted_without_being_admitted():
    scores = scores_of(20)
    record = filled(scores)
    histograms, windows = record.with_waiting(np.arange(CELLS) < 3)
    assert record.is_young and windows == histograms.regional.sum() == 8 * CELLS + QUARANTINE * 3
    assert_holds(record, scores[:-QUARANTINE])
    assert not filled(scores_of(60)).is_young


def test_a_change_of_sea_forgets_what_came_before_it():
    scores = scores_of(60)
    record = filled(scores)
    record.forget_before(30)
    assert_holds(record, scores[30:-QUARANTINE])
    record.forget_before(55)
    assert record.windows == 0 and push(record, scores[0]) is None


@pytest.mark.parametrize(("windows", "steps", "kept"), [(200, 5, 20), (200, 30, 30), (900, 5, 48)])
def test_trimming_keeps_both_the_windows_and_the_steps(windows, steps, kept):
    scores = scores_of(60)
    record = filled(scores)
    record.trim(windows, steps)
    assert_holds(record, scores[-QUARANTINE - kept : -QUARANTINE])


def test_the_record_is_bounded(monkeypatch):
    monkeypatch.setattr(clutter_record, "MAX_STEPS", 100)
    scores = scores_of(350)
    assert_holds(filled(scores), scores[-100:-QUARANTINE])


@pytest.mark.parametrize("prepared_at", [3, 57, 60])
@pytest.mark.parametrize("prepared_for", [np.cos, np.sin])
def test_preparing_for_a_model_changes_nothing(monkeypatch, prepared_at, prepared_for):
    monkeypatch.setattr(clutter_record, "FEATURE_WINDOWS", 10 * CELLS)
    scores, scorers = scores_of(60), {f: lambda x, f=f: f(x[..., 0]) for f in (np.cos, np.sin)}
    plain, prepared = filled(scores), filled(scores[:prepared_at])
    prepared.prepare(scorers[prepared_for])
    filled(scores[prepared_at:], prepared)
    for record in (plain, prepared):
        record.rescore(scorers[np.cos], fitted=range(48, 50))
    assert plain.windows and all(map(np.array_equal, plain.histograms, prepared.histograms))


def test_a_new_model_rescores_all_but_what_it_was_fitted_to():
    scores = scores_of(60)
    record = filled(scores)
    record.rescore(lambda values: values[..., 0] + 2, fitted=range(10, 20))
    assert_holds(record, np.delete(scores, range(10, 20), 0)[:-QUARANTINE] + 2)
