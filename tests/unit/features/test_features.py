import importlib.util
import sys

import host_cupy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.stages.assembly.settings import load_settings
from seastare.stages.features import devices
from seastare.stages.features.backends import gpu
from seastare.stages.features.devices import agreement, choose_device
from seastare.stages.features.extractor import Extractor, join
from seastare.stages.features.layout import Layout, make_layout, shards
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.features.windows import Windows
from seastare.stages.records.stream import Block, Stream
from support import data, noise, refusal, seastare, simulated

DEFAULT, PAPER = FeatureSettings(), load_settings("paper").features


@pytest.fixture(scope="module")
def sea():
    return simulated(2.1, 100, seed=1).read()


@pytest.fixture(params=["cpu", "numpy", "cuda on the host", "cuda"])
def device(request, monkeypatch, tmp_path_factory):
    if request.param == "cuda":
        try:
            return choose_device("cuda", DEFAULT, print)
        except InputError as error:
            pytest.skip(str(error))
    if request.param == "cuda on the host":
        host_cupy.install(monkeypatch, tmp_path_factory.getbasetemp())
        monkeypatch.setattr(gpu, "PART_CELLS", 40)
    return request.param.split()[0]


def extract(samples, device="cpu", features=DEFAULT, prf_hz=1000):
    return Extractor(features, Stream(samples.shape[1], prf_hz), device)(samples[: features.window])


def column(found, name):
    return found.values[:, DEFAULT.names.index(name)]


@pytest.mark.parametrize(
    ("window", "prf_hz"),
    [(512, 1000), (128, 1000), (500, 1000), (777, 300), (2048, 1000), (2048, 5000), (256, 50)],
)
def test_back_ends_agree(sea, device, window, prf_hz):
    features = FeatureSettings(window=window)
    found = extract(sea, device, features, prf_hz)
    other = extract(sea, "numpy" if device == "cpu" else "cpu", features, prf_hz)
    # Rounding may tip a tie between two peaks in a cell or two.
    assert np.isclose(found.values, other.values, 2e-3, 2e-3).all(1).mean() >= 0.97
    assert np.isclose(found.echo, other.echo, 1e-3, 1e-3).all(1).mean() >= 0.97


def test_back_ends_agree_on_the_full_grid(sea, device):
    found, other = (
        extract(sea[:, :14], each, PAPER).values
        for each in (device, "numpy" if device == "cpu" else "cpu")
    )
    np.testing.assert_allclose(found[:, :5], other[:, :5], 1e-3, 1e-4)
    np.testing.assert_allclose(found[:, 5:], other[:, 5:], atol=2)


@pytest.mark.parametrize("scale", [1e-20, 1e-3, 1e20])
def test_scale_does_not_matter(sea, device, scale):
    assert agreement(extract(sea * np.float32(scale), device), extract(sea, device)) >= 0.97


@pytest.mark.parametrize("fault", [0, 3 + 4j, np.nan, np.inf])
def test_a_dead_cell_is_untested_and_no_reference(sea, device, fault):
    sick = sea[:512, :30].copy()
    sick[slice(None) if np.isfinite(fault) else 100, 29] = fault
    found = extract(sick, device, FeatureSettings(censor=False))
    healthy = extract(sick[:, :29], device, FeatureSettings(censor=False))
    assert found.live.tolist() == [True] * 29 + [False]
    np.testing.assert_allclose(found.values[:29], healthy.values, 1e-3, 1e-3)
    assert not found.values[29].any()


@pytest.mark.parametrize(("doppler_hz", "line"), [(12, "slow"), (-301, "fast"), (499, "fast")])
def test_a_chirp_is_found_at_its_doppler(device, doppler_hz, line):
    samples, time_s = noise(512, 20), (np.arange(512) - 256) / 1000
    samples[:, 7] += 0.7 * np.exp(2j * np.pi * (doppler_hz * time_s + 45 / 2 * time_s**2))
    found = extract(samples, device)
    assert abs((found.doppler_hz[7] - doppler_hz + 500) % 1000 - 500) < 2
    assert column(found, f"{line}_gain").argmax() == 7
    assert column(found, f"{line}_sweep")[7] == 12
    assert found.log_power[7] == pytest.approx(np.log(0.49), abs=0.5)


