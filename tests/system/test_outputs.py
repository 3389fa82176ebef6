"""Each output, decoded by a parser that had no part in making it."""

import csv
import json
import shutil
import socket
import struct
import subprocess
import time
import urllib.request
from contextlib import suppress
from functools import partial

import numpy as np
import pynmea2
import pytest
import sigmf
import zmq
from commands import command, refused
from prometheus_client.parser import text_string_to_metric_families
from seastare.pipeline.links import Links
from seastare.pipeline.wire import Message
from seastare.stages.publish.outputs.cat062 import Cat062Encoder
from seastare.stages.publish.outputs.nmea import NmeaEncoder
from seastare.stages.publish.outputs.outlets import Outlet
from seastare.stages.publish.settings import OutputSettings
from seastare.tools import api
from support import (
    finished,
    free_port,
    lines,
    noise,
    outputs,
    report,
    seastare,
    started,
    summary,
    wait_for,
)

START = "--start-time", "2026-12-31T23:59:55Z"


def datagrams(receiver):
    found = []
    with suppress(BlockingIOError):
        while True:
            found.append(receiver.recv(2000, socket.MSG_DONTWAIT))
    return found


@pytest.fixture(scope="module")
def sent(harbour, tmp_path_factory):
    out, tcp, metrics = tmp_path_factory.mktemp("outputs"), free_port(), free_port()
    with (
        socket.socket(type=socket.SOCK_DGRAM) as nmea,
        socket.socket(type=socket.SOCK_DGRAM) as asterix,
    ):
        options = [
            "--csv",
            "--nmea",
            f"tcp://127.0.0.1:{tcp}",
            "--metrics",
            metrics,
            "--sentences",
            "TTM,TLL",
            "--sac-sic",
            "25,7",
            *START,
        ]
        for name, receiver in (("--nmea", nmea), ("--asterix", asterix)):
            receiver.bind(("127.0.0.1", 0))
            options += [name, f"udp://127.0.0.1:{receiver.getsockname()[1]}"]
        with started("replay", harbour, "--out", out, "--stop", 24, "--speed", 6, *options) as run:
            wait_for(lambda: any(line["time_s"] > 12 for line in lines(out, "tracks")))
            with socket.create_connection(("127.0.0.1", tcp)) as client:
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                page = opener.open(f"http://127.0.0.1:{metrics}/metrics").read().decode()
                stream = client.makefile("rb").read()
            finished(run)
        tracks = [line for line in lines(out, "tracks") if line["state"] != "tentative"]
        return {
            "out": out,
            "tracks": tracks,
            "udp": datagrams(nmea),
            "tcp": stream,
            "asterix": datagrams(asterix),
            "page": page,
        }


def position(track):
    """On a flat earth, which is good to a metre at this range."""
    north_m, east_m = (track["range_m"] * f(np.radians(128)) for f in (np.cos, np.sin))
    return 44.62 + north_m / 111_124, -63.43 + east_m / 79_366


def test_nmea(sent):
    sentences = [pynmea2.parse(each.decode(), check=True) for each in sent["udp"]]
    assert all(len(each) <= 82 and each.endswith(b"\r\n") for each in sent["udp"])
    assert sent["tcp"] and b"".join(sent["udp"]).endswith(sent["tcp"])
    for track, ttm, tll in zip(sent["tracks"], sentences[::2], sentences[1::2], strict=True):
        assert (ttm.sentence_type, tll.sentence_type, ttm.target_number) == (
            "TTM",
            "TLL",
            tll.target_number,
        )
        assert float(ttm.distance) * 1852 == pytest.approx(track["range_m"], abs=1)
        assert (ttm.bearing, ttm.brg_ref, ttm.dist_unit) == (128, "T", "N")
        assert float(ttm.speed) * 0.5144 == pytest.approx(abs(track["speed_mps"]), abs=0.05)
        assert ttm.cog == (308 if track["speed_mps"] > 0 else 128)
        assert ttm.status == tll.target_status == "TL"[track["state"] == "ended"]
        assert ttm.timestamp.isoformat()[:8] == tll.timestamp.isoformat()[:8] == track["utc"][11:19]
        assert (tll.latitude, tll.longitude) == pytest.approx(position(track), abs=2e-5)


