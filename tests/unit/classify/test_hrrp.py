import csv
import json
import shutil
import signal

import numpy as np
import pytest
from commands import command, refused
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.io import savemat
from seastare.pipeline.errors import InputError
from seastare.stages.classify.hrrp.aspects import ANY_ASPECT, ASPECTS_DEG, belief_from, belief_near
from seastare.stages.classify.hrrp.colony import search
from seastare.stages.classify.hrrp.costs import class_weights, read_costs
from seastare.stages.classify.hrrp.dataset import read_profiles, split
from seastare.stages.classify.hrrp.model import Classifier, load_classifier
from seastare.stages.classify.hrrp.profiles import prepare
from seastare.stages.classify.hrrp.scoring import evaluate
from seastare.stages.classify.hrrp.settings import HrrpSettings, SearchSettings, load_hrrp_settings
from seastare.stages.classify.hrrp.simulated import (
    MAX_ASPECT_DEG,
    fleet_profiles,
    simulated_profiles,
)
from seastare.stages.publish.files.results import read_lines
from seastare.stages.records.results import Classification, TrackReport
from seastare.tools import api
from seastare.tools.evaluate.against_truth import final_classes
from support import (
    confirmed,
    finished,
    lines,
    outputs,
    refusal,
    seastare,
    stages_of,
    started,
    summary,
    wait_for,
)


@pytest.fixture(scope="module")
def vessels():
    return simulated_profiles([116] * 5, seed=77)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def bumps(count=90, cells=40, seed=0):
    """One, two or three echoes, anywhere, in noise."""
    rng, labels = np.random.default_rng(seed), np.resize(["One", "=two", "three"], count)
    values = rng.rayleigh(0.1, (count, cells)).astype("f4")
    for row in range(count):
        values[row, rng.integers(cells - 12) + 5 * np.arange(row % 3 + 1)] += 1
    return values, labels


def test_the_default_preset_is_the_defaults():
    assert load_hrrp_settings("default") == HrrpSettings()


