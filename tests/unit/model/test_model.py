import dataclasses
import json

import numpy as np
import pytest
import xgboost
from commands import refused
from seastare.pipeline.errors import InputError
from seastare.stages.features.extractor import Extractor
from seastare.stages.model.coverage import Coverage
from seastare.stages.model.examples import Examples, Patch, ship_examples
from seastare.stages.model.forest import from_booster
from seastare.stages.model.model import decode_model, encode_model
from seastare.stages.model.pretrained import BUNDLED, general_name, starting_model
from seastare.stages.model.tail import fit_tail
from seastare.stages.model.training import Trainer
from seastare.tools import api
from support import floater, noise, seastare, simulated

SETTINGS = api.Settings()


@pytest.fixture(scope="module")
def model():
    return api.general_model(SETTINGS, 1000.0)


@pytest.mark.parametrize("depth", [1, 3, 6, 8])
def test_the_forest_scores_as_xgboost_does(depth):
    rng = np.random.default_rng(depth)
    values = rng.normal(size=(1003, 6)).round(1).astype("f4")  # ties fall on the splits
    data = xgboost.DMatrix(
        values, values[:, 0] * values[:, 1] > 0.2, base_margin=np.full(1003, -1.0)
    )
    booster = xgboost.train({"objective": "binary:logistic", "max_depth": depth}, data, 20)
    expected = booster.predict(data, output_margin=True)
    np.testing.assert_allclose(from_booster(booster, depth, -1.0)(values), expected, atol=1e-5)


def test_the_bundled_models_cover_every_prf_from_l_to_k_band():
    radars = [(prf, rf) for prf in np.geomspace(500, 20_000, 9) for rf in np.geomspace(1, 26, 20)]
    lengths = [SETTINGS, *(api.load_settings(features={"window_s": s}) for s in (0.01, 0.3, 0.45))]
    needed = {general_name(settings, *radar) for settings in lengths for radar in radars}
    assert {path.name for path in BUNDLED.glob("detector-*")} == needed
    for index, (prf_hz, rf_ghz) in enumerate(radars[::11]):
        settings, stream, said = lengths[index % 4], api.Stream(14, prf_hz, rf_ghz), []
        model = starting_model(settings, stream, said.append)
        assert not said and not model.mismatches(settings.features, stream)


def test_the_model_for_short_windows_brings_its_own_and_serves_no_long_one():
    stream, short = api.Stream(14, 2000), api.load_settings(features={"window": 128})
    path = BUNDLED / general_name(short, stream.prf_hz)
    assert api.load_settings(model=str(path)).for_stream(stream).features.window == 512
    assert api.load_model(path).mismatches(SETTINGS.features, stream) == [
        "window is 0.256 s in the model and 0.512 s in this run"
    ]


def test_a_carrier_that_is_assumed_is_named():
    said = []
    assert starting_model(SETTINGS, api.Stream(14, 3000), said.append).coverage.rf_ghz == 9.39
    assert "assumes X band, 9.39 GHz" in said[0] and "--rf-ghz" in said[0]


@pytest.mark.parametrize("rf_ghz", [1.3, 3, 5.6, 9.4, 24])
def test_every_bundled_model_takes_a_ship_among_its_sidelobes_for_a_target(rf_ghz):
    recording, rng = (
        simulated(5, 48, "bursty", rf_ghz=rf_ghz, prf_hz=2000),
        np.random.default_rng(0),
    )
    extractor = Extractor(SETTINGS.features, recording.stream)
    patches = [Patch(each, np.ones(48, bool)) for each in np.split(recording.read()[:9216], 9)]
    ships = [ship_examples(patch, extractor, rng) for patch in patches * 12]
    model = starting_model(SETTINGS, recording.stream)
    assert np.mean([model.score(ship).max() > model.threshold(1e-3) for ship in ships]) >= 0.99


def test_no_trees_can_hide_a_strong_echo(model):
    values = api.features(simulated(2, 24, targets=[floater(5, 35)])).values
    blind = dataclasses.replace(model, forest=model.forest._replace(bias=-100.0))
    assert model.is_strong(values)[:, 5].all() and not model.is_strong(values)[:, 9:].any()
    assert (blind.score(values)[:, 5] > model.threshold(1e-6)).all()


def test_a_model_survives_its_file_exactly(model, tmp_path):
    api.save_model(model, tmp_path / "m.json")
    back, values = api.load_model(tmp_path / "m.json"), api.features(simulated(2)).values
    assert back.id == model.id and back.tail == model.tail
    np.testing.assert_array_equal(back.score(values), model.score(values))


