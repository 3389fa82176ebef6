import numpy as np
import pytest
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.simulator.radar import Radar
from seastare.stages.simulator.run import truth_of
from seastare.stages.simulator.scan.antenna import Antenna
from seastare.stages.simulator.scan.motion import path_of
from seastare.stages.simulator.scenario import Target, make_scenario


def scenario(antenna, seconds=4, **more):
    table = {"seconds": seconds, "radar": {"cells": 16}, "antenna": antenna}
    return make_scenario(table | more)


@pytest.mark.parametrize(
    ("antenna", "expected"),
    [
        ({"bearings_deg": (350, 10), "dwell_s": (1, 2)}, [350, 10, 10, 350, 10]),
        ({"bearings_deg": (350, 10), "dwell_s": 0.5, "slew_deg_per_s": 20}, [350, 0, 10, 350, 0]),
        ({"sector_deg": (356, 4)}, [356, 0, 4, 0, 356]),
        ({"sector_deg": (10, 18), "sweep": "one way"}, [10, 14, 10, 14, 10]),
        ({"sweep": "all round", "rate_deg_per_s": 100}, [0, 100, 200, 300, 40]),
    ],
)
def test_the_antenna_follows_its_pattern(antenna, expected):
    assert Antenna(**antenna).bearing_at(np.arange(5.0)) == pytest.approx(expected, abs=1e-3)


def test_a_swept_target_is_6_db_down_at_the_edges_of_the_beam_and_the_truth_says_when():
    target = {"kind": "floater", "cell": 8, "bearing_deg": 14, "scr_db": 40, "fading_db": 0}
    swept = scenario({"sector_deg": [10, 20], "beamwidth_deg": 2}, 2, target=[target])
    level_db = 20 * np.log10(np.abs(simulated_recording(swept).read()[:, 8]))
    assert level_db[[750, 1250]] - level_db[1000] == pytest.approx(-6, abs=0.7)
    [row] = [row for row in truth_of(swept) if row.cells]
    assert (row.start_s, row.stop_s) == pytest.approx((0.75, 1.25), abs=0.011)
    assert (row.cells, row.range_m, row.bearing_deg) == ((8,), 2694, 14)


def test_the_sea_closes_upwind_and_is_fainter_and_opens_downwind():
    steps = scenario({"bearings_deg": [30, 210], "dwell_s": 0.5}, 8, wind_from_deg=30)
    dwells = simulated_recording(steps).read().reshape(8, 2, 500, 16)
    upwind, downwind = (dwells[:, :, 1:] * dwells[:, :, :-1].conj()).mean((0, 2, 3))
    assert np.angle(upwind) > 0 > np.angle(downwind)
    upwind_db, downwind_db = 20 * np.log10(np.median(np.abs(dwells), (0, 2, 3)))
    assert upwind_db - downwind_db == pytest.approx(6, abs=2.5)


def test_a_turning_boat_has_the_radial_speed_and_the_course_of_its_path():
    boat = Target("boat", 10, bearing_deg=80, course_deg=200, ground_speed_mps=6, turn_deg_per_s=2)
    path = path_of(boat, Radar(), np.arange(0, 60, 0.01))
    assert -np.diff(path.cell) * 15 / 0.01 == pytest.approx(path.speed_mps[1:], abs=0.01)
    course_deg = np.degrees(np.arctan2(np.diff(path.east_m), np.diff(path.north_m))) % 360
    assert course_deg == pytest.approx(path.course_deg[1:], abs=0.05)


@pytest.mark.parametrize(
    ("antenna", "more", "words"),
    [
        ({}, {}, "either bearings_deg or a sweep"),
        ({"bearings_deg": [1, 2], "dwell_s": [1]}, {}, "one for each"),
        ({"sweep": "one way"}, {}, "sector_deg"),
        ({"bearings_deg": [1]}, {"target": [{"kind": "boat", "cell": 1}]}, "needs its bearing_deg"),
    ],
)
def test_a_scan_that_makes_no_sense_is_refused(antenna, more, words):
    with pytest.raises(InputError, match=words):
        scenario(antenna, **more)