@given(st.sampled_from([40, 256, 1000]), st.integers(-8, 8), st.sampled_from([1e-12, 1, 1e12]))
def test_preparation_ignores_scale_and_shift(cells, shift, scale):
    profile = np.random.default_rng(cells).rayleigh(0.01, (1, cells)).astype("f4")
    profile[0, cells // 2 - 3 : cells // 2 + 2] += [1, 0.2, 0.1, 0.4, 0.7]
    moved = prepare(np.roll(profile, shift, 1) * np.float32(scale))
    assert moved.shape == (1, 256)
    np.testing.assert_allclose(moved, prepare(profile), atol=1e-3)


def test_length_alone_does_not_tell_the_classes_apart(vessels):
    from sklearn.model_selection import cross_val_score
    from sklearn.tree import DecisionTreeClassifier

    echo = vessels.values > 0.15 * vessels.values.max(1, keepdims=True)
    length = 256 - echo.argmax(1) - echo[:, ::-1].argmax(1)
    by_length = cross_val_score(
        DecisionTreeClassifier(max_depth=4), length[:, None], vessels.labels
    ).mean()
    model = load_classifier("simulator")
    chosen = model.answered(model(vessels.values, belief_from(ASPECTS_DEG < MAX_ASPECT_DEG)))
    right = np.array([*model.card.classes, "unknown"])[chosen] == vessels.labels
    in_noise = evaluate(model, vessels, [-10]).snr_sweep[0].least_cost.accuracy
    assert right.mean() > 0.9 > max(by_length, in_noise)


def test_probabilities_are_calibrated_and_the_decision_weighs_costs():
    model, fleet = load_classifier("simulator"), fleet_profiles([200] * 5, "varied", 77)
    classes = np.array(model.card.classes)
    accuracies = []
    for belief in (ANY_ASPECT, belief_near(fleet.aspect_deg)):
        probability = model(fleet.values, belief).probability
        accuracies.append(np.mean(classes[probability.argmax(1)] == fleet.labels))
        assert probability.max(1).mean() == pytest.approx(accuracies[-1], abs=0.03)
    assert accuracies[1] > accuracies[0] + 0.03
    card = replace(model.card, costs=read_costs("maritime", model.card.classes).tolist())
    doubtful = 0.8 * (classes == "buoy") + 0.2 * (classes == "small boat")
    assert classes[Classifier(card, model.onnx, model.arrays).decide(doubtful)] == "small boat"


def test_a_profile_like_nothing_in_training_is_unknown(vessels):
    model, cells = load_classifier("simulator"), np.arange(256)
    odd = np.array(
        [cells % 2, cells % 16 < 8, np.ones(256), np.zeros(256), 1 + np.sin(cells / 2.0)], "f4"
    )
    assert model(odd).strange.all() and model(vessels.values).strange.mean() < 0.01


def test_validation_keeps_each_vessel_on_one_side(vessels):
    held = split(vessels, 0.2, 0)
    assert not set(vessels.groups[held]) & set(vessels.groups[~held])
    assert np.unique(vessels.labels[held], return_counts=True)[1].tolist() == [24] * 5


def test_the_colony_finds_a_cheap_place_within_the_cap():
    tried = []

    def cost(channels):
        tried.append(channels)
        return float(np.abs(np.subtract(channels, (48, 100, 180, 400))).sum())

    best = search(
        (100, 200, 400, 800),
        cost,
        SearchSettings(cap=0.7, sources=10, cycles=20, patience=5),
        np.random.default_rng(0),
    )
    assert len(tried) == len(set(tried)) and (np.max(tried, 0) <= (70, 140, 280, 560)).all()
    assert cost(best) < 40


def test_every_format_gives_the_same_profiles(tmp_path):
    values, labels = bumps()
    np.savez(tmp_path / "a.npz", profiles=values, labels=labels)
    savemat(tmp_path / "a.mat", {"X": values.T * 1j, "y": labels.astype(object)})
    rows = [[label, *map(str, row)] for label, row in zip(labels, values, strict=True)]
    (tmp_path / "bare.csv").write_text("\n".join(";".join(row).replace(".", ",") for row in rows))
    named = [
        ["Class", *(f"c{n}" for n in range(40)), "vessel"],
        *([*row, f"v{n // 6}"] for n, row in enumerate(rows)),
    ]
    (tmp_path / "named.csv").write_text("Trial of 3 May\n" + "\n".join(map(",".join, named)))
    for name in ("a.npz", "a.mat", "bare.csv", "named.csv"):
        found = read_profiles(tmp_path / name)
        np.testing.assert_array_equal(found.values, values)
        assert found.labels.tolist() == labels.tolist()
    assert len(set(found.groups)) == 15


def test_costs_are_read_in_any_order(tmp_path):
    (tmp_path / "c.csv").write_text("Our costs\n;B;a\nA;2,5;0\nb ;0;7\n")
    costs = read_costs(str(tmp_path / "c.csv"), ["a", "b"])
    assert costs.tolist() == [[0, 2.5], [7, 0]]
    assert class_weights(costs, 0.05).tolist() == [0.05, 1]
    assert class_weights(costs) == pytest.approx((np.array([2.5, 7]) / 4.75) ** 0.7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b\na,0,1\nb,1,0\n", "2 columns"),
        (",a,b,d\na,0,1,1\nb,1,0,1\nd,1,1,0\n", "'d' is no class"),
        (",a,b,c\na,0,1,1\nb,1,0,1\n", "2 rows"),
        (",a,b,c\na,0,1,1\nb,1,0\nc,1,1,0\n", "line 3"),
        (",a,b,c\na,1,1,1\nb,1,0,1\nc,1,1,0\n", "diagonal"),
        ("0,1,1\n1,0,1\n1,1,0\n", "no class"),
    ],
)
def test_bad_costs_name_the_cause(tmp_path, text, cause):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_costs(str(tmp_path / "c.csv"), ["a", "b", "c"])


def test_bad_data_is_refused_before_training(tmp_path):
    values, labels = bumps()
    spoilt = values.copy()
    spoilt[7, 3] = np.nan
    cases = {
        "profile 7 has NaN": {"profiles": spoilt, "labels": labels},
        "'rare' has only one profile": {"profiles": values, "labels": np.r_[["rare"], labels[1:]]},
        "90 profiles and 89 labels": {"profiles": values, "labels": labels[1:]},
        "no labels": {"profiles": values},
        "not decibels": {"profiles": np.log(values), "labels": labels},
    }
    for cause, arrays in cases.items():
        np.savez(tmp_path / "a.npz", **arrays)
        assert cause in refused("hrrp", "train", tmp_path / "a.npz", "--out", tmp_path / "m")
    np.savetxt(tmp_path / "a.csv", spoilt, delimiter=",")
    assert "line 8" in refused(
        "hrrp", "predict", "simulator", tmp_path / "a.csv", "--out", tmp_path / "p.csv"
    )