@pytest.mark.parametrize(
    "change",
    [
        {"version": 1},
        {"version": 3},
        {"constants": {"band": 32}},
        {"feature": [[999] * 31] * 200},
        {"leaf": [[0.0] * 5]},
        {"split": []},
        {"names": ["HE"]},
        {"tail": {"scores": [], "windows": 1, "scale": 1}},
    ],
)
def test_a_damaged_model_is_refused(model, change):
    with pytest.raises(InputError, match=r"m\.json"):
        decode_model(json.dumps(json.loads(encode_model(model)) | change).encode(), "m.json")


def test_a_model_that_does_not_match_is_refused_with_both_values(model, tmp_path):
    api.save_model(model, tmp_path / "m.json")
    np.save(tmp_path / "x.npy", noise(1000, 14))
    replay = "replay", tmp_path / "x.npy", "--out", tmp_path / "out", "--model", tmp_path / "m.json"
    assert "0.512 s in the model and 0.256 s" in refused(*replay, "--prf", 1000, "--window", 256)
    assert "9.39 GHz in the model and 3 GHz" in refused(*replay, "--prf", 1000, "--rf-ghz", 3)
    assert "chirps is True" in refused(*replay, "--prf", 1000, "--config", "paper")
    (tmp_path / "m.json").write_bytes(encode_model(model)[:5000])
    assert "damaged" in refused(*replay, "--prf", 1000)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("windows", [2000, 100_000])
def test_the_tail_holds_its_rate_and_knows_how_well(windows):
    rng = np.random.default_rng(0)
    tails = [fit_tail(rng.exponential(1.1, windows).astype("f4")) for _ in range(60)]
    true = np.exp([-tail.threshold(1e-4) / 1.1 for tail in tails])
    low, high = np.transpose([tail.interval(1e-4) for tail in tails])
    assert 0.7e-4 < np.mean(true) < 1.7e-4
    assert np.mean((low < true) & (true < high)) >= 0.9


def test_both_controls_hold_on_fresh_clutter_and_the_papers_way_does_not():
    rng = np.random.default_rng(0)
    clutter, targets, control, fresh = rng.normal(size=(4, 20_000, 7)).astype("f4")
    rates = {}
    for held_out in (True, False):
        paper = api.load_settings("paper", training={"held_out": held_out})
        trainer = Trainer(paper.features, paper.training, Coverage(1000), 1e-2)
        trained = trainer.train(
            Examples(clutter[:4000], targets[:4000] + 0.6), control, "recordings"
        )
        rates[held_out] = [
            np.mean(trained.score(fresh) > level) for level in (0, trained.threshold())
        ]
    assert rates[True] == pytest.approx([1e-2, 1e-2], rel=0.35)
    assert rates[False][1] > 3e-2


def test_a_model_from_recordings_holds_its_rate_frozen(tmp_path, caplog):
    caplog.set_level("INFO", "seastare")
    model = api.train(
        [simulated(80, 64, "spiky", [floater(20, 0)], seed=1)], api.load_settings(pfa=1e-2)
    )
    assert "left out, with their neighbours: " in caplog.text
    api.save_model(model, tmp_path / "m.json")
    settings = api.load_settings(pfa=1e-2, frozen=True, model=str(tmp_path / "m.json"))
    run = api.detect(simulated(80, 64, "spiky", seed=2), settings)
    assert len(run.detections) / run.score.size == pytest.approx(1e-2, rel=0.4)
    assert {(d["model"], d["provisional"]) for d in run.detections} == {(model.id, False)}
    assert len(set(run.threshold)) == 1
    with pytest.raises(InputError, match="1000 Hz in the model and 2000 Hz"):
        api.detect(simulated(2, prf_hz=2000), settings)


def test_the_train_command(harbour, tmp_path):
    train = "train", harbour, "--out", tmp_path / "m.json"
    assert "no cell 48" in refused(*train, "--target-cells", 48)
    assert "too little clutter" in refused(*train, "--target-cells", "0-47")
    assert (
        "held-out windows" in seastare(*train, "--stop", 10, "--target-cells", "9-11,36-42").stdout
    )
    assert api.load_model(tmp_path / "m.json").origin == "recordings"
    assert "--overwrite" in refused(*train)


def test_another_window_train_a_model_once(tmp_path, quick_config, monkeypatch):
    settings = api.load_settings(quick_config, features={"window": 500}, training={"seed": 7})
    recording = simulated(12, 16, targets=[floater(5, 10)], prf_hz=750)
    monkeypatch.setenv("SEASTARE_CACHE", str(tmp_path))
    said = []
    models = [api.general_model(settings, 750.0, said.append) for _ in range(2)]
    assert len(said) == 1 and models[0].id == models[1].id
    [cached] = (tmp_path / "models").iterdir()
    cached.write_bytes(cached.read_bytes()[:100])
    run = api.detect(recording, settings)
    assert api.load_model(cached).id == models[0].id
    assert np.mean(run.score[:, 5] > run.threshold) > 0.7
