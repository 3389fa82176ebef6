import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from scanning import (
    LEVEL,
    STREAM,
    Craft,
    lives_of,
    miss_m,
    plane_tracker,
    seen,
    steps,
    sweeps,
    uniform_db,
)
from seastare.stages.records.stream import degrees_apart
from seastare.stages.track.plane.candidates import FEWEST_CHAINS
from seastare.stages.track.tracker import SavedTracks
from tracking import tracker_for


def one_each(lives, crafts):
    """The life of each craft's one track. There is no other track."""
    nearest = [np.argmin([miss_m(life[0], craft) for craft in crafts]) for life in lives]
    assert sorted(nearest) == list(range(len(crafts)))
    return [lives[nearest.index(index)] for index in range(len(crafts))]


def bearing_error_deg(life, craft):
    true_deg = (np.angle(craft.place(each.time_s), deg=True) for each in life)
    return max(map(degrees_apart, true_deg, (each.bearing_deg for each in life)))


def test_a_staring_beam_gives_the_beams_own_tracks_with_a_place_and_no_course():
    feed = list(seen(steps([40.0], 30, 30), [Craft(1500, 40, 220, 3)]))
    plain, plane = tracker_for(STREAM), plane_tracker()
    for window, echoes in feed:
        ours = plane.step(window, echoes, LEVEL)
        for one, other in zip(ours, plain.step(window.pulse, echoes, LEVEL), strict=True):
            new = "bearing_deg", "bearing_sd_deg", "east_m", "north_m"
            blank = dict.fromkeys((*new, "latitude_deg", "longitude_deg"))
            assert replace(one, **blank) == other
    [last] = plane.end_all()
    assert miss_m(last, Craft(1500, 40, 220, 3)) < 10 and last.course_deg is None
    assert last.latitude_deg == pytest.approx(44 + last.north_m / 111_113, abs=1e-5)
    assert last.longitude_deg == pytest.approx(-63 + last.east_m / 80_206, abs=1e-5)


@pytest.mark.parametrize(
    ("bearings", "dwell_s", "seconds"), [(3, 0.5, 30), (12, 0.5, 50), (12, 10, 150)]
)
def test_steps_give_one_track_a_target_on_its_own_bearing(bearings, dwell_s, seconds):
    crafts = [Craft(1300, 350), Craft(1300, 0), Craft(1900, 10, 190, 2)]
    windows = steps([(350 + 10 * n) % 360 for n in range(bearings)], dwell_s, seconds)
    for craft, life in zip(crafts, one_each(lives_of(seen(windows, crafts)), crafts), strict=True):
        assert {each.bearing_deg for each in life} == {craft.bearing_deg}
        assert {(each.course_deg, each.ground_speed_mps) for each in life} == {(None, None)}
        assert life[-1].state == "confirmed" and miss_m(life[-1], craft) < 25
        assert max(np.diff([each.time_s for each in life])) < 1.1


@pytest.mark.parametrize(("first_deg", "one_way"), [(110, False), (345, True)])
def test_a_sweep_gives_fine_bearings_and_a_crossing_boats_course(first_deg, one_way):
    boat = Craft(1600, first_deg + 5, (first_deg + 105) % 360, 5)
    crafts = [boat, Craft(1225, first_deg + 15.2)]
    feed = seen(sweeps(first_deg, 30, 75, one_way=one_way), crafts)
    lives = one_each(lives_of(feed), crafts)
    assert max(map(bearing_error_deg, lives, crafts)) < 0.5
    for each in (each for each in lives[0] if each.time_s > 60):
        assert degrees_apart(each.course_deg, boat.course_deg) < min(10, 3 * each.course_sd_deg)
        assert each.ground_speed_mps == pytest.approx(5, abs=0.7)
    assert lives[1][-1].ground_speed_mps < 0.7 and lives[0][0].confirmed_by == "scan"


def test_neighbours_crossing_boats_and_a_turn_keep_their_own_tracks():
    crafts = [Craft(1150, 120), Craft(1150, 124), Craft(1210, 120)]
    crafts += [Craft(1800, 116, 215, 4.5), Craft(1800, 134, 35, 4.5)]
    crafts.append(Craft(1500, 120, 215, 5, turn_deg_per_s=1.5))
    lives = one_each(lives_of(seen(sweeps(110, 30, 100), crafts)), crafts)
    for craft, life in zip(crafts, lives, strict=True):
        assert life[-1].observed_s > 85 and min(miss_m(each, craft) for each in life[-15:]) < 25


