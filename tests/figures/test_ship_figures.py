"""The runs behind the figures in docs/ships.md."""

import json
import time
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace
from seastare.stages.classify.ship.dataset import list_labelled, survey
from seastare.stages.classify.ship.model import load_ship_model
from seastare.stages.classify.ship.scoring import evaluate
from seastare.stages.classify.ship.settings import load_ship_settings
from seastare.stages.classify.ship.simulated import random_target
from seastare.stages.publish.files.results import read_lines
from seastare.stages.records.results import Classification, TrackReport
from seastare.stages.simulator.vessels import ALL_DESIGNS, STRANGERS
from seastare.tools import api
from seastare.tools.evaluate.against_truth import final_classes
from support import data, scenario, seastare, write_scenario

pytestmark = [pytest.mark.figures, pytest.mark.timeout(4 * 3600)]
HELD_OUT = ("T72", "ZIL131", "ZSU_23_4")
KEYS = "accuracy mean_recall auroc oscr macro_f1 known_accepted unknown_rejected open_errors"


def show(name, found):
    figures = (f"{key} {found[key]:.4g}" for key in KEYS.split() if found[key] is not None)
    print(f"\n{name} | {' | '.join(figures)}", end="", flush=True)


class Trial:
    """One training of the trunk, whose later steps can be varied."""

    def __init__(self, name, train, test, config, **changes):
        from seastare.stages.classify.ship.training import Training

        self._name, self._test = name, list_labelled(test, "test")
        self._settings, folder = (
            load_ship_settings(config, **changes),
            list_labelled(train, "train"),
        )
        wall_s, cpu_s = time.monotonic(), time.process_time()
        self._training = Training(folder, survey(folder), self._settings)
        model = self._training.train()
        print(
            f"\n{name}: {time.monotonic() - wall_s:.0f} s, {time.process_time() - cpu_s:.0f} s of"
            f" CPU; {model.arrays['held_out/right'].mean():.1%} right on held-out training images",
            end="",
        )
        self.found = self._measure(name, model)

    def varied(self, **changes):
        model = self._training.finish(replace(self._settings, **changes))
        return self._measure(f"{self._name}, {changes}", model)

    def _measure(self, name, model):
        found = evaluate(model, model.trace(self._test.images()), self._test.labels).as_json()
        for score, figures in found["by_score"].items():
            show(f"{name} | {score}", figures)
        print(f"\n{name} | M | {found['separability']}", end="", flush=True)
        return found


def assert_int8_costs_little(trial):
    plain = trial.varied(int8=False)
    assert trial.found["accuracy"] >= plain["accuracy"] - 0.01
    assert trial.found["auroc"] >= plain["auroc"] - 0.01


@pytest.fixture
def seven(tmp_path):
    for folder in data("mstar/train").iterdir():
        if folder.name not in HELD_OUT:
            (tmp_path / folder.name).symlink_to(folder)
    return tmp_path


def by_command(folder, out, seed=0):
    seastare("ship", "train", folder, "--out", out / "m.zip", "--seed", seed, timeout=3600)
    report = seastare("ship", "evaluate", out / "m.zip", folder, "--json", "--out", out / "m.png")
    show(folder.name, found := json.loads(report.stdout))
    print(f"\n{found['by_openness']}\n{found['confusion']}\n{found['separability']}")
    assert load_ship_model(out / "m.zip").card.trained_on == "recordings"
    return found


def test_photographs(tmp_path):
    found = by_command(data("ships"), tmp_path)
    assert found["accuracy"] >= 0.95 and found["mean_recall"] >= 0.87 and found["auroc"] >= 0.94


@pytest.mark.parametrize("config", ["camera", "quick"])
def test_rivals_and_ablations(config):
    given = data("ships"), data("ships"), config
    ours = Trial(config, *given)
    plain = Trial(f"{config}, no centre loss", *given, centre_loss=0).found["by_score"]
    if config == "quick":
        Trial("quick, no transformer", *given, transformer=False)
    assert_int8_costs_little(ours)
    rivals = [plain[name] for name in ("softmax", "logit", "openmax", "meta")]
    rivals.append(ours.found["by_score"]["softmax"])  # the centre loss alone
    assert ours.found["open_errors"] < min(each["open_errors"] for each in rivals)


def test_ten_sar_classes(tmp_path):
    found = by_command(data("mstar"), tmp_path)
    assert found["accuracy"] >= 0.99 and (np.diff([*found["separability"].values()]) < 0).all()
    accepted = [1 - row[-1] / sum(row) for row in found["confusion"].values()]
    assert found["known_accepted"] >= 0.9 and min(accepted) >= 0.7


def test_measured_sar_ships(tmp_path):
    found = [by_command(data("sar-ships"), tmp_path / str(seed), seed) for seed in range(3)]
    assert np.mean([each["accuracy"] for each in found]) >= 0.8


def test_three_unknown_sar_classes(seven):
    trial = Trial("sar", seven, data("mstar"), "sar")
    assert trial.found["unknown_classes"] == list(HELD_OUT) and trial.found["auroc"] >= 0.98
    assert_int8_costs_little(trial)


def test_the_separability_loss(seven):
    def last_m(weight, scheme):
        changes = {"epochs": 12, "separability": weight, "separability_scheme": scheme}
        trial = Trial(f"{weight} {scheme}", seven, data("mstar"), "sar", **changes)
        return trial.found["separability"]["layer 4"]

    without = last_m(0, "layers")
    found = [last_m(weight, scheme) for scheme in ("layers", "mean") for weight in (0.01, 0.5)]
    assert min(found) < without


def test_simulated_chips(tmp_path):
    seastare("ship", "simulate", "--strangers", "--seed", 1, "--out", tmp_path, timeout=1800)
    found = json.loads(seastare("ship", "evaluate", "simulator", tmp_path, "--json").stdout)
    for score, figures in found["by_score"].items():
        show(score, figures)
    assert found["accuracy"] >= 0.9 and found["auroc"] >= 0.94


def test_tracks_end_with_the_right_class(tmp_path):
    rng, ends = np.random.default_rng(7), Counter()
    for index, sea in enumerate(["calm", "swell", "moderate", "rough", "spiky"] * 2):
        targets = [
            random_target(kind, rng) | {"cell": 300 + 500 * place}
            for place, kind in enumerate(rng.permutation(list(ALL_DESIGNS)).tolist())
        ]
        table = scenario(16, 3100, sea, targets, 800 + index, cell_spacing_m=1.0)
        path, out = write_scenario(tmp_path / "s.toml", table), tmp_path / "out"
        seastare("replay", path, "--out", out, "--overwrite", "--ship-model", "simulator")
        truth = api.open_recording(path).contents.truth()
        found = final_classes(
            read_lines(out, "tracks", TrackReport),
            read_lines(out, "classifications", Classification),
            truth,
            30,
            "ship",
        )
        assert len(found.keys() - {""}) == len(targets)
        ends.update(
            (name.rpartition("-")[0], label)
            for name in found.keys() - {""}
            for label in found[name]
        )
    print(f"\n{sorted(ends.items())}")
    right = sum(
        n
        for (kind, label), n in ends.items()
        if label == ("unknown" if kind in STRANGERS else kind)
    )
    assert right >= 0.85 * ends.total()
