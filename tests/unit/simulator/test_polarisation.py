import numpy as np
import pytest
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.records.stream import POLS
from seastare.stages.simulator.scenario import make_scenario
from support import floater, scenario, simulated


@pytest.mark.parametrize("sea", ["bursty", "moderate"])
def test_the_sea_has_the_powers_and_correlations_that_were_set(sea):
    table = scenario(20, 48, sea, channels=POLS, falloff_exponent=0)
    table["polarimetry"] = {
        "vv_db": 3,
        "cross_db": -8,
        "vv_breaking_db": 0,
        "like_correlation": 0.6,
        "like_phase_deg": 40,
    }
    samples = simulated_recording(make_scenario(table)).read().reshape(-1, 4).astype(complex)
    covariance = samples.T @ samples.conj() / len(samples) - np.eye(4)
    power = covariance.diagonal().real
    correlation = covariance / np.sqrt(np.outer(power, power))
    assert 10 * np.log10(power / power[0]) == pytest.approx([0, -8, -8, 3], abs=1)
    assert correlation[3, 0] == pytest.approx(0.6 * np.exp(1j * np.radians(40)), abs=0.1)
    assert correlation[2, 1] == pytest.approx(0.85, abs=0.05)
    assert abs(correlation[1, 0]) < 0.1


def test_a_target_has_its_scattering_matrix_and_leaves_the_sea_as_it_was():
    target = floater(4, scattering_db=[0, -20, 10])
    with_it, without = (simulated(20, 8, "bursty", each, channels=POLS) for each in ([target], []))
    echo = (with_it.read() - without.read())[:, 4]
    power_db = 10 * np.log10(np.mean(np.abs(echo) ** 2, 0))
    assert power_db - power_db[0] == pytest.approx([0, -20, -20, 10], abs=1.5)
    assert np.allclose(echo[:, 1], echo[:, 2], atol=1e-4)
