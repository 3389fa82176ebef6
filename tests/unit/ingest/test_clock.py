from datetime import UTC, datetime, timedelta

import pytest
from seastare.stages.ingest.live import clock
from seastare.stages.records.stream import Stream

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def arrive(monkeypatch):
    """Gives the seconds past noon of a block at `pulse` that arrives `at_s` past noon."""
    arrival, stream = clock.ArrivalClock(), Stream(8, 1000)

    def arrive(pulse, at_s):
        nonlocal stream
        wall = type("Wall", (), {"now": lambda zone: NOON + timedelta(seconds=at_s)})
        monkeypatch.setattr(clock, "datetime", wall)
        stream = arrival.timed(stream, pulse)
        return (stream.moment(pulse) - NOON).total_seconds()

    return arrive


def test_jitter_and_counted_gaps_leave_the_clock_alone(arrive):
    assert [arrive(3_600_000, 0), arrive(3_601_000, 1.4), arrive(3_660_000, 60.2)] == [0, 1, 60]


def test_a_source_that_paused_is_not_left_behind(arrive):
    assert [arrive(0, 0), arrive(1000, 600), arrive(2000, 601)] == [0, 600, 601]


def test_pulses_that_were_only_held_up_get_their_time_back(arrive):
    assert [arrive(0, 0), arrive(1000, 20), arrive(9000, 20.1)] == [0, 20, 9]