def test_nmea_target_numbers_are_never_shared():
    encode = partial(NmeaEncoder(OutputSettings()), stream=api.Stream(14, 1000))
    sentences = [
        each for track in range(1000, 1120) for each in encode(report(track, bearing_deg=359.99))
    ]
    assert (
        len({pynmea2.parse(each.decode()).target_number for each in sentences})
        == len(sentences)
        == 100
    )
    assert encode(report(1007, state="ended")) and encode(report(1119))


def dissected(blocks, names, folder):
    """tshark's values of those category 062 fields, as a line for each block."""
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    capture = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 147)
    capture += b"".join(struct.pack("<4I", 0, 0, len(each), len(each)) + each for each in blocks)
    (folder / "a.pcap").write_bytes(capture)
    words = ["tshark", "-r", folder / "a.pcap"]
    words += ["-o", 'uat:user_dlts:"User 0 (DLT=147)","asterix","0","","0",""']
    words += ["-T", "fields", *(word for name in names for word in ("-e", f"asterix.062_{name}"))]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.splitlines()


def test_a_track_in_the_plane_is_sent_with_its_course_speed_and_accuracy(tmp_path):
    stream = api.Stream(14, 1000, site=(44.62, -63.43))
    seen = {"utc": "2027-01-01T00:00:01.000Z", "range_m": 2000.0, "bearing_deg": 120.0}
    seen |= {"speed_mps": 1.0, "range_sd_m": 5.0, "bearing_sd_deg": 0.573}
    moving = {"course_deg": 270.0, "ground_speed_mps": 5.0, "ground_speed_sd_mps": 0.5}
    tracks = [report(1, **seen, **moving, course_sd_deg=11.3), report(2, **seen)]
    tracks.append(report(3, **seen | {"range_sd_m": 1e6}, **moving, course_sd_deg=90.0))

    [sentence] = NmeaEncoder(OutputSettings(sentences=("TTM",)))(tracks[0], stream)
    ttm = pynmea2.parse(sentence.decode(), check=True)
    assert (ttm.bearing, ttm.cog, float(ttm.speed)) == (120, 270, 9.7)

    encode = Cat062Encoder((0, 0))
    names = [
        "185_VX",
        "185_VY",
        "500_APC_X",
        "500_APC_Y",
        "500_COV_VALUE",
        "500_ATV_X",
        "500_ATV_Y",
    ]
    decoded = dissected([encode(each, stream)[0] for each in tracks], names, tmp_path)
    plane, one_beam, lost = ([float(each) for each in line.split()] for line in decoded)
    # 5 m along the bearing and 20 m across it; 0.5 m/s along the course and 1 m/s across it.
    assert plane == [-5, 0, 11, 17.5, 12.5, 0.5, 1]
    assert one_beam == [-0.75, 0.5, 11, 17.5, 12.5]
    assert lost[2:5] == [32_767.5, 32_767.5, -16_383.5] and lost[-1] == 63.75


def test_asterix(sent, tmp_path):
    names = ["010_SAC", "010_SIC", "070_VALUE", "105_LAT", "105_LON", "185_VX", "185_VY"]
    decoded = dissected(sent["asterix"], [*names, "040_VALUE", "080_TSB", "080_TSE"], tmp_path)
    seen = set()
    for track, line in zip(sent["tracks"], decoded, strict=True):
        sac, sic, time_s, *place, east, north, number, first, last = (
            int(value, 16) if value.startswith("0x") else float(value) for value in line.split("\t")
        )
        assert (sac, sic, number) == (25, 7, track["track"])
        assert time_s == pytest.approx((86_395 + track["time_s"]) % 86_400, abs=0.01)
        assert place == pytest.approx(position(track), abs=2e-5)
        assert complex(north, east) == pytest.approx(
            -track["speed_mps"] * np.exp(1j * np.radians(128)), abs=0.2
        )
        assert (first, last) == (number not in seen, track["state"] == "ended")
        seen.add(number)


