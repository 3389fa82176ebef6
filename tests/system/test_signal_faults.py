"""Sick signals: each is reported, and none floods, poisons or blinds."""

import numpy as np
import pytest
from seastare.stages.detect.detector import Detector
from seastare.stages.records.commands import SetMasks
from seastare.tools import api
from support import as_lines, confirmed, floater, lines, noise, outputs, seastare, simulated

CELLS, TARGET = 48, 20
SICK = slice(30_000, 50_000)
RADAR = {"cell_spacing_m": 15, "first_range_m": 2000, "rf_ghz": 9.39}


@pytest.fixture(scope="module")
def sea():
    samples = simulated(70, CELLS, targets=[floater(TARGET, 3)], seed=5).read()
    return samples / np.sqrt(np.mean(np.abs(samples) ** 2))


def bursts(pulses, amplitude, every):
    def add(x):
        rng = np.random.default_rng(1)
        for first in range(SICK.start, SICK.stop - pulses, every):
            phases = rng.uniform(-3, 3) * np.arange(pulses)[:, None] + rng.uniform(0, 7, CELLS)
            x[first : first + pulses] += amplitude * np.exp(1j * phases)

    return add


def put(index, value):
    return lambda x: x.__setitem__(index, value(x[index]) if callable(value) else value)


# What is done, what is reported, and whether the target is still there to be seen.
FAULTS = {
    "nan cell": (put((SICK, 5), np.nan), "not_finite", True),
    "infinite pulses": (put(slice(30_000, 50_000, 300), np.inf), "not_finite", True),
    "dead cells": (put((SICK, slice(14, 18)), 0), "dead_cells", True),
    "constant cell": (put((SICK, 24), 3 + 1j), "dead_cells", True),
    "some zero pulses": (put(slice(30_000, 50_000, 10), 0), "zero_pulses", True),
    "all zero": (put(SICK, 0), "zero_pulses", False),
    "clipping": (put(SICK, lambda x: x.view("f4").clip(-0.5, 0.5).view("c8")), "clipping", True),
    "gain step": (put(slice(30_100, None), lambda x: 30 * x), "gain_step", True),
    "spikes": (bursts(1, 100, 700), "interference", True),
    "long bursts": (bursts(1000, 3, 2100), "interference", True),
    "noise": (put(SICK, 0.05 * noise(20_000, CELLS)), "noise_only", False),
}


def counts(run, first, stop):
    """False alarms over the number expected, and the target's Pd."""
    cells = np.array([d["cell"] for d in run.detections if first <= d["pulse"] < stop])
    windows = (stop - first) / 256
    return np.sum(abs(cells - TARGET) > 1) / (1e-3 * windows * CELLS), np.sum(
        cells == TARGET
    ) / windows


def faults(run):
    return [event["fault"] for event in run.events if event["event"] == "signal_fault"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_and_does_no_lasting_harm(sea, name):
    spoil, fault, visible = FAULTS[name]
    spoil(samples := sea.copy())
    run = api.detect(api.from_array(samples, 1000, **RADAR))
    assert fault in faults(run) and "signal_restored" in {event["event"] for event in run.events}
    (during, seen), (after, seen_after) = counts(run, 29_000, 50_000), counts(run, 50_000, 69_000)
    assert during < 6 and after < 6, (during, after)  # about four false alarms are expected
    assert seen_after > 0.8 and (seen > 0.7 or not visible)
    assert all(abs(track[-1]["cell"] - TARGET) < 2 for track in confirmed(run.tracks).values())


@pytest.mark.parametrize("state", ["calm", "rough", "spiky"])
@pytest.mark.parametrize("cells", [2, 14])
def test_a_healthy_sea_is_not_reported(state, cells):
    assert faults(api.detect(simulated(100, cells, state, seed=3))) == []


def test_a_signal_of_a_few_counts_is_not_taken_for_clipping(sea):
    counts = np.round(3 * sea[:20_000]) + (0.4 - 0.2j)
    assert "clipping" not in faults(api.detect(api.from_array(counts, 1000, **RADAR)))


def test_no_model_learns_from_interference(sea):
    samples = sea.copy()
    samples[::200] *= 100
    run = api.detect(api.from_array(samples, 1000, **RADAR))
    assert faults(run) == ["interference"] and run.model.origin == "simulator"


@pytest.mark.parametrize("width", [1, 12])
def test_land_is_one_stationary_track_until_it_is_masked(sea, width):
    samples, settings = sea.copy(), api.Settings()
    samples[:, :width] += 20 * np.exp(1j * np.arange(width))
    recording = api.from_array(samples, 1000, **RADAR)
    detector = Detector(settings, recording.stream, api.general_model(settings, 1000))
    for window in api.describe(recording, settings, int):
        if window.pulse == 200 * 256:
            detector.obey(SetMasks(mask_cells=((0, width - 1),)))
        detector.step(*window)
    results = as_lines(detector.findings)
    [land] = [track for track in confirmed(results.tracks).values() if track[0]["cell"] < 14]
    assert land[-1]["stationary"] and land[0]["time_s"] < 5 and 50 < land[-1]["time_s"] < 62
    assert faults(results) == ["steady_echo"] and counts(results, 10_000, 50_000)[1] > 0.8


def test_faults_are_judged_alike_by_any_workers(sea, tmp_path):
    samples = sea[25_000:45_000].copy()
    samples[5000::300], samples[3000:, 40], samples[9000:9020] = np.nan, 0, 100
    np.save(tmp_path / "sick.npy", samples)
    for workers, block in ((1, 4096), (3, 100)):
        options = "--prf", 1000, "--workers", workers, "--block", block
        seastare("replay", tmp_path / "sick.npy", "--out", tmp_path / str(workers), *options)
    assert outputs(tmp_path / "1") == outputs(tmp_path / "3")
    assert any("cell 40" in event["reason"] for event in lines(tmp_path / "1", "events"))
