"""Where and when: a live feed that changes its geometry or clock, and runs that follow others."""

import json
import socket
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import pynmea2
import pytest
import zmq
from commands import command
from seastare.tools import api
from support import (
    confirmed,
    finished,
    floater,
    lines,
    seastare,
    simulated,
    started,
    summary,
    wait_for,
)

EAST = {
    "prf_hz": 1000,
    "rf_ghz": 9.39,
    "bearing_deg": 90,
    "first_range_m": 1000,
    "cell_spacing_m": 15,
    "site": [44.62, -63.43],
    "start_time": "2027-03-01T12:00:00Z",
}
SOUTH = EAST | {"bearing_deg": 200, "first_range_m": 5000, "cell_spacing_m": 30}
TARGET = 7


@pytest.fixture(scope="module")
def sea():
    return simulated(24, 24, targets=[floater(TARGET, 15)], seed=5).read()


class Feed:
    """A source as docs/wire-format.md describes one."""

    def __init__(self, endpoint):
        self.socket = zmq.Context.instance().socket(zmq.PUSH)
        self.socket.bind(endpoint)
        self.stream, self.pulse = "radar", 0

    def send(self, samples, header):
        for rows in np.split(samples, range(250, len(samples), 250)):
            rows = np.ascontiguousarray(rows)
            arrays = [{"name": "samples", "dtype": "<c8", "shape": rows.shape}]
            self._send(b"pulses", [rows], body={"header": header}, arrays=arrays)
            self.pulse += len(rows)

    def end(self):
        self._send(b"end", [])

    def _send(self, topic, frames, **more):
        header = {"version": 1, "stream": self.stream, "pulse": self.pulse, **more}
        self.socket.send_multipart([topic, msgspec.msgpack.encode(header), *frames])


@contextmanager
def fed_run(endpoint, out, *options):
    """Afterwards the feed's `said` holds what the run printed."""
    feed = Feed(endpoint)
    try:
        with started("run", endpoint, "--out", out, "--frozen", *options) as run:
            yield feed
            feed.end()
            feed.said = finished(run)
    finally:
        feed.socket.close(0)


def events(out, kind):
    return [event for event in lines(out, "events") if event["event"] == kind]


def in_target(out):
    return [line for line in lines(out, "detections") if line["cell"] == TARGET]


def scored(out):
    return [(line["pulse"], line["cell"], line["score"]) for line in lines(out, "detections")]


def test_each_block_has_its_own_place_in_the_files_the_nmea_and_the_recording(
    sea, endpoint, tmp_path
):
    out, moved_site = tmp_path / "out", SOUTH | {"site": [45.0, -63.0], "rf_ghz": 9.2}
    with socket.socket(type=socket.SOCK_DGRAM) as plotter:
        plotter.bind(("127.0.0.1", 0))
        plotter.setblocking(False)
        address = f"udp://127.0.0.1:{plotter.getsockname()[1]}"
        options = "--nmea", address, "--record", out / "run", "--zone", "1050-1200", "--csv"
        with fed_run(endpoint, out, *options) as feed:
            feed.send(sea[:8000], EAST)
            feed.send(sea[8000:16000], SOUTH)
            feed.stream, feed.pulse = "another", 0
            feed.send(sea[16000:], moved_site | {"start_time": "2027-03-01T13:00:00Z"})
        sentences = []
        with pytest.raises(BlockingIOError):
            while True:
                sentences.append(pynmea2.parse(plotter.recv(200).decode()))

    first, second = events(out, "geometry_changed")
    assert first["pulse"] == 8000 and "from 90 degrees to 200 degrees" in first["reason"]
    assert "carrier" in second["reason"] and "site" in second["reason"]
    assert second["utc"] == "2027-03-01T13:00:00.000Z"
    tracks = list(confirmed(lines(out, "tracks")).values())
    places = [{(each["bearing_deg"], round(each["range_m"], -2)) for each in t} for t in tracks]
    assert places == [{(90, 1100)}, {(200, 5200)}, {(200, 5200)}]
    assert {line["range_m"] for line in in_target(out) if line["pulse"] >= 8000} == {5210}
    assert not [line for line in in_target(out) if 8000 - 512 < line["pulse"] < 8000]
    for name in ("detections", "tracks", "events"):
        assert all(line["utc"] for line in lines(out, name))
    assert "utc" in (out / "detections.csv").read_text().splitlines()[0].split(",")

    # One sentence for each report, so that a plotter has one place for the target.
    assert {each.sentence_type for each in sentences} == {"TLL"}
    by_track = {each.target_name: round(each.latitude, 2) for each in sentences}
    assert list(by_track.values()) == [44.62, 44.58, 44.96]

    assert len(events(out, "alarm")) == 1
    assert "another bearing" in summary(out)["faults"]["zones_elsewhere"]

    seastare("replay", out / "run.sigmf-meta", "--as-run", "--out", tmp_path / "again")
    assert lines(tmp_path / "again", "detections") == lines(out, "detections")


