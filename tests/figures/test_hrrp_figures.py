"""The runs behind the range-profile classifier's figures."""

import json

import numpy as np
import pytest
from seastare.stages.classify.hrrp.costs import read_costs
from seastare.stages.classify.hrrp.model import Classifier
from seastare.stages.classify.hrrp.scoring import evaluate
from seastare.stages.classify.hrrp.settings import load_hrrp_settings
from seastare.stages.classify.hrrp.simulated import simulated_profiles
from seastare.stages.publish.files.results import read_lines
from seastare.stages.records.results import Classification, TrackReport
from seastare.stages.simulator.vessels import DESIGNS
from seastare.tools import api
from seastare.tools.evaluate.against_truth import final_classes
from support import data, scenario, seastare, write_scenario

pytestmark = [pytest.mark.figures, pytest.mark.timeout(4 * 3600)]
CLASSES = sorted(DESIGNS)


def by_true_class(**costs):
    return np.array([[costs.get(name.split()[0], 1)] for name in CLASSES]) * (1 - np.eye(5))


MATRICES = {
    "maritime": read_costs("maritime", CLASSES),
    "small boats first": by_true_class(small=15),
    "by size": by_true_class(small=2, fishing=4, ferry=16, cargo=8),
}


@pytest.mark.parametrize(
    "counts", [[1400] * 5, [2000, 450, 2000, 550, 2000]], ids=["balanced", "imbalanced"]
)
def test_four_way_comparison(counts):
    """Test vessels, aspects and clutter are drawn afresh."""
    from msgspec.structs import replace
    from seastare.stages.classify.hrrp.training import Training

    test, found = simulated_profiles([1000] * 5, seed=2000), {}
    for seed in range(3):
        profiles = simulated_profiles(counts, seed=10 + seed)
        plain, weighted = (
            load_hrrp_settings("quick", seed=seed, loss=loss) for loss in ("ce", "csce")
        )
        ce = Training(profiles, 1 - np.eye(5), plain).train()
        for matrix, costs in MATRICES.items():
            csce = Training(profiles, costs, weighted).train()
            models = {
                "CE": Classifier(replace(ce.card, costs=csce.card.costs), ce.onnx, ce.arrays),
                "CE, pruned": Training(profiles, costs, plain).prune(ce),
                "CSCE": csce,
                "CSCE, pruned": Training(profiles, costs, weighted).prune(csce),
            }
            for name, model in models.items():
                scores = evaluate(model, test, [])
                ways = scores.most_probable, scores.least_cost
                row = [figure for way in ways for figure in (way.accuracy, way.total_cost)]
                found.setdefault(matrix, {}).setdefault(name, []).append(row)
    for matrix, rows in found.items():
        for name, row in rows.items():
            (right, cost, least_right, least_cost), spread = np.mean(row, 0), np.std(row, 0, ddof=1)
            print(
                f"\n{matrix} | {name} | {right:.1%} | {cost:.0f} ± {spread[1]:.0f}"
                f" | {least_right:.1%} | {least_cost:.0f}",
                end="",
            )
    for rows in found.values():
        ours = np.array(rows["CSCE, pruned"])
        accuracy, cost = np.mean(rows["CE"], 0)[:2]
        assert ours[:, 0].mean() >= accuracy - 0.015 and ours[:, 1].mean() < cost
        for other in map(np.array, rows.values()):
            assert ours[:, 1].mean() - other[:, 1].mean() <= ours[:, 1].std(ddof=1) + other[
                :, 1
            ].std(ddof=1)


def test_measured_profiles(tmp_path):
    accuracies = []
    for seed in range(3):
        seastare(
            "hrrp",
            "train",
            data("hrrp/mstar-train.npz"),
            "--out",
            tmp_path / f"{seed}",
            "--seed",
            seed,
            timeout=1800,
        )
        report = seastare(
            "hrrp", "evaluate", tmp_path / f"{seed}", data("hrrp/mstar-test.npz"), "--json"
        )
        accuracies.append(json.loads(report.stdout)["accuracy"])
    print(f"\n{accuracies}")
    assert np.mean(accuracies) >= 0.93


def test_tracks_end_with_the_right_class(tmp_path):
    rng, right = np.random.default_rng(7), []
    for index, sea in enumerate(["calm", "swell", "moderate", "rough", "spiky"] * 2):
        targets = [
            {
                "kind": kind,
                "cell": 300 + 500 * place,
                "length_m": float(np.exp(rng.uniform(*np.log(DESIGNS[kind].length_m)))),
                "scr_db": rng.uniform(*DESIGNS[kind].scr_db),
                "aspect_deg": (aspect := rng.uniform(-55, 55) + 180 * int(rng.integers(2))),
                "speed_mps": float(rng.uniform(1, 7) * np.cos(np.radians(aspect)))
                * (kind != "buoy"),
            }
            for place, kind in enumerate(rng.permutation(CLASSES * 2).tolist())
        ]
        path = write_scenario(
            tmp_path / "s.toml", scenario(14, 5100, sea, targets, 700 + index, cell_spacing_m=1.0)
        )
        seastare(
            "replay", path, "--out", tmp_path / "out", "--overwrite", "--hrrp-model", "simulator"
        )
        truth = api.open_recording(path).contents.truth()
        found = final_classes(
            read_lines(tmp_path / "out", "tracks", TrackReport),
            read_lines(tmp_path / "out", "classifications", Classification),
            truth,
            30,
        )
        print(f"\n{sea}: {found}", end="")
        assert len(found.keys() - {""}) == len(targets)
        right += [
            name.startswith(label) for name, labels in found.items() if name for label in labels
        ]
    print(f"\n{sum(right)} of {len(right)} tracks")
    assert np.mean(right) >= 0.9
