"""The runs behind the figures of a track's one answer."""

import runpy
from collections import Counter

import numpy as np
import pytest
from seastare.stages.publish.files.results import read_lines
from seastare.stages.records.results import Classification, TrackReport
from seastare.stages.simulator.vessels import BODIES
from seastare.tools import api
from seastare.tools.evaluate.against_truth import final_classes
from support import ROOT, scenario, seastare, write_scenario

pytestmark = [pytest.mark.figures, pytest.mark.timeout(3600)]


def test_hulls_left_out_of_training():
    script = runpy.run_path(str(ROOT / "docs/reliability_figure.py"))
    found = script["outcomes"]()
    for name, outcome in found.items():
        print(f"\n{script['table_row'](name, outcome)}", end="")
    for name in ("Profiles, images and radial speed", "Profiles, images and course"):
        right, confidence, _ = found[name]
        sure = confidence > 0.9
        assert right.mean() >= 0.85
        assert sure.mean() >= 0.5 and right[sure].mean() >= 0.9


def test_fixed_echoes_and_moored_buoys(tmp_path):
    rng, ends = np.random.default_rng(3), Counter()
    kinds = ["buoy", "rock", "buoy", "breakwater"] * 2 + ["buoy"] * 2
    for index, sea in enumerate(["calm", "swell", "moderate", "rough", "spiky"]):
        targets = [
            {
                "kind": kind,
                "cell": 200 + 400 * place,
                "length_m": float(np.exp(rng.uniform(*np.log(BODIES[kind].length_m)))),
                "scr_db": rng.uniform(*BODIES[kind].scr_db),
                "aspect_deg": rng.uniform(0, 360),
            }
            for place, kind in enumerate(kinds)
        ]
        table = scenario(12, 4000, sea, targets, 900 + index, cell_spacing_m=1.0)
        path, out = write_scenario(tmp_path / "s.toml", table), tmp_path / "out"
        models = "--hrrp-model", "simulator", "--ship-model", "simulator"
        seastare("replay", path, "--out", out, "--overwrite", *models, timeout=1200)
        found = final_classes(
            read_lines(out, "tracks", TrackReport),
            read_lines(out, "classifications", Classification),
            api.open_recording(path).contents.truth(),
            30,
            "fused",
        )
        ends.update((name.rpartition("-")[0], label) for name in found for label in found[name])
    print(f"\n{sorted(ends.items())}")
    fixed = {label for kind, label in ends if kind in ("rock", "breakwater")}
    buoys = sum(count for (kind, _), count in ends.items() if kind == "buoy")
    assert fixed == {"unknown"} and ends["buoy", "buoy"] >= 0.95 * max(buoys, 30)