def test_prometheus(sent):
    values = {
        s.name: s.value
        for family in text_string_to_metric_families(sent["page"])
        for s in family.samples
    }
    assert 11_000 < values["seastare_pulses_in_total"] <= 24_000
    assert values["seastare_pulses_dropped_total"] == values["seastare_pulses_rejected_total"] == 0
    assert 0 <= values["seastare_measured_pfa"] < 0.05 and values["seastare_delay_seconds"] > 0
    assert 10 < values["seastare_model_age_seconds"] < 24


@pytest.mark.parametrize("name", ["detections", "tracks"])
def test_csv(sent, name):
    with (sent["out"] / f"{name}.csv").open(newline="") as file:
        assert list(csv.DictReader(file)) == [
            {k: "" if v is None else str(v) for k, v in line.items()}
            for line in lines(sent["out"], name)
        ]


def test_a_client_that_stops_reading_is_cut_off():
    outlet = Outlet(f"tcp://127.0.0.1:{(port := free_port())}")
    with socket.create_connection(("127.0.0.1", port)):
        for _ in range(2000):
            outlet.send(bytes(10_000))
    assert outlet.lost == 1


def test_an_output_that_lacks_a_fact_names_it(harbour, tmp_path):
    np.save(tmp_path / "a.npy", noise(600, 14))
    udp, out = "udp://127.0.0.1:9", ("--out", tmp_path / "out")
    assert "--bearing-deg" in refused(
        "replay", tmp_path / "a.npy", "--prf", 1000, *out, "--nmea", udp
    )
    assert "--start-time" in refused("replay", harbour, *out, "--asterix", udp)
    assert "udp://" in refused("replay", harbour, *out, "--nmea", "10110")
    assert not (tmp_path / "out").exists()


def test_a_recorded_run_replays_as_it_ran(harbour, endpoint, tmp_path):
    folder, recording = tmp_path, api.open_recording(harbour)
    samples, header = recording.read(), {"header": recording.stream.as_dict()}
    options = "--out", folder / "live", "--record", folder / "run", "--pfa", 0.005, *START
    with Links("radar") as links, started("run", endpoint, *options) as run:
        link = links.bind(zmq.PUSH, endpoint)

        def send(start, stop):
            link.send(Message("pulses", 10**6 + start, header, {"samples": samples[start:stop]}))
            wait_for(
                lambda: any(
                    line["pulse"] > 10**6 + stop - 2000 for line in lines(folder / "live", "tracks")
                )
            )

        send(0, 9000)
        command("control", "pfa", 0.02)
        send(9300, 33_000)
        for start in range(33_000, 45_000, 128):  # the swap falls wherever the model is ready
            send(start, min(start + 128, 45_000))
            command("control", "mask", "--mask-cells", start // 128 % 5)
            if "model_swapped" not in (folder / "live/events.jsonl").read_text():
                time.sleep(0.5)
        assert "rolled back" in command("control", "rollback").stdout
        send(45_000, 50_000)
        link.send(Message("end", 10**6 + 50_000))
        finished(run)
    seastare(
        "replay", folder / "run.sigmf-meta", "--as-run", "--out", folder / "again", "--workers", 2
    )
    live, again = outputs(folder / "live"), outputs(folder / "again")
    for each in (live, again):  # a command and a gap between the same two windows may swap
        each["events"].sort(key=lambda event: event["pulse"])
    assert again == live and len({line["model"] for line in live["detections"]}) == 2
    assert summary(folder / "again")["pulses_dropped"] == 300

    meta = sigmf.fromfile(str(folder / "run"))
    meta.validate()
    np.testing.assert_array_equal(meta.read_samples(), np.delete(samples, range(9000, 9300), 0))
    assert [each["seastare:detection"] for each in meta.get_annotations()] == live["detections"]
    assert (
        meta.get_annotations()[-1]["core:sample_start"]
        == live["detections"][-1]["pulse"] - 10**6 - 300
    )
    assert (
        json.loads(command("info", folder / "run.sigmf-meta", "--json").stdout)["lost_pulses"]
        == 300
    )
    assert "--as-run" in refused("replay", harbour, "--as-run", "--out", folder / "no")
    assert "--overwrite" in refused(
        "run", endpoint, "--out", folder / "no", "--record", folder / "run"
    )
