"""Which cells the screen keeps out of the clutter record."""

import numpy as np
import pytest
from seastare.stages.detect.threshold.clutter_record import ClutterRecord, Entry
from seastare.stages.detect.threshold.regions import Regions
from seastare.stages.detect.threshold.screening import ClutterScreen, ScreenState
from seastare.stages.detect.threshold.timing import Timing

CELLS, GUARD = 64, 2
TIMING = Timing(window_s=0.5, step_s=0.25)


def cells(*numbers):
    return np.isin(np.arange(CELLS), numbers)


class Swath:
    def __init__(self, hz_per_mps=62.0):
        self.regions = Regions(CELLS, hz_per_mps)
        self.record = ClutterRecord(self.regions, 1, TIMING.quarantine)
        self.screen = ClutterScreen(self.record, self.regions, GUARD, TIMING)

    def run(self, seconds, hits=(), tracked=(), strong=(), doppler_hz=40.0, sea_is_new=False):
        """Returns the triggers of any changes of sea."""
        triggers, zeros = [], np.zeros(CELLS, np.float32)
        entry = Entry(zeros[:, None], zeros, zeros, self.regions.of(zeros), ~cells(), cells())
        for _ in range(TIMING.steps(seconds)):
            self.screen.observe(np.where(cells(*hits), 3, -3), cells(*hits), zeros + doppler_hz)
            if change := self.screen.bar(cells(*tracked), cells(*strong), sea_is_new):
                triggers.append(change.trigger)
            self.record.push(entry)
            if self.record.steps % TIMING.second == 0:
                self.screen.each_second()
        return triggers

    @property
    def barred(self):
        return np.flatnonzero(~self.record.unbarred()).tolist()


def test_a_burst_bars_nothing():
    swath = Swath()
    swath.run(1, hits=[20])
    assert swath.barred == [] and swath.screen.likely_clutter().all()


def test_an_echo_that_outlasts_a_burst_is_in_doubt_before_it_is_barred():
    swath = Swath()
    swath.run(2, hits=[20])
    assert swath.barred == []
    assert np.flatnonzero(~swath.screen.likely_clutter()).tolist() == [18, 19, 20, 21, 22]


def test_a_lasting_echo_is_barred_with_its_guard_through_a_fade_and_then_freed():
    swath = Swath()
    swath.run(5, hits=[20])
    swath.run(30)
    assert swath.barred == [18, 19, 20, 21, 22]
    swath.run(20)
    assert swath.barred == []


def test_a_tracks_cells_are_barred_until_they_have_left_quarantine():
    swath = Swath()
    swath.run(1, tracked=[7, 8])
    swath.run(7)
    assert swath.barred == [7, 8]
    swath.run(1.5)
    assert swath.barred == []


def test_many_suspects_side_by_side_are_a_new_sea_and_are_counted():
    swath = Swath()
    assert swath.run(10, hits=range(10, 30)) == ["suspect_cells"]
    assert swath.screen.state is ScreenState.AMNESTY and swath.barred == []
    swath.run(25)
    assert swath.screen.state is ScreenState.SCREENING


def test_as_many_suspects_apart_are_targets():
    swath = Swath()
    assert swath.run(10, hits=range(0, CELLS, 3)) == []
    assert swath.screen.suspects.sum() == 22


@pytest.mark.parametrize("width", [1, 30])
def test_land_of_any_width_is_barred_and_is_no_change_of_sea(width):
    swath = Swath()
    assert swath.run(10, hits=range(10, 10 + width), doppler_hz=0.2) == []
    assert swath.screen.steady.sum() == width and len(swath.barred) == width + 2 * GUARD


@pytest.mark.parametrize(("hz_per_mps", "is_steady"), [(8.7, False), (160, True)])
def test_steadiness_is_a_speed(hz_per_mps, is_steady):
    swath = Swath(hz_per_mps)
    swath.run(5, hits=[9], doppler_hz=2.0)
    assert swath.screen.steady[9] == is_steady


def test_strong_echoes_of_any_width_are_no_change_of_sea():
    swath = Swath()
    assert swath.run(10, hits=range(10, 40), strong=range(10, 40)) == []


def test_no_amnesty_covers_a_strong_echo():
    swath = Swath()
    assert swath.run(10, hits=range(CELLS), strong=[30, 31]) == ["suspect_cells"]
    assert swath.screen.state is ScreenState.AMNESTY and swath.barred == [30, 31]


def test_after_a_change_of_sea_only_the_earlier_targets_stay_barred():
    swath = Swath()
    swath.run(20, tracked=[5])
    swath.screen.sea_changed()
    swath.run(2, tracked=[5, *range(30, 50)], sea_is_new=True)
    assert swath.screen.state is ScreenState.AMNESTY and swath.barred == [5]
