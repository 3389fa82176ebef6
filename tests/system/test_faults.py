"""The pipeline broken on purpose. test_faults_long.py does more of it, for longer."""

import json
import resource
import shutil
import signal

import numpy as np
import pytest
from commands import command, refused
from radar import TARGET, Radar, check_results, every_line, live_run
from support import (
    ROOT,
    confirmed,
    finished,
    lines,
    outputs,
    stages_of,
    started,
    summary,
    swapped,
    wait_for,
)

STAGES = ("ingest", "features-0", "features-1", "detect", "retrain", "classify", "publish")


@pytest.mark.parametrize("harm", ["kill", "suspend"])
def test_each_stage_is_restarted_and_rejoins(endpoint, tmp_path, harm):
    out, options = tmp_path / "out", ("--workers", 2, "--scores", "--csv", "--save-looks", tmp_path)
    with Radar(endpoint) as radar, live_run(endpoint, out, *options) as run:
        wait_for(lambda: confirmed(lines(out, "tracks")))
        command("control", "pfa", 0.002)
        for name in STAGES:
            getattr(run.stage(name), harm)()
            wait_for(lambda n=name: any(e["stage"] == n for e in run.events("stage_restarted")))
            run.detects(radar.pulse)
        radar.end()
        said = run.finish()
    found, detections = check_results(out)
    assert found["restarts"] == dict.fromkeys(STAGES, 1) and found["pfa"] == 0.002
    assert ("killed by SIGKILL" if harm == "kill" else "it hung") in said
    assert found["detections"] == len(detections) and found["results_lost"] == 0
    assert len((out / "detections.csv").read_text().splitlines()) == 1 + len(detections)
    gaps = sum(event["pulses"] for event in run.events("gap"))
    assert gaps == found["pulses_dropped"] and found["pulses_processed"] > 0
    scores = np.load(out / "scores.npz")
    assert np.all(np.diff(scores["pulse"]) > 0) and scores["score"].size == found["windows_tested"]


def test_a_dead_publisher_loses_no_result_and_stops_no_detection(endpoint, tmp_path):
    with Radar(endpoint, speed=4) as radar, live_run(endpoint, tmp_path, "--scores") as run:
        for _ in range(2):
            run.detects(radar.pulse)
            run.stage("publish").kill()
        (tmp_path / "models" / ".0123456789.json.77.partial").write_text("{")  # as if in mid-save
        (tmp_path / "..seastare-files.78.partial").touch()
        with (tmp_path / "events.jsonl").open("a") as file:
            file.write('{"pulse":5,"ev')
        radar.end()
        run.finish()
    found, detections = check_results(tmp_path)
    pulses = np.load(tmp_path / "scores.npz")["pulse"]
    assert found["detections"] == len(detections) and len(pulses) * 32 == found["windows_tested"]
    assert not [event for event in run.events("gap") if "failed" in event["reason"]]


def test_a_run_picks_up_where_the_last_one_was_killed(endpoint, tmp_path):
    zone = "--zone-cells", "8-12"
    with Radar(endpoint, 48, speed=10) as radar:
        with live_run(endpoint, tmp_path) as first:
            wait_for(lambda: first.events("retrain_triggered"))
            first.stage("retrain").kill()  # in mid-job
            swapped(tmp_path)
            for order in (("pfa", 0.004), ("mask", "--mask-cells", "30-33"), ("zone", *zone)):
                command("control", *order)
            [alarm] = wait_for(lambda: first.events("alarm"))
            assert "another run" in refused("run", endpoint, "--out", tmp_path)
            wait_for(lambda: "entered" in (tmp_path / "state.json").read_text())
            first.process.kill()
        model = first.events("model_swapped")[-1]["model"]
        before = {line["track"] for line in lines(tmp_path, "tracks")}
        with live_run(endpoint, tmp_path, "--mask-cells", "40") as second:
            wait_for(lambda: second.events("resumed") and second.events("alarm"))
            assert f"alarm {alarm['alarm']} ack" in command("control", "ack", alarm["alarm"]).stdout
            radar.end()
            second.finish()
    found, first_line = summary(tmp_path), lines(tmp_path, "detections")[0]
    assert (first_line["model"], first_line["provisional"]) == (model, False)
    assert (found["pfa"], found["zones"], found["masks"]) == (0.004, [[8, 12]], [[40, 40]])
    assert [each["alarm"] for each in found["alarms"]] == [alarm["alarm"] + 1]
    assert min(line["track"] for line in lines(tmp_path, "tracks")) > max(before)
    assert "model_swapped" in (tmp_path / "events.000001.jsonl").read_text()


@pytest.mark.parametrize("damaged", ["state.json", "models"])
def test_a_damaged_save_is_reported_and_passed_over(endpoint, tmp_path, damaged):
    with Radar(endpoint, speed=4) as radar:
        for turn in range(2):
            with live_run(endpoint, tmp_path) as run:
                run.detects(radar.pulse)
                run.process.terminate()
                said = run.finish()
            for path in [] if turn else [*tmp_path.glob(damaged), *tmp_path.glob(f"{damaged}/*")]:
                if path.is_file():
                    path.write_bytes(path.read_bytes()[:200])
    assert "damaged" in said and summary(tmp_path)["detections"] > 0


