"""The detect, track and retrain maths together, on short simulated seas."""

import numpy as np
import pytest
from seastare.stages.detect.detector import Detector
from seastare.stages.records.commands import Retrain, RollBack, SetMasks, SetPfa
from seastare.stages.retrain import job
from seastare.stages.retrain.job import InlineRetrainer
from seastare.tools import api
from support import as_lines, boat, confirmed, floater, noise, simulated

NO_RETRAINING = api.load_settings(retrain={"enabled": False})


def events(run, name):
    return [event for event in run.events if event["event"] == name]


def passed(run, start_s=0, stop_s=1e9):
    chosen = (run.pulse >= 1000 * start_s) & (run.pulse < 1000 * stop_s)
    return (run.score > run.cell_threshold)[chosen]


def test_a_change_of_sea_is_followed_and_a_target_is_not_learnt():
    seas = [{"state": "calm"}, {"state": "moderate", "start_s": 50}]
    run = api.detect(
        simulated(130, 128, seas, [floater(40, 3)], seed=1), api.load_settings(pfa=1e-2)
    )
    clutter = np.delete(passed(run, 80), range(38, 43), 1)
    assert clutter.mean() == pytest.approx(1e-2, rel=0.3)
    assert passed(run, 80)[:, 40].mean() > 0.9
    [change] = events(run, "sea_changed")
    first, second, third = events(run, "retrain_triggered")
    assert "3 times the clutter" in third["reason"]
    assert 50 < change["time_s"] < 65 and (first["trigger"], second["trigger"]) == ("age", "drift")
    swaps = events(run, "model_swapped")
    assert {each["pulse"] - 10_240 for each in swaps} >= {first["pulse"], second["pulse"]}
    swap = swaps[-1]
    models = {
        line["pulse"] >= swap["pulse"] for line in run.detections if line["model"] == swap["model"]
    }
    assert models == {True}


def test_detections_are_provisional_until_calibrated(harbour):
    run = api.detect(api.open_recording(harbour, stop_s=15))
    flags = [line["provisional"] for line in run.detections]
    assert flags[0] and not flags[-1] and flags == sorted(flags, reverse=True)


def test_the_detections_are_the_scores_over_their_own_thresholds():
    run = api.detect(simulated(40, 64, "bursty", seed=10), api.load_settings(pfa=1e-2))
    windows, cells = np.nonzero(passed(run))
    assert [(line["pulse"], line["cell"], line["threshold"]) for line in run.detections] == [
        *zip(run.pulse[windows], cells, run.cell_threshold[windows, cells], strict=True)
    ]
    assert run.threshold.shape == run.pulse.shape and len(set(run.cell_threshold[-1])) > 1


def test_results_use_no_later_pulse(harbour):
    short, long = (api.detect(api.open_recording(harbour, stop_s=stop)) for stop in (40, 50))
    assert events(short, "model_swapped")
    assert short.detections == long.detections[: len(short.detections)]
    np.testing.assert_array_equal(short.score, long.score[: len(short.score)])


def test_a_score_is_the_windows_own(harbour):
    frozen = api.load_settings(frozen=True)
    whole, late = (
        api.detect(api.open_recording(harbour, start_s=s, stop_s=12), frozen) for s in (0, 5.12)
    )
    np.testing.assert_array_equal(whole.score[20:], late.score)


@pytest.mark.parametrize("speed_mps", [2, -8, 15])
def test_a_boat_keeps_one_track(speed_mps):
    run = api.detect(simulated(40, 96, targets=[boat(48, speed_mps)], seed=2), NO_RETRAINING)
    [track] = confirmed(run.tracks).values()
    times = np.array([line["time_s"] for line in track])
    true_m = 2574 + 48 * 15 - speed_mps * (times + 0.256)
    assert times[0] < 3 and times[-1] > 38 and np.diff(times).max() <= 1
    assert np.abs([line["range_m"] for line in track] - true_m).max() < 15
    assert [line["speed_mps"] for line in track[8:]] == pytest.approx(
        [speed_mps] * len(track[8:]), abs=0.7
    )
    assert run.tracks[-1]["state"] == "ended"


def test_crossing_targets_keep_their_tracks():
    targets = [boat(60, 6), boat(30, -4), floater(38)]
    run = api.detect(simulated(90, 96, targets=targets, seed=3), NO_RETRAINING)
    ends = sorted((track[0]["cell"], track[-1]["cell"]) for track in confirmed(run.tracks).values())
    np.testing.assert_allclose(ends, [(30, 54), (38, 38), (60, 24)], atol=1)


