"""Files in each format version must keep opening. Add to `stored/`; never remake what is there."""

import numpy as np
from seastare.stages.classify.hrrp.model import load_classifier
from seastare.stages.classify.hrrp.scoring import evaluate
from seastare.stages.classify.hrrp.simulated import simulated_profiles
from seastare.stages.classify.ship.model import load_ship_model
from seastare.stages.classify.ship.simulated import simulated_chips
from seastare.stages.simulator.radar import Radar
from seastare.tools import api
from seastare.tools.regress.golden import load_golden
from support import ROOT, lines, seastare

STORED = ROOT / "tests/stored"


def test_a_detector_a_recording_and_a_golden_result(tmp_path):
    golden, model = (
        load_golden(STORED / "golden-v1.json"),
        api.load_model(STORED / "detector-v1.json"),
    )
    seastare("replay", STORED / "run-v1.sigmf-meta", "--as-run", "--out", tmp_path)
    found = lines(tmp_path, "detections")
    assert [(line["pulse"], line["cell"]) for line in found] == [
        (d.pulse, d.cell) for d in golden.detections
    ]
    assert found and {line["model"] for line in found} == {model.id, golden.model}
    np.testing.assert_allclose(
        [line["score"] for line in found], [d.score for d in golden.detections], atol=0.5
    )


def test_a_range_profile_model():
    found = evaluate(load_classifier(STORED / "hrrp-v1.zip"), simulated_profiles([40] * 5, 5), [])
    assert found.accuracy > 0.6


def test_a_ship_model():
    model, rng = load_ship_model(STORED / "ship-v1.zip"), np.random.default_rng(5)
    right = [
        model(chip).label == kind
        for kind in model.card.classes * 3
        for chip in simulated_chips(kind, rng, Radar(cell_spacing_m=1.0))
    ]
    assert np.mean(right) > 0.6
