"""Live feeds, subscribers and commands, through real sockets."""

import json
import signal

import numpy as np
import pytest
import zmq
from commands import command, refused
from seastare.pipeline.links import Links
from seastare.pipeline.wire import Message
from support import (
    finished,
    lines,
    noise,
    outputs,
    seastare,
    stages_of,
    started,
    summary,
    swapped,
    wait_for,
)


@pytest.fixture
def feed(endpoint):
    with Links("radar") as links:
        yield links.bind(zmq.PUSH, endpoint, 8)


def pulses(first, count, cells=14, **header):
    body = {"header": {"prf_hz": 1000.0} | header}
    return Message("pulses", first, body, {"samples": noise(count, cells, first)})


def test_a_paced_replay_as_a_feed_gives_the_files_results(harbour, endpoint, tmp_path):
    seastare("replay", harbour, "--out", tmp_path / "file", "--stop", 20, "--frozen")
    with started("replay", harbour, "--bind", endpoint, "--speed", 10, "--stop", 20) as source:
        seastare("run", endpoint, "--out", tmp_path / "live", "--frozen")
        finished(source)
    assert summary(tmp_path / "live")["pulses_processed"] == 20_000
    assert outputs(tmp_path / "live") == outputs(tmp_path / "file")


def test_every_pulse_of_an_unruly_feed_is_accounted_for(feed, endpoint, tmp_path):
    start = 2**32 - 1000
    with started("run", endpoint, "--out", tmp_path, "--scores") as run:
        feed.send(pulses(start, 1000))
        feed.send(pulses(start + 900, 300))  # repeats 100
        feed.socket.send_multipart([b"pulses", b"junk"])
        feed.send(Message("pulses", start + 1200, {}, {"samples": np.ones((9, 14), "f4")}))
        feed.send(pulses(start + 1500, 1000))  # after a gap of 300
        feed.send(pulses(start + 2500, 200, cells=15))
        feed.send(pulses(start + 2700, 900))
        feed.send(Message("end", start + 3650))
        finished(run)
    counts = {
        key: value
        for key, value in summary(tmp_path).items()
        if key.startswith(("pulses_", "messages_"))
    }
    assert list(counts.values()) == [3650, 3100, 350, 200, 100, 2]
    assert (np.load(tmp_path / "scores.npz")["pulse"] - start).tolist() == [
        0,
        256,
        512,
        1536,
        1792,
        2816,
        3072,
    ]
    happened = [(event["event"], event["pulse"] - start) for event in lines(tmp_path, "events")]
    assert sorted(happened) == [("gap", 1200), ("gap", 3600), ("pulses_rejected", 2500)]


def test_overload_drops_the_oldest_and_never_holds_up_the_feed(feed, endpoint, tmp_path):
    block = pulses(0, 256, 1024)
    with started("run", endpoint, "--out", tmp_path, "--scores", "--workers", 1) as run:
        feed.send(block)
        wait_for(lambda: (tmp_path / "events.jsonl").exists())
        worker = stages_of(run)["features-0"]
        worker.suspend()
        for block.pulse in range(256, 100 * 256, 256):
            feed.send(block)
        feed.send(Message("end", 100 * 256))
        worker.resume()
        finished(run)
    assert summary(tmp_path)["pulses_dropped"] > 10_000
    assert np.load(tmp_path / "scores.npz")["pulse"][-1] == 98 * 256
    assert any("overload" in event["reason"] for event in lines(tmp_path, "events"))


def test_a_feed_without_a_prf_is_refused(feed, endpoint, tmp_path):
    with started("run", endpoint, "--out", tmp_path) as run:
        feed.send(pulses(0, 100, prf_hz=None))
        assert "--prf" in finished(run, 2)


def test_ctrl_c_ends_a_run_that_never_had_a_feed(endpoint, tmp_path):
    with started("run", endpoint, "--out", tmp_path) as run:
        wait_for(lambda: "Ready" in run.stderr.readline())
        run.send_signal(signal.SIGINT)
        finished(run)
    assert summary(tmp_path)["pulses_in"] == 0


def test_monitors_and_commands_find_the_run(endpoint, tmp_path):
    with (
        started("simulate", "channel", "--bind", endpoint, "--speed", 8) as source,
        started("run", endpoint, "--out", tmp_path) as run,
    ):
        wait_for(lambda: lines(tmp_path, "tracks"))
        with (
            (tmp_path / "lines").open("w") as file,
            started("monitor", "--json", stdout=file) as printer,
            started("monitor") as view,
            started("monitor", "--json") as stuck,
        ):
            wait_for(lambda: '"topic":"health"' in (tmp_path / "lines").read_text())
            stuck.suspend()
            assert "0.01" in command("control", "pfa", 0.01).stdout
            assert "pfa" in refused("control", "pfa", 5)
            assert "3 cells" in command("control", "mask", "--mask-cells", "0-2").stdout
            swapped(tmp_path)
            assert "rolled back" in command("control", "rollback").stdout
            source.terminate()
            finished(run)
            assert printer.wait(30) == 0
            screen = finished(view)
    heard = [json.loads(line) for line in (tmp_path / "lines").read_text().splitlines()]
    assert heard[0]["topic"] == "state" and heard[0]["tracks"] and heard[-1]["topic"] == "end"
    assert {line["stage"] for line in heard if line["topic"] == "health"} >= {
        "ingest",
        "detect",
        "retrain",
    }
    published = [
        {k: v for k, v in line.items() if k != "topic"}
        for line in heard
        if line["topic"] == "detections"
    ]
    assert published and published == lines(tmp_path, "detections")[-len(published) :]
    assert "█" in screen and "2,574 m" in screen and "features-0" in screen
    assert (summary(tmp_path)["pfa"], summary(tmp_path)["masked_cells"]) == (0.01, 3)
