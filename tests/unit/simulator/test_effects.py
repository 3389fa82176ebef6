"""The physics of Walker's sea, of what else is in the beam, and of the receiver."""

import numpy as np
import pytest
from scipy import ndimage, signal
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.records.stream import LIGHT_MPS
from seastare.stages.simulator.scenario import make_scenario
from support import boat, floater, scenario

STILL = {"state": "bursty", "shape": 1000, "swell_mps": 0, "bursts_per_s": 0}
NOISE = STILL | {"cnr_db": -100}
RADARS = [(1.3, 500), (9.4, 1000), (9.4, 20_000), (35, 20_000), (1, 20_000)]


def recording(seconds, cells, sea, targets=(), radar=None, **tables):
    radar = {"falloff_exponent": 0} | (radar or {})
    table = scenario(seconds, cells, [sea], targets, **radar)
    return simulated_recording(make_scenario(table | tables))


def decibels(samples, **options):
    return 10 * np.log10(np.mean(np.abs(samples) ** 2, **options))


def spectrum(samples, prf_hz, seconds=1):
    """Frequencies, and the power in each bin."""
    length = round(seconds * prf_hz)
    hz, density = signal.welch(
        samples, prf_hz, nperseg=length, detrend=False, return_onesided=False, axis=0
    )
    return hz, density.mean(1) / seconds


def speed_and_width_mps(samples, rf_ghz, prf_hz):
    hz, power = spectrum(samples, prf_hz, 2)
    speed_mps = hz * LIGHT_MPS / (2e9 * rf_ghz)
    power = np.where(power > 1e-4 * power.max(), power, 0)
    mean = np.average(speed_mps, weights=power)
    return mean, np.average((speed_mps - mean) ** 2, weights=power) ** 0.5


@pytest.mark.parametrize(("rf_ghz", "prf_hz"), RADARS)
@pytest.mark.parametrize(("whitecaps", "expected"), [(0, (0.45, 0.2)), (1, (1.5, 0.6))])
def test_walkers_components_keep_their_speeds_on_any_radar(rf_ghz, prf_hz, whitecaps, expected):
    sea = STILL | {"whitecap_share": whitecaps, "cnr_db": 40}
    samples = recording(10, 16, sea, radar={"rf_ghz": rf_ghz, "prf_hz": prf_hz}).read()
    assert speed_and_width_mps(samples, rf_ghz, prf_hz) == pytest.approx(expected, rel=0.1)
    assert decibels(samples) == pytest.approx(40, abs=0.5)


def test_beyond_walkers_spectrum_there_is_only_white_noise():
    samples = recording(20, 8, {"state": "bursty", "cnr_db": 40, "bursts_per_s": 0}).read()
    hz, power = spectrum(samples, 1000)
    assert np.abs(10 * np.log10(1000 * power[(hz < -200) & (hz > -450)])).max() < 1.5


def test_a_seed_gives_the_same_sea_and_targets_at_every_prf():
    sea, targets = {"state": "bursty", "cnr_db": 50, "bursts_per_s": 0.3}, [floater(3, 0)]
    slow, fast = (recording(9, 8, sea, targets, {"prf_hz": prf}).read() for prf in (1000, 5000))
    assert decibels(slow - fast[::5]) < decibels(slow) - 12


@pytest.mark.parametrize(("flatness", "fullness"), [(1, 0.81), (4, 0.94)])
def test_bursts_are_short_coherent_and_as_frequent_as_set(flatness, fullness):
    sea = {"state": "bursty", "cnr_db": 0, "burst_spread_db": 0, "burst_flatness": flatness}
    radar = {"resolution_cells": 0.1}
    calm = recording(200, 32, sea | {"bursts_per_s": 0}, radar=radar).read()
    bursts = (recording(200, 32, sea, radar=radar).read() - calm).T.ravel()
    spans = ndimage.find_objects(ndimage.label(np.abs(bursts) > 10 ** (11 / 20) / 2)[0])
    found = [bursts[span] for span in spans]
    assert len(found) == pytest.approx(200 * 32 / 40, rel=0.25)
    assert np.quantile([len(each) for each in found], [0.1, 0.9]) == pytest.approx([130, 370], 0.2)
    assert np.median([20 * np.log10(np.abs(each).max()) for each in found]) == pytest.approx(
        11, 0.01
    )
    mean_over_peak = [np.abs(each).mean() / np.abs(each).max() for each in found]
    assert np.median(mean_over_peak) == pytest.approx(fullness, abs=0.01)
    turns = np.array([np.vdot(each[:-1], each[1:]) / np.vdot(each, each) for each in found])
    assert np.median(np.abs(turns)) > 0.98
    assert np.median(np.angle(turns)) * 1000 / (2 * np.pi * 62.64) == pytest.approx(1.8, abs=0.1)


