"""Which tracks are flagged as birds, and for how long."""

import pytest
from seastare.stages.track.birds import CROSSING_S
from tracking import Body, lives, radar


def flags(*bodies):
    [life] = lives(radar(prf_hz=2000), 40, bodies)
    return {report.time_s: report.bird for report in life}


def test_wingbeats_flag_a_track_from_its_first_confirmed_line():
    assert all(flags(Body(30, 9, start_s=5, stop_s=9, flutter=1)).values())


@pytest.mark.parametrize("body", [Body(40, 9), Body(30, 9, stop_s=5), Body(30, 0.5, flutter=2)])
def test_rigid_or_slow_echoes_are_never_birds(body):
    assert not any(flags(body).values())


def test_a_wide_echo_is_no_bird():
    assert not any(flags(*(Body(cell, 5, flutter=2) for cell in range(30, 34))).values())


def test_the_flag_lapses_when_the_echo_lasts():
    flagged_s = [time_s for time_s, bird in flags(Body(40, 6, flutter=2)).items() if bird]
    assert flagged_s and max(flagged_s) < CROSSING_S + 1


def test_a_brief_crossing_is_flagged_once_it_is_over():
    found = flags(Body(30, 9, stop_s=4, flutter=0))
    assert not any(bird for time_s, bird in found.items() if time_s < 7)
    assert found[max(found)]
