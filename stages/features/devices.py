"""Choosing between the CPU and a GPU."""

import ctypes
import importlib.util
import time
from collections.abc import Callable

import numpy as np

from ...pipeline.errors import InputError, describe
from ..records.stream import Samples, Stream
from .extractor import Device, Extractor, Features
from .polarimetry.extractor import ChannelExtractor
from .settings import FeatureSettings
from .signal_checks import check_signal, probe_cells

TRIAL_CELLS, TRIAL_PRF_HZ = 2048, 1000.0
# Rounding can tip a near tie between two peaks, so a few cells may differ outright.
AGREEING_SHARE, TOLERANCE = 0.97, 1e-2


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


def _trial(settings: FeatureSettings, device: Device) -> tuple[Features, float]:
    extractor = Extractor(settings, Stream(TRIAL_CELLS, TRIAL_PRF_HZ), device)
    window = trial_window(settings, TRIAL_CELLS)
    extractor(window)
    start = time.perf_counter()
    return extractor(window), time.perf_counter() - start


def _gpu_fault(settings: FeatureSettings, must_be_faster: bool) -> str | None:
    try:
        on_gpu, gpu_s = _trial(settings, "cuda")
    except Exception as error:  # CuPy has an error class for each of its libraries
        return f"no usable GPU ({describe(error).splitlines()[0]})"
    on_cpu, cpu_s = _trial(settings, "cpu")
    if (share := agreement(on_gpu, on_cpu)) < AGREEING_SHARE:
        return f"the GPU's features agree with the CPU's in only {share:.0%} of cells"
    return "the GPU is no faster than the CPU" if must_be_faster and gpu_s >= cpu_s else None


def _missing() -> str | None:
    """Checked without importing CuPy, which takes a second."""
    if importlib.util.find_spec("cupy") is None:
        return "CuPy is not installed"
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found"
    return None


def choose_device(wanted: str, settings: FeatureSettings, say: Callable[[str], object]) -> Device:
    """A GPU is taken only after it has matched the CPU on a trial window."""
    if wanted == "cpu" or (wanted == "auto" and _missing()):
        return "cpu"
    fault = _missing() or _gpu_fault(settings, must_be_faster=wanted == "auto")
    if fault and wanted == "cuda":
        raise InputError(f"--device cuda: {fault}. It needs an NVIDIA GPU and the extra `gpu`")
    if fault:
        say(f"Using the CPU: {fault}.")
    return "cpu" if fault else "cuda"


def device_for(wanted: str, usable: Device, cells: int) -> Device:
    """A narrow swath cannot pay for a GPU's cost per call, so `auto` keeps it on the CPU."""
    return "cpu" if wanted == "auto" and cells < TRIAL_CELLS // 2 else usable