def test_a_sea_can_change_from_one_model_to_the_other():
    seas = [{"state": "calm"}, {"state": "bursty", "start_s": 20, "ramp_s": 2, "cnr_db": 30}]
    samples = simulated_recording(make_scenario(scenario(44, 32, seas, falloff_exponent=0))).read()
    assert decibels(samples[:20_000]) == pytest.approx(14, abs=1)
    assert decibels(samples[24_000:]) == pytest.approx(30, abs=1)


def test_rain_falls_where_and_when_it_is_told_and_leaves_the_sea_alone():
    shower = {"first_cell": 10, "last_cell": 30, "start_s": 5, "stop_s": 25, "width_mps": 0.5}
    rain = recording(30, 40, STILL, rain=[shower]).read() - recording(30, 40, STILL).read()
    assert not rain[:4900].any() and not rain[25_100:].any()
    assert not rain[:, :9].any() and not rain[:, 32:].any()
    heart = rain[8000:22_000, 15:25]
    assert decibels(heart) == pytest.approx(25, abs=0.3)
    assert speed_and_width_mps(heart, 9.39, 1000) == pytest.approx((6, 0.5), abs=0.05)


def test_birds_are_in_the_truth_but_are_not_targets():
    flock = recording(30, 64, NOISE, [floater(3)], birds=[{"count": 6}])
    birds = flock.read() - recording(30, 64, NOISE, [floater(3)]).read()
    target, *rows = flock.contents.truth()
    assert target.cells == (3,)
    assert {row.target for row in rows} == {f"bird-{number}" for number in range(1, 7)}
    assert decibels(birds) > -40
    for row in rows:
        assert not row.cells
        birds[int(row.start_s * 1000) : int(row.stop_s * 1000) + 1, row.affected] = 0
    assert np.abs(birds).max() < 0.05


def test_a_birds_wings_beat():
    bird = {"kind": "bird", "cell": 2, "scr_db": 40, "fading_db": 0}
    samples = recording(20, 5, NOISE, [bird]).read()[:, 2]
    hz, power = signal.welch(np.abs(samples), 1000, nperseg=4000)
    assert 2.5 <= hz[power.argmax()] <= 9
    assert decibels(samples) == pytest.approx(40, abs=1.5)


def test_range_sidelobes_share_their_ships_phase_history():
    radar = {"sidelobe_db": -35, "sidelobe_reach_m": 300}
    samples = recording(2, 64, NOISE, [floater(30, 70)], radar).read()
    levels = decibels(samples, axis=0) - decibels(samples[:, 30])
    assert np.median(levels[np.r_[10:27, 34:51]]) == pytest.approx(-35, abs=1)
    assert levels[np.r_[:7, 54:64]].max() < -60
    assert abs(np.corrcoef(samples[:, 30], samples[:, 45])[0, 1]) > 0.99


def test_stc_levels_the_clutter_and_tilts_the_noise():
    radar, receiver = {"first_range_m": 315, "falloff_exponent": 3}, {"stc_exponent": 3}
    sea = recording(20, 64, STILL | {"cnr_db": 50}, radar=radar, receiver=receiver).read()
    assert np.ptp(decibels(sea, axis=0)[1:-1]) < 1.5
    noise = decibels(recording(5, 64, NOISE, radar=radar, receiver=receiver).read(), axis=0)
    assert noise[[0, -1]] == pytest.approx([-30 * np.log10(4), 0], abs=0.2)


