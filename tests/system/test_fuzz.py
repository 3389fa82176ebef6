"""Damaged messages and files, made by seeded mutation of good ones."""

import random
from contextlib import suppress

import msgspec
import numpy as np
import pytest
import zmq
from commands import refused
from hypothesis import given
from hypothesis import strategies as st
from ipix_files import write_ipix
from radar import check_results, live_run
from seastare.pipeline.errors import InputError
from seastare.pipeline.links import Links
from seastare.pipeline.relay import Receiver, Sender
from seastare.pipeline.wire import MalformedError, Message, decode, encode
from seastare.stages.assess.table import read_table
from seastare.stages.ingest.live.gnuradio import Aligner
from seastare.stages.ingest.live.radio_clock import RawFormat
from seastare.stages.ingest.live.sequencer import Sequencer
from seastare.stages.ingest.live.tags import TAG_HEADER
from seastare.stages.ingest.source import Source
from seastare.stages.ingest.truth import read_truth
from seastare.stages.model.model import decode_model
from seastare.stages.publish.files.appending import AppendedFile
from seastare.tools import api
from seastare.tools.monitor.prompt import parse_order
from support import ROOT, floater, lines, noise, simulated


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 8))):
        at, length = rng.randrange(len(data) + 1), rng.choice((0, 1, 1, 1, 4))
        data[at : at + length] = rng.choice(
            (rng.randbytes(length), b"", b"9" * 12, b"\xff" * 8, b"-", b"\n", b",", b'"', b"e99")
        )
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data)


def malformed(rng):
    """Frames that no reading can take for the stream's own."""
    array = {"name": "samples", "dtype": "<c8", "shape": [2, 14]}
    header = {"version": 1, "stream": "radar", "pulse": rng.randrange(9999), "arrays": [array]}
    header["body"] = {"header": {"prf_hz": 1000}}
    topic, samples = b"pulses", bytes(224)
    match rng.randrange(9):
        case 0:
            return [rng.randbytes(rng.randrange(40)) for _ in range(rng.randrange(1, 5))]
        case 1:
            return [topic, mutated(msgspec.msgpack.encode(header), rng), samples[:-1]]
        case 2:
            array["shape"] = rng.choice(([2**40, 2**40], [-2, -14], [28], [2, 7, 2], [], [0, 14]))
        case 3:
            array |= rng.choice(({"dtype": "|O"}, {"dtype": "<f4", "shape": [2, 28]}, {"name": ""}))
        case 4:
            header |= rng.choice(({"version": 2}, {"pulse": -1}, {"pulse": 2**63}, {"body": []}))
        case 5:
            header["body"]["header"] = rng.choice(
                ({}, 7, {"prf_hz": "x"}, {"prf_hz": float("nan")})
            )
        case 6:
            array["shape"], samples = [1, 70_000], bytes(560_000 * (rng.random() < 0.01))
        case 7:
            header |= rng.choice(
                ({"pulse": rng.randrange(2**40, 2**52)}, {"stream": str(rng.random())})
            )
        case 8:
            topic = rng.choice((b"exit", b"ready", b"\xff", b""))
    return [topic, msgspec.msgpack.encode(header), samples]


def test_a_stream_survives_100_000_malformed_messages(endpoint, tmp_path):
    recording, rng = simulated(20, targets=[floater(6, 5)]), random.Random(0)
    header = recording.stream.as_dict()
    with Links("radar") as links, live_run(endpoint, tmp_path, "--frozen") as run:
        feed = links.bind(zmq.PUSH, endpoint, 1000)
        for pulse, samples in api.from_array(recording.read(), 1000).blocks(200):
            feed.send(Message("pulses", pulse, {"header": header}, {"samples": samples}))
            for _ in range(1000):
                feed.socket.send_multipart(malformed(rng))
        feed.send(Message("end", 20_000))
        run.finish()
    found, detections = check_results(tmp_path)
    assert (found["pulses_in"], found["pulses_processed"]) == (20_000, 20_000)
    assert (found["messages_malformed"], found["restarts"]) == (100_000, {})
    expected = api.detect(recording, api.load_settings(frozen=True)).detections
    assert [line["score"] for line in detections] == [line["score"] for line in expected]
    assert not lines(tmp_path, "events")


def test_any_damage_to_a_feed_leaves_its_pulses_in_order():
    rng, sequencer, stop = random.Random(1), Sequencer(Source("feed", live=True)), 0
    body = {"header": {"prf_hz": 1000.0, "site": [1, 2], "start_time": "2027-01-01T00:00:00Z"}}
    for pulse in range(0, 40_000, 4):
        frames = encode(Message("pulses", pulse, body, {"samples": noise(4, 2)}, "radar"))
        if pulse % 8:
            frames[1] = mutated(frames[1], rng)
        with suppress(MalformedError):
            for block, _, tally in sequencer.accept(decode(frames)):
                assert block.pulse >= stop and block.stop == tally.stop
                stop = block.stop
    assert 39_000 < stop < 200_000


