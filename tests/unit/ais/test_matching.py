from collections import Counter

import pytest
from ais_scenes import Canned, identified, sentences
from msgspec.structs import replace
from seastare.stages.ais import traffic
from seastare.stages.ais.decoding import Particulars, Position
from seastare.stages.ais.identifier import Identifier
from seastare.stages.ais.lines import Heard
from seastare.stages.ais.settings import AisSettings
from seastare.stages.simulator.ais.sending import heard_in
from seastare.stages.simulator.ais.settings import Reception, Transponder
from seastare.stages.simulator.scenario import Target
from seastare.tools.qualify.fleet import RADAR, fleet

START_S = RADAR.start_time.timestamp()
UNSEEN = Target("boat", 400, -99, speed_mps=4, ais=Transponder(99))


def staring(*targets, seconds=100, **reception):
    scenario = replace(fleet(1), antenna=None, seconds=seconds, ais=Reception(**reception))
    return replace(scenario, target=targets)


def boat(cell, speed_mps, mmsi=None, station="class_a", **more):
    ais = Transponder(mmsi, f"BOAT {mmsi}", 30, station, 0.95) if mmsi else None
    return Target("boat", cell, speed_mps=speed_mps, ais=ais, **more)


def verdicts(lines, from_s=0):
    """For each track, the set of what was decided."""
    found = {line.track: set() for line in lines}
    for line in lines:
        if line.ais and line.time_s >= from_s:
            found[line.track].add(line.mmsi or line.ais)
    return [found[track] for track in sorted(found)]


@pytest.mark.parametrize("seed", [1, 2])
def test_twenty_vessels_some_abreast_with_late_and_sparse_ais(seed):
    scenario = fleet(seed, abreast_m=(40, 80), askew_deg=90)
    lines, events, identifier = identified(scenario)
    truth = [target.ais.mmsi if target.ais else "unmatched" for target in scenario.target]
    matched = [line for line in lines if line.ais == "matched"]
    assert sum(line.mmsi == truth[line.track] for line in matched) >= 0.95 * len(matched)
    assert (len(truth), verdicts(lines, from_s=150)) == (20, [{each} for each in truth])
    status = identifier.status()
    assert status.range_bias_m == pytest.approx(25, abs=8)
    assert status.bearing_bias_deg == pytest.approx(1, abs=0.2)
    assert not events


def test_a_staring_beam_tells_vessels_by_range_and_speed_and_not_from_beside_it():
    beside = boat(20, 3, 4, bearing_deg=RADAR.bearing_deg + 8, scr_db=-99)
    opposed = boat(150, -3, 5, scr_db=-99)
    seen = boat(100, 4, 1), boat(103, 4, 2, "class_b"), boat(85, -2, 3), boat(20, 3), boat(160, 3)
    lines, _, _ = identified(staring(*seen, beside, opposed))
    assert verdicts(lines) == [{1}, {2}, {3}, {"unmatched"}, {"unmatched"}]
    assert (lines[-5].name, lines[-5].vessel_type) == ("BOAT 1", "fishing")


@pytest.mark.parametrize("lead_s", [0, 1000])
def test_a_long_ship_with_its_antenna_aft_before_and_after_its_static_data(lead_s):
    scenario = staring(boat(100, 5, 1, length_m=260), seconds=60, lead_s=lead_s, range_bias_m=-20)
    heard = [each for each in heard_in(scenario) if lead_s or ",1,1," in each.sentence]
    lines, _, _ = identified(scenario, heard)
    assert verdicts(lines) == [{1}]


def test_a_second_track_on_a_long_hull_is_not_called_a_boat_with_no_ais():
    ship = boat(100, 5, 1, length_m=260)
    lines, _, _ = identified(staring(ship, boat(106, 5), boat(116, 5), lead_s=1000))
    assert verdicts(lines) == [{1}, set(), {"unmatched"}]