def added_by(receiver, seconds=4):
    plain = recording(seconds, 16, NOISE).read()
    return recording(seconds, 16, NOISE, receiver=receiver).read() - plain


def test_dc_is_steady_and_leakage_drifts_in_the_first_cells():
    dc = added_by({"dc_db": 12})
    assert decibels(dc.mean(0)) == pytest.approx(12, abs=0.5) and dc.std(0).max() < 1e-2
    leakage = added_by({"leakage_db": 30}, 60)
    assert decibels(leakage, axis=0)[[0, 4]] == pytest.approx([30, 30 - 17.4], abs=1)
    assert np.abs(np.diff(leakage[:, 0])).max() < 0.1 < 10 < leakage[:, 0].std()


def test_hum_has_lines_of_both_signs_and_a_spur_of_one():
    added = added_by({"hum_db": -3, "hum_hz": 60, "spur_db": 0, "spur_hz": -310})
    hz, power = spectrum(added, 1000)
    lines = {line: power[np.abs(hz - line) <= 2].sum() for line in (-310, 310, -180, -60, 60, 120)}
    assert list(lines.values()) == pytest.approx([1, 0, 0.25, 0.25, 0.25, 0.25], abs=0.01)
    np.testing.assert_allclose(added[:, 0], added[:, 9], atol=1e-5)


def test_phase_noise_is_common_to_the_cells_and_as_strong_as_set():
    clean = recording(20, 4, STILL).read()
    noisy = recording(20, 4, STILL, receiver={"phase_noise_dbc": -45}).read()
    assert decibels(noisy - clean) - decibels(clean) == pytest.approx(-45, abs=0.4)
    np.testing.assert_allclose((noisy / clean)[:, 0], (noisy / clean)[:, 3], atol=1e-5)


def test_iq_imbalance_gives_an_image_at_the_textbook_level():
    receiver = {"iq_gain_db": 1, "iq_phase_deg": 5}
    samples = recording(2, 3, NOISE, [boat(1, 3, 60)], receiver=receiver).read()
    hz, power = spectrum(samples, 1000)
    skewed = 10 ** (1 / 20) * np.exp(1j * np.radians(5))
    expected = abs((1 - skewed) / (1 + skewed)) ** 2
    assert power[hz < 0].sum() / power[hz > 0].sum() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["chirp", "fmcw"])
def test_raw_rows_compress_to_the_target_in_its_cell(kind, sign):
    rate_hz, band_hz = (LIGHT_MPS / 30, 8e6) if kind == "chirp" else (1e6, LIGHT_MPS / 30)
    waveform = {
        "kind": kind,
        "bandwidth_hz": sign * band_hz,
        "duration_s": 64 / rate_hz,
        "sample_rate_hz": rate_hz,
    }
    targets = [boat(10, 1, 30, fading_db=0)]
    raw = recording(1, 32, NOISE, targets, {"resolution_cells": 0.5}, waveform=waveform).read()
    if kind == "chirp":
        time_s = (np.arange(64) - 32) / rate_hz
        replica = np.exp(1j * np.pi * sign * band_hz / waveform["duration_s"] * time_s**2) / 8
        cells = signal.correlate(raw, replica[None], "valid")
    else:
        cells = np.fft.fft(raw, norm="ortho")[:, sign * np.arange(32)]
    levels = decibels(cells, axis=0)
    assert len(levels) == 32 and levels.argmax() == 10
    assert levels[10] == pytest.approx(30, abs=0.3) and np.median(levels) < 3
    assert speed_and_width_mps(np.tile(cells[:, 10:11], (2, 1)), 9.39, 1000)[0] > 0.9


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"sample_rate_hz": 5e6}, "sample_rate_hz of at least"),
        ({"duration_s": 2e-3}, "1 / prf_hz"),
        ({"sample_rate_hz": 1e11}, "samples a pulse"),
    ],
)
def test_an_impossible_waveform_is_refused(change, words):
    chirp = {"kind": "chirp", "bandwidth_hz": 8e6, "duration_s": 4e-6, "sample_rate_hz": 1e7}
    with pytest.raises(InputError, match=words):
        recording(1, 14, NOISE, waveform=chirp | change)
