"""A range-Doppler (ISAR) image of one vessel, from the pulses around its track."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...features.pulse_history import DWELL_S
from ...records.stream import Samples, Stream

# Only this band around the track's Doppler is kept: wide enough for a boat that rides the waves,
# and narrow enough to shut out most of the sea, and neighbours at other speeds.
BAND_HZ = 128
ROWS = 64
ROW_HZ = 0.25
MAX_SPEED_MPS = 25.0
WALK_STEP_CELLS = 0.5
MAX_WALK_CELLS = 128
GLIMPSES = 32
FOCUS_PASSES = 6
DYNAMIC_DB = 35.0


def narrow_band(samples: Samples, prf_hz: float, doppler_hz: float) -> Samples:
    """The dwell at BAND_HZ pulses a second, with `doppler_hz` moved to zero."""
    count = round(BAND_HZ * DWELL_S)
    spectrum = np.asarray(fft.fft(samples, axis=0))
    bins = np.rint(fft.fftfreq(count) * count).astype(int)
    kept = spectrum[(bins + round(doppler_hz * len(samples) / prf_hz)) % len(samples)]
    kept[2 * np.abs(bins) >= len(samples)] = 0  # a PRF under BAND_HZ would repeat
    return np.asarray(fft.ifft(kept, axis=0))


def _shifts(walks: NDArray[Any], steps: int, frequencies: NDArray[Any]) -> Samples:
    """(walks, steps, frequencies): undoes a steady walk, to where it is at the dwell's end."""
    behind = np.outer(walks, (np.arange(steps) + 0.5) / steps - 1)
    phase = (2 * np.pi * behind[..., None] * frequencies).astype(np.float32)
    return np.asarray(np.cos(phase) + 1j * np.sin(phase), np.complex64)


@lru_cache(maxsize=2)
def _trial_walks(most_cells: int, cells: int) -> tuple[NDArray[Any], Samples]:
    walks = np.arange(-most_cells, most_cells + WALK_STEP_CELLS, WALK_STEP_CELLS)
    return walks, _shifts(walks, GLIMPSES, fft.rfftfreq(cells))


def range_walk(pulses: Samples, spacing_m: float) -> float:
    """The cells moved over the dwell: the steady walk that makes the mean profile sharpest."""
    power = (np.abs(pulses) ** 2).reshape(GLIMPSES, -1, pulses.shape[1]).mean(1)
    most = min(round(MAX_SPEED_MPS * DWELL_S / spacing_m), MAX_WALK_CELLS)
    walks, shifts = _trial_walks(most, pulses.shape[1])
    summed = np.einsum("wgf,gf->wf", shifts, np.asarray(fft.rfft(power)))
    return float(walks[np.argmax((np.abs(summed) ** 2).sum(1))])


def aligned(pulses: Samples, walk_cells: float) -> Samples:
    shifts = _shifts(np.array([walk_cells]), len(pulses), fft.fftfreq(pulses.shape[1]))[0]
    return np.asarray(fft.ifft(np.asarray(fft.fft(pulses)) * shifts))


def focused(pulses: Samples) -> Samples:
    """Without the phase that the whole hull shares.

    Tracking the Doppler centroid from pulse to pulse removes most of it. Each further pass takes
    the phases that raise the image's sharpness, the sum of its squared powers.
    """
    brightness = (np.abs(pulses) ** 2).mean(0)
    turns = np.angle((pulses[1:] * pulses[:-1].conj()) @ brightness)
    pulses = pulses * np.exp(-1j * np.r_[0, np.cumsum(turns)]).astype(np.complex64)[:, None]
    for _ in range(FOCUS_PASSES):
        image = np.asarray(fft.fft(pulses, axis=0))
        wanted = np.asarray(fft.ifft(image * np.abs(image) ** 2, axis=0))
        pulses = pulses * np.exp(1j * np.angle((wanted * pulses.conj()).sum(1)))[:, None]
    return pulses


def _centred(power: NDArray[Any]) -> NDArray[Any]:
    """The middle of the bright points goes to the middle of the chip."""
    bright = np.sqrt(np.maximum(power - 0.01, 0))
    row, cell = (round(np.average(np.arange(len(w)), weights=w)) for w in map(bright.sum, (1, 0)))
    cells = power.shape[1]
    padded = np.pad(power, ((ROWS // 2, ROWS // 2), (cells // 2, cells // 2)))
    return padded[row : row + ROWS, cell : cell + cells]


def form_image(samples: Samples, stream: Stream, doppler_hz: float) -> NDArray[np.uint8]:
    """(ROWS, cells) from one dwell (pulses, cells): the top DYNAMIC_DB under the peak.

    Range grows to the right, and Doppler upwards, by ROW_HZ a row.
    """
    samples = np.where(np.isfinite(samples), samples, np.complex64(0))
    if not (largest := np.abs(samples).max()) > np.finfo(np.float32).tiny:
        return np.zeros((ROWS, samples.shape[1]), np.uint8)
    pulses = narrow_band(samples / largest, stream.prf_hz, doppler_hz)
    pulses /= np.abs(pulses).max() + np.float32(1e-30)
    pulses = focused(aligned(pulses, range_walk(pulses, stream.cell_spacing_m or 1.0)))
    taper = np.hanning(len(pulses)).astype(np.float32)[:, None]
    image = fft.fftshift(np.asarray(fft.fft(pulses * taper, round(BAND_HZ / ROW_HZ), 0)), 0)
    power = np.abs(image[::-1]) ** 2 + np.float32(1e-30)
    level_db = 10 * np.log10(_centred(power / power.max()) + 1e-12)
    return np.rint(255 * (1 + level_db / DYNAMIC_DB).clip(0, 1)).astype(np.uint8)
