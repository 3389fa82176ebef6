"""The history's writer, its bounds, its clock and its picture."""

import numpy as np
import pytest
from histories import DUSK, Scribe
from hypothesis import given
from hypothesis import strategies as st
from seastare.stages.ingest.clip_buffer import ClipBuffer
from seastare.stages.publish.history.clock import Clock
from seastare.stages.publish.history.reader import reading
from seastare.stages.publish.history.rows import DETECTED, FINE
from seastare.stages.publish.picture import margins_of, strip_of
from seastare.stages.records.messages import ClipWanted
from seastare.stages.records.status import Status
from seastare.stages.records.stream import Block, Stream
from seastare.stages.track.settings import covered
from seastare.tools.monitor.past.coverage import blind_spells
from seastare.tools.monitor.past.raster import Grid, Swath, render
from support import noise

START = DUSK.timestamp()


def test_the_history_keeps_within_its_size_and_names_what_it_forgot(tmp_path):
    scribe = Scribe(path := tmp_path / "history.sqlite", cells=512, limit_bytes=1e6)
    for track in range(70):
        scribe.appear(track, 100, speed_mps=5)
        scribe.watch(20)
        scribe.vanish(track)
        scribe.writer.commit()
    scribe.writer.finish("finished")
    assert path.stat().st_size < 1e6
    with reading(path) as history:
        start, stop = history.extent()
        assert START + 100 < start < stop - 100 and stop == START + 1400
        stories = history.stories(START, stop)
        assert stories[0].stop >= start > stories[0].stop - 21 and stories[-1].track == 69
        [gone] = blind_spells(history, history.periods(START, stop), START, stop)
        assert gone == (START, start, "the history no longer holds this")
        grid = Grid(start, (stop - start) / 50, 50, Swath.of(history.periods(start, stop)), 8)
        assert render(history, grid)[:, 0].all()


def test_what_a_failed_commit_held_is_written_by_the_next(tmp_path):
    scribe = Scribe(path := tmp_path / "history.sqlite")
    scribe.watch(1)
    scribe.writer.commit()
    database = scribe.writer.open()
    database.execute("PRAGMA max_page_count = 1")  # as a full disk does
    scribe.appear(1, 50), scribe.alarm(1, 1), scribe.watch(60)
    with pytest.raises(OSError, match="disk is full"):
        scribe.writer.commit()
    with reading(path) as history:
        assert history.extent() == (START, START + 1)
    database.execute("PRAGMA max_page_count = 1000000")
    scribe.writer.finish("finished")
    with reading(path) as history:
        assert len(list(history.rows(FINE, START, START + 99))) == 4 * 61
        assert history.count("alarms", START, START + 99) == 1


@pytest.fixture(scope="module")
def blip(tmp_path_factory):
    """One detection among 3,000 cells, at 23,220 m and 70 s."""
    scribe = Scribe(path := tmp_path_factory.mktemp("blip") / "history.sqlite", cells=3000)
    scribe.watch(70), scribe.watch(60, blips=[2222])
    scribe.writer.finish("finished")
    return path


@given(st.sampled_from([0.1, 0.37, 3.0, 45.0]), st.integers(1, 700), st.floats(0, 1))
def test_one_detection_shows_where_it_was_at_any_size(blip, line_s, columns, phase):
    with reading(blip) as history:
        swath = Swath.of(history.periods(START, START + 130))
        grid = Grid(START + 70 - (5 + phase) * line_s, line_s, 12, swath, columns)
        lines, places = np.nonzero(render(history, grid)[:, DETECTED])
    assert len(lines) and (abs(lines - 5.5) <= 3).all()
    width = (swath.far - swath.near) / columns
    assert (abs(swath.near + (places + 0.5) * width - 23_220) <= width + 60).all()


@given(st.floats(-3, 40), st.floats(0, 9), st.integers(1, 32))
def test_the_picture_masks_the_cells_that_the_detector_does(near, length, bins):
    scores, span = noise(2, 32).real, (near, near + length)
    margins = margins_of({"score": scores}, 0.5, Status(masks=[span]))
    assert np.array_equal(np.isinf(margins[0]), covered(np.array([span]), 32))
    assert np.array_equal(
        strip_of(scores, bins), np.maximum.reduceat(scores, np.arange(bins) * 32 // bins, 1)
    )


@pytest.mark.parametrize("speed", [0.5, 1, 1.0001, 8])
def test_the_machines_clock_is_followed_whatever_the_feeds_pace(speed):
    clock, jitter = Clock(live=True), np.random.default_rng(0).uniform(0, 0.02, 9000)
    clock.follow(Stream(8, 1000))
    for step, late_s in enumerate(jitter):
        clock.observe(step / 4, 1e9 + step / 4 / speed + late_s)
    assert clock.name == "machine"
    for time_s in (2200, 2249):
        assert clock.at(time_s) == pytest.approx(1e9 + time_s / speed, abs=1.01)
    clock.follow(Stream(8, 1000, start_time=DUSK))
    assert (clock.name, clock.at(5)) == ("radar", START + 5)


def test_a_clip_holds_its_own_pulses_through_a_gap_and_no_other_places():
    sent, samples, here = [], noise(3000, 8), Stream(8, 100, bearing_deg=90)
    buffer = ClipBuffer(lambda message: sent.append(message) or True, live=False)
    wanted = [ClipWanted("a", here, (1450, 2400), (2, 5))]
    for pulse in (*range(0, 1700, 50), *range(1800, 3000, 50)):
        header = here if pulse < 2200 else Stream(8, 100, bearing_deg=200)
        buffer.add(Block(pulse, samples[pulse : pulse + 50]), header)
        buffer.want(wanted if pulse >= 2000 else [], ended=False)
    [message] = sent
    assert message.body["starts"] == [1450, 1800]
    assert np.array_equal(message.arrays["samples0"], samples[1450:1700, 2:5])
    assert np.array_equal(message.arrays["samples1"], samples[1800:2200, 2:5])