@pytest.mark.parametrize("activation", ["relu", "mish"])
def test_onnx_agrees_with_torch_and_narrowing_removes_channels(torch, activation):
    import onnxruntime
    from seastare.stages.classify.hrrp.network import Network, size_of, to_onnx

    torch.manual_seed(0)
    network, inputs = Network((8, 12, 16, 20), 3, activation), torch.randn(33, 256)
    assert [layer.shape[2] for layer in network.layers(inputs)] == [84, 26, 7, 1]
    network.eval().blocks[2].convolution.weight.data[:, ::2] = 0  # nothing reads those channels
    small = network.narrowed((8, 6, 16, 20)).eval()
    torch.testing.assert_close(small(inputs), network(inputs))
    assert sum(each.numel() for each in small.parameters()) == size_of(small.channels, 3).parameters
    logits, _ = onnxruntime.InferenceSession(to_onnx(small)).run(
        None, {"profiles": inputs.numpy()[:, None, None]}
    )
    np.testing.assert_allclose(logits, small(inputs).detach(), atol=1e-5)


def test_the_bundled_model_agrees_with_its_torch_form(torch, vessels):
    from seastare.stages.classify.epochs import load_weights
    from seastare.stages.classify.hrrp.fitting import logits_of
    from seastare.stages.classify.hrrp.network import Network

    model, inputs = load_classifier("simulator"), prepare(vessels.values)
    network = load_weights(Network(model.card.channels, model.card.outputs, "relu"), model.arrays)
    np.testing.assert_allclose(
        model.network(inputs)[0], logits_of(network, torch.from_numpy(inputs)), atol=1e-3
    )


def test_training_resumes_to_the_same_model(torch, tmp_path, monkeypatch):
    from seastare.stages.classify import epochs
    from seastare.stages.classify.hrrp.dataset import Profiles
    from seastare.stages.classify.hrrp.training import Training

    monkeypatch.setenv("SEASTARE_CACHE", str(tmp_path))
    monkeypatch.setattr(epochs, "SAVE_S", 0)
    given = (
        Profiles(*bumps()),
        1 - np.eye(3),
        load_hrrp_settings(channels=(8, 8, 8, 8), epochs=6, separability=0.01),
    )
    shares = []

    def interrupt(share):
        shares.append(share)
        if len(shares) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Training(*given, interrupt).train()
    resumed = Training(*given, shares.append).train()
    assert shares[5] == pytest.approx(3 * shares[1])
    assert resumed.onnx == Training(*given).train().onnx


def test_a_model_by_aspect_trains_and_prunes_only_with_aspects(torch):
    from seastare.stages.classify.hrrp.training import Training

    fleet, costs = fleet_profiles([12] * 5, "varied"), 1 - np.eye(5)
    search = {"sources": 2, "cycles": 1}
    settings = load_hrrp_settings("vessels", channels=(8, 8, 8, 8), epochs=1, search=search)
    model = Training(fleet, costs, settings).prune(Training(fleet, costs, settings).train())
    assert model.card.outputs == 30 and model(fleet.values).probability.shape == (60, 5)
    with pytest.raises(InputError, match="needs an array `aspect_deg`"):
        Training(fleet._replace(aspect_deg=None), costs, settings)


