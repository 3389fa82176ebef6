"""The command line's options as keywords, and evaluations from Python."""

import json

import numpy as np
import pandas as pd
import pytest
from seastare.tools import api, cli
from seastare.tools.options import settings_from
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from support import floater, noise, simulated


@pytest.mark.parametrize(
    "keywords, words",
    [
        ({"window": 1024, "hop": np.int64(100)}, "--window 1024 --hop 100"),
        ({"window_s": 0.3, "config": "paper"}, "--window-s 0.3 --config paper"),
        ({"no_front_end": True, "frozen": True}, "--no-front-end --frozen"),
        ({"front_end": False, "frozen": False}, "--no-front-end"),
        ({"mask": "2,500-2,620"}, "--mask 2500-2620"),
        (
            {"mask": (1, 2), "zone_cells": [(3, 4), "7"]},
            "--mask 1-2 --zone-cells 3-4 --zone-cells 7",
        ),
        ({"false_tracks_per_hour": 3, "csv": True}, "--false-tracks-per-hour 3 --csv"),
        ({"feature": "mine:a"}, "--feature mine:a"),
        ({"features": {"window": 256}, "pfa": None}, "--window 256"),
    ],
)
def test_keywords_mean_what_the_options_do(keywords, words):
    arguments = cli.parse(["replay", "calm", *words.split()])
    assert api.load_settings(**keywords) == settings_from(arguments)


@pytest.mark.parametrize(
    "keywords, cause",
    [
        ({"widow": 1024}, "did you mean `window`"),
        ({"window": 12}, "the least is 128"),
        ({"window": "long"}, "window"),
        ({"device": "tpu"}, "auto, cpu, cuda"),
        ({"pol": "hh"}, "no option `pol`"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises(api.InputError, match=cause):
        api.load_settings(**keywords)


def test_keywords_are_laid_over_settings():
    recording = api.from_array(noise(4000, 16), prf=2000, start=0.5, site="44.6,-63.4")
    assert (recording.pulses, recording.stream.site) == (3000, (44.6, -63.4))
    table = api.features(recording, api.load_settings(hop=1000), window=2000)
    assert table.pulse.tolist() == [0, 1000]
    frame = pd.DataFrame(table.columns()).set_index(["pulse", "cell"])
    assert frame.loc[(1000, 3), "RAA"] == table.values[1, 3, table.names.index("RAA")]


@pytest.fixture(scope="module")
def late_floater():
    """It is there only from 20 s on."""
    return simulated(40, 24, targets=[floater(12, 10, start_s=20)])


def power(samples):
    return np.mean(np.abs(samples) ** 2, 0)


def test_users_detectors_join_the_comparison(late_floater):
    compare = [power, lambda samples: -power(samples), LogisticRegression(), GaussianNB]
    result = api.evaluate(late_floater, frozen=True, pfa=1e-2, compare=compare)
    frame = pd.DataFrame(result).set_index("detector")
    assert list(frame.index) == [
        "seastare",
        "power",
        "<lambda>",
        "LogisticRegression",
        "GaussianNB",
    ]
    assert frame.clutter_windows.nunique() == frame.target_windows.nunique() == 1
    assert frame.pd["<lambda>"] == 0 and frame.pd["power"] > 10 * frame.pfa["power"]
    assert frame.pd["LogisticRegression"] > 0.9
    assert set(pd.DataFrame(result.roc).detector) == set(frame.index)
    assert len(api.plot_roc(result).axes[0].lines) == 5


class Faulty:
    def __init__(self, score):
        self.score = score

    def fit(self, rows, labels):
        pass

    def decision_function(self, rows):
        return self.score(rows)


@pytest.mark.parametrize(
    "rival, cause",
    [
        (Faulty(lambda rows: rows), "Faulty.* the shape"),
        (Faulty(lambda rows: rows[:, 0] * np.nan), "Faulty.* NaN"),
        (Faulty(lambda rows: 1 / 0), "Faulty.* ZeroDivisionError"),
        ("sklearn.linear_model:LinearRegression", "LinearRegression has neither"),
        ("cfra", "knows no 'cfra'"),
    ],
)
def test_a_faulty_detector_is_named(rival, cause):
    sea = api.from_array(noise(6000, 16), 1000)
    with pytest.raises(api.InputError, match=cause):
        api.evaluate(sea, frozen=True, target_cells=[], compare=rival)


def test_a_part_is_held_to_the_truth_of_the_whole(late_floater, tmp_path, capsys):
    np.save(tmp_path / "sea.npy", late_floater.read())
    (tmp_path / "sea.truth.csv").write_text("file,start,stop,cells\nsea.npy,20,40,12\n")
    options = f"evaluate {tmp_path}/sea.npy --prf 1000 --frozen --start 15 --stop 25 --json"
    assert cli.main([*options.split(), "--out", str(tmp_path / "out"), "--plots", "pdf"]) == 0
    found = json.loads(capsys.readouterr().out)["results"][0]["protocols"]["held-out"]["seastare"]
    [row] = api.evaluate(tmp_path / "sea.npy", prf=1000, frozen=True, start=15, stop=25)
    assert row.target_windows == found["pd"]["of"] == 19 and row.pd == found["pd"]["rate"] > 0.8
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written == {"evaluation.json", "roc.csv", "roc.pdf"}