def test_damaged_tags_never_crash_the_aligner():
    rng, taken = random.Random(2), 0
    tag = bytes(8) + b"\2\0\3key" + b"\x0a\x08\0\0\0\1\1\0" + bytes(4) + b"\1"
    for _ in range(300):
        aligner = Aligner(RawFormat(3, 1000), lossy=True)
        with suppress(InputError):
            for index in range(12):
                data = TAG_HEADER.pack(0x5FF0, 1, 5 * index, 1) + tag + bytes(40)
                data = mutated(data, rng) if rng.random() < 0.3 else data
                taken += sum(len(block.samples) for block in aligner.push(memoryview(data)))
    assert taken > 1000


def test_a_damaged_model_is_refused_or_scores(harbour, tmp_path):
    good, rng = (ROOT / "tests/stored/detector-v1.json").read_bytes(), random.Random(3)
    refusals = 0
    for _ in range(400):
        try:
            model = decode_model(mutated(good, rng))
            model.score(np.zeros((3, len(model.features.names)), np.float32))
        except InputError:
            refusals += 1
    assert refusals > 100
    (tmp_path / "cut.json").write_bytes(good[:-9])
    assert "damaged" in refused(
        "replay", harbour, "--out", tmp_path, "--model", tmp_path / "cut.json"
    )


def read_recording(path):
    return api.open_recording(path, prf_hz=1000).read()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("iq.txt", "I,Q\n" + "0.5,-1.25\n1e-3,2\n" * 8, read_recording),
        (
            "table.csv",
            "a,b,kind\n" + "1,2.5,x\n3,?,y\n4,1,y\n" * 4,
            lambda p: read_table(p, "kind"),
        ),
        (
            "t.truth.csv",
            "file,start_s,stop_s,cells,affected\nt,0,9.5,6-7,5\nt,2,3,1,\n",
            read_truth,
        ),
        (
            "run.toml",
            "pfa = 1e-3\n[track]\nmask_m = [[1, 2]]\n[features]\nwindow = 256\n",
            api.load_settings,
        ),
    ],
)
def test_a_damaged_text_file_is_read_or_refused(tmp_path, name, text, read):
    rng, path, outcomes = random.Random(4), tmp_path / name, set()
    for _ in range(400):
        path.write_bytes(mutated(text.encode(), rng))
        try:
            read(path)
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_a_damaged_ipix_file_is_read_or_refused(tmp_path):
    write_ipix(tmp_path / "good.cdf", {"hh": noise(64, 4), "hv": noise(64, 4, 1)})
    good, rng, refusals = (tmp_path / "good.cdf").read_bytes(), random.Random(5), 0
    for _ in range(300):
        (tmp_path / "bad.cdf").write_bytes(mutated(good[:900], rng) + good[900:])
        try:
            read_recording(tmp_path / "bad.cdf")
        except InputError:
            refusals += 1
    assert 50 < refusals < 300


@given(st.sampled_from(["pfa", "mask", "zone", "ack", "retrain", "x"]), st.text(max_size=12))
def test_any_typed_order_is_understood_or_refused(word, rest):
    with suppress(InputError):
        assert parse_order(f"{word} {rest}")["command"] == word


class LossyLink:
    def __init__(self, rng):
        self.rng, self.carried = rng, []

    def offer(self, message):
        if self.rng.random() < 0.9:
            self.carried.append(decode(encode(message)))
        return True


@given(st.integers(0, 2**32))
def test_a_relay_and_a_file_keep_each_line_once_through_crashes(tmp_path_factory, seed):
    rng, path = random.Random(seed), tmp_path_factory.mktemp("relay") / "lines"
    sender, saved = Sender(link := LossyLink(rng), live=True), (None, 0)
    receiver, file = Receiver(), AppendedFile(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("seastare.pipeline.relay.RESEND_S", 0)
        for step in range(400):
            sender.send(Message("results", step)) if step < 30 else sender.flush()
            while link.carried:
                if receiver.accept(message := link.carried.pop(0)):
                    file.add(b"%d\n" % message.pulse)
                    file.flush()
                if rng.random() < 0.1 and not receiver.behind:
                    saved = receiver.mark, file.size
                    sender.acknowledged(receiver.mark)
                if rng.random() < 0.03 and step < 60:
                    file.close()
                    path.write_bytes(path.read_bytes() + b"torn")
                    receiver, file = Receiver(saved[0], True), AppendedFile(path, saved[1])
    file.close()
    assert path.read_text().split() == [str(number) for number in range(30)]
