"""A radar that the test controls, and a live run with the checks that follow every fault."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import zmq
from seastare.pipeline.links import Links
from seastare.pipeline.wire import Message
from support import (
    all_gone,
    finished,
    floater,
    lines,
    simulated,
    stage_name,
    started,
    summary,
    wait_for,
)

TARGET = 10


class Radar(threading.Thread):
    """Sends a loop of simulated sea, and drops what its receiver does not take, as a radar would.

    Its attributes may be changed as it runs.
    """

    def __init__(self, endpoint, cells=32, speed=2, seconds=40, block=64, **options):
        super().__init__(daemon=True)
        recording = simulated(seconds, cells, **{"targets": [floater(TARGET, 12)]} | options)
        self.samples, self.header = recording.read(), recording.stream.as_dict()
        self.links, self.speed, self.block = Links("radar"), speed, block
        self.link = self.links.bind(zmq.PUSH, endpoint, 64)
        self.pulse, self.silent, self.cells, self.over = 0, False, cells, False
        self.lock = threading.Lock()

    def run(self):
        due = time.monotonic()
        while not self.over:
            due = max(due + self.block / self.header["prf_hz"] / self.speed, time.monotonic() - 0.1)
            time.sleep(max(due - time.monotonic(), 0))
            with self.lock:
                if not self.silent:
                    row = self.pulse % (len(self.samples) - self.block)
                    samples = {"samples": self.samples[row : row + self.block, : self.cells]}
                    self.link.offer(Message("pulses", self.pulse, {"header": self.header}, samples))
                self.pulse += self.block

    def restart(self, stream):
        with self.lock:
            self.links.stream, self.pulse = stream, 0

    def end(self):
        with self.lock:
            self.silent = True
            self.link.send(Message("end", self.pulse))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.over = True
        self.join()
        self.links.close()


class Run:
    def __init__(self, process, out):
        self.process, self.out, self.seen = process, Path(out), set()

    def stage(self, name):
        def found():
            for child in self.process.children():
                self.seen.add(child)
                with suppress(psutil.Error):
                    if stage_name(child) == name and not all_gone([child]):
                        return child

        return wait_for(found)

    def events(self, kind):
        return [event for event in lines(self.out, "events") if event["event"] == kind]

    def latest(self):
        """The pulse of the target's latest detection."""
        found = [line["pulse"] for line in lines(self.out, "detections") if line["cell"] == TARGET]
        return max(found, default=-1)

    def detects(self, after=None):
        after = self.latest() if after is None else after
        wait_for(lambda: self.latest() > after)

    def finish(self, code=0):
        said = finished(self.process, code)
        assert all_gone(self.seen)
        return said


def every_line(out, name):
    """Rotated files too. Each must hold whole lines."""
    paths = [*sorted(out.glob(f"{name}.*.jsonl")), out / f"{name}.jsonl"]
    texts = [path.read_text() for path in paths]
    assert all(text.endswith("\n") or not text for text in texts)
    return [json.loads(line) for text in texts for line in text.splitlines()]


def check_results(out):
    """Whole lines, no repeats, every pulse accounted for, and no track id used twice."""
    found, detections = summary(out), every_line(out, "detections")
    assert min(found[f"pulses_{fate}"] for fate in ("processed", "dropped", "rejected")) >= 0
    keys = [(line["pulse"], line["cell"]) for line in detections]
    assert keys == sorted(set(keys))
    for name in ("tracks", "classifications", "events"):
        texts = [json.dumps(line) for line in every_line(out, name)]
        assert len(texts) == len(set(texts)), name
    ended, born = set(), {}
    for line in every_line(out, "tracks"):
        start_s = line["time_s"] - line["age_s"]
        assert (
            line["track"] not in ended
            and abs(born.setdefault(line["track"], start_s) - start_s) < 0.01
        )
        ended |= {line["track"]} if line["state"] == "ended" else set()
    assert not list(out.rglob("*.partial"))
    return found, detections


@contextmanager
def live_run(endpoint, out, *options, **more):
    """Leaves no process, socket or shared memory behind."""
    shared = set(Path("/dev/shm").glob("*seastare*"))
    with started("run", endpoint, "--out", out, *options, **more) as process:
        run = Run(process, out)
        run.stage("publish")
        yield run
    wait_for(lambda: all_gone(run.seen))
    assert not list(Path(endpoint.removeprefix("ipc://")).parent.glob(f"seastare-{process.pid}-*"))
    assert set(Path("/dev/shm").glob("*seastare*")) == shared
