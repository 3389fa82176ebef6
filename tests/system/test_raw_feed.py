"""Bare samples from GNU Radio: its wire format always, and the real thing where it is installed."""

import shutil
import subprocess
from datetime import datetime

import numpy as np
import pytest
import zmq
from commands import refused
from gnuradio_messages import tagged
from seastare.tools import api
from support import (
    ROOT,
    finished,
    floater,
    lines,
    noise,
    simulated,
    started,
    summary,
    wait_for,
)

RAW = "--raw", "--cells", 14, "--prf", 1000, "--idle", 1.5


@pytest.fixture(scope="module")
def sea():
    samples = simulated(12, targets=[floater(6)]).read()
    return samples, api.detect(api.from_array(samples, 1000)).detections


@pytest.fixture
def endpoint(tmp_path_factory):
    return f"ipc://{tmp_path_factory.mktemp('r')}/raw"


def serve(kind, endpoint, out, messages, *options, code=0):
    with (
        zmq.Context() as context,
        context.socket(kind) as socket,
        started("run", endpoint, "--out", out, *RAW, *options) as run,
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
    if tags:
        serve(kind, endpoint, tmp_path, map(tagged, cuts, parts))
    else:
        serve(kind, endpoint, tmp_path, parts, "--aligned")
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
    assert "--cells" in refused("run", endpoint, "--out", tmp_path / "c", "--raw", "--prf", 1000)


def test_untagged_push_that_cuts_through_pulses_is_refused(sea, endpoint, tmp_path):
    joined_in_mid_pulse = sea[0].ravel()[5:1005].tobytes()
    said = serve(zmq.PUSH, endpoint, tmp_path, [joined_in_mid_pulse], code=2)
    assert "Pass Tags" in said and "--aligned" in said


@pytest.mark.parametrize("kind", [zmq.PUSH, zmq.XPUB])
def test_a_second_run_may_share_pub_but_not_push(endpoint, tmp_path, kind):
    with (
        zmq.Context() as context,
        context.socket(kind) as socket,
        started("run", endpoint, "--out", tmp_path / "a", *RAW) as first,
    ):
        socket.linger = 0
        socket.rcvtimeo = 60_000
        if kind == zmq.XPUB:
            socket.xpub_verbose = True
        socket.bind(endpoint)
        if kind == zmq.XPUB:
            socket.recv()
        else:
            assert socket.poll(60_000, zmq.POLLOUT)
        with started("run", endpoint, "--out", tmp_path / "b", *RAW) as second:
            if kind == zmq.XPUB:
                socket.recv()
            else:
                assert "another run is reading" in finished(second, 2)
            for _ in range(9):
                socket.send(noise(100, 14).tobytes())
            assert "The feed has no tags" in finished(first)
            if kind == zmq.XPUB:
                finished(second)
                assert summary(tmp_path / "b")["pulses_processed"] == 900
    assert summary(tmp_path / "a")["pulses_processed"] == 900


def test_a_pub_feed_without_raw_is_named(endpoint, tmp_path):
    with (
        zmq.Context() as context,
        context.socket(zmq.XPUB) as socket,
        started("run", endpoint, "--out", tmp_path) as run,
    ):
        socket.linger = 0
        socket.rcvtimeo = 60_000
        socket.bind(endpoint)
        socket.recv()
        socket.send(noise(100, 14).tobytes())
        assert "give --raw" in finished(run, 2)


def test_int16_is_named_and_then_read_with_dtype(sea, endpoint, tmp_path):
    counts = np.round(sea[0].view("f4") * 200).astype("<i2")
    messages = [part.tobytes() for part in np.split(counts, 60)]
    assert "--dtype ci16_le" in serve(zmq.PUSH, endpoint, tmp_path / "a", messages[:1], code=2)
    serve(zmq.PUSH, endpoint, tmp_path / "b", messages, "--dtype", "ci16_le")
    same = api.from_array(counts.astype("f4").view("c8"), 1000)
    assert lines(tmp_path / "b", "detections") == api.detect(same).detections


def play(samples, endpoint, out, *words):
    """Through a real flowgraph, to a run."""
    if not (companion := shutil.which("gnuradio-companion")):
        pytest.skip("GNU Radio is not installed")
    with open(companion) as script:  # noqa: PTH123
        python = script.readline().removeprefix("#!").split()
    samples.tofile(out / "sea.cfile")
    vouch = ["--aligned"] if words == ("push", 1, "bare") else []
    with started("run", endpoint, "--out", out, *RAW, *vouch) as run:
        wait_for(lambda: "Ready" in run.stderr.readline())
        flowgraph = [ROOT / "tests/gnuradio_flowgraph.py", out / "sea.cfile", endpoint]
        with subprocess.Popen([*python, *flowgraph, *map(str, words)], stdin=subprocess.PIPE):
            finished(run, timeout=30)


@pytest.mark.parametrize(
    ("kind", "vlen", "tags"),
    [("push", 1, "bare"), ("push", 14, "tags"), ("pub", 1, "tags"), ("pub", 14, "bare")],
)
def test_real_gnu_radio(sea, endpoint, tmp_path, kind, vlen, tags):
    play(sea[0], endpoint, tmp_path, kind, vlen, tags)
    assert summary(tmp_path)["pulses_processed"] == 12_000
    assert lines(tmp_path, "detections") == sea[1]


def test_a_real_flowgraphs_overflow_is_a_counted_gap(sea, endpoint, tmp_path):
    play(sea[0], endpoint, tmp_path, "push", 1, "overflow")
    counts = summary(tmp_path)
    assert (counts["pulses_in"], counts["pulses_dropped"]) == (12_000, 1001)
    events = {(event["event"], event["pulse"]) for event in lines(tmp_path, "events")}
    assert {("radio_overflow", 4000), ("gap", 4000)} <= events
    cells = [line["cell"] for line in lines(tmp_path, "detections") if line["pulse"] > 5000]
    assert cells.count(6) > 20 and sum(abs(cell - 6) > 1 for cell in cells) <= 3
    track = lines(tmp_path, "tracks")[-1]
    since_s = datetime.fromisoformat(track["utc"]).timestamp() - 1_700_000_000.25
    assert since_s == pytest.approx(track["time_s"], abs=0.002)
