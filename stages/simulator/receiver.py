"""From echoes in range cells to the samples of a real receiver, with its noise and its faults."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import signal, special

from ..numerics.jit import kernel
from ..records.stream import LIGHT_MPS, Samples
from .radar import Radar, Receiver, Waveform
from .speckle import range_response
from .surface import Field
from .wobble import Wobble

# Mains frequency strays by this RMS share, over periods such as these.
MAINS_WANDER, MAINS_PERIODS_S = 4e-4, (20.0, 200.0)
# Leakage's amplitude drifts by this RMS share, and its phase by this many radians.
LEAKAGE_DRIFT_SHARE, LEAKAGE_DRIFT_RADIANS = 0.2, 1.0


def amplitude_of(decibels: float) -> float:
    return 10 ** (decibels / 20)


@cache
def _normal_quantiles() -> Field:
    return special.ndtri((np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.float32)


@kernel
def _look_up(table: Field, indices: NDArray[np.uint16], out: Field) -> None:
    for index in range(len(out)):
        out[index] = table[indices[index]]


def quick_normal(pulses: int, cells: int, rng: np.random.Generator) -> Field:
    """Standard normal values (pulses, cells, 2) of 16 bits, so cut off at 4.3.

    They are several times cheaper to draw than NumPy's.
    """
    values = np.empty(pulses * cells * 2, np.float32)
    words = rng.bit_generator.random_raw(-(-values.size // 4))
    _look_up(_normal_quantiles(), words.view(np.uint16), values)
    return values.reshape(pulses, cells, 2)


@kernel
def _receive(clutter: Field, leak: np.float32, noise: Field) -> None:
    """Scale `noise` (pulses, cells, 2) to unit power and add `clutter`, spread by one cell."""
    last = clutter.shape[2] - 1
    gain = np.float32(1 / np.sqrt(1 + 2 * leak**2))
    for pulse in range(len(clutter)):
        for part in range(2):
            row = clutter[pulse, part]
            for cell in range(last + 1):
                beside = (row[cell - 1] if cell else 0) + (row[cell + 1] if cell < last else 0)
                echo = gain * (row[cell] + leak * beside)
                noise[pulse, cell, part] = np.float32(0.5**0.5) * noise[pulse, cell, part] + echo


def receive(clutter: Field, normal: Field, radar: Radar) -> Samples:
    """`clutter` (pulses, 2, cells) at the radar's resolution, plus noise made in `normal`."""
    _receive(clutter, np.float32(range_response(np.array(1.0), radar)), normal)
    return normal.view(np.complex64)[..., 0]


class Sidelobes:
    """Range sidelobes at one level, each with its own fixed phase."""

    def __init__(self, radar: Radar, level_db: float, rng: np.random.Generator) -> None:
        offsets = np.arange(1 - radar.cells, radar.cells)
        beyond_main_lobe = np.abs(offsets) > radar.resolution_cells
        within_reach = np.abs(offsets) * radar.cell_spacing_m <= radar.sidelobe_reach_m
        # A point's echo covers several cells, and each of them adds its sidelobes.
        main_lobe = np.linalg.norm(range_response(offsets.astype(float), radar))
        lobes = amplitude_of(level_db) / main_lobe * np.exp(2j * np.pi * rng.random(len(offsets)))
        self._lobes = np.where(beyond_main_lobe & within_reach, lobes, 0).astype(np.complex64)

    def of(self, echoes: Samples) -> Samples:
        cells = echoes.shape[1]
        lit = np.flatnonzero(echoes.any(axis=0))
        return echoes[:, lit] @ self._lobes[np.arange(cells) - lit[:, None] + cells - 1]


def raw_responses(waveform: Waveform, radar: Radar) -> Samples:
    """The raw samples (cells, samples) that a point in each cell gives, with unit energy."""
    time_s = np.arange(waveform.samples(radar)) / waveform.sample_rate_hz
    delay_s = np.arange(radar.cells)[:, None] * 2 * radar.cell_spacing_m / LIGHT_MPS
    slope_hz_per_s = waveform.bandwidth_hz / waveform.duration_s
    if waveform.kind == "fmcw":
        responses = np.exp(2j * np.pi * slope_hz_per_s * delay_s * time_s)
    else:
        from_middle_s = time_s - delay_s - waveform.duration_s / 2
        # A sample counts if it is the nearest to some moment of the pulse.
        during = np.abs(from_middle_s + 0.5 / waveform.sample_rate_hz) < waveform.duration_s / 2
        responses = np.where(during, np.exp(1j * np.pi * slope_hz_per_s * from_middle_s**2), 0)
    return (responses / np.linalg.norm(responses, axis=1, keepdims=True)).astype(np.complex64)