def test_a_source_that_stops_restarts_and_changes(endpoint, tmp_path):
    with Radar(endpoint, speed=4) as radar, live_run(endpoint, tmp_path) as run:
        wait_for(lambda: run.latest() > 12_000)
        radar.silent = True
        wait_for(lambda: run.events("feed_lost"))
        radar.silent = False
        run.detects(radar.pulse)
        for count, stream in enumerate(("radar", "another"), 1):  # first with the same id
            radar.restart(stream)
            wait_for(lambda n=count: len(run.events("source_restarted")) == n)
            run.detects()
        for count, (cells, prf_hz) in enumerate(((20, 1000.0), (32, 2000.0)), 1):
            with radar.lock:
                radar.cells, radar.header = cells, radar.header | {"prf_hz": prf_hz}
            wait_for(lambda n=count: len(run.events("pulses_rejected")) == n)
        radar.header = radar.header | {"prf_hz": 1000.0}
        run.detects()
        radar.end()
        run.finish()
    found, _ = check_results(tmp_path)
    assert found["pulses_rejected"] and found["pulses_duplicated"] and run.events("feed_resumed")


def test_a_full_disk_stops_no_detection_and_loses_no_line(endpoint, tmp_path):
    (tmp_path / "small.toml").write_text("pfa = 0.05\n[output]\nrotate_mb = 0.02\n")
    out, options = tmp_path / "out", ("--config", tmp_path / "small.toml")
    with Radar(endpoint, speed=8) as radar, live_run(endpoint, out, *options) as run:
        wait_for(lambda: list(out.glob("detections.*.jsonl")))
        publish, (_, most) = run.stage("publish"), resource.getrlimit(resource.RLIMIT_FSIZE)
        publish.rlimit(resource.RLIMIT_FSIZE, (1000, most))
        with started("monitor", "--json") as monitor:
            heard = (json.loads(line) for line in monitor.stdout)
            next(line for line in heard if line.get("failing"))
            next(line for line in heard if line["topic"] == "detections")
        publish.rlimit(resource.RLIMIT_FSIZE, (most, most))
        wait_for(lambda: run.events("output_restored"))
        radar.end()
        assert "Detection goes on" in run.finish()
    found, detections = check_results(out)
    assert found["detections"] == len(detections) > len(lines(out, "detections"))
    assert found["restarts"] == {} and run.events("output_failed")
    command("report", out)
    assert f"{len(detections):,} in" in (out / "report.html").read_text()


def test_a_replay_on_a_full_disk_fails_loudly(harbour, tmp_path):
    with started("replay", harbour, "--out", tmp_path, "--speed", 5) as process:
        wait_for(lambda: lines(tmp_path, "detections"))
        stages_of(process)["publish"].rlimit(resource.RLIMIT_FSIZE, (20_001, 20_001))
        assert "the publish stage failed" in finished(process, 1)
    assert every_line(tmp_path, "detections") and not (tmp_path / "summary.json").exists()


def test_a_replay_is_the_same_though_its_retrainer_dies(harbour, harbour_out, tmp_path):
    with started("replay", harbour, "--out", tmp_path, "--speed", 20) as process:
        wait_for(lambda: lines(tmp_path, "detections"))
        retrain = stages_of(process)["retrain"]
        wait_for(lambda: lines(tmp_path, "events"))
        retrain.send_signal(signal.SIGSTOP)
        assert "Restarting the retrain stage" in finished(process)
    again = outputs(tmp_path)
    again["events"] = [event for event in again["events"] if event["event"] != "stage_restarted"]
    assert again == outputs(harbour_out)


def test_a_replay_whose_classifier_dies_detects_all_and_says_so(harbour, harbour_out, tmp_path):
    options = "--speed", 20, "--save-looks", tmp_path / "looks"
    with started("replay", harbour, "--out", tmp_path, *options) as process:
        wait_for(lambda: lines(tmp_path, "detections"))
        stages_of(process)["classify"].kill()
        assert "the classify stage failed" in finished(process, 1)
    assert lines(tmp_path, "detections") == lines(harbour_out, "detections")


def test_a_frozen_stage_fails_a_replay(harbour, tmp_path):
    with started("replay", harbour, "--out", tmp_path, "--speed", 1) as process:
        wait_for(lambda: [line for line in lines(tmp_path, "detections") if line["cell"] == TARGET])
        stages_of(process)["detect"].suspend()
        assert "the detect stage failed: it hung" in finished(process, 1)


def test_a_stored_state_of_version_1_is_picked_up(endpoint, tmp_path):
    shutil.copytree(ROOT / "tests/stored/state-v1", tmp_path, dirs_exist_ok=True)
    options = "--model", ROOT / "tests/stored/detector-v1.json", "--zone-cells", "0-40"
    with Radar(endpoint, 128, seconds=4) as radar, live_run(endpoint, tmp_path, *options) as run:
        [resumed] = wait_for(lambda: run.events("resumed"))
        radar.end()
        run.finish()
    found = summary(tmp_path)
    assert "model 346fbce893, its calibration" in resumed["reason"]
    assert (found["pfa"], found["masks"], found["alarms"][0]["alarm"]) == (0.002, [[1, 2]], 1)


def test_looks_that_cannot_be_saved_stop_no_classifying(endpoint, tmp_path):
    options = "--ship-model", "simulator", "--save-looks", tmp_path / "looks"
    with (
        started("simulate", "demo", "--bind", endpoint, "--speed", 2) as source,
        live_run(endpoint, tmp_path, *options) as run,
    ):
        before = len(wait_for(lambda: lines(tmp_path, "classifications")))
        run.stage("classify").rlimit(resource.RLIMIT_FSIZE, (10, 10))
        wait_for(lambda: len(lines(tmp_path, "classifications")) > before + 8)
        source.terminate()
        assert "No more looks are saved" in run.finish()
    assert check_results(tmp_path)[0]["restarts"] == {}
