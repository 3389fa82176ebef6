"""Features that set a cell against its references, against NumPy that shares no code with them."""

import numpy as np
import pytest
from seastare.stages.features.extractor import Extractor
from seastare.stages.features.kernels import plan as p
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.records.stream import Stream
from support import floater, simulated

CELLS, PRF_HZ = 40, 1000.0


def expected_features(own, around):
    """By name, from one cell's profile and its references' (references, columns)."""
    scale = around[:, p.PEAK] / own[p.PEAK]
    loudness = np.mean(scale * around[:, p.AMPLITUDE])
    centroid = own[p.CENTROID_RE] + 1j * own[p.CENTROID_IM]
    centroids = around[:, p.CENTROID_RE] + 1j * around[:, p.CENTROID_IM]
    sea_hz = np.angle(centroid) / (2 * np.pi) * PRF_HZ
    found = {
        "HE": own[p.HURST],
        "RAA": own[p.AMPLITUDE] / loudness,
        "RDPH": own[p.PEAK_HEIGHT] / around[:, p.PEAK_HEIGHT].mean(),
        "RVE": own[p.ENTROPY] / around[:, p.ENTROPY].mean(),
        "sea_doppler": abs(sea_hz),
        "sea_spread": 1 - abs(centroid),
        "around_doppler": abs(np.angle(centroids.sum())) / (2 * np.pi) * PRF_HZ,
        "around_spread": 1 - np.abs(centroids).mean(),
        "around_gain": around[:, p.SLOW_LINE + p.GAIN].mean(),
    }
    for name, line in (("slow", p.SLOW_LINE), ("fast", p.FAST_LINE)):
        turns, power = own[line + p.TURNS], own[line + p.POWER]
        place = p.LEVELS + int(np.floor(turns * 64 + 0.5)) % 64
        level = np.mean(around[:, place] + np.log(scale))
        offset_hz = (turns * PRF_HZ - sea_hz + PRF_HZ / 2) % PRF_HZ - PRF_HZ / 2
        found |= {
            f"{name}_gain": own[line + p.GAIN],
            f"{name}_ridge": own[line + p.RIDGE],
            f"{name}_power": power - np.log(loudness**2),
            f"{name}_doppler": abs(turns) * PRF_HZ,
            f"{name}_offset": offset_hz * np.sign(sea_hz),
            f"{name}_common": np.mean(np.abs(around[:, line + p.TURNS] - turns) < 1.1 / 512),
            f"{name}_over_references": power - 2 * level,
            f"{name}_level_over_references": own[place] - level,
        }
    return found


def test_each_cell_is_set_against_its_references():
    window = simulated(0.6, CELLS, "spiky", [floater(9, 5)], seed=3).read()[:512]
    settings = FeatureSettings()
    extractor = Extractor(settings, Stream(CELLS, PRF_HZ))
    found, profile = extractor(window), extractor.profile(window)
    columns = profile.columns.astype(float)
    for cell, references in enumerate(extractor.references(profile, np.arange(CELLS))):
        expected = expected_features(columns[cell], columns[references[references >= 0]])
        ours = dict(zip(settings.names, found.values[cell], strict=True))
        assert {name: ours[name] for name in expected} == pytest.approx(expected, 1e-4, 1e-4)
    np.testing.assert_allclose(found.amplitude, np.abs(window).mean(0), 1e-4)
