"""Features that set a cell against its references, against NumPy that shares no code with them."""

import numpy as np
import pytest
from seastare.stages.features.extractor import Extractor
from seastare.stages.features.kernels import columns as p
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.records.stream import Stream
from support import floater, simulated

CELLS, PRF_HZ = 40, 1000.0


def expected_features(own, around):
    """Version 1's by name, from one cell's profile and its references' (references, columns)."""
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
    settings = FeatureSettings(version=1)
    extractor = Extractor(settings, Stream(CELLS, PRF_HZ))
    found, profile = extractor(window), extractor.profile(window)
    columns = profile.columns.astype(float)
    for cell, references in enumerate(extractor.references(profile, np.arange(CELLS))):
        expected = expected_features(columns[cell], columns[references[references >= 0]])
        ours = dict(zip(settings.names, found.values[cell], strict=True))
        assert {name: ours[name] for name in expected} == pytest.approx(expected, 1e-4, 1e-4)
    np.testing.assert_allclose(found.amplitude, np.abs(window).mean(0), 1e-4)


def expected_bank_features(own, around, mps_per_turn):
    """Those that version 2 adds, at X band and 1 kHz: 64 levels, and then 256 filters."""
    filters = own[p.LEVELS + 64 :]
    scale = around[:, p.PEAK, None] / own[p.PEAK]
    mean = np.mean(around[:, p.LEVELS + 64 :] * scale**2, 0)
    noise = 1 / np.mean(1 / mean)
    contrast = filters / np.maximum(mean - noise, noise)
    beside = [(np.roll(contrast, 3 * way) + np.roll(contrast, 4 * way)) / 2 for way in (1, -1)]
    lone = contrast / np.maximum(np.max(beside, 0) - 2, 1)
    speeds = np.fft.fftfreq(256) * mps_per_turn
    downwind = mps_per_turn * np.sign(np.sum(mean * np.sign(speeds) * (np.abs(speeds) <= 2)))
    loudness = np.mean(scale[:, 0] * around[:, p.AMPLITUDE])
    lines = {"slow": p.SLOW_LINE, "fast": p.FAST_LINE}
    found = {"slow_halves": own[p.HALVES], "slow_better_half": own[p.BETTER_HALF]}
    for name, line in lines.items():
        at = int(np.floor(own[line + p.TURNS] * 256 + 0.51))
        found |= {
            f"{name}_doppler": abs(own[line + p.TURNS]) * mps_per_turn,
            f"{name}_evidence": own[line + p.EVIDENCE],
            f"{name}_clarity": own[line + p.CLARITY],
            f"{name}_tilt": own[line + p.TILT],
            f"{name}_bow": own[line + p.BOW],
            f"{name}_ends": own[line + p.ENDS],
            f"{name}_depth": own[line + p.DEPTH],
            f"{name}_duration": own[line + p.DURATION],
            f"{name}_weakest_power": own[line + p.WEAKEST_POWER] - np.log(loudness**2),
            f"{name}_downwind": own[line + p.TURNS] * downwind,
            f"{name}_contrast": np.log(contrast[at]),
            f"{name}_around_level": np.log(mean[at] / noise),
        }
    for name, heights in (("clear", lone * (mean <= 3 * noise)), ("peak", contrast)):
        at = np.argmax(heights)
        turns = np.fft.fftfreq(256)[at]
        sides = [np.roll(filters, -at)[way * np.arange(4, 10)].mean() for way in (1, -1)]
        apart = {line: (own[line + p.TURNS] - turns + 0.5) % 1 - 0.5 for line in lines.values()}
        gains = [own[line + p.GAIN] for line in apart if abs(apart[line]) < 4 / 256]
        found |= {
            f"{name}_contrast": np.log(heights[at]),
            f"{name}_downwind": turns * downwind,
            f"{name}_around_level": np.log(mean[at] / noise),
            f"{name}_over_high_side": np.log(filters[at] / max(sides)),
            f"{name}_over_low_side": np.log(filters[at] / min(sides)),
            f"{name}_gain": max(gains, default=0),
        }
    return found


def test_each_filter_is_set_against_the_references_own():
    window = simulated(0.6, CELLS, "bursty", [floater(9, 5)], seed=3).read()[:512]
    extractor = Extractor(FeatureSettings(), Stream(CELLS, PRF_HZ, rf_ghz=10))
    found, profile = extractor(window), extractor.profile(window)
    columns, mps_per_turn = profile.columns.astype(float), PRF_HZ * 0.0299792458 / 2
    for cell, references in enumerate(extractor.references(profile, np.arange(CELLS))):
        around = columns[references[references >= 0]]
        expected = expected_bank_features(columns[cell], around, mps_per_turn)
        ours = dict(zip(extractor.settings.names, found.values[cell], strict=True))
        assert {name: ours[name] for name in expected} == pytest.approx(expected, 1e-4, 1e-4)
