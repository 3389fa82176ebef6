"""The polarimetric kernels, against plain NumPy."""

import numpy as np
import pytest
from scipy.signal.windows import tukey
from seastare.stages.features.extractor import Extractor
from seastare.stages.features.polarimetry.extractor import ChannelExtractor, ChannelValues
from seastare.stages.features.polarimetry.matrices import POLARIMETRIC_NAMES
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.records.stream import POLS, each_channel
from support import noise, simulated

CELL, TONE = 20, np.exp(2j * np.pi * 101 / 512 * np.arange(512))


@pytest.fixture(scope="module")
def sea():
    return simulated(0.6, 40, "bursty", channels=POLS, falloff_exponent=0)


@pytest.fixture
def window(sea):
    return each_channel(sea.read()[:512])


def described(sea, window, first=0, stop=None):
    extractor = ChannelExtractor(Extractor(FeatureSettings(), sea.stream), POLS)
    values = ChannelValues.of(extractor(window.astype("c8"), first, stop).values).polarimetric
    return dict(zip(POLARIMETRIC_NAMES, np.moveaxis(values, 2, 0), strict=True))


def test_the_whitening_filter_and_entropy_are_those_of_their_definitions(sea, window):
    window[:, :, CELL] += np.outer([2, 1j, 1j, -1], TONE)
    found = described(sea, window)
    spectra = np.fft.fft(window * tukey(1025, 0.5)[1::2, None], axis=1)

    def covariance(cell, bins):
        return spectra[:, bins, cell] @ spectra[:, bins, cell].conj().T / len(bins)

    band = range(96, 112)
    near = np.array([covariance(CELL + side * d, band) for d in range(3, 9) for side in (-1, 1)])
    level = np.einsum("cii,i->c", near, 1 / near.sum(0).diagonal()).real
    typical = (near / level[:, None, None]).mean(0) * np.exp(np.log(level).mean())
    powers = np.linalg.eigvals(np.linalg.solve(typical, covariance(CELL, range(100, 103)))).real
    entropy = np.log(powers.sum() ** 2 / (powers**2).sum()) / np.log(4)
    assert found["line_whitened"][CELL, 0] == pytest.approx(np.log(powers.mean()), abs=0.1)
    assert found["line_entropy"][CELL, 0] == pytest.approx(entropy, abs=0.01)


@pytest.mark.parametrize(("matrix", "alpha_deg"), [([1, 0, 0, 1], 0), ([1, 0, 0, -1], 90)])
def test_alpha_tells_a_sphere_from_a_dihedral(sea, window, matrix, alpha_deg):
    window[:, :, CELL] += 5 * np.outer(matrix, TONE)
    assert described(sea, window)["line_alpha"][CELL, 0] == pytest.approx(alpha_deg, abs=10)


def test_the_channels_gains_and_the_shards_do_not_matter(sea, window):
    plain = described(sea, window)
    scaled = described(sea, window * np.array([1e3, 0.1j, -30, 1])[:, None, None])
    part = described(sea, window, 7, 30)
    for name in ("channels", "line_whitened", "band_entropy", "sea_entropy", "own_over_others"):
        assert np.median(np.abs(scaled[name] - plain[name])) < 0.02
    assert all(np.array_equal(part[name], plain[name][7:30]) for name in plain)


@pytest.mark.parametrize(
    ("spoilt", "grade"), [(0, -1), (7 + 2j, -1), (np.nan, -1), ("copy", -1), ("noise", 0)]
)
def test_a_channel_that_adds_nothing_is_known(sea, window, spoilt, grade):
    window[2] = {"copy": 2j * window[0], "noise": noise(512, 40, 1)}.get(spoilt, spoilt)
    found = described(sea, window)
    assert (found["channels"] == [3, 3, grade, 3]).all(1).mean() > 0.9
    assert all(np.isfinite(values).all() for values in found.values())


def test_no_channel_is_doubted_beyond_the_sea_or_beside_a_strong_echo(sea, window):
    beyond = np.stack([noise(512, 40, seed) for seed in range(4)])
    assert (described(sea, beyond)["channels"] == 4).all()
    window[0, :, CELL] += 1000 * TONE
    assert (described(sea, window)["channels"] == 4).all()
