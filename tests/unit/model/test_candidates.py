"""What retraining makes of ships, and when it happens."""

import dataclasses

import numpy as np
from seastare.stages.detect.detector import Detector
from seastare.stages.features.extractor import Extractor
from seastare.stages.model.examples import Patch, make_examples
from seastare.stages.model.retraining import RetrainJob
from seastare.stages.model.training import Trainer
from seastare.stages.retrain.job import retrain
from seastare.tools import api
from support import ROOT, boat, simulated

SETTINGS, CELLS = api.Settings(), 32


def all_as_clutter(recording):
    windows = np.split(recording.read()[: 32 * 512], 32)
    return [Patch(each, np.ones(CELLS, bool)) for each in windows]


def test_a_ship_that_is_taken_for_sea_is_not_learnt_as_sea():
    recording = simulated(17, CELLS, targets=[boat(12, 0.01, 45, length_m=60)], seed=1)
    patches, model = all_as_clutter(recording), api.general_model(SETTINGS, 1000)
    extractor = Extractor(SETTINGS.features, recording.stream)
    examples = make_examples(patches, extractor, "riding", np.random.default_rng(0))
    assert 20 * np.log10(examples.clutter[:, model.features.names.index("RAA")].max()) < 31
    outcome = retrain(RetrainJob(0, recording.stream, 1e-3, model, patches), SETTINGS)
    after = outcome.model or model
    ship = np.array([extractor(patch.samples).values[12] for patch in patches])
    assert (after.score(ship) > model.neutral + 6).all()


def test_a_candidate_that_misses_ships_is_rejected(monkeypatch):
    model = api.load_model(ROOT / "tests/stored/detector-v1.json")  # it has only its trees
    feature, split, leaf = (np.zeros_like(each[:1]) for each in model.forest[:3])
    feature[:], split[:] = model.features.names.index("RAA"), 30
    leaf[0, leaf.shape[1] // 2 :] = -30
    blind_to_ships = model.forest.followed_by(type(model.forest)(feature, split, leaf, 0))
    candidate = dataclasses.replace(model, forest=blind_to_ships)
    monkeypatch.setattr(Trainer, "train", lambda *arguments: candidate)
    monkeypatch.setattr("seastare.stages.model.targets.STRONG_SHARE", 0)
    recording = simulated(17, CELLS, "calm", seed=2)
    job = RetrainJob(0, recording.stream, 1e-3, model, all_as_clutter(recording))
    outcome = retrain(job, SETTINGS)
    assert outcome.model is None and "misses strong targets" in outcome.reason


def test_the_model_is_fitted_again_once_there_is_three_times_the_clutter():
    events = api.detect(simulated(75, 64, "bursty", seed=3)).events
    first, second = (each for each in events if each["event"] == "retrain_triggered")
    assert "3 times the clutter" in second["reason"] and second["time_s"] > 2 * first["time_s"]


def test_a_change_of_band_brings_that_bands_model():
    before, after = api.Stream(16, 1000, rf_ghz=9.4), api.Stream(16, 1000, rf_ghz=3)
    detector = Detector(SETTINGS, before, api.general_model(SETTINGS, 1000))
    detector.follow(after, 5000)
    assert detector.model.id == api.general_model(SETTINGS, 1000, rf_ghz=3).id
    assert "9.39 GHz in the model and 3 GHz" in detector.findings.events[-1].reason