def test_a_long_ship_is_one_track_of_its_length():
    run = api.detect(
        simulated(30, 128, targets=[boat(70, 7, 15, length_m=300)], seed=4), NO_RETRAINING
    )
    [track] = confirmed(run.tracks).values()
    assert np.median([line["extent_m"] for line in track]) == pytest.approx(300, rel=0.2)


def test_a_track_ends_after_its_target():
    run = api.detect(simulated(40, targets=[floater(6, stop_s=15)], seed=5), NO_RETRAINING)
    [track] = confirmed(run.tracks).values()
    assert 14 < track[-1]["time_s"] < 30


def test_land_is_one_stationary_track_until_it_is_masked():
    samples = simulated(25, 32, seed=6).read()
    samples[:, 20] += 80
    recording = api.from_array(samples, 1000, first_range_m=1000, cell_spacing_m=15)
    [track] = confirmed(api.detect(recording, NO_RETRAINING).tracks).values()
    assert track[-1]["stationary"] and track[-1]["cell"] == 20
    masked = api.detect(recording, api.load_settings(track={"mask_m": [(1295, 1305)]}))
    assert not confirmed(masked.tracks) and all(line["cell"] != 20 for line in masked.detections)


def test_a_spur_in_every_cell_is_learnt_and_floods_nothing():
    samples = simulated(100, 64, "calm", seed=7).read()
    samples[30_000:] += 1.5 * np.exp(2j * np.pi * 0.31 * np.arange(70_000))[:, None].astype("c8")
    run = api.detect(api.from_array(samples, 1000), api.load_settings(pfa=1e-2, front_end=False))
    assert events(run, "sea_changed")
    assert passed(run, 60).mean() < 2e-2 and len(confirmed(run.tracks)) <= 2


def test_noise_and_dead_cells_give_the_set_rate():
    samples = noise(90_000, 40)
    samples[:, 3], samples[::1000, 9] = 0, np.nan
    run = api.detect(api.from_array(samples, 1000), api.load_settings(pfa=1e-2))
    assert np.isneginf(run.score[:, 3]).all() and not np.isnan(run.score).any()
    assert passed(run, 30).mean() == pytest.approx(1e-2, rel=0.4)


def operated(recording, retrainer, orders):
    settings = api.Settings()
    detector = Detector(settings, recording.stream, api.general_model(settings, 1000.0), retrainer)
    for step, window in enumerate(api.describe(recording, settings, int)):
        if step in orders:
            detector.obey(orders[step])
        detector.step(*window)
    return detector


def test_an_operator_retrains_rolls_back_masks_and_sets_the_rate():
    orders = {
        150: Retrain(),
        210: RollBack(),
        215: SetPfa(0.05),
        220: SetMasks(mask_cells=((0, 9),)),
    }
    detector = operated(simulated(70, 48, seed=8), InlineRetrainer(api.Settings()), orders)
    results = as_lines(detector.findings)
    assert [e["trigger"] for e in events(results, "retrain_triggered")] == ["age", "operator"]
    first, second, back = events(results, "model_swapped")
    assert (back["previous"], back["model"]) == (second["model"], first["model"])
    assert len(events(results, "command")) == 4
    late = [line["cell"] for line in results.detections if line["pulse"] >= 220 * 256]
    assert min(late) >= 10 and len(late) == pytest.approx(0.05 * 38 * 52, rel=0.5)


def test_a_worse_candidate_is_rejected(monkeypatch):
    """The candidate is taught that clutter is the target."""
    train = job.Trainer.train
    monkeypatch.setattr(
        job.Trainer,
        "train",
        lambda self, fit, control, origin, base: train(
            self, type(fit)(*fit[::-1]), control, origin
        ),
    )
    detector = operated(simulated(40, 48, seed=9), InlineRetrainer(api.Settings()), {})
    [rejection] = events(as_lines(detector.findings), "model_rejected")
    assert "worse" in rejection["reason"] and detector.model.origin == "simulator"


def test_a_model_that_flatters_a_new_sea_does_not_flood():
    seas = [{"state": "spiky"}, {"state": "swell", "start_s": 60}]
    run = api.detect(simulated(100, 64, seas, seed=12))
    [changed, *_] = (event["time_s"] for event in run.events if event["event"] == "sea_changed")
    after = [line for line in run.detections if changed + 2 < line["time_s"] < changed + 22]
    assert changed < 75 and len(after) < 20  # five are expected
