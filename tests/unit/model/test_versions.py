"""A model keeps the features that it was trained on, whatever the defaults have become."""

import json

import numpy as np
import pytest
from seastare.stages.model.model import encode_model
from seastare.tools import api
from support import ROOT, simulated

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize("name", ["detector-v1.json", "detector-v2.json"])
def test_a_stored_model_is_written_back_byte_for_byte(name):
    assert encode_model(api.load_model(STORED / name)) == (STORED / name).read_bytes()


def test_a_model_of_version_2_scores_as_it_did():
    model = api.load_model(STORED / "detector-v2.json")
    expected = json.loads((STORED / "scores-v2.json").read_text())
    recording = api.open_recording(STORED / "run-v1.sigmf-meta")
    values = api.features(recording, api.load_settings(front_end=False)).values
    assert model.id == expected["model"]
    np.testing.assert_allclose(values[0, :3], expected["features"], 2e-3, 2e-3)
    # Another processor rounds differently, which can send a window down another branch.
    assert np.isclose(model.score(values), expected["scores"], atol=1e-3).mean() > 0.9


def test_a_model_of_version_1_brings_its_features_and_window_to_any_carrier(tmp_path):
    document = json.loads((STORED / "detector-v1.json").read_text())
    document["prf_hz"], document["features"]["window"] = 3000.0, 1024
    (tmp_path / "m.json").write_text(json.dumps(document))
    settings = api.load_settings(model=str(tmp_path / "m.json"), frozen=True, front_end=False)
    recording = simulated(2, prf_hz=3000, rf_ghz=3)
    run = api.detect(recording, settings)
    plain = api.load_settings(features={"version": 1, "window": 1024}, front_end=False)
    np.testing.assert_array_equal(run.score, run.model.score(api.features(recording, plain).values))
    assert np.diff(run.pulse)[0] == 512
