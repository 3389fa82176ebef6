"""The long runs behind docs/figures.md. Each prints its figures and holds them to their bounds.

They are those that `make qualify` has no time for. The simulated ones go through `seastare replay`
with default settings, and count from the result files.
"""

import numpy as np
import pytest
from scipy import stats
from seastare.stages.publish.files.results import read_lines
from seastare.stages.records.results import TrackReport
from seastare.tools import api
from seastare.tools.evaluate.against_truth import tracks_by_target
from seastare.tools.evaluate.labels import label
from seastare.tools.evaluate.rates import measure, rate_text
from seastare.tools.qualify.measured import data_score
from support import (
    boat,
    confirmed,
    data,
    floater,
    lines,
    scenario,
    seastare,
    summary,
    write_scenario,
)

pytestmark = [pytest.mark.figures, pytest.mark.timeout(4 * 3600)]
SEAS = ["calm", "swell", "moderate", "rough", "spiky"]


class Run:
    def __init__(self, folder, table, *options):
        path = write_scenario(folder / "scenario.toml", table)
        self.out = folder / "out"
        seastare("replay", path, "--out", self.out, "--overwrite", *options, timeout=1800)
        recording = api.open_recording(path)
        self.stream, self.truth = recording.stream, recording.contents.truth()
        self.pulse = np.arange(0, recording.pulses - 511, 256)

    def rates(self, start_s, stop_s=np.inf):
        passed = np.zeros((len(self.pulse), self.stream.cells), np.float32)
        for line in lines(self.out, "detections"):
            passed[line["pulse"] // 256, line["cell"]] = 1
        labels, time_s = label(self.truth, self.pulse, self.stream, 512, 2), self.pulse / 1000
        return measure(passed, 0.5, labels, (time_s >= start_s) & (time_s < stop_s), time_s, 2, 0)

    def triggers(self):
        return [e for e in lines(self.out, "events") if e["event"] == "retrain_triggered"]


def show(what, rates):
    print(f"\n{what}: Pfa {rate_text(rates.pfa, '.3g')}, Pd {rate_text(rates.pd, '.2f')}")


@pytest.mark.parametrize(("pfa", "cells", "seconds"), [(1e-2, 14, 400), (1e-4, 128, 2200)])
@pytest.mark.parametrize("sea", SEAS)
def test_false_alarm_rate_is_held(tmp_path, sea, pfa, cells, seconds):
    table = scenario(seconds, cells, sea, [floater(6, -5)], seed=100 + cells + SEAS.index(sea))
    rates = Run(tmp_path, table, "--pfa", pfa).rates(30)
    show(f"{sea} at {pfa:g}, {cells} cells for {seconds} s, floater at -5 dB", rates)
    assert rates.pfa.of * pfa >= 100
    assert 1 / 1.5 < rates.pfa.rate / pfa < 1.5


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("calm", "spiky"),
        ("spiky", "calm"),
        ("calm", "moderate"),
        ("moderate", "rough"),
        ("rough", "swell"),
        ("swell", "moderate"),
    ],
)
def test_abrupt_change_of_sea(tmp_path, before, after):
    seas = [{"state": before}, {"state": after, "start_s": 120}]
    run = Run(tmp_path, scenario(270, 128, seas, [floater(40, -5)], seed=200 + SEAS.index(after)))
    rates, later = run.rates(150), [e for e in run.triggers() if e["time_s"] > 120]
    show(f"{before} to {after}, retrains at {[(e['time_s'], e['trigger']) for e in later]}", rates)
    assert 0.5e-3 < rates.pfa.rate < 2e-3
    assert later and later[0]["trigger"] != "age"


@pytest.mark.parametrize("cells", [14, 128])
@pytest.mark.parametrize("sea", SEAS)
def test_steady_sea_is_left_alone(tmp_path, sea, cells):
    run = Run(tmp_path, scenario(3600, cells, sea, seed=300 + SEAS.index(sea)))
    changes = [e["reason"] for e in lines(run.out, "events") if e["event"] == "sea_changed"]
    print(f"\n{sea}, {cells} cells for an hour: {changes}")
    assert len(changes) <= 1


@pytest.mark.parametrize(
    ("cells", "every", "resolution", "scr_db"),
    [(14, 14, 1, -5), (128, 128, 1, -5), (130, 10, 1, -5), (130, 10, 2, -3)],
)
def test_targets_are_not_learnt_as_clutter(tmp_path, cells, every, resolution, scr_db):
    targets = [floater(cell, scr_db) for cell in range(6, cells, every)]
    run = Run(tmp_path, scenario(600, cells, "moderate", targets, 400, resolution_cells=resolution))
    early, late = run.rates(60, 180), run.rates(480)
    show(f"{len(targets)} in {cells} cells, resolution {resolution}, minutes 2 and 3", early)
    show("the last two minutes", late)
    assert 0.5 <= early.pd.rate <= 0.9
    assert abs(late.pd.rate - early.pd.rate) <= 0.1


@pytest.mark.parametrize(("cells", "seconds"), [(14, 15_500), (2048, 530)])
def test_false_tracks(tmp_path, cells, seconds):
    counts = []
    for index, sea in enumerate(SEAS):
        run = Run(
            tmp_path, scenario(seconds / (5 if cells > 14 else 1), cells, sea, seed=500 + index)
        )
        counts.append(summary(run.out)["tracks_confirmed"])
    hours = seconds * (1 if cells > 14 else 5) / 3600
    print(f"\n{cells} cells, {hours * cells:.0f} cell-hours: {counts} false; {hours:.2f} allowed")
    assert sum(counts) <= stats.poisson.ppf(0.975, hours)


@pytest.mark.parametrize("sea", SEAS)
def test_tracks_are_quick_and_keep_their_ids(tmp_path, sea):
    targets = [boat(40, 2, -3), boat(130, 8, -3), boat(150, -15, -3), floater(10, -3)]
    run = Run(tmp_path, scenario(100, 256, sea, targets, seed=600 + SEAS.index(sea)))
    tracks = lines(run.out, "tracks")
    matched = tracks_by_target(read_lines(run.out, "tracks", TrackReport), run.truth, 2)
    by_id = confirmed(tracks)
    print(f"\n{sea}: {matched}")
    for index, target in enumerate(targets):
        [(track, time_s)] = matched[f"{target['kind']}-{index}"].items()
        speed = np.median([line["speed_mps"] for line in by_id[track]])
        assert by_id[track][-1]["time_s"] > 95
        assert time_s < 15 or target["kind"] == "boat"
        assert speed == pytest.approx(target.get("speed_mps", 0), abs=0.3)


def test_it_misses_half_as_much_of_the_measured_target_as_the_paper():
    test = data("ipix/dartmouth30-test.npy")
    ours, paper = (data_score(test, preset).readings[0].value for preset in ("default", "paper"))
    print(f"\ndefault {ours:.3f}, paper {paper:.3f}")
    assert ours >= 0.70
    assert 1 - ours <= (1 - paper) / 2
