"""`make faults`: faults at random, overload, a real full disk and a day's soak."""

import json
import random
import subprocess
import time

import numpy as np
import psutil
import pytest
from radar import Radar, check_results, live_run
from scipy import stats
from seastare.pipeline.links import Links
from seastare.tools.monitor.subscriber import Subscriber
from support import (
    finished,
    lines,
    scenario,
    seastare,
    stages_of,
    started,
    summary,
    wait_for,
    write_scenario,
)

pytestmark = [pytest.mark.figures, pytest.mark.timeout(4 * 3600)]
STAGES = ("ingest", "features-0", "features-1", "detect", "retrain", "classify", "publish")


@pytest.mark.parametrize("cells", [32, 2048])
def test_time_to_resume(endpoint, tmp_path, cells):
    """From the fault until the files have a detection in pulses that were sent after it."""
    options = "--workers", 2, "--save-looks", tmp_path / "looks"
    with Radar(endpoint, cells, 1, 10) as radar, live_run(endpoint, tmp_path, *options) as run:
        run.detects(2000)
        for harm in ("kill", "suspend"):
            seconds = {}
            for name in STAGES:
                stage, start, count = (
                    run.stage(name),
                    time.monotonic(),
                    len(run.events("stage_restarted")),
                )
                getattr(stage, harm)()
                run.detects(radar.pulse)
                seconds[name] = round(time.monotonic() - start, 1)
                wait_for(lambda n=count: len(run.events("stage_restarted")) > n)
                time.sleep(5)
            print(f"\n{cells} cells, {harm}: {seconds}")
            assert max(seconds.values()) < 5
        radar.end()
        run.finish()
    check_results(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_faults_at_random(endpoint, tmp_path, seed):
    """Several stages at once, and at the end of the stream too."""
    rng, out = random.Random(seed), tmp_path / "out"
    (config := tmp_path / "c.toml").write_text(
        "[retrain]\nmax_age_s = 10\n[output]\nrotate_mb = 0.1\n"
    )
    options = "--workers", 2, "--scores", "--save-looks", tmp_path, "--config", config
    options += "--record", tmp_path / "kept"
    with Radar(endpoint, 64, 5) as radar, live_run(endpoint, out, *options) as run:
        run.detects()
        for _ in range(12):
            for name in rng.sample(STAGES, rng.choice((1, 2, 3))):
                getattr(run.stage(name), rng.choice(("kill", "kill", "suspend")))()
                time.sleep(rng.random() * 0.5)
            if rng.random() < 0.2:
                radar.restart(str(rng.random()))
            time.sleep(rng.uniform(0, 8))
        wait_for(lambda: len(run.process.children()) == len(STAGES))
        time.sleep(4)
        run.detects()
        run.stage(rng.choice(STAGES[1:])).kill()
        radar.end()
        run.finish()
    found, detections = check_results(out)
    print(f"\n{found['restarts']}; {found['detections']} counted, {len(detections)} written")
    for recording in tmp_path.glob("kept*.sigmf-meta"):
        seastare("info", recording)


def test_three_times_overload(endpoint, tmp_path):
    """The capacity is what gets through when the feed has no limit."""
    heard, watch = [], endpoint.replace("feed", "watch")

    def phase(speed, seconds):
        radar.speed = speed
        subscriber.read(4)
        heard.clear()
        subscriber.read(seconds)
        first, *_, last = (m.body for m in heard if m.topic == "status")
        delays = [m.body["delay_s"] for m in heard if m.body.get("stage") == "publish"]
        done, dropped = (
            last[f"pulses_{k}"] - first[f"pulses_{k}"] for k in ("processed", "dropped")
        )
        print(
            f"\nfeed {speed:.1f}x: {done / seconds / 1000:.1f}x processed,",
            f"{dropped} dropped, worst delay {max(delays):.2f} s",
        )
        return done / seconds / 1000, dropped, delays

    with (
        Radar(endpoint, 1024, 1, 10, block=256) as radar,
        live_run(endpoint, tmp_path, "--publish", watch, "--frozen") as run,
        Links() as links,
    ):
        run.detects()
        subscriber = Subscriber(links, watch, heard.append, pictures=False)
        capacity = max(phase(speed, 6)[0] for speed in (30, 60, 100))
        _, dropped, delays = phase(3 * capacity, 40)
        assert dropped and max(delays) < 2
        _, dropped, delays = phase(1, 10)
        assert not dropped and max(delays) < 0.3
        radar.end()
        run.finish()
    check_results(tmp_path)


def test_a_disk_that_is_really_full(endpoint, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        out, options = tmp_path / "out", ("--record", tmp_path / "kept", "--scores")
        (tmp_path / "other").write_bytes(bytes(3 << 20))
        with Radar(endpoint, speed=8) as radar, live_run(endpoint, out, *options) as run:
            wait_for(
                lambda: run.events("output_failed") or psutil.disk_usage(tmp_path).free < 20_000
            )
            time.sleep(4)
            run.stage("detect").kill()
            time.sleep(4)
            (tmp_path / "other").unlink()
            wait_for(lambda: run.events("output_restored"))
            run.detects(radar.pulse)
            radar.end()
            assert "the recording failed" in run.finish(1)
        found, detections = check_results(out)
        assert found["detections"] == len(detections) and run.events("resumed")
        assert json.loads(seastare("info", tmp_path / "kept.sigmf-meta", "--json").stdout)["pulses"]
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_day_of_changing_sea(tmp_path):
    """No targets, so every detection is false. Memory is each hour's peak, over all processes."""
    rng, states = random.Random(2), ["calm", "moderate", "rough", "spiky", "swell"]
    seas = [{"state": "moderate"}] + [
        {"state": rng.choice(states), "start_s": start, "ramp_s": rng.choice((0, 60, 900))}
        for start in range(2500, 86_400, 2500)
    ]
    path = write_scenario(tmp_path / "day.toml", scenario(86_400, 64, seas, seed=2029))
    first, out, memory = 2**32 - 1_800_000, tmp_path / "out", np.zeros(24)
    with started("replay", path, "--out", out, "--first-pulse", first) as process:
        wait_for(lambda: lines(out, "detections"))
        family = [process, *stages_of(process).values()]
        with (out / "detections.jsonl").open("rb") as file:
            while process.poll() is None:
                file.seek(max(file.seek(0, 2) - 2000, 0))
                hour = (
                    sum(
                        json.loads(each)["pulse"] - first
                        for each in file.read().split(b"\n")[1:-1][-1:]
                    )
                    // 3_600_000
                )
                try:
                    memory[hour] = max(memory[hour], sum(each.memory_info().rss for each in family))
                except psutil.Error:
                    break
                time.sleep(0.25)
        finished(process)
    found, pulses = summary(out), np.array([line["pulse"] for line in lines(out, "detections")])
    rates = np.bincount((pulses - first) // 3_600_000) / (found["windows_tested"] / 24)
    kinds = [event["event"] for event in lines(out, "events")]
    print(f"\nPfa by hour: {rates.min():.2e} to {rates.max():.2e}; over the day {rates.mean():.3e}")
    print(f"MB by hour: {(memory / 1e6).round()}", {kind: kinds.count(kind) for kind in set(kinds)})
    print(
        f"{found['tracks_confirmed']} false tracks; {len(list(out.glob('models/*')))} models kept"
    )
    assert found["pulses_processed"] == 86_400_000 and pulses[0] < 2**32 < pulses[-1]
    assert np.all((rates > 5e-4) & (rates < 2e-3)) and memory.max() < 1.1 * memory[0]
    allowed = 24 * found["settings"]["track"]["false_tracks_per_hour"]
    assert found["tracks_confirmed"] <= stats.poisson.ppf(0.975, allowed)
