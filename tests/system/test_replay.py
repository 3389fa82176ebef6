"""Replays through real processes and sockets."""

import json
import signal

import numpy as np
import pytest
from commands import command, refused
from seastare.tools import api
from support import (
    all_gone,
    confirmed,
    finished,
    lines,
    noise,
    outputs,
    seastare,
    stages_of,
    started,
    summary,
    wait_for,
)


def test_the_files_have_the_promised_fields(harbour_out):
    found, written = summary(harbour_out), outputs(harbour_out)
    assert (found["pulses_in"], found["pulses_processed"]) == (50_000, 50_000)
    assert (found["windows_tested"], found["detections"]) == (194 * 48, len(written["detections"]))
    assert {*written["detections"][0]} >= {
        *["pulse", "time_s", "cell", "range_m", "doppler_hz", "score", "threshold", "model"]
    }
    assert {*written["tracks"][0]} >= {
        *["track", "time_s", "utc", "cell", "range_m", "bearing_deg", "speed_mps", "state"]
    }
    assert [event["event"] for event in written["events"]] == ["retrain_triggered", "model_swapped"]
    assert len(confirmed(written["tracks"])) == 2
    scores = np.load(harbour_out / "scores.npz")
    assert scores["pulse"].tolist() == list(range(0, 49_489, 256))
    for line in written["detections"]:
        assert (
            scores["score"][line["pulse"] // 256, line["cell"]] == line["score"] > line["threshold"]
        )
    for name in {line["model"] for line in written["detections"]}:
        assert api.load_model(harbour_out / "models" / f"{name}.json").id == name


def test_block_size_workers_and_other_runs_change_nothing(harbour, harbour_out, tmp_path):
    with (
        started("replay", harbour, "--out", tmp_path / "a", "--block", 37, "--workers", 3) as one,
        started(
            "replay", harbour, "--out", tmp_path / "b", "--block", 20_000, "--workers", 2
        ) as other,
    ):
        finished(one), finished(other)
    assert outputs(tmp_path / "a") == outputs(tmp_path / "b") == outputs(harbour_out)


def test_a_wide_swath_is_the_same_for_any_workers(tmp_path):
    command("simulate", "channel", "--cells", 600, "--seconds", 37, "--out", tmp_path / "wide.npz")
    for workers in (1, 5):
        seastare(
            "replay", tmp_path / "wide.npz", "--out", tmp_path / str(workers), "--workers", workers
        )
    assert outputs(tmp_path / "1") == outputs(tmp_path / "5")
    assert lines(tmp_path / "1", "events")[-1]["event"] == "model_swapped"


def test_python_gives_what_the_stream_gives(harbour, harbour_out):
    run = api.detect(api.open_recording(harbour))
    assert json.loads(json.dumps([run.detections, run.tracks, run.events])) == [
        *outputs(harbour_out).values()
    ]


def test_earlier_results_are_kept(harbour, tmp_path):
    replay = "replay", harbour, "--out", tmp_path, "--stop"
    seastare(*replay, 3, "--scores")
    assert "--overwrite" in refused(*replay, 2)
    assert "no.json" in refused(*replay, 2, "--overwrite", "--model", "no.json")
    assert summary(tmp_path)["pulses_in"] == 3000
    seastare(*replay, 2, "--overwrite")
    assert summary(tmp_path)["pulses_in"] == 2000 and not (tmp_path / "scores.npz").exists()


@pytest.fixture
def bad_files(tmp_path, harbour):
    np.save(tmp_path / "real.npy", np.ones((2000, 14)))
    np.save(tmp_path / "good.npy", noise(2000, 14))
    np.save(tmp_path / "short.npy", noise(511, 14))
    np.save(tmp_path / "turned.npy", noise(14, 2000))
    np.save(tmp_path / "cube.npy", noise(2000, 14).reshape(1000, 2, 14))
    np.save(tmp_path / "pickle.npy", np.array([{}] * 99), allow_pickle=True)
    np.savez(tmp_path / "two.npz", a=noise(2000, 14), b=noise(2000, 14))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:100_000])
    (tmp_path / "cut.npz").write_bytes(harbour.read_bytes()[:100_000])
    (tmp_path / "cut.cdf").write_bytes(b"CDF\1" + bytes(3))
    (tmp_path / "empty.npy").touch()
    (tmp_path / "notes.doc").touch()
    return tmp_path


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.npy", "no such file"),
        ("real.npy", "real-valued"),
        ("short.npy", "shorter than a window"),
        ("turned.npy", "--axes"),
        ("cube.npy", "not pulses by cells"),
        ("pickle.npy", "no complex|truncated"),
        ("two.npz", "--variable"),
        ("cut.npy", "truncated"),
        ("cut.npz", "truncated"),
        ("cut.cdf", "truncated"),
        ("empty.npy", "truncated"),
        ("notes.doc", "unknown format"),
    ],
)
def test_a_bad_file_gets_one_message(bad_files, name, cause):
    message = refused("replay", bad_files / name, "--prf", 1000, "--out", bad_files / "out")
    assert name in message and any(each in message for each in cause.split("|"))
    assert not (bad_files / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--prf"),
        (["--prf", "0"], "prf_hz"),
        (["--prf", "1000", "--pfa", "2"], "pfa"),
        (["--prf", "1000", "--start", "1500"], "in seconds"),
        (["--prf", "1000", "--mask", "10-20"], "--first-range-m"),
        (["--prf", "1000", "--site", "north"], "--site"),
        (["--prf", "1000", "--publish", "nonsense"], "nonsense"),
        (["--prf", "1000", "--config", "none"], "preset"),
    ],
)
def test_bad_options_get_one_message(bad_files, options, cause):
    assert cause in refused("replay", bad_files / "good.npy", "--out", bad_files / "out", *options)


@pytest.fixture
def running(harbour, tmp_path):
    with started("replay", harbour, "--out", tmp_path, "--speed", 1) as process:
        wait_for(lambda: lines(tmp_path, "detections"))
        stages = stages_of(process)
        yield process, stages
        wait_for(lambda: all_gone(stages.values()), 10)


def test_ctrl_c_drains(running, tmp_path):
    process, stages = running
    assert sorted(stages) == ["detect", "features-0", "ingest", "publish", "retrain"]
    process.send_signal(signal.SIGINT)
    finished(process, 130)
    found = summary(tmp_path)
    assert found["interrupted"] and 0 < found["pulses_processed"] == found["pulses_in"] < 50_000


@pytest.mark.parametrize("name", ["ingest", "features-0", "detect", "publish"])
def test_a_stage_that_dies_is_named(running, tmp_path, name):
    process, stages = running
    stages[name].kill()
    assert f"the {name} stage failed: killed by SIGKILL" in finished(process, 1)
    assert not (tmp_path / "summary.json").exists()


def test_stages_do_not_outlive_a_killed_supervisor(running):
    process, stages = running
    stages["detect"].suspend()
    process.kill()
    assert wait_for(lambda: all_gone(stages.values()), 10)


def test_the_demo_reports_against_the_truth():
    report = seastare("demo", "--seconds", 12, "--speed", 30).stdout
    assert (
        report.count("confirmed after") == 5
        and "called ferry by its profile" in report
        and "console is at" in report
    )
