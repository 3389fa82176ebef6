"""Cutting a raw feed back into pulses, whatever was lost on the way."""

from datetime import UTC, datetime

import numpy as np
import pytest
from gnuradio_messages import rx_rate, rx_time, tagged
from hypothesis import given
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.datatypes import looks_like_floats
from seastare.stages.ingest.live.feed_file import FeedFile
from seastare.stages.ingest.live.gnuradio import Aligner
from seastare.stages.ingest.live.radio_clock import RawFormat
from seastare.stages.ingest.live.tags import split_tags

SEVEN = RawFormat(7, 1000)


@given(
    st.lists(st.tuples(st.integers(1, 40), st.booleans()), min_size=1, max_size=20),
    st.sampled_from([1, 2, 7]),
    st.integers(0, 500),
)
def test_tags_realign_after_any_loss(messages, vlen, joined):
    flat, aligner, offset, heard, blocks = (
        np.arange(14_000).astype("c8"),
        Aligner(SEVEN, lossy=True),
        joined,
        set(),
        [],
    )
    for items, lost in [(5, False)] * 4 + messages:
        part = flat[offset * vlen : (offset + items) * vlen]
        if not lost:
            heard |= set(part.real.astype(int))
            blocks += aligner.push(memoryview(tagged(offset, part.tobytes())))
        offset += items
    pulses = [pulse for block in blocks for pulse in range(block.pulse, block.stop)]
    assert pulses == [p for p in range(2000) if set(range(7 * p, 7 * p + 7)) <= heard]
    for block in blocks:
        np.testing.assert_array_equal(block.samples.ravel(), flat[7 * block.pulse : 7 * block.stop])


def test_damaged_tags_raise_nothing():
    rng, whole = (
        np.random.default_rng(0),
        tagged(5, bytes(64), [rx_time(5, 1, 0.5), rx_rate(5, 1e6)]),
    )
    assert split_tags(memoryview(whole))[0] == 5
    for _ in range(5000):
        damaged = bytearray(whole[: rng.integers(1, 200)])
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        found = split_tags(memoryview(damaged))
        assert found is None or len(found.samples) <= len(damaged)


def test_untagged_samples_are_refused_where_cells_could_shift():
    with pytest.raises(InputError, match=r"Pass Tags.*PUSH"):
        list(Aligner(SEVEN, lossy=True).push(memoryview(bytes(64))))
    aligner = Aligner(RawFormat(7, 1000, aligned=True), lossy=False)
    assert len(list(aligner.push(memoryview(bytes(64))))) == 1
    aligner.disconnected()
    with pytest.raises(InputError, match="reconnected"):
        list(aligner.push(memoryview(bytes(64))))


def radio(kept, rate_hz, whole_s=12, tag_rate=True, every=None, vlen=1):
    """Messages of a radio of 7 cells at 1 kHz. Each sample's value is its true index."""
    items = np.asarray(kept).reshape(-1, vlen)
    for offset in range(0, len(items), 10):
        tags = []
        for item in range(offset, min(offset + 10, len(items))):
            index = items[item, 0]
            if not item or index != items[item - 1, 0] + vlen or (every and index % every == 0):
                seconds = 0.75 + index // 7 / 1000 + index % 7 / rate_hz
                tags.append(rx_time(item, whole_s + int(seconds), seconds % 1))
                tags += [rx_rate(item, rate_hz)] if tag_rate else []
        yield memoryview(tagged(offset, items[offset : offset + 10].astype("c8").tobytes(), tags))


