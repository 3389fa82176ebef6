"""A reader who follows docs/tutorial.md sees what it says."""

import json
import runpy

import numpy as np
import pytest
from support import ROOT, confirmed, lines


def test_the_tutorial_finds_its_two_targets(tmp_path):
    tutorial = runpy.run_path(str(ROOT / "docs" / "tutorial_figures.py"))
    printed = tutorial["follow"](tmp_path)
    results = tmp_path / "results"
    assert list(printed) == ["simulate", "info", "replay", "evaluate", "report"]

    floater, boat = confirmed(lines(results, "tracks")).values()
    assert np.median([line["cell"] for line in floater]) == 8
    assert np.median([line["speed_mps"] for line in boat]) == pytest.approx(4, abs=0.3)
    assert min(floater[-1]["time_s"], boat[-1]["time_s"]) > 85

    detection, track = map(json.loads, tutorial["blocks"]("json"))
    assert detection.keys() <= lines(results, "detections")[0].keys()
    assert track.keys() <= boat[0].keys()
    for column in ("Pd", "measured Pfa", "Pd at a true 0.001"):
        assert column in printed["evaluate"]
    assert (results / "report.html").read_text().startswith("<!doctype html>")
