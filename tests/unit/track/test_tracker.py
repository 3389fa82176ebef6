"""A track's life, on made-up evidence."""

import msgspec
import numpy as np
import pytest
from seastare.stages.track.track import Track
from seastare.stages.track.tracker import SavedTracks
from tracking import LEVEL, Body, lives, quiet, radar, tracker_for, windows


def test_clutter_and_a_burst_confirm_nothing():
    assert not lives(radar(), 120, [Body(20, 1.8, evidence=30, start_s=30, stop_s=30.6)])


def test_a_strong_target_is_confirmed_in_a_second_and_says_why():
    [life] = lives(radar(), 10, [Body(20, start_s=5)])
    first = life[0]
    assert first.time_s < 6 and first.cell == 20 and first.observed_s == first.time_s
    assert first.confirmed_by == "fast" and first.evidence >= first.confirmation_level == LEVEL
    assert np.diff([report.time_s for report in life]).max() <= 1


def test_a_track_coasts_through_a_fade_and_ends_after_its_target():
    [life] = lives(radar(), 60, [Body(20, stop_s=15), Body(20, start_s=21, stop_s=35)])
    assert max(report.time_s - report.observed_s for report in life) > 4
    assert life[-1].state == "ended" and 42 < life[-1].time_s < 46


@pytest.mark.parametrize("speed_mps", [0, 3, -6])
def test_the_slow_sum_finds_and_holds_what_the_fast_one_cannot(speed_mps):
    [life] = lives(radar(), 70, [Body(30, speed_mps, evidence=0.8, shows=0.5)])
    assert life[0].confirmed_by == "slow" and life[0].time_s < 25
    assert life[-1].state == "confirmed"
    assert life[-1].speed_mps == pytest.approx(speed_mps, abs=0.3)


def test_a_faint_echo_whose_doppler_belies_its_motion_gives_no_track():
    assert not lives(radar(prf_hz=4000), 70, [Body(30, evidence=0.8, shows=0.5, doppler_mps=9)])


@pytest.mark.parametrize("rf_ghz", [1.3, 9.39, 24])
@pytest.mark.parametrize("prf_hz", [1000, 3000, 20_000])
def test_a_fast_boats_speed_is_right_whether_or_not_it_is_aliased(rf_ghz, prf_hz):
    [life] = lives(radar(64, prf_hz, rf_ghz), 40, [Body(60, 15)])
    speeds_mps = [report.speed_mps for report in life if report.time_s > 10]
    np.testing.assert_allclose(speeds_mps, 15, atol=0.3)


@pytest.mark.parametrize("speed_mps", [3, 8])
def test_speed_comes_from_range_where_i_and_q_are_swapped(speed_mps):
    [life] = lives(radar(prf_hz=4000), 40, [Body(60, speed_mps, doppler_mps=-speed_mps)])
    assert life[-1].speed_mps == pytest.approx(speed_mps, abs=1)


@pytest.mark.parametrize("rf_ghz", [1.3, 24])
def test_crossing_boats_keep_their_tracks_at_any_carrier(rf_ghz):
    found = lives(radar(64, 5000, rf_ghz), 60, [Body(26, -2), Body(34, 2)])
    assert sorted((life[0].cell, life[-1].cell) for life in found) == [(26, 34), (34, 26)]


@pytest.mark.parametrize("seed", range(4))
def test_a_floater_that_glints_and_fades_keeps_its_place(seed):
    glint, faint = Body(20, stop_s=1.1), Body(20, evidence=1.5, shows=0.3, start_s=6)
    [life] = lives(radar(), 25, [glint, faint], seed)
    assert {report.cell for report in life} <= {19, 20, 21} and life[-1].state == "confirmed"


def test_a_plain_hull_that_the_slow_sum_confirms_has_its_own_alias():
    stream = radar(400, cell_spacing_m=1.0)
    tracker, reports = tracker_for(stream), []
    hull = [Body(cell, 2.0, evidence=9) for cell in range(170, 230)]
    for step, echoes in enumerate(windows(stream, 6, hull)):
        reports += tracker.step(256 * step, echoes, 16.0)
    reports = [report for report in reports if report.state == "confirmed"]
    assert {(report.track, report.confirmed_by) for report in reports} == {(1, "slow")}
    np.testing.assert_allclose([report.speed_mps for report in reports], 2, atol=0.5)


@pytest.mark.parametrize(("doppler_mps", "state"), [(10, "confirmed"), (0.5, "ended")])
def test_a_faint_track_lives_only_if_its_doppler_bears_out_its_motion(doppler_mps, state):
    plain = Body(60, 10, stop_s=8, doppler_mps=doppler_mps)
    faint = Body(60, 10, evidence=1.2, shows=0.7, doppler_mps=doppler_mps)
    [life] = lives(radar(), 25, [faint, plain])
    assert life[-1].state == state


def test_a_long_gap_in_the_feed_ends_every_track():
    stream = radar()
    tracker = tracker_for(stream)
    for step, echoes in enumerate(windows(stream, 5, [Body(20)])):
        tracker.step(256 * step, echoes, LEVEL)
    assert [report.state for report in tracker.step(15_000, quiet(64), LEVEL)] == ["ended"]


def test_a_track_saved_by_the_first_release_carries_on():
    saved = """{"id": 7, "born_s": 1.0, "cell": 20.0, "rate": -0.2, "rate_variance": 0.004,
        "doppler_hz": 188.0, "extent": 1.2, "cell_variance": 0.1, "cross_variance": 0.01,
        "sway_hz": 180.0, "health": 6.0, "state": "confirmed", "reported_s": 49.0}"""
    stream, reports = radar(), []
    tracker = tracker_for(stream)
    tracker.restore(SavedTracks(8, 1, 50_000, [msgspec.json.decode(saved, type=Track)]))
    for step, echoes in enumerate(windows(stream, 20, [Body(20, 3)]), 1):
        reports += tracker.step(50_000 + 256 * step, echoes, LEVEL)
    assert {(each.track, each.state, each.bird) for each in reports} == {(7, "confirmed", False)}
    np.testing.assert_allclose([each.speed_mps for each in reports], 3, atol=0.3)
