"""The commands as whole processes: time, memory, and the delay of a live run."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import psutil

from ...pipeline.errors import RunError
from ...pipeline.links import Links
from ...pipeline.runs import endpoint_in
from ...pipeline.wire import Message
from ...stages.assembly.settings import Settings
from ...stages.ingest.live.feed import paced_block_pulses, send_feed
from ...stages.ingest.recording import Recording
from ...stages.publish.files.results import read_events
from ...stages.records.events import RetrainTriggered
from ...stages.records.status import Summary
from ...stages.records.stream import Block
from ..monitor.subscriber import Subscriber
from .report import LiveFigures, ReplayFigures, Startup

MEMORY_POLL_S = 0.25


def _own_bytes(process: psutil.Process) -> int:
    """Its share of each page that it uses. Only Linux can tell that."""
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.rss)


class Command:
    def __init__(self, *arguments: object, cache: Path | None = None) -> None:
        self._start = time.perf_counter()
        words = [sys.executable, "-P", "-m", "seastare.tools", *map(str, arguments)]
        environment = os.environ | ({"SEASTARE_CACHE": str(cache)} if cache else {})
        self.process = psutil.Popen(
            words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
        )
        self.peak_bytes = 0

    def finish(self) -> float:
        """Wait for it, and return its seconds. Its processes' shared pages are counted once."""
        watcher = threading.Thread(target=self._watch_memory, daemon=True)
        watcher.start()
        errors = self.process.communicate()[1]
        seconds = time.perf_counter() - self._start
        if self.process.returncode:
            raise RunError(f"a benchmark run failed: {errors.strip()}")
        return seconds

    def _watch_memory(self) -> None:
        while self.process.returncode is None:
            with suppress(psutil.Error):
                family = [self.process, *self.process.children()]
                self.peak_bytes = max(self.peak_bytes, sum(map(_own_bytes, family)))
            time.sleep(MEMORY_POLL_S)


def summary_of(out: Path) -> Summary:
    return msgspec.json.decode((out / "summary.json").read_bytes(), type=Summary)


def _retrains(out: Path) -> int:
    return sum(isinstance(e, RetrainTriggered) for e in read_events(out))


def replay_figures(path: Path, out: Path, *options: object) -> ReplayFigures:
    command = Command("replay", path, "--out", out, "--overwrite", *options)
    seconds = command.finish()
    return ReplayFigures(
        pipeline=summary_of(out).windows_tested / seconds,
        replay_s=seconds,
        peak_mb=command.peak_bytes / 1e6,
        replay_retrains=_retrains(out),
    )


def startup_figures(path: Path, out: Path) -> Startup:
    """The best of three each. The replay is of a single window."""

    def best(*words: object) -> float:
        return min(Command(*words).finish() for _ in range(3))

    return Startup(
        help_s=best("--help"),
        info_s=best("info", path),
        replay_s=best("replay", path, "--out", out, "--overwrite", "--stop", 0.6),
    )


def live_figures(recording: Recording, folder: Path, *options: object) -> LiveFigures:
    """From just before a window's last pulse is sent until a subscriber has its results."""
    feed, monitor = endpoint_in(folder, "feed"), endpoint_in(folder, "watch")
    out = folder / "live"
    stream = recording.stream
    window = Settings().for_stream(recording.stream).features.window
    size = paced_block_pulses(stream.prf_hz, 1)
    sent_s: dict[int, float] = {}
    delays: list[float] = []

    def take(message: Message) -> None:
        if message.topic == "strip":
            last_blocks = (message.arrays["pulse"] + window - 1) // size
            delays.extend(time.perf_counter() - sent_s[block] for block in last_blocks.tolist())

    def note(block: Block) -> None:
        sent_s[block.pulse // size] = time.perf_counter()

    command = Command("run", feed, "--out", out, "--overwrite", "--publish", monitor, *options)
    arguments = recording, size, feed, 1.0, note
    with Links() as links:
        subscriber = Subscriber(links, monitor, take)
        threading.Thread(target=send_feed, args=arguments, daemon=True).start()
        while not subscriber.ended and command.process.poll() is None:
            subscriber.read(0.5)
    command.finish()
    median, worst = np.quantile(delays, [0.5, 0.99]) * 1000
    return LiveFigures(
        delay_median_ms=float(median),
        delay_p99_ms=float(worst),
        live_dropped=summary_of(out).pulses_dropped,
        live_retrains=_retrains(out),
    )
