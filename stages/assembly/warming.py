"""Compiling the kernels in parts, which processes take side by side and leave in the cache.

Two that need the same kernel do not both compile it: the later one waits, and loads it.
"""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np

from ...pipeline.files import cache_folder
from ...pipeline.machine import cores
from ...pipeline.supervision.spawn import can_fork
from ..detect.warm_up import warm_up_detector, warm_up_tracker
from ..features import devices
from ..features.backends.interface import Profile
from ..features.extractor import Extractor
from ..features.kernels.columns import LEVELS
from ..features.settings import FeatureSettings
from ..features.signal_checks import check_signal, probe_cells
from ..ingest.formats import open_source
from ..ingest.source import Source
from ..numerics.jit import first_compile
from ..numerics.lanes import LANES, rows
from ..records.stream import Stream
from ..track.plane.warm_up import warm_up_scan

Part = Callable[[], object]
_STREAM = Stream(LANES, 1000.0)


def _profiles() -> None:
    extractor = Extractor(FeatureSettings(), _STREAM)
    extractor.profile(np.zeros((extractor.settings.window, LANES), np.complex64))


def _after_profiles() -> None:
    """The rest of a feature worker's kernels. Every cell is dead, so no image is read."""
    extractor = Extractor(FeatureSettings(), _STREAM)
    width = LEVELS + extractor.scales.levels + extractor.scales.filters
    extractor.compare(Profile(np.zeros((LANES, width), np.float32), rows(1)), np.arange(LANES))
    window = np.zeros((extractor.settings.window, LANES), np.complex64)
    check_signal(window, slice(None), probe_cells(LANES))


def _gpu() -> None:
    if not devices.missing_for_gpu():
        devices.choose_device("auto", FeatureSettings(), say=lambda text: None)


def _front_end() -> None:
    from ..ingest.front_end import kernels

    kernels.load()


def _iq_correction() -> None:
    from ..ingest.front_end import iq

    iq.load()


def _simulator() -> None:
    for scenario in ("nuisances", "demo"):
        open_source(Source(scenario, stop_s=0.1)).read()


def _quietly(part: Part) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the command answers these for all its parts
        signal.signal(number, signal.SIG_DFL)
    first_compile.tell(say=lambda text: None, warn=lambda: None)
    part()


def compile_all() -> None:
    """On every core. The longest parts start first."""
    parts: list[Part] = [
        _gpu,
        _profiles,
        _after_profiles,
        partial(warm_up_detector, channels_too=True),
        _iq_correction,
        warm_up_scan,
        _simulator,
        warm_up_tracker,
        _front_end,
        partial(devices.warm_up, channels_too=True),  # it needs the first three
    ]
    context = multiprocessing.get_context("fork" if can_fork() else "spawn")
    with ProcessPoolExecutor(min(cores(), len(parts)), context) as pool:
        list(pool.map(_quietly, parts))


@contextmanager
def compiling_ahead(live: bool) -> Iterator[None]:
    """Beside a run's stages, compile what they would come to last."""
    parts = [_after_profiles, warm_up_scan] if live else [_after_profiles]
    can_help = cores() > 1 and can_fork() and os.access(cache_folder(), os.W_OK)
    started = []
    try:
        for part in parts if can_help else ():
            process = multiprocessing.get_context("fork").Process(target=_quietly, args=[part])
            process.start()
            started.append(process)
        yield
    finally:
        for process in started:
            process.kill()
            process.join()
