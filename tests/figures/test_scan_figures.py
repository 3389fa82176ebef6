"""The long runs behind docs/scanning.md. Each prints its figures and holds them to their bounds."""

import time

import numpy as np
import psutil
import pytest
from msgspec.structs import replace
from seastare.stages.detect.detector import Detector
from seastare.stages.model.pretrained import starting_model
from seastare.stages.records.window import Window
from seastare.stages.simulator.scan.antenna import Antenna
from seastare.tools import api
from seastare.tools.in_process import describe
from seastare.tools.qualify.bounds import Figure
from seastare.tools.qualify.scans import run_scanned, steps
from support import simulated

pytestmark = [pytest.mark.figures, pytest.mark.timeout(3600)]
SEED = 7919
ANTENNAS = {
    "stare": Antenna(bearings_deg=(10,)),
    "3 dwells of 10 s": Antenna(bearings_deg=(10, 30, 50), dwell_s=10),
    "6 dwells of 2 s": Antenna(bearings_deg=tuple(range(10, 70, 10)), dwell_s=2),
    "12 dwells of 0.5 s": Antenna(bearings_deg=tuple(range(10, 130, 10)), dwell_s=0.5),
    "sweep": Antenna(sector_deg=(10, 40)),
    "all round": Antenna(sweep="all round"),
}


def test_the_default_rate_holds_on_each_of_twelve_short_dwells():
    outcome = run_scanned(steps(12, 0.5, slew=0, seconds=2700, pfa=1e-3), SEED)
    ratios = [each.value for each in outcome.readings if each.figure == Figure.BEARING_PFA]
    print(f"\n{outcome.pfa}; by bearing {np.round(ratios, 2)}; {outcome.false_tracks} false tracks")
    assert min(ratios) >= 0.5 and max(ratios) <= 2


def test_cpu_time_beside_a_stare():
    """The same samples each time, and the best of two runs. Retraining is left out."""
    samples = simulated(60, 512, seed=SEED).read()
    radar = {"rf_ghz": 9.39, "first_range_m": 2574, "cell_spacing_m": 15}
    settings, cpu_s, windows = api.load_settings(retrain={"enabled": False}), {}, {}
    for name, antenna in [*ANTENNAS.items()] * 2:
        bearing_deg = antenna.bearing_at(np.arange(len(samples)) / 1000)
        started_s = time.process_time()
        run = api.detect(api.from_array(samples, 1000, bearing_deg=bearing_deg, **radar), settings)
        cpu_s[name] = min(time.process_time() - started_s, cpu_s.get(name, np.inf))
        windows[name] = len(run.pulse)
    ratios = []
    for name in ANTENNAS:
        a_second = cpu_s[name] / cpu_s["stare"]
        a_window = a_second * windows["stare"] / windows[name]
        print(f"\n{name}: {a_window:.2f} a window, and {a_second:.2f} a second of sea", end="")
        ratios.append(a_window)
    assert max(ratios) <= 1.2


def test_memory_levels_off_at_360_bearings():
    recording = simulated(60, 128, seed=SEED)
    stream = replace(recording.stream, beamwidth_deg=0.9)
    settings = api.Settings().for_stream(stream)
    described = list(describe(recording, settings))
    detector = Detector(settings, stream, starting_model(settings, stream))
    rng, process = np.random.default_rng(SEED), psutil.Process()
    before, grown_mb = process.memory_info().rss, []
    for step in range(80 * 360):
        _, features, _, checks = described[rng.integers(len(described))]
        detector.step(Window(500 * step, 496, step % 360, 0, 500 * step), features, None, checks)
        detector.take_findings()
        if step % 360 == 359:
            grown_mb.append(round((process.memory_info().rss - before) / 1e6))
    print(f"\nMB after 1, 10, 40 and 80 turns: {[grown_mb[n - 1] for n in (1, 10, 40, 80)]}")
    assert grown_mb[-1] < 600
