"""Windows are fitted to the antenna's dwells and sweeps."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seastare.pipeline.wire import Message
from seastare.stages.features.layout import Layout
from seastare.stages.features.windows import Windows
from seastare.stages.ingest.antenna.held import HeldBearing, steadied, turns_of
from seastare.stages.ingest.antenna.planner import WindowPlanner
from seastare.stages.ingest.live.sequencer import Sequencer
from seastare.stages.ingest.source import Source
from seastare.stages.records.stream import Block, Stream, turn_deg
from seastare.stages.simulator.scan.antenna import Antenna

BEAM_DEG = 1.5


def pointing(seconds=20, **antenna):
    return Antenna(**antenna).bearing_at(np.arange(1000 * seconds) / 1000)


def planned(readings_deg, size=4096):
    """The windows, each of which the workers must be able to cut, and the `too_fast` pulses."""
    turns, pulses = list(turns_of(readings_deg)), len(readings_deg)
    planner, cutter = WindowPlanner(512, 256), Windows(512, Layout(2, 32, 0))
    header, windows, too_fast = Stream(1, 1000, bearing_deg=readings_deg[0] % 360), [], []
    for start in range(0, pulses, size):
        block = range(start, min(start + size, pulses))
        while turns and turns[0].pulse <= start:
            header = header.turned(turns.pop(0).bearing_deg)
        plan = planner.plan(block, header, [turn for turn in turns if turn.pulse < block.stop])
        samples = np.array(block, "c8")[:, None]
        cuts = [
            (cut[0, 0], len(cut)) for _, cut in cutter.push(Block(start, samples), plan.windows)
        ]
        assert cuts == [(window.pulse, window.pulses) for window in plan.windows]
        windows += plan.windows
        too_fast += plan.too_fast
    return windows, too_fast


def spans_deg(windows, true_deg):
    return [np.ptp(np.unwrap(true_deg[w.pulse : w.stop], period=360)) for w in windows]


def errors_deg(windows, true_deg):
    return np.array([turn_deg(w.bearing_deg - true_deg[w.pulse + w.pulses // 2]) for w in windows])


@pytest.mark.parametrize("slew", [0, 20, 90])
@pytest.mark.parametrize("dwell_s", [0.2, 0.5, 0.63, 0.75, 2])
def test_steps_are_tested_nearly_whole_and_slews_not_at_all(dwell_s, slew):
    bearings = (350, 2, 11.1)
    true_deg = pointing(bearings_deg=bearings, dwell_s=dwell_s, slew_deg_per_s=slew)
    windows, too_fast = planned(true_deg)
    assert not too_fast and np.abs(errors_deg(windows, true_deg)).max() < 0.1
    assert min(np.isin(true_deg[w.pulse : w.stop], bearings).mean() for w in windows) > 0.85
    tested = np.zeros(len(true_deg), bool)
    for window in windows:
        tested[window.pulse : window.stop] = True
    assert tested[:17_000][np.isin(true_deg[:17_000], bearings)].mean() > 0.8


@pytest.mark.parametrize("message", [1, 32, 100, 250])
@pytest.mark.parametrize("sector", [(345, 15), None])
def test_a_sweep_has_windows_a_beam_wide_that_overlap_by_half(sector, message):
    true_deg = pointing(sector_deg=sector, sweep=None if sector else "all round")
    windows, _ = planned(true_deg[::message].repeat(message))
    assert {window.pulses for window in windows} == {368}
    assert set(np.diff([window.pulse for window in windows])) == {184}
    assert windows[-1].stop > 19_000 and np.abs(errors_deg(windows, true_deg)).max() < 0.15


def test_a_files_noise_and_glitches_cost_a_dwell_nothing():
    rng, true_deg = np.random.default_rng(0), pointing(bearings_deg=(0, 20), dwell_s=0.5)
    readings_deg = (true_deg + rng.normal(0, 0.1, len(true_deg))) % 360
    readings_deg[rng.integers(len(true_deg), size=20)] = 100
    windows, _ = planned(steadied(readings_deg))
    assert [window.pulses for window in windows] == [496] * 39


def test_a_stare_whose_encoder_jitters_has_the_windows_of_a_steady_one():
    readings_deg = np.random.default_rng(0).normal(0, 0.08, 20_000)
    windows, _ = planned(readings_deg)
    assert [(w.pulse, w.pulses) for w in windows] == [(256 * n, 512) for n in range(len(windows))]
    assert len(windows) >= 76


@pytest.mark.parametrize(
    "antenna",
    [
        {"sweep": "all round", "rate_deg_per_s": 144},
        {"sweep": "all round", "rate_deg_per_s": 12.5},
        {"bearings_deg": (10, 20), "dwell_s": 0.127},
    ],
)
def test_under_128_pulses_on_a_target_give_no_window_and_a_complaint(antenna):
    windows, too_fast = planned(pointing(**antenna))
    assert not windows and too_fast[0] < 7000


LEGS = st.tuples(st.integers(1, 1500), st.sampled_from([0, 0, 0.3, -2, 4, -9, 40]), st.booleans())


@settings(max_examples=40)
@given(st.lists(LEGS, min_size=1, max_size=6), st.integers(7, 900))
def test_any_path_gives_the_same_windows_in_any_blocks_and_none_is_much_over_a_beam(legs, size):
    steps_deg = [np.r_[5 * jumps, np.full(pulses, rate / 1000)] for pulses, rate, jumps in legs]
    true_deg = np.cumsum(np.concatenate(steps_deg)) % 360
    windows, too_fast = planned(true_deg)
    assert (windows, too_fast) == planned(true_deg, size)
    assert all(one.pulse < other.pulse for one, other in pairwise(windows))
    assert all(window.pulses >= 128 for window in windows)
    # A reading is passed over until it is a quarter of a degree from the last, at either end.
    assert max(spans_deg(windows, true_deg), default=0) <= BEAM_DEG + 0.5


def test_a_feed_that_turns_is_rejected_under_one_bearing_of_the_users():
    sequencer = Sequencer(Source("feed", live=True, overrides={"bearing_deg": 7}))

    def accept(pulse, bearing_deg):
        body = {"header": {"prf_hz": 1000, "bearing_deg": bearing_deg}}
        return sequencer.accept(Message("pulses", pulse, body, {"samples": np.ones((9, 8), "c8")}))

    assert accept(0, 90)[0].header.bearing_deg == accept(9, 90.3)[0].header.bearing_deg == 7
    assert not accept(18, 100) and "--bearing-deg is wrong" in sequencer.complaint


def test_bearings_that_were_held_once_are_held_no_differently_again():
    turns = list(turns_of(pointing(bearings_deg=(10, 20.1), dwell_s=0.5, slew_deg_per_s=30)))
    held = HeldBearing(10.0)
    for turn in turns:
        assert held.is_news(*turn)
        held.take(*turn)
