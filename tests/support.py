"""Running the product as its users do."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import psutil
import pytest
from commands import command
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.records.results import TrackReport
from seastare.stages.simulator.scenario import make_scenario

ROOT = Path(__file__).parent.parent
SEASTARE = [sys.executable, "-P", "-m", "seastare.tools"]


def data(name):
    folder = os.environ.get("SEASTARE_DATA")
    if not folder:
        pytest.skip("SEASTARE_DATA does not name the folder of public data")
    return Path(folder) / name


def seastare(*words, code=0, timeout=240, **options):
    done = subprocess.run(
        [*SEASTARE, *map(str, words)], capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def refusal(*words):
    """The one message of a command that exits 2."""
    lines = seastare(*words, code=2).stderr.splitlines()
    [message] = [line for line in lines if "Compiling" not in line]
    return message


@contextmanager
def started(*words, command=SEASTARE, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = psutil.Popen([*command, *map(str, words)], **pipes | options)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.communicate()


def finished(process, code=0, timeout=120):
    out, errors = process.communicate(timeout=timeout)
    assert process.returncode == code, errors
    assert "Traceback" not in errors
    return out + errors


def wait_for(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def stage_name(process):
    return " ".join(["?", *process.cmdline()]).split()[-1]


def stages_of(process):
    return {stage_name(child): child for child in process.children()}


def all_gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def lines(folder, name):
    path = Path(folder) / f"{name}.jsonl"
    try:
        text = path.read_text()
    except FileNotFoundError:  # a run that resumes sets its earlier files aside at any moment
        return []
    return [json.loads(line) for line in text.split("\n")[:-1]]


def summary(folder):
    found = json.loads((Path(folder) / "summary.json").read_text())
    parts = (found[f"pulses_{fate}"] for fate in ("processed", "dropped", "rejected"))
    assert found["pulses_in"] == sum(parts)
    return found


def swapped(folder):
    """A live run's first swap. It is asked to try again after each rejection."""
    asked = 0

    def look():
        nonlocal asked
        events = lines(folder, "events")
        if sum(event["event"] == "model_rejected" for event in events) > asked:
            asked += 1
            command("control", "retrain")
        return next((event for event in events if event["event"] == "model_swapped"), None)

    return wait_for(look, 180)


def outputs(folder):
    return {name: lines(folder, name) for name in ("detections", "tracks", "events")}


def confirmed(tracks):
    by_id = {}
    for line in tracks:
        if line["state"] == "confirmed":
            by_id.setdefault(line["track"], []).append(line)
    return by_id


def report(track, time_s=0.0, state="confirmed", **more):
    """A track's line, as a record."""
    place = {"cell": 0, "range_m": 5.0, "bearing_deg": 90.0, "extent_m": 15.0, "utc": None}
    motion = {"speed_mps": 0.0, "doppler_hz": 0.0, "age_s": 0.0, "stationary": False}
    return TrackReport(track, state, round(1000 * time_s), time_s, **place | motion | more)


def as_lines(findings):
    """A detector's findings, as `api.detect` gives them."""
    names = ("detections", "tracks", "events")
    return SimpleNamespace(**{name: msgspec.to_builtins(getattr(findings, name)) for name in names})


def floater(cell, scr_db=0, **more):
    return {"kind": "floater", "cell": cell, "scr_db": scr_db, **more}


def boat(cell, speed_mps, scr_db=0, **more):
    return {"kind": "boat", "cell": cell, "speed_mps": speed_mps, "scr_db": scr_db, **more}


def scenario(seconds, cells=14, sea="moderate", targets=(), seed=0, **radar):
    seas = [{"state": sea}] if isinstance(sea, str) else sea
    radar = {"cells": cells, **radar}
    return {"seconds": seconds, "seed": seed, "radar": radar, "sea": seas, "target": list(targets)}


def simulated(*arguments, **options):
    return simulated_recording(make_scenario(scenario(*arguments, **options)))


def write_scenario(path, table):
    def inline(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {inline(each)}" for key, each in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(inline, value)) + "]"
        return json.dumps(value)

    path.write_text("".join(f"{key} = {inline(value)}\n" for key, value in table.items()))
    return path


def noise(pulses, cells, seed=0):
    return (np.random.default_rng(seed).normal(size=(pulses, cells, 2)) @ [1, 1j]).astype("c8")
