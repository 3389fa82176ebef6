"""AIS from a log, UDP and TCP, through real runs."""

import csv
import socket

import pytest
from ais_scenes import HOSTILE_NAME
from commands import command
from seastare.pipeline.errors import InputError
from seastare.stages.assembly.settings import load_settings
from seastare.tools import api
from support import (
    confirmed,
    finished,
    free_port,
    lines,
    outputs,
    seastare,
    started,
    summary,
    wait_for,
)

SCENARIO = f"""
seconds = 32
radar = {{ cells = 40, site = [50.33, -4.15], start_time = 2024-06-01T12:00:00Z }}
ais = {{ lost_share = 0 }}

[[target]]
kind = "boat"
cell = 34
scr_db = 8
speed_mps = 3
ais = {{ mmsi = 235000001, name = '{HOSTILE_NAME}', ship_type = 30 }}

[[target]]
kind = "boat"
cell = 6
scr_db = 8
speed_mps = -3
"""


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ais")
    (folder / "two.toml").write_text(SCENARIO)
    command("simulate", folder / "two.toml", "--out", folder / "two.npz")
    return folder


def check_verdicts(tracks):
    last = sorted((each[-1] for each in confirmed(tracks).values()), key=lambda x: x["speed_mps"])
    assert [(line["ais"], line["mmsi"], line["name"], line["vessel_type"]) for line in last] == [
        ("unmatched", None, None, None),
        ("matched", 235000001, HOSTILE_NAME, "fishing"),
    ]


def test_a_live_run_hears_udp_and_its_recording_repeats_it(scene, endpoint, tmp_path):
    url, live = f"udp://127.0.0.1:{free_port()}", tmp_path / "live"
    options = "--ais", url, "--out", live, "--record", live / "sea", "--csv", "--frozen"
    with started("run", endpoint, *options, "--zone", "2500-3200", "--unmatched-only") as run:
        seastare("simulate", scene / "two.toml", "--bind", endpoint, "--ais", url, "--speed", 8)
        assert "0 were bad; tracks matched: 1; unmatched: 1." in finished(run)
    check_verdicts(lines(live, "tracks"))
    alarmed = [event["track"] for event in lines(live, "events") if event["event"] == "alarm"]
    assert alarmed == [*{x["track"] for x in lines(live, "tracks") if x["ais"] == "unmatched"}]
    assert lines(live, "vessels")[-1]["name"] == HOSTILE_NAME
    with (live / "tracks.csv").open(newline="") as file:
        assert {row["name"] for row in csv.DictReader(file)} == {"", f"'{HOSTILE_NAME}"}

    again = tmp_path / "again"
    seastare("replay", live / "sea.sigmf-meta", "--as-run", "--block", 777, "--out", again)
    assert outputs(again)["tracks"] == outputs(live)["tracks"]
    assert lines(again, "vessels") == lines(live, "vessels")


def test_a_paced_replay_hears_a_tcp_server_that_hangs_up(scene, tmp_path):
    log, looks = (scene / "two.ais.nmea").read_bytes(), tmp_path / "looks"
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        options = "--ais", url, "--speed", 8, "--frozen", "--out", tmp_path, "--save-looks", looks
        with started("replay", scene / "two.npz", *options) as run:
            with server.accept()[0] as connection:
                connection.sendall(b"!AIVDM,1,1,,B,13aGua?P00PHf")
            with server.accept()[0] as connection:
                connection.sendall(log)
                wait_for(lambda: run.poll() is not None)
            finished(run)
    check_verdicts(lines(tmp_path, "tracks"))
    assert summary(tmp_path)["ais"]["bad_sentences"] == 1
    [filed] = looks.glob("*/*.npz")
    assert (filed.parent.name, filed.name[:14]) == ("fishing", "mmsi-235000001")
    assert len(list(looks.glob("*.npz"))) == 1


def test_a_log_named_in_a_config_file_is_used_causally(scene):
    (scene / "site.toml").write_text('frozen = true\n[ais]\nsource = "two.ais.nmea"\n')
    settings = load_settings(scene / "site.toml")
    whole = api.detect(api.open_recording(scene / "two.npz"), settings).tracks
    check_verdicts(whole)
    start = api.detect(api.open_recording(scene / "two.npz", stop_s=12), settings).tracks
    going = [line for line in start if line["state"] != "ended"]
    assert going == [line for line in whole if line["state"] != "ended"][: len(going)]


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("two.ais.nmea", {"start_time": "2024-06-01T14:00:00Z"}, "has nothing for the pulses"),
        ("missing.nmea", {}, "neither a file nor like udp://"),
        ("http://127.0.0.1:1", {}, "not like udp://"),
        ("udp://127.0.0.1:1", {}, "not paced"),
    ],
)
def test_a_source_that_cannot_be_right_is_refused(scene, tmp_path, source, options, cause):
    settings = load_settings(ais={"source": source if "://" in source else str(scene / source)})
    with pytest.raises(InputError, match=cause):
        api.replay(scene / "two.npz", tmp_path / "out", settings, **options)
    assert not (tmp_path / "out").exists()


def test_a_radar_with_no_place_or_time_is_refused(scene, tmp_path):
    settings = load_settings(ais={"source": str(scene / "two.ais.nmea")})
    with pytest.raises(InputError, match=r"--site LAT,LON and --start-time"):
        api.replay("calm", tmp_path / "out", settings)


def test_the_harbour_demo_names_its_vessels():
    said = seastare("demo", "harbour", "--seconds", 36, "--speed", 50, "--frozen").stdout
    assert "matched with NORTHERN TRADER" in said