class Impairments:
    """Applies a `Receiver`'s settings to consecutive blocks, whose rows have `columns` samples."""

    def __init__(
        self, receiver: Receiver, radar: Radar, columns: int, rng: np.random.Generator
    ) -> None:
        self._receiver, self._radar, self._rng = receiver, radar, rng
        offset_m = np.arange(columns) * radar.cell_spacing_m
        range_m = radar.first_range_m + offset_m
        self._stc = ((range_m / range_m[-1]) ** (receiver.stc_exponent / 2)).astype(np.float32)
        scatter = rng.standard_normal((columns, 2)) @ np.array([1, 1j]) / 2**0.5
        dc = np.exp(2j * np.pi * rng.random()) * (1 + receiver.dc_spread * scatter)
        self._dc = dc.astype(np.complex64)
        leakage = np.exp(-offset_m / receiver.leakage_reach_m + 2j * np.pi * rng.random(columns))
        self._leakage = leakage.astype(np.complex64)
        periods_s = (receiver.leakage_drift_s / 2, receiver.leakage_drift_s * 2)
        self._leakage_level = Wobble(periods_s, rng)
        self._leakage_phase = Wobble(periods_s, rng)
        self._mains = Wobble(MAINS_PERIODS_S, rng)
        self._mains_cycles = 0.0
        self._hum_phases = rng.uniform(0, 2 * np.pi, (receiver.hum_harmonics, 2))
        self._phase_noise_state = np.zeros(1)

    def apply(self, samples: Samples, pulse: int) -> None:
        """In place, and in the order of the signal's path."""
        receiver = self._receiver
        time_s = np.arange(pulse, pulse + len(samples)) / self._radar.prf_hz
        if receiver.stc_exponent:
            samples *= self._stc
        if receiver.leakage_db is not None:
            level = 1 + LEAKAGE_DRIFT_SHARE * self._leakage_level(time_s)
            drift = level * np.exp(1j * LEAKAGE_DRIFT_RADIANS * self._leakage_phase(time_s))
            drift *= amplitude_of(receiver.leakage_db)
            samples += np.outer(drift.astype(np.complex64), self._leakage)
        if receiver.phase_noise_dbc is not None:
            radians = amplitude_of(receiver.phase_noise_dbc) * self._phase_noise(len(samples))
            samples *= np.exp(1j * radians).astype(np.complex64)[:, None]
        if receiver.iq_gain_db or receiver.iq_phase_deg:
            skew = np.radians(receiver.iq_phase_deg)
            quadrature = samples.imag * float(np.cos(skew)) + samples.real * float(np.sin(skew))
            samples.imag = amplitude_of(receiver.iq_gain_db) * quadrature
        if receiver.dc_db is not None:
            samples += amplitude_of(receiver.dc_db) * self._dc
        if receiver.hum_db is not None:
            samples += amplitude_of(receiver.hum_db) * self._hum(time_s)[:, None]
        if receiver.spur_db is not None:
            spur = np.exp(2j * np.pi * receiver.spur_hz * time_s).astype(np.complex64)
            samples += amplitude_of(receiver.spur_db) * spur[:, None]

    def _phase_noise(self, pulses: int) -> NDArray[np.float64]:
        """Of unit variance, and flat up to the corner frequency."""
        pole = np.exp(-2 * np.pi * self._receiver.phase_noise_hz / self._radar.prf_hz)
        drive = self._rng.standard_normal(pulses) * np.sqrt(1 - pole**2)
        noise, self._phase_noise_state = signal.lfilter(
            [1], [1, -pole], drive, zi=self._phase_noise_state
        )
        return np.asarray(noise)

    def _hum(self, time_s: NDArray[np.float64]) -> Samples:
        """Each harmonic has unit power. It is a real voltage, so half is at either sign."""
        mains_hz = self._receiver.hum_hz * (1 + MAINS_WANDER * self._mains(time_s[:1])[0])
        cycles = self._mains_cycles + np.arange(1, len(time_s) + 1) * mains_hz / self._radar.prf_hz
        self._mains_cycles = cycles[-1] % 1
        hum = np.zeros(len(time_s), np.complex64)
        for harmonic, (in_time, between_i_and_q) in enumerate(self._hum_phases, 1):
            voltage = 2**0.5 * np.cos(2 * np.pi * harmonic * cycles + in_time)
            hum += voltage * np.exp(1j * between_i_and_q)
        return hum