def test_orders_belong_to_their_place_and_a_typed_option_wins(sea, endpoint, tmp_path):
    out = tmp_path / "out"
    with fed_run(endpoint, out, "--pfa", "1e-3") as feed:
        feed.send(sea[:3000], EAST)
        wait_for(lambda: in_target(out))
        command("control", "pfa", "0.05")
        command("control", "mask", "--mask-cells", "6-8")
        command("control", "zone", *("--zone-cells", "1-2"), *("--zone-cells", "20-22"))

    with fed_run(endpoint, out, "--pfa", "1e-3") as feed:
        feed.send(sea[:3000], SOUTH)
    assert in_target(out) and summary(out)["pfa"] == 1e-3 and summary(out)["masks"] == []
    assert "Pfa 0.001, 0 masks and 0 guard zones (1 mask of another bearing" in feed.said

    with fed_run(endpoint, out, "--record", out / "third") as feed:
        feed.send(sea[:6000, :16], EAST)
    status = summary(out)
    assert not in_target(out) and (status["masks"], status["zones"]) == ([[6, 8]], [[1, 2]])
    assert "1 guard zone outside the swath" in status["faults"]["zones_outside"]
    assert "1 guard zone outside the swath" in feed.said

    seastare("replay", out / "third.sigmf-meta", "--as-run", "--out", tmp_path / "again")
    assert scored(tmp_path / "again") == scored(out)


def test_a_second_run_replays_as_it_ran_with_the_calibration_that_it_took(sea, endpoint, tmp_path):
    out = tmp_path / "out"
    for name in ("first", "second"):
        feed = Feed(endpoint)
        with started("run", endpoint, "--out", out, "--pfa", 0.02, "--record", out / name) as run:
            feed.send(sea[:16_000], EAST)
            feed.end()
            finished(run)
        feed.socket.close(0)
    assert "its calibration" in events(out, "resumed")[0]["reason"]
    seastare("replay", out / "second.sigmf-meta", "--as-run", "--out", tmp_path / "again")
    assert lines(tmp_path / "again", "detections") == lines(out, "detections")


def test_now_is_when_the_first_pulse_arrives_and_a_resumed_feed_has_its_own_time(
    sea, endpoint, tmp_path
):
    header = {"prf_hz": 1000}
    with fed_run(endpoint, tmp_path, "--start-time", "now") as feed:
        feed.pulse = 3_600_000
        feed.send(sea[:1000], header)
        before = datetime.now(UTC)
        wait_for(lambda: events(tmp_path, "feed_lost"))
        feed.pulse += 6000
        feed.send(sea[1000:2000], header)
    first = datetime.fromisoformat(in_target(tmp_path)[0]["utc"])
    assert before - timedelta(seconds=5) < first < datetime.now(UTC)
    [lost], [resumed] = events(tmp_path, "feed_lost"), events(tmp_path, "feed_resumed")
    assert resumed["time_s"] >= lost["time_s"] + 6 and resumed["utc"] > lost["utc"]


def test_idle_ends_a_run_whose_feed_sends_only_junk(endpoint, tmp_path):
    feed = Feed(endpoint)
    with started("run", endpoint, "--out", tmp_path, "--idle", 1) as run:
        feed.socket.send(bytes(800))
        assert "nothing from the feed could be read" in finished(run, 2, timeout=60)
    feed.socket.close(0)


def test_a_spinning_antenna_is_refused_or_is_a_fault_if_it_has_stared(sea, endpoint, tmp_path):
    def spin(feed):
        for step in range(70):
            feed.send(sea[100 * step :][:100], EAST | {"bearing_deg": 5 * step})

    with fed_run(endpoint, tmp_path / "out") as feed:
        feed.send(sea[-1000:], EAST)
        spin(feed)
    assert "under 128 pulses" in summary(tmp_path / "out")["faults"]["antenna_turning"]

    feed = Feed(endpoint)
    with started("run", endpoint, "--out", tmp_path / "spun") as run:
        spin(feed)
        feed.end()
        assert "assumed, without --beamwidth-deg" in finished(run, 2)
    feed.socket.close(0)

    bearing_deg = np.linspace(90, 150, 3000)
    np.savez(tmp_path / "scan.npz", samples=sea[:3000], prf_hz=1000, bearing_deg=bearing_deg)
    done = seastare("replay", tmp_path / "scan.npz", "--out", tmp_path / "scan", code=2)
    assert "the antenna turns too fast" in done.stderr


def test_a_stepped_file_gives_the_same_in_any_blocks_and_in_python(sea, tmp_path):
    bearing_deg = np.repeat([10.0, 10.1, 40.0], [3000, 4100, 6900])
    np.savez(tmp_path / "steps.npz", samples=sea[:14_000], prf_hz=1000, bearing_deg=bearing_deg)
    seastare("replay", tmp_path / "steps.npz", "--out", tmp_path, "--block", 333)
    run = api.detect(api.open_recording(tmp_path / "steps.npz"))
    for name in ("detections", "tracks", "events"):
        assert json.loads(json.dumps(getattr(run, name))) == lines(tmp_path, name)
    assert {0, 7100} <= set(run.pulse) and not events(tmp_path, "geometry_changed")
    assert [track[0]["bearing_deg"] for track in confirmed(run.tracks).values()] == [10, 40]
    late = api.open_recording(tmp_path / "steps.npz", start_s=8)
    assert late.stream.bearing_deg == 40