def test_a_long_ship_does_not_poison_its_own_references(device):
    samples = noise(512, 120)
    samples[:, 50:72] += 10 * np.exp(2j * np.pi * 0.2 * np.arange(512))[:, None]
    assert column(extract(samples, device), "RAA")[50:72].min() > 6
    assert extract(samples, device, FeatureSettings(censor=False)).values[60, 1] < 1.1


@given(st.integers(8, 100), st.integers(1, 7))
@settings(max_examples=20)
def test_shards_change_no_bit(sea, cells, count):
    extractor, window = Extractor(DEFAULT, Stream(cells, 1000)), sea[:512, :cells]
    parts = shards(0, cells, count, extractor.layout.reach, cells)
    pieced = join([extractor(window[:, low:high], a - low, b - low) for low, a, b, high in parts])
    for one, other in zip(pieced, extractor(window), strict=True):
        np.testing.assert_array_equal(one, other)


def test_the_guard_suits_the_cell_spacing():
    guards = [make_layout(DEFAULT, 500, spacing).guard for spacing in (None, 30, 15, 2.5)]
    assert guards == [2, 2, 2, 12]


@given(
    st.lists(st.tuples(st.integers(1, 300), st.sampled_from([0, 0, 0, 1, 70])), max_size=12),
    st.integers(16, 200),
)
def test_windows_ignore_block_size_and_never_span_a_gap(blocks, hop):
    cutter, present, pulse, found = Windows(128, hop, Layout(2, 32, 0)), [], 1000, []
    for length, gap in blocks:
        indices = np.arange(pulse, pulse + length)
        for start, samples in cutter.push(Block(pulse, indices[:, None].astype("c8"))):
            assert samples[:, 0].tolist() == list(range(start, start + 128))
            found.append(start)
        present += indices.tolist()
        pulse += length + gap
    assert found == [s for s in range(1000, pulse, hop) if set(range(s, s + 128)) <= set(present)]


def test_the_paper_preset_reproduces_the_yardstick(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec = importlib.util.spec_from_file_location("yardstick", data("../yardstick.py"))
    spec.loader.exec_module(yardstick := importlib.util.module_from_spec(spec))
    path, out = data("ipix/dartmouth30-train.npy"), tmp_path / "features.npz"
    seastare("features", path, "--prf", 1000, "--config", "paper", "--out", out)
    ours, samples = np.load(out), np.load(path)
    theirs = np.stack([yardstick.features(samples[start : start + 512]) for start in ours["pulse"]])
    assert ours["names"].tolist() == ["HE", "RAA", "RDPH", "RVE", "RI", "NR", "MS"]
    error = np.abs(ours["features"] - theirs)
    assert (error <= np.maximum(1e-3 * np.abs(theirs), 1e-4))[..., :5].all()
    assert (error[..., 5:] <= 2).all(2).mean() >= 0.99


def test_cuda_source_compiles_without_a_gpu():
    assert ".entry lag_products" in (ptx := host_cupy.compile_to_ptx()) and ".entry z_scores" in ptx


def test_a_gpu_that_disagrees_is_not_taken(monkeypatch, tmp_path_factory):
    host_cupy.install(monkeypatch, tmp_path_factory.getbasetemp())
    monkeypatch.setattr(devices, "_missing", lambda: None)
    monkeypatch.setattr(devices, "TRIAL_CELLS", 48)
    assert choose_device("cuda", DEFAULT, print) == "cuda"
    monkeypatch.setattr(gpu.GpuBackend, "download", lambda self, values: values * 1.1)
    said = []
    assert choose_device("auto", DEFAULT, said.append) == "cpu" and "agree" in said[0]
    with pytest.raises(InputError, match="agree"):
        choose_device("cuda", DEFAULT, print)


def test_asking_for_an_absent_gpu_fails_clearly(harbour, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "--device cuda" in refusal("replay", harbour, "--out", tmp_path, "--device", "cuda")
    assert not list(tmp_path.iterdir())
