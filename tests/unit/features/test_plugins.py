"""A user's own features: in training and runs, and when they go wrong."""

import sys

import numpy as np
import pytest
from seastare.stages.features.extractor import Extractor
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.records.stream import Stream
from seastare.tools import api, cli
from support import lines, refusal, seastare

MODULE = """
import pathlib
import numpy as np

pathlib.Path("imported").touch()

def power(samples): return np.mean(np.abs(samples) ** 2, 0)
def seconds(samples, prf_hz): return np.full(samples.shape[1], len(samples) / prf_hz)
def in_place(samples):
    samples *= 0
    return samples[0].real
def kurtosis(samples): return power(samples**2) / power(samples) ** 2
def raises(samples): raise KeyError("gain")
def exits(samples): raise SystemExit(0)
def one_number(samples): return 1.0
def nothing(samples): pass
def by_pulse(samples): return np.abs(samples).mean(1)
def not_a_number(samples): return power(samples) * np.nan
def huge(samples): return power(samples).astype(float) * 1e60
def is_complex(samples): return samples[0]
def across_cells(samples): return power(samples) / power(samples).sum()
def RAA(samples): return power(samples)
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("mine", None)


def noise(cells=24):
    rng = np.random.default_rng(1)
    return (rng.standard_normal((512, cells, 2)) @ [1, 1j]).astype(np.complex64)


def extract(samples, *plugins):
    return Extractor(FeatureSettings(plugins=plugins), Stream(samples.shape[1], 1000.0))(samples)


def test_each_function_adds_its_value_and_that_against_the_references():
    samples = noise()
    samples[:, 10] *= 3
    samples[:, 20] = 0
    plain = extract(samples).values
    found = extract(samples, "mine:power", "mine:seconds", "mine:in_place", "mine:kurtosis").values
    built_in, plugged = np.split(found, [plain.shape[1]], 1)
    assert np.array_equal(built_in, plain)
    assert plugged[10, :4] == pytest.approx([18, 16, 0.512, 0], rel=0.1)
    assert abs(plugged[3, 1]) < 0.4
    assert not plugged[20].any()


@pytest.mark.parametrize(
    "name, cause",
    [
        ("mine:raises", "KeyError: 'gain'"),
        ("mine:exits", "SystemExit"),
        ("mine:one_number", r"shape \(\)"),
        ("mine:nothing", r"shape \(\)"),
        ("mine:by_pulse", r"shape \(512,\)"),
        ("mine:not_a_number", "returned nan"),
        ("mine:huge", "float32"),
        ("mine:is_complex", "not real"),
        ("mine:across_cells", "that cell's pulses alone"),
        ("mine:absent", "no attribute"),
        ("mine:np", "not a callable"),
        ("absent:power", "No module"),
        ("mine.py:power", "as in mine:power"),
        ("power", "module:object"),
    ],
)
def test_a_faulty_plug_in_is_named(name, cause):
    with pytest.raises(api.InputError, match=f"plug-in {name} .*{cause}"):
        extract(noise(), name)


def test_a_plug_in_cannot_take_a_features_name(capsys):
    assert cli.main(["features", "calm", "--out", "f.npz", "--feature", "mine:RAA"]) == 2
    assert "two features are named RAA" in capsys.readouterr().err


def test_an_entry_point_serves_as_a_name(tmp_path):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[seastare.features]\nloudness = mine:power\n"
    )
    sys.path.append(str(tmp_path))
    assert np.array_equal(
        extract(noise(), "loudness").values, extract(noise(), "mine:power").values
    )


def test_a_feature_is_trained_on_and_replayed_and_no_file_imports_it(harbour, tmp_path):
    feature = ("--feature", "mine:kurtosis")
    assert cli.main(["train", str(harbour), "--stop", "12", "--out", "m.json", *feature]) == 0
    model = api.load_model("m.json")
    assert model.features.names[-2:] == ("kurtosis", "kurtosis_relative")
    assert model.forest.feature.max() >= len(model.features.built_in_names)

    replay = ("replay", harbour, "--stop", 6, "--model", "m.json")
    seastare(*replay, "--out", "first", "--record", "run", "--workers", 2, *feature)
    (tmp_path / "imported").unlink()
    again = ("replay", "run.sigmf-meta", "--as-run", "--out", "again")
    assert "--feature mine:kurtosis" in refusal(*replay, "--out", "unnamed")
    assert "--feature mine:kurtosis" in refusal(*again)
    assert not (tmp_path / "imported").exists()
    seastare(*again, *feature)
    assert lines("again", "detections") == lines("first", "detections") != []


def test_a_run_ends_with_one_message_if_its_feature_fails(harbour):
    done = seastare("replay", harbour, "--out", "out", "--feature", "mine:raises", code=2)
    assert (
        done.stderr.splitlines()[-1] == "seastare: the plug-in mine:raises failed: KeyError: 'gain'"
    )