def placed(aligner, messages):
    """The pulses that come out, each of which must hold its own samples."""
    blocks = [block for message in messages for block in aligner.push(message)]
    for block in blocks:
        np.testing.assert_array_equal(block.samples.ravel(), range(7 * block.pulse, 7 * block.stop))
    return [pulse for block in blocks for pulse in range(block.pulse, block.stop)]


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(0, 9000)), max_size=5),
    st.sampled_from([7000, 20_000, 5e6, 61.44e6]),
    st.sampled_from([None, 7, 50]),
)
def test_an_overflow_loses_whole_pulses_and_shifts_no_cell(stretches, rate_hz, every):
    kept = list(range(50))
    for length, lost in stretches:
        kept += range(kept[-1] + 1 + lost, kept[-1] + 1 + lost + length)
    aligner = Aligner(SEVEN, lossy=False)
    pulses, counts = np.unique(np.array(kept) // 7, return_counts=True)
    assert placed(aligner, radio(kept, rate_hz, every=every)) == pulses[counts == 7].tolist()
    assert len(aligner.events) == sum(lost > 0 for _, lost in stretches)


OVERFLOW = np.r_[:700, 1405:2105]


def test_without_rx_rate_the_receiver_runs_all_the_time_or_its_rate_is_given():
    whole = [*range(100), *range(201, 300)]
    assert placed(Aligner(SEVEN, False), radio(OVERFLOW, 7000, tag_rate=False)) == whole
    told = Aligner(RawFormat(7, 1000, sample_rate_hz=1e5), False)
    assert placed(told, radio(OVERFLOW, 1e5, tag_rate=False)) == whole
    with pytest.raises(InputError, match="--sample-rate"):
        placed(Aligner(SEVEN, False), radio(OVERFLOW, 1e5, tag_rate=False))


def test_vectors_may_lose_only_whole_vectors():
    whole = radio(np.r_[:700, 1400:2100], 7000, vlen=7)
    assert placed(Aligner(SEVEN, False), whole) == [*range(100), *range(200, 300)]
    with pytest.raises(InputError, match="Stream to Vector"):
        placed(Aligner(SEVEN, False), radio(OVERFLOW, 7000, vlen=7))


def test_a_clock_that_is_set_back_is_refused_unless_the_feed_is_vouched_for():
    messages = [*radio(range(70), 7000), memoryview(tagged(70, b"\0" * 8, [rx_time(70, 0, 0)]))]
    with pytest.raises(InputError, match=r"clock was set.*--aligned"):
        placed(Aligner(SEVEN, False), messages)
    assert placed(Aligner(RawFormat(7, 1000, aligned=True), False), messages) == list(range(10))


def test_after_a_late_join_routine_stamps_pass_and_an_overflow_is_refused():
    routine = list(radio(range(2100), 7000, every=700))[7:]
    assert placed(Aligner(SEVEN, True), routine) == list(range(10, 300))
    with pytest.raises(InputError, match="missed the tag before"):
        placed(Aligner(SEVEN, True), list(radio(np.r_[:700, 1405:17_000], 7000))[7:])


def test_rx_time_gives_the_time_of_pulse_0_only_if_it_is_utc():
    for whole_s, start_time in (
        (12, None),
        (1_704_067_200, datetime(2024, 1, 1, 0, 0, 0, 750_000, UTC)),
    ):
        aligner = Aligner(SEVEN, True)
        placed(aligner, list(radio(range(2100), 7000, whole_s, every=700))[70:])
        assert aligner.start_time == start_time


@pytest.mark.parametrize("rms", [1.5, 30, 1000, 9000])
def test_integers_are_told_from_floats(rms):
    values = np.random.default_rng(0).normal(size=2000) * rms
    assert looks_like_floats(values.round().astype("<i2").view("<f4")) is False
    dead = np.where(np.arange(2000) % 2, values, np.nan)
    for floats in (values, values * 1e-22, values * 1e20, dead):
        assert looks_like_floats(floats.astype("f4")) is True


def test_a_restarted_ingest_remembers_an_overflow(tmp_path, monkeypatch):
    monkeypatch.setenv("SEASTARE_CACHE", str(tmp_path))
    messages, first = list(radio(OVERFLOW, 7000)), Aligner(SEVEN, False)
    placed(first, messages[:80])
    file = FeedFile("tcp://127.0.0.1:5600")
    file.keep(first.clock_state, first.restarts)
    file.close()
    file = FeedFile("tcp://localhost:5600")
    file.close()
    assert file.claimed
    assert placed(Aligner(SEVEN, False, file.clock_state), messages[90:]) == list(range(230, 300))