@pytest.mark.parametrize("seed", range(2))
def test_boats_that_pass_within_one_echo_for_half_a_minute_keep_their_ids(seed):
    crafts = [Craft(1800, 119, 215, 2.5, sway_mps=0.1), Craft(1800, 131, 35, 2.5, sway_mps=0.1)]
    lives = one_each(lives_of(seen(sweeps(110, 30, 125), crafts, seed)), crafts)
    assert max(map(miss_m, (life[-1] for life in lives), crafts)) < 20


def test_a_burst_that_the_beam_meets_first_does_not_take_a_track_from_its_target():
    floater = Craft(1300, 125, sway_mps=0)
    burst = Craft(1300, 122.5, sway_mps=0, scr_db=4, start_s=75, stop_s=80)
    [life] = lives_of(seen(sweeps(110, 30, 90, one_way=True), [floater, burst]))
    assert bearing_error_deg([each for each in life if each.time_s > 80], floater) < 0.3


def test_a_ship_has_one_track_for_all_its_sidelobes_beams_and_cells():
    crafts = [Craft(1200, 125, scr_db=50)]
    crafts.append(Craft(1600, 118, 200, 4, scr_db=35, long_m=90, wide_m=120, sway_mps=0.1))
    lives = one_each(lives_of(seen(sweeps(110, 30, 60), crafts, pattern_db=uniform_db)), crafts)
    assert max(map(bearing_error_deg, lives, crafts)) < 0.7
    assert lives[1][-1].extent_m == pytest.approx(90, abs=20)


def test_neighbouring_dwells_make_one_plot_between_them():
    crafts = [Craft(1300, 102.2, scr_db=15), Craft(1700, 104.9, scr_db=40)]
    feed = seen(steps([100 + 1.5 * n for n in range(6)], 2, 48), crafts, pattern_db=uniform_db)
    for craft, life in zip(crafts, one_each(lives_of(feed), crafts), strict=True):
        assert bearing_error_deg(life[-1:], craft) < 0.4


def test_an_aliased_boat_keeps_its_track_and_finds_its_speed():
    boat = Craft(1950, 100, 280, 12)
    [life] = lives_of(seen(steps([100, 130, 160, 190], 2, 40), [boat]))
    assert life[-1].speed_mps == pytest.approx(12, abs=1)


@pytest.mark.parametrize("scan", [steps([100, 115, 130], 2, 60), sweeps(110, 30, 70)])
def test_boats_are_tracked_though_i_and_q_are_swapped(scan):
    crafts = [Craft(1700, 115, 295, 3), Craft(1100, 130, 130, 6)]
    feed = ((w, echoes._replace(doppler_hz=-echoes.doppler_hz)) for w, echoes in seen(scan, crafts))
    speeds_mps = [life[-1].speed_mps for life in one_each(lives_of(feed), crafts)]
    assert speeds_mps == pytest.approx([3, -6], abs=0.7)


def test_a_track_ends_when_its_target_goes_or_leaves_the_sector():
    crafts = [Craft(1300, 120, stop_s=40), Craft(1600, 128, 225, 8)]
    for life in one_each(lives_of(seen(sweeps(110, 30, 120), crafts)), crafts):
        assert life[-1].state == "ended" and life[-1].time_s < 100


@pytest.mark.parametrize("windows", [sweeps(110, 30, 200), steps([0, 30, 60], 0.5, 200)])
def test_a_sea_full_of_bursts_gives_no_track(windows):
    assert not lives_of(seen(windows, bursts_per_s=0.025))


def test_land_is_stationary_and_a_floater_is_not():
    crafts = [Craft(1300, 120, sway_mps=0), Craft(1600, 130)]
    land, floater = one_each(lives_of(seen(sweeps(110, 30, 70), crafts)), crafts)
    assert land[-1].stationary and not any(each.stationary for each in floater)


