"""Guard zones and their alarms."""

import pytest
from seastare.pipeline.errors import InputError
from seastare.stages.records.stream import Stream
from seastare.stages.track.track import Track
from seastare.stages.track.zones import MAX_ALARMS, Guard

STREAM = Stream(32, 1000, first_range_m=1000, cell_spacing_m=15)
ZONES = [(10.0, 12.0)]


def track_at(cell, number=1, extent=1.0, state="confirmed"):
    return Track(number, 0.0, cell, 0.0, 1.0, 0.0, extent, state=state)


def test_only_a_confirmed_track_inside_a_zone_raises_an_alarm():
    tracks = [track_at(11, 1, state="tentative"), track_at(20, 2), track_at(11, 3)]
    [event] = Guard().check(tracks, ZONES, STREAM, 0)
    assert (event.track, event.range_m) == (3, 1165)
    assert "1150-1180 m" in event.reason


def test_a_ship_alarms_when_its_bow_enters():
    assert not Guard().check([track_at(17, extent=9)], ZONES, STREAM, 0)
    assert Guard().check([track_at(16, extent=9)], ZONES, STREAM, 0)


def test_an_alarm_stands_until_it_is_acknowledged():
    guard = Guard()
    guard.check([track_at(11, 1), track_at(11, 2)], ZONES, STREAM, 0)
    guard.check([], ZONES, STREAM, 256)
    guard.acknowledge((1,))
    assert [alarm.track for alarm in guard.alarms] == [2]
    with pytest.raises(InputError, match="no such alarm"):
        guard.acknowledge((3,))


def test_the_list_keeps_the_newest_alarms():
    guard = Guard()
    guard.check([track_at(11, number) for number in range(MAX_ALARMS + 5)], ZONES, STREAM, 0)
    assert [alarm.alarm for alarm in guard.alarms] == list(range(6, MAX_ALARMS + 6))
