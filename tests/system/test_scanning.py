"""A turning antenna, through real processes."""

import json

import numpy as np
import pytest
from commands import command
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.simulator.scenario import make_scenario
from seastare.tools import api
from support import confirmed, finished, lines, seastare, started, summary, write_scenario

BEARINGS = [350, 5, 20]
STEPS = {
    "seconds": 45,
    "radar": {"cells": 32},
    "antenna": {"bearings_deg": BEARINGS, "dwell_s": [0.5, 2, 1], "slew_deg_per_s": 90},
    "sea": [{"state": "calm", "bearing_deg": 350}, {"state": "rough", "bearing_deg": 20}],
    "target": [
        {"kind": "floater", "cell": 9, "bearing_deg": each, "scr_db": 15} for each in (5, 20)
    ],
}
SWEEP = {
    "seconds": 24,
    "radar": {"cells": 16},
    "antenna": {"sector_deg": [355, 5]},
    "target": [{"kind": "floater", "cell": 8, "bearing_deg": 1, "scr_db": 15}],
}


def test_a_live_scan_its_recording_and_a_replay_agree_and_the_next_run_resumes(endpoint, tmp_path):
    scenario, out = write_scenario(tmp_path / "steps.toml", STEPS), tmp_path / "live"

    config = write_scenario(
        tmp_path / "settings.toml", {"pfa": 0.02, "retrain": {"enabled": False}}
    )

    def run_live(*feed_options, record=()):
        with started("simulate", scenario, "--bind", endpoint, "--speed", 0, *feed_options) as feed:
            done = seastare("run", endpoint, "--out", out, "--config", config, *record)
            finished(feed)
        return done.stderr

    run_live(record=("--record", out / "run"))
    detections, tracks, status = lines(out, "detections"), lines(out, "tracks"), summary(out)
    assert [round(each[-1]["bearing_deg"]) for each in confirmed(tracks).values()] == [5, 20]
    assert {round(line["bearing_deg"]) for line in detections} == set(BEARINGS)
    assert not [each for each in lines(out, "events") if each["event"].endswith("_changed")]
    assert status["scanning"] and len(status["sectors"]) == 3
    assert 0 < status["sectors"][0]["measured_pfa"] < 0.04

    again = tmp_path / "again"
    options = "--as-run", "--block", 97, "--workers", 2, "--scores", "--out", again
    seastare("replay", out / "run.sigmf-meta", *options)
    assert (lines(again, "detections"), lines(again, "tracks")) == (detections, tracks)
    replayed = api.detect(api.open_recording(scenario), api.load_settings(config))
    scores = np.load(again / "scores.npz")
    assert np.array_equal(scores["bearing_deg"], replayed.bearing_deg)
    assert set(scores["bearing_deg"].round()) == set(BEARINGS)
    assert [(each["pulse"], each["cell"]) for each in replayed.detections] == [
        (line["pulse"], line["cell"]) for line in detections
    ]

    assert json.loads((out / "state.json").read_text())["memory"]["sectors"]
    assert "its calibration" in run_live("--seconds", 5)
    assert {line["provisional"] for line in lines(out, "detections")} == {False}


def test_a_sweep_is_the_same_from_a_scenario_a_file_and_an_array(tmp_path):
    recording = simulated_recording(make_scenario(SWEEP))
    command("simulate", write_scenario(tmp_path / "a.toml", SWEEP), "--out", tmp_path / "a.npz")
    saved = dict(np.load(tmp_path / "a.npz"))
    array = api.from_array(saved.pop("samples"), **saved)
    first, *others = map(api.detect, (recording, api.open_recording(tmp_path / "a.npz"), array))
    assert set(first.pulses) == {368} and len(first.detections) > 3
    assert [each["event"] for each in first.events] == ["model_swapped"]
    assert all(other.detections == first.detections for other in others)


def test_evaluate_scores_a_scan_but_not_a_truth_that_ignores_its_bearing(tmp_path):
    scenario = write_scenario(tmp_path / "a.toml", SWEEP)
    [result] = api.evaluate(scenario, skip=0).results
    assert (result.tracks_by_target, result.false_tracks) == ({"floater-0": 1}, 0)
    with pytest.raises(api.InputError, match="wherever it points"):
        api.evaluate(scenario, target_cells="8")
    with pytest.raises(api.InputError, match="Give --window 368"):
        api.evaluate(scenario, sweep_scr="0")
