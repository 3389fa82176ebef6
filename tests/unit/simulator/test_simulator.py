import numpy as np
import pytest
from commands import command
from scipy import signal
from seastare.stages.ingest.truth import read_truth
from seastare.tools import api
from support import boat, floater, simulated

HZ_PER_MPS = 62.64


def mean_doppler_hz(samples):
    return np.angle(np.vdot(samples[:-1], samples[1:])) * 1000 / (2 * np.pi)


def power(samples, **options):
    return np.mean(np.abs(samples) ** 2, **options)


def test_seeded_and_independent_of_block_size():
    whole = simulated(3, seed=5).read()
    pieces = [block.samples for block in simulated(3, seed=5).blocks(77)]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    assert not np.allclose(simulated(3, seed=6).read(), whole)


def test_power_follows_the_cnr_and_falls_with_range():
    samples = simulated(60, 400, [{"state": "calm", "cnr_db": 20}]).read()
    expected = 1 + 100 * (1 + np.arange(400) * 15 / 2574) ** -3.0
    np.testing.assert_allclose(
        (power(samples, axis=0) / expected).reshape(4, -1).mean(1), 1, atol=0.06
    )


def test_texture_is_gamma_and_correlated_in_time_and_range():
    sea = {"state": "calm", "cnr_db": 40, "shape": 1.0, "facet_share": 0}
    samples = simulated(200, 32, [sea], resolution_cells=0.2, falloff_exponent=0).read()
    assert power(samples**2) / power(samples) ** 2 == pytest.approx(2 * (1 + 1 / 1.0), rel=0.15)
    texture = np.log(power(samples.reshape(-1, 250, 32), axis=1))
    assert np.corrcoef(texture[1:].ravel(), texture[:-1].ravel())[0, 1] > 0.6
    assert abs(np.corrcoef(texture[:, 1:].ravel(), texture[:, :-1].ravel())[0, 1]) > 0.05


def test_the_swell_sways_the_doppler_at_its_period():
    sea = {"state": "calm", "swell_period_s": 8, "swell_mps": 0.4, "cnr_db": 30}
    doppler_hz = [
        mean_doppler_hz(part) for part in simulated(400, 8, [sea]).read()[:, 3].reshape(-1, 250)
    ]
    frequency, spectrum = signal.welch(np.array(doppler_hz), 4)
    assert 1 / frequency[spectrum.argmax()] == pytest.approx(8, rel=0.2)


def test_the_sea_changes_when_told():
    seas = [{"state": "calm"}, {"state": "rough", "start_s": 10, "ramp_s": 2}]
    samples = simulated(22, 32, seas).read()
    assert power(samples[12_000:]) > 20 * power(samples[:10_000])
    assert mean_doppler_hz(samples[12_000:]) > 60 > 30 > mean_doppler_hz(samples[:10_000])


def test_a_floater_has_its_scr_and_leaves_the_clutter_alone():
    clutter = simulated(300, 8, "calm", falloff_exponent=0).read()
    echo = simulated(300, 8, "calm", [floater(3, -6)], falloff_exponent=0).read() - clutter
    assert 10 * np.log10(power(echo[:, 3]) / power(clutter)) == pytest.approx(-6, abs=0.7)
    assert not echo[:, 7].any()


def test_an_approaching_boat_has_positive_doppler_and_matches_its_truth():
    recording = simulated(20, 32, [{"cnr_db": -50}], [boat(25, 5, 30, fading_db=0)])
    samples, truth = recording.read(), recording.contents.truth()
    assert mean_doppler_hz(samples) == pytest.approx(5 * HZ_PER_MPS, abs=3)
    assert [row.cells for row in truth] == [(cell,) for cell in range(25, 17, -1)]
    for row in truth:
        during = power(samples[int(row.start_s * 1000) : int(row.stop_s * 1000)], axis=0)
        assert during.argmax() == row.cells[0]
        assert set(np.flatnonzero(during > 1.3)) <= {*row.cells, *row.affected}


def test_the_command_writes_samples_header_and_truth(tmp_path):
    command("simulate", "floater", "--seconds", 2, "--out", tmp_path / "=a.npz")
    recording = api.open_recording(tmp_path / "=a.npz")
    assert recording.stream == api.open_recording("floater").stream
    np.testing.assert_array_equal(recording.read(), api.open_recording("floater", stop_s=2).read())
    assert "\n'=a.npz," in (tmp_path / "=a.truth.csv").read_text()
    [row] = read_truth(tmp_path / "=a.truth.csv")["=a.npz"]
    assert (row.start_s, row.stop_s, row.cells) == (0, 2, (6,))
