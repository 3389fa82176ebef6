import importlib.util
import sys

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.stages.assembly.settings import Settings, load_settings
from seastare.stages.features.devices import agreement, make_extractor, missing_for_gpu
from seastare.stages.features.extractor import Extractor, join
from seastare.stages.features.kernels.fft import fast_size, mixed_fft
from seastare.stages.features.layout import Layout, make_layout, shards
from seastare.stages.features.range_profile import range_profile
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.features.windows import Windows
from seastare.stages.features.worker import FeatureWorker
from seastare.stages.ingest.antenna.planner import WindowPlanner
from seastare.stages.numerics.lanes import LANES, rows
from seastare.stages.records.stream import Block, Stream
from seastare.stages.records.window import Window
from support import data, noise, seastare, simulated

DEFAULT, PAPER = FeatureSettings(window=512), load_settings("paper").features


@numba.njit
def transform(data, spare, twiddles):
    mixed_fft(data, spare, twiddles)


@pytest.fixture(scope="module")
def sea():
    return simulated(2.1, 100, seed=1).read()


@pytest.fixture(params=["cpu", "numpy", "cuda"])
def device(request):
    if request.param == "cuda" and (missing := missing_for_gpu()):
        pytest.skip(missing)
    return request.param


def extract(samples, device="cpu", features=DEFAULT, prf_hz=1000, rf_ghz=None):
    extractor = make_extractor(features, Stream(samples.shape[1], prf_hz, rf_ghz), device)
    return extractor(samples[: extractor.settings.window])


def column(found, name):
    return found.values[:, DEFAULT.names.index(name)]


@pytest.mark.parametrize(
    ("window", "prf_hz", "rf_ghz", "version"),
    [
        (0, 1000, 9.39, 2),
        (0, 500, 9.39, 2),
        (0, 1723, 9.39, 2),
        (0, 1230, 1.3, 2),
        (0, 2900, 3, 2),
        (0, 4000, 24, 2),
        (128, 1000, 9.39, 2),
        (777, 300, 5.6, 2),
        (256, 50, 9.39, 2),
        (500, 1000, None, 1),
        (2048, 1000, None, 1),
        (2048, 5000, None, 1),
    ],
)
def test_back_ends_agree(sea, device, window, prf_hz, rf_ghz, version):
    radar = FeatureSettings(window=window, version=version), prf_hz, rf_ghz
    found = extract(sea, device, *radar)
    other = extract(sea, "numpy" if device == "cpu" else "cpu", *radar)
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


@pytest.mark.parametrize(
    ("rf_ghz", "prf_hz"), [(1.3, 500), (3, 1100), (5.6, 3000), (9.4, 7300), (24, 20_000)]
)
@pytest.mark.parametrize("share", [-0.49, 0.004, 0.31])
def test_any_doppler_that_the_radar_samples_is_found_in_metres_a_second(rf_ghz, prf_hz, share):
    window = round(0.512 * prf_hz)
    samples = noise(window, 20)
    samples[:, 7] += 16 / window**0.5 * np.exp(2j * np.pi * share * np.arange(window))
    found = extract(samples, "cpu", FeatureSettings(), prf_hz, rf_ghz)
    speed_mps = abs(share) * prf_hz * 0.299792458 / rf_ghz / 2
    assert found.doppler_hz[7] == pytest.approx(share * prf_hz, abs=4)
    assert column(found, "clear_contrast").argmax() == 7
    assert abs(column(found, "clear_downwind")[7]) == pytest.approx(speed_mps, abs=0.25)


@pytest.mark.parametrize("prf_hz", [1000, 5000])
def test_a_burst_is_told_from_a_line_that_lasts(prf_hz):
    time_s = np.arange(round(0.512 * prf_hz)) / prf_hz
    samples, tone = noise(len(time_s), 20), 10 * np.exp(2j * np.pi * 110 * time_s)
    samples[:, 3] += tone
    samples[:, 12] += tone * (np.abs(time_s - 0.2) < 0.15)
    found = extract(samples, "cpu", FeatureSettings(), prf_hz)
    assert column(found, "fast_ends")[3] > -1 > -4 > column(found, "fast_ends")[12]
    assert column(found, "fast_duration")[3] > 0.9 > 0.7 > column(found, "fast_duration")[12]


