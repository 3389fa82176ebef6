"""Bare samples from GNU Radio: its wire format always, and the real thing where it is installed."""

import shutil
import struct
import subprocess

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.live.gnuradio import Aligner, split_tags
from seastare.tools import api
from support import (
    ROOT,
    finished,
    floater,
    lines,
    noise,
    refusal,
    simulated,
    started,
    summary,
    wait_for,
)

RAW = "--raw", "--cells", 14, "--prf", 1000, "--idle", 1.5


def tagged(offset, payload):
    """With one tag: a symbol for its key, a tuple for its value, and False for its source."""
    tag = (
        struct.pack("<Q", offset)
        + b"\2\0\4time"
        + b"\x0c\0\0\0\2\x0b"
        + bytes(8)
        + b"\4"
        + bytes(8)
        + b"\1"
    )
    return struct.pack("<HBQQ", 0x5FF0, 1, offset, 1) + tag + payload


@given(
    st.lists(st.tuples(st.integers(1, 40), st.booleans()), min_size=1, max_size=20),
    st.sampled_from([1, 2, 7]),
    st.integers(0, 500),
)
def test_tags_realign_after_any_loss(messages, vlen, joined):
    flat, aligner, offset, heard, blocks = (
        np.arange(14_000).astype("c8"),
        Aligner(7, lossy=True),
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
    rng, whole = np.random.default_rng(0), tagged(5, bytes(64))
    assert split_tags(memoryview(whole))[0] == 5
    for _ in range(5000):
        damaged = bytearray(whole[: rng.integers(1, 200)])
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        found = split_tags(memoryview(damaged))
        assert found is None or len(found[1]) % 8 == 0


def test_untagged_samples_are_refused_where_cells_could_shift():
    with pytest.raises(InputError, match=r"Pass Tags.*PUSH"):
        list(Aligner(7, lossy=True).push(memoryview(bytes(64))))
    aligner = Aligner(7, lossy=False)
    assert len(list(aligner.push(memoryview(bytes(64))))) == 1
    aligner.disconnected()
    with pytest.raises(InputError, match="reconnected"):
        list(aligner.push(memoryview(bytes(64))))


@pytest.fixture(scope="module")
def sea():
    samples = simulated(12, targets=[floater(6)]).read()
    return samples, api.detect(api.from_array(samples, 1000)).detections


@pytest.fixture
def endpoint(tmp_path_factory):
    return f"ipc://{tmp_path_factory.mktemp('r')}/raw"


def serve(kind, endpoint, out, messages, code=0):
    with (
        zmq.Context() as context,
        context.socket(kind) as socket,
        started("run", endpoint, "--out", out, *RAW) as run,
    ):
        socket.hwm = socket.linger = 0
        socket.bind(endpoint)
        if kind == zmq.XPUB:
            socket.recv()  # the subscription
        for message in messages:
            socket.send_multipart([b"key", message] if kind == zmq.XPUB else [message])
        return finished(run, code)


@pytest.mark.parametrize(("kind", "tags"), [(zmq.PUSH, False), (zmq.PUSH, True), (zmq.XPUB, True)])
def test_a_feed_cut_anywhere_gives_the_files_detections(sea, endpoint, tmp_path, kind, tags):
    cuts = np.unique(np.r_[0, np.random.default_rng(0).integers(sea[0].size, size=400)])
    parts = [part.tobytes() for part in np.split(sea[0].ravel(), cuts[1:])]
    serve(kind, endpoint, tmp_path, map(tagged, cuts, parts) if tags else parts)
    assert lines(tmp_path, "detections") == sea[1]


def test_a_late_join_and_a_gap_are_reported_and_realigned(sea, endpoint, tmp_path):
    flat = sea[0].ravel()
    starts = [start for start in range(0, flat.size, 1000) if start >= 3000 and start != 90_000]
    serve(zmq.XPUB, endpoint, tmp_path, [tagged(s, flat[s : s + 1000].tobytes()) for s in starts])
    assert [(e["event"], e["pulse"]) for e in lines(tmp_path, "events")] == [
        ("late_join", 215),
        ("gap", 6428),
    ]
    assert summary(tmp_path)["pulses_dropped"] == 72
    cells = [line["cell"] for line in lines(tmp_path, "detections")]
    assert cells.count(6) > 30 and sum(abs(cell - 6) > 1 for cell in cells) <= 3


def test_untagged_pub_needs_whole_pulses(endpoint, tmp_path):
    serve(zmq.XPUB, endpoint, tmp_path / "a", [noise(100, 14).tobytes()] * 9)
    assert summary(tmp_path / "a")["pulses_processed"] == 900
    assert "PUSH" in serve(zmq.XPUB, endpoint, tmp_path / "b", [bytes(8000)], code=2)
    assert "--cells" in refusal("run", endpoint, "--out", tmp_path / "c", "--raw", "--prf", 1000)


@pytest.mark.parametrize(
    ("kind", "vlen", "tags"),
    [("push", 1, "bare"), ("push", 14, "tags"), ("pub", 1, "tags"), ("pub", 14, "bare")],
)
def test_real_gnu_radio(sea, endpoint, tmp_path, kind, vlen, tags):
    if not (companion := shutil.which("gnuradio-companion")):
        pytest.skip("GNU Radio is not installed")
    with open(companion) as script:  # noqa: PTH123
        python = script.readline().removeprefix("#!").split()
    sea[0].tofile(tmp_path / "sea.cfile")
    with started("run", endpoint, "--out", tmp_path, *RAW) as run:
        wait_for(lambda: "Ready" in run.stderr.readline())
        words = [
            ROOT / "tests/gnuradio_flowgraph.py",
            tmp_path / "sea.cfile",
            endpoint,
            kind,
            str(vlen),
            tags,
        ]
        with subprocess.Popen([*python, *words], stdin=subprocess.PIPE):
            finished(run, timeout=30)
    assert summary(tmp_path)["pulses_processed"] == 12_000
    assert lines(tmp_path, "detections") == sea[1]
