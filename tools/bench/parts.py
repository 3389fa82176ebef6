"""The kernel and each stage's maths alone, on one core, in windows a second."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...pipeline.errors import InputError
from ...pipeline.lending.pool import Pool, pool_if_possible
from ...stages.assembly.settings import Settings, load_settings
from ...stages.detect.detector import Detector
from ...stages.detect.warm_up import warm_up as warm_up_detector
from ...stages.features.devices import (
    Device,
    choose_device,
    make_extractor,
    trial_window,
)
from ...stages.features.devices import warm_up as warm_up_features
from ...stages.features.worker import FeatureWorker
from ...stages.features.workload import device_worth_trying
from ...stages.ingest.antenna.planner import WindowPlanner
from ...stages.ingest.front_end.each_channel import FrontEnds
from ...stages.ingest.recording import Recording
from ...stages.model.pretrained import starting_model
from ...stages.records.stream import Block, Stream
from ...stages.records.window import Window
from .report import KernelRates, StageRates

BASELINE_CELLS, NUMPY_CELLS = 28, (32, 128, 512)
# Each stage is timed on at most this many windows.
STAGE_WINDOWS = 150_000
# A GPU works on some 100,000 windows at once, so it needs many more.
GPU_WINDOWS = 1_000_000


def best_seconds(work: Callable[[], object], budget_s: float = 0.6) -> float:
    """The best of at least five runs, after one to warm up."""
    work()
    times = []
    deadline = time.perf_counter() + budget_s
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def kernel_rate(preset: str, cells: int, device: Device = "cpu") -> float:
    features = load_settings(preset).features
    extractor = make_extractor(features, Stream(cells, 1000.0), device)
    window = trial_window(features, cells)
    return cells / best_seconds(lambda: extractor(window))


def gpu_rate(cells: int) -> float:
    """As a run has it: blocks go up from shared memory, and every window's features come down."""
    from ...stages.features.gpu.extractor import GpuExtractor
    from ...stages.features.gpu.feed import GpuFeed

    extractor = GpuExtractor(Settings().features, Stream(cells, 1000.0))
    length = extractor.settings.window
    hops = np.split(Pool().holding(trial_window(extractor.settings, cells)), 2)
    count = min(GPU_WINDOWS // cells, 500) + 2

    def work() -> None:
        feed, coming = GpuFeed(length), []
        for hop in range(count + 1):
            feed.add(block := Block(hop * length // 2, hops[hop % 2]))
            if hop:
                coming.append(
                    feed.start(extractor, Window(block.stop - length, length), range(cells))
                )
        for each in coming:
            each.result()

    return count * cells / best_seconds(work)


def yardstick_rate(script: Path) -> float:
    """An outside baseline: a script that prints its windows a second."""
    output = subprocess.run([sys.executable, script], capture_output=True, text=True)
    if not (match := re.match(r"[\d.]+", output.stdout)):
        raise InputError(f"{script} did not print a rate: {output.stderr.strip()[-200:]}")
    return float(match[0])


def reference_rates(yardstick: Path | None) -> dict[str, float]:
    """The baseline is the seven features in plain NumPy and SciPy, on the paper's full grid."""
    rates = {
        "baseline": kernel_rate("paper", BASELINE_CELLS, "numpy"),
        "paper_kernel": kernel_rate("paper", BASELINE_CELLS),
        "batched_numpy": max(kernel_rate("default", cells, "numpy") for cells in NUMPY_CELLS),
    }
    return rates | ({"yardstick": yardstick_rate(yardstick)} if yardstick else {})


def kernel_rates(cells: int, wanted: str) -> KernelRates:
    """The GPU's rate includes the transfers both ways."""
    device = choose_device(device_worth_trying(wanted, 1, cells, None), Settings().features, print)
    on_gpu = gpu_rate(cells) if device == "cuda" else None
    return KernelRates(kernel_rate("default", cells), on_gpu)


def stage_rates(recording: Recording) -> StageRates:
    """Reading with the front end, features and detection with tracking, timed apart in one pass."""
    stream = recording.stream
    settings = Settings().for_stream(recording.stream)
    worker = FeatureWorker(settings, stream, patches=settings.retraining)
    detector = Detector(settings, stream, starting_model(settings, stream))
    planner = WindowPlanner(settings.features.window, settings.hop_pulses)
    blocks, front_end, pool = recording.blocks(), FrontEnds(), pool_if_possible()
    warm_up_features()
    warm_up_detector()
    seconds = np.zeros(3)
    windows = 0
    while windows < max(STAGE_WINDOWS, 40 * stream.cells):
        marks = [time.perf_counter()]
        if (block := next(blocks, None)) is None:
            break
        shared = pool.holding(block.samples) if pool else block.samples.copy()
        block = front_end.clean(Block(block.pulse, shared), stream)[0]
        marks.append(time.perf_counter())
        plan = planner.plan(range(block.pulse, block.stop), stream, recording.turns_in(block))
        described = [each.finished() for each in worker.begin(block, plan.windows)]
        marks.append(time.perf_counter())
        for each in described:
            detector.step(*each)
        seconds += np.diff([*marks, time.perf_counter()])
        windows += len(described) * stream.cells
    return StageRates(*(windows / seconds).tolist())