def test_a_bursts_peak_bows_a_line_and_its_edge_tilts_it():
    time_s = np.arange(512) / 1000
    samples, tone = noise(512, 20), 3 * np.exp(2j * np.pi * 110 * time_s)
    samples[:, 3] += tone
    for cell, peak_s in ((9, 0.256), (15, 0.55)):
        samples[:, cell] += tone * 0.5 ** ((time_s - peak_s) / 0.17) ** 2
    found = extract(samples)
    tilt, bow = column(found, "fast_tilt"), column(found, "fast_bow")
    assert bow[9] < bow[3] - 0.2
    assert tilt[15] > 0.5 > 0.1 > max(tilt[3], tilt[9])


def test_a_floater_that_is_hidden_for_half_the_window_shows_in_the_other():
    samples = noise(512, 20)
    samples[256:, 7] += 0.5 * np.exp(2j * np.pi * 0.01 * np.arange(256))
    better = column(extract(samples), "slow_better_half")
    assert better[7] > np.delete(better, 7).max() + 4


@pytest.mark.parametrize("count", [128, 130, 243, 343, 615, 1000, 1470])
def test_the_transform_of_any_length_is_numpys(count):
    size = fast_size(count)
    values = noise(size, LANES)
    data, spare = rows(size, 2), rows(size, 2)
    data[:, 0], data[:, 1] = values.real, values.imag
    transform(data, spare, np.exp(-2j * np.pi * np.arange(size) / size).astype("c8"))
    assert count <= size < 1.08 * count
    np.testing.assert_allclose(data[:, 0] + 1j * data[:, 1], np.fft.fft(values, axis=0), atol=2e-4)


def test_the_window_is_half_a_second_unless_it_is_set():
    assert [FeatureSettings().at_prf(prf).window for prf in (50, 500, 20_000)] == [128, 256, 10_240]
    assert FeatureSettings(window_s=2).at_prf(3000).window == 6000
    assert FeatureSettings(window=300, window_s=2).at_prf(3000).window == 300
    with pytest.raises(InputError, match="1,000,000 pulses"):
        FeatureSettings(window_s=10).at_prf(100_000)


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


def test_a_wide_swath_in_strips_and_blocks_changes_no_bit():
    samples, stream = noise(512, 4200), Stream(4200, 1000)
    worker = FeatureWorker(Settings(), stream, range_profiles=True)
    for pulse in range(0, 512, 200):
        windows = [Window(0, 512)] if pulse == 400 else []
        begun = worker.begin(Block(pulse, samples[pulse : pulse + 200]), windows)
    extractor = Extractor(DEFAULT, stream)
    whole = extractor.compare(extractor.profile(samples), np.arange(4200))
    np.testing.assert_equal(tuple(begun[0].features), tuple(whole))
    np.testing.assert_equal(worker.range_profiles, [range_profile(samples)])


def test_the_guard_suits_the_cell_spacing():
    guards = [make_layout(DEFAULT, 500, spacing).guard for spacing in (None, 30, 15, 2.5)]
    assert guards == [2, 2, 2, 12]


@given(
    st.lists(st.tuples(st.integers(1, 300), st.sampled_from([0, 0, 0, 1, 70])), max_size=12),
    st.integers(16, 200),
)
def test_windows_ignore_block_size_and_never_span_a_gap(blocks, hop):
    cutter, present, pulse, found = Windows(128, Layout(2, 32, 0)), [], 1000, []
    planner = WindowPlanner(128, hop)
    for length, gap in blocks:
        indices = np.arange(pulse, pulse + length)
        plan = planner.plan(range(pulse, pulse + length), Stream(1, 1000))
        for window, samples in cutter.push(
            Block(pulse, indices[:, None].astype("c8")), plan.windows
        ):
            start = window.pulse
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