def test_train_prune_evaluate_and_predict(torch, tmp_path):
    for name, seed in (("train", 0), ("test", 1)):
        np.savez(
            tmp_path / f"{name}.npz",
            **dict(zip(("profiles", "labels"), bumps(300, seed=seed), strict=True)),
        )
    (tmp_path / "c.toml").write_text(
        "channels = [24, 24, 32, 32]\nepochs = 15\nshift_cells = 1\n[search]\ncycles = 1\n"
    )
    command(
        "hrrp",
        "train",
        tmp_path / "train.npz",
        "--out",
        tmp_path / "m",
        "--config",
        tmp_path / "c.toml",
    )
    assert (
        "fewer"
        in command(
            "hrrp", "prune", tmp_path / "m", tmp_path / "train.npz", "--out", tmp_path / "p"
        ).stdout
    )
    assert max(load_classifier(tmp_path / "p").card.channels) <= 0.42 * 32
    found = json.loads(
        command("hrrp", "evaluate", tmp_path / "p", tmp_path / "test.npz", "--json").stdout
    )
    assert found["accuracy"] > 0.9 and len(found["snr_sweep"]) == 11
    assert found["least_cost"]["total_cost"] == round(300 * (1 - found["accuracy"]))
    command("hrrp", "predict", tmp_path / "p", tmp_path / "test.npz", "--out", tmp_path / "p.csv")
    with (tmp_path / "p.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["item"] for row in rows] == [*map(str, range(300))]
    expected = np.resize(["One", "'=two", "three"], 300)
    assert np.mean([row["label"] for row in rows] == expected) == pytest.approx(found["accuracy"])
    assert "--cell-spacing-m" in refusal(
        "replay", "demo", "--out", tmp_path / "o", "--hrrp-model", tmp_path / "p"
    )


@pytest.fixture(scope="module")
def classified(tmp_path_factory):
    out = tmp_path_factory.mktemp("classified")
    options = "--hrrp-model", "simulator", "--save-looks", out / "looks", "--csv", "--workers", 3
    seastare("replay", "demo", "--stop", 16, "--out", out, *options)
    return out


def test_tracks_are_classified_and_detections_are_untouched(classified, tmp_path):
    answers, truth = (
        lines(classified, "classifications"),
        api.open_recording("demo").contents.truth(),
    )
    found = final_classes(
        read_lines(classified, "tracks", TrackReport),
        read_lines(classified, "classifications", Classification),
        truth,
        30,
        "fused",
    )
    del found["sailing ship-4"]  # a kind that the model has never seen
    assert {name[:-2]: labels for name, labels in found.items()} == {
        name: [name] for name in ("buoy", "small boat", "fishing vessel", "ferry")
    }
    assert {(line["classifier"], line["trained_on"]) for line in answers} == {
        ("hrrp", "simulator"),
        ("fused", "simulator"),
    }
    assert len((classified / "classifications.csv").read_text().splitlines()) == len(answers) + 1
    seastare("replay", "demo", "--stop", 16, "--out", tmp_path)
    assert outputs(tmp_path) == outputs(classified) and not lines(tmp_path, "classifications")


def test_saved_looks_become_a_training_set(classified, tmp_path):
    tracks = confirmed(lines(classified, "tracks"))
    for path in (classified / "looks").glob("*.npz"):
        (tmp_path / (name := "boat" if path.stem[-1] in "12" else "ship")).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / name)
    found = read_profiles(tmp_path)
    assert found.values.shape == (sum(map(len, tracks.values())), 256) and found.cell_spacing_m == 1
    assert set(found.labels) == {"boat", "ship"} and len(set(found.groups)) == len(tracks)


def test_coarse_cells_are_not_guessed_at_and_other_cells_are_refused(harbour, tmp_path):
    replay = "replay", harbour, "--stop", 8, "--hrrp-model", "simulator", "--out"
    assert seastare(*replay, tmp_path / "a").stderr.count("too coarse") == 1
    assert confirmed(lines(tmp_path / "a", "tracks")) and not lines(
        tmp_path / "a", "classifications"
    )
    assert "cells of 1 m, and this stream has 2.5 m" in refusal(
        *replay, tmp_path / "b", "--cell-spacing-m", 2.5
    )
    assert "not a range-profile model" in refusal(*replay, tmp_path / "b", "--hrrp-model", harbour)


def test_a_frozen_classifier_delays_no_detection(tmp_path_factory):
    out = tmp_path_factory.mktemp("f")
    with (
        started("simulate", "demo", "--bind", f"ipc://{out}/feed", "--speed", 2) as source,
        started("run", f"ipc://{out}/feed", "--out", out, "--hrrp-model", "simulator") as run,
    ):
        wait_for(lambda: lines(out, "classifications"))
        stages_of(run)["classify"].suspend()
        frozen_s = lines(out, "tracks")[-1]["time_s"]
        wait_for(lambda: lines(out, "tracks")[-1]["time_s"] > frozen_s + 6)
        source.send_signal(signal.SIGINT)
        finished(run)
    assert summary(out)["pulses_processed"] > 1000 * (frozen_s + 6)
    assert not any("failed" in event["reason"] for event in lines(out, "events"))
