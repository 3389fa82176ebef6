"""Choosing between the CPU and a GPU."""

import ctypes
import importlib.util
import time
from collections.abc import Callable
from typing import Literal

import numpy as np

from ...pipeline.errors import InputError, describe
from ...pipeline.machine import cores
from ..records.stream import Samples, Stream
from .extractor import Extractor, Features
from .polarimetry.extractor import ChannelExtractor
from .settings import FeatureSettings
from .signal_checks import check_signal, probe_cells

Device = Literal["cpu", "numpy", "cuda"]
TRIAL_CELLS, TRIAL_PRF_HZ = 256, 1000.0
# It takes a wide window to keep a GPU busy.
TIMED_CELLS = 8192
# Rounding can tip a near tie between two peaks, so a few cells may differ outright.
AGREEING_SHARE, TOLERANCE = 0.97, 1e-2


def make_extractor(settings: FeatureSettings, stream: Stream, device: Device) -> Extractor:
    """Each back end is imported only when it is asked for."""
    if device == "cuda":
        from .gpu.extractor import GpuExtractor

        return GpuExtractor(settings, stream)
    if device == "numpy":
        from .backends.arrays import ArrayBackend

        return Extractor(settings, stream, ArrayBackend)
    return Extractor(settings, stream)


def trial_window(settings: FeatureSettings, cells: int) -> Samples:
    """Noise of unequal powers, with a chirp in every eighth cell."""
    rng, window = np.random.default_rng(0), settings.at_prf(TRIAL_PRF_HZ).window
    noise = rng.standard_normal((window, cells, 2)) @ [1, 1j] * rng.uniform(1, 3, cells)
    pulse = np.arange(window)[:, None]
    chirps = np.exp(2j * np.pi * (pulse * rng.random(cells) + 1e-5 * pulse**2))
    return (noise + chirps * (np.arange(cells) % 8 == 0)).astype(np.complex64)


def warm_up(channels_too: bool = False) -> None:
    """Load or compile the kernels now, and not in the middle of a stream."""
    settings = FeatureSettings()  # these use every kernel
    window = trial_window(settings, 16)
    extractor = Extractor(settings, Stream(16, TRIAL_PRF_HZ))
    extractor(window)
    if channels_too:
        ChannelExtractor(extractor, ("hh", "vv"))(np.stack([window, window]))
    check_signal(window, slice(None), probe_cells(16))


def agreement(one: Features, other: Features) -> float:
    """The share of cells whose features all agree."""
    return float(np.isclose(one.values, other.values, TOLERANCE, TOLERANCE).all(1).mean())


def _seconds_a_cell(settings: FeatureSettings, device: Device, window: Samples) -> float:
    extractor = make_extractor(settings, Stream(window.shape[1], TRIAL_PRF_HZ), device)
    extractor(window)
    start = time.perf_counter()
    extractor(window)
    return (time.perf_counter() - start) / window.shape[1]


def _gpu_fault(settings: FeatureSettings, must_be_faster: bool) -> str | None:
    window, stream = trial_window(settings, TRIAL_CELLS), Stream(TRIAL_CELLS, TRIAL_PRF_HZ)
    try:
        on_gpu = make_extractor(settings, stream, "cuda")(window)
    except Exception as error:  # each of NVIDIA's libraries has its own class of error
        return f"no usable GPU ({describe(error).splitlines()[0]})"
    if (share := agreement(on_gpu, Extractor(settings, stream)(window))) < AGREEING_SHARE:
        return f"the GPU's features agree with the CPU's in only {share:.0%} of cells"
    if must_be_faster:
        gpu_s = _seconds_a_cell(settings, "cuda", np.tile(window, TIMED_CELLS // TRIAL_CELLS))
        if gpu_s >= _seconds_a_cell(settings, "cpu", window) / cores():
            return "the GPU is no faster than the CPU"
    return None


def missing_for_gpu() -> str | None:
    """Checked without importing CuPy, which takes a second."""
    for package in ("cupy", "numba_cuda"):
        if importlib.util.find_spec(package) is None:
            return f"{package} is not installed"
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found"
    return None


def choose_device(wanted: str, settings: FeatureSettings, say: Callable[[str], object]) -> Device:
    """A GPU is taken only after it has matched the CPU on a trial window."""
    if wanted == "cpu" or (wanted == "auto" and missing_for_gpu()):
        return "cpu"
    fault = missing_for_gpu() or _gpu_fault(settings, must_be_faster=wanted == "auto")
    if fault and wanted == "cuda":
        raise InputError(f"--device cuda: {fault}. It needs an NVIDIA GPU and the extra `gpu`")
    if fault:
        say(f"Using the CPU: {fault}.")
    return "cpu" if fault else "cuda"