def test_a_track_is_marked_only_once_a_sparse_transmitter_would_have_been_heard():
    lines, _, _ = identified(staring(boat(90, 4), boat(20, 0), UNSEEN, seconds=230, lead_s=0))
    marked_s = [min(x.time_s for x in lines if x.track == n and x.ais) for n in (0, 1)]
    assert 65 <= marked_s[0] <= 90 and 190 <= marked_s[1] <= 215


def test_the_wait_is_a_warning_where_it_keeps_a_zone_from_alarming():
    for seconds, expected in ((100, ["ais_waiting"]), (230, [])):
        _, _, identifier = identified(staring(UNSEEN, seconds=seconds, lead_s=0))
        assert (list(identifier.faults_for(True)), identifier.faults_for(False)) == (expected, {})


def test_a_source_that_dies_marks_nothing_and_says_so_until_it_is_back():
    scenario = staring(boat(150, 4), replace(UNSEEN, speed_mps=13), seconds=260)
    heard = [each for each in heard_in(scenario) if not 20 < each.due_s - START_S < 150]
    lines, events, _ = identified(scenario, heard)
    assert {line.ais for line in lines if 55 < line.time_s < 210} == {None}
    assert (lines[15].ais, lines[-1].ais) == ("unmatched", "unmatched")
    assert [(each.kind, each.fault) for each in events] == [
        ("ais_fault", "ais_silent"),
        ("ais_restored", "ais_silent"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(sentences("VDO", type=18, mmsi=5, lat=50.33, lon=-4.15)[0], "canned"), ("!AI", "is bad")],
)
def test_the_own_ship_and_bad_sentences_are_no_sign_of_life(text, cause):
    heard = [Heard(START_S + second, START_S + second, text) for second in range(100)]
    lines, [event], identifier = identified(staring(boat(90, 4)), heard)
    assert {line.ais for line in lines} == {None}
    assert cause in event.reason and not identifier.is_hearing


def test_a_wrong_bearing_is_put_in_doubt():
    boats = [boat(60 + 40 * number, 4, number + 1) for number in range(3)]
    _, events, _ = identified(staring(*boats, bearing_bias_deg=20))
    assert [each.fault for each in events] == ["ais_disagrees"]


def test_a_stream_that_loses_its_site_is_flagged():
    identifier = Identifier(AisSettings("canned"), Canned([]))
    [event] = identifier.step(0, replace(RADAR.stream(), site=None), []).events
    assert (event.fault, "--site" in event.reason) == ("ais_unplaced", True)


def place(table, mmsi, heard_s, second, latitude=50.31):
    return table.place(mmsi, Position(latitude, -4.15, 5, 0, None, second, "class_a"), heard_s)


def test_a_late_report_is_dated_by_its_second_unless_that_is_stuck():
    table = traffic.Traffic()
    table.look_from(RADAR.site, 30_000)
    assert place(table, 1, START_S + 20, 50).unix_s == START_S - 10
    assert place(table, 1, START_S + 21, 40) is None
    assert place(table, 1, START_S + 30, 50, 50.3105).unix_s == START_S + 30


def test_the_vessels_that_are_kept_are_bounded(monkeypatch):
    monkeypatch.setattr(traffic, "MAX_VESSELS", 5)
    monkeypatch.setattr(traffic, "MAX_PARTICULARS", 5)
    table = traffic.Traffic()
    table.look_from(RADAR.site, 30_000)
    for mmsi in range(9):
        table.describe(mmsi, Particulars("NAME"))
        place(table, mmsi, START_S + 100 * mmsi, None)
    assert place(table, 20, START_S, None, latitude=51) is None
    assert list(table.stations) == [4, 5, 6, 7, 8]
    assert Counter(table.particulars(mmsi).name for mmsi in range(9)) == {None: 4, "NAME": 5}
    table.forget_before(START_S + 1400)
    assert list(table.stations) == [7, 8]