def test_a_bird_stays_one_between_visits_and_a_boat_taken_for_one_does_not():
    crafts = [Craft(1500, 30, 210, 6, flutter=2, stop_s=8), Craft(1900, 60, 240, 4, flutter=2)]
    bird, boat = one_each(lives_of(seen(steps([0, 30, 60], 4, 50), crafts)), crafts)
    assert all(each.bird for each in bird)
    assert boat[0].bird and not any(each.bird for each in boat if each.age_s > 26)


@pytest.mark.parametrize("scan", [steps([100, 115, 130], 2, 70), sweeps(110, 30, 70)])
def test_tracks_survive_a_restart(scan):
    crafts = [Craft(1300, 115), Craft(1700, 130, 310, 3)]
    feed, before, after = list(seen(scan, crafts)), plane_tracker(), plane_tracker()
    earlier = one_each(lives_of([each for each in feed if each[0].pulse < 45_000], before), crafts)
    after.restore(msgspec.json.decode(msgspec.json.encode(before.save()), type=SavedTracks))
    later = one_each(lives_of([each for each in feed if each[0].pulse > 48_000], after), crafts)
    for one, other in zip(earlier, later, strict=True):
        assert one[0].track == other[-1].track and other[-1].observed_s > 55
    assert after.confirmed == 2


def test_a_beam_that_is_turned_once_keeps_its_new_track_and_ends_its_old_one():
    crafts = [Craft(1300, 10), Craft(1600, 50, 230, 1)]
    windows = [*steps([10.0], 5, 5), *(w for w in steps([50.0], 80, 80) if w.pulse >= 5000)]
    old, new = one_each(lives_of(seen(windows, crafts)), crafts)
    assert old[-1].state == "ended" and old[-1].time_s < 37
    assert new[-1].state == "confirmed" and new[-1].observed_s > 78


def test_a_beam_that_has_long_stared_is_aimed_anew_and_one_that_wobbles_still_stares():
    turned = [
        replace(w, bearing_deg=50.0 if w.pulse > 35_000 else 10 + 0.3 * np.sin(w.pulse))
        for w in steps([0], 45, 45)
    ]
    old, new = lives_of(seen(turned, [Craft(1300, 10), Craft(1300, 50)]))
    assert old[-1].state == "ended" and old[-1].time_s < 35.1 < new[0].time_s
    assert {each.course_deg for each in old} == {None}


def test_a_mask_ends_only_the_stationary_track_on_its_bearing():
    crafts = [Craft(1300, 0, sway_mps=0), Craft(1300, 20, sway_mps=0), Craft(1600, 0)]
    tracker = plane_tracker()
    lives_of(seen(steps([0, 20, 40], 2, 48), crafts), tracker)
    tracker.end_masked(lambda bearing_deg: np.full(64, degrees_apart(bearing_deg, 0) < 5))
    ended = [each for each in tracker.tracks if each.state == "ended"]
    assert [(round(each.cell), each.only_bearing_deg) for each in ended] == [(20, 0)]


def test_only_the_cells_of_tracks_on_the_windows_bearing_are_occupied():
    tracker, occupied = plane_tracker(), {}
    for window, echoes in seen(steps([0, 20], 2, 8), [Craft(1300, 0), Craft(1600, 20)]):
        tracker.step(window, echoes, LEVEL)
        occupied[window.bearing_deg] = np.flatnonzero(tracker.occupied).tolist()
    assert occupied == {0: [18, 19, 20, 21, 22], 20: [38, 39, 40, 41, 42]}


def test_what_is_kept_does_not_grow_at_360_bearings():
    tracker, chains = plane_tracker(), []
    for window, echoes in seen(steps(range(360), 0.5, 400), bursts_per_s=0.05):
        tracker.step(window, echoes, LEVEL)
        chains.append(len(tracker._scan._candidates.gates) if tracker._scan else 0)
    assert FEWEST_CHAINS <= max(chains) < 1.2 * FEWEST_CHAINS


def test_a_stream_with_no_range_axis_or_carrier_is_tracked_in_cells():
    bare = replace(STREAM, rf_ghz=None, first_range_m=None, cell_spacing_m=None, site=None)
    feed = seen(sweeps(110, 30, 70), [Craft(1300, 120)])
    [life] = lives_of(feed, plane_tracker(bare))
    last = life[-1]
    assert (last.cell, last.range_m, last.course_deg, last.east_m) == (20, None, None, None)
    assert last.bearing_deg == pytest.approx(120, abs=0.5)
