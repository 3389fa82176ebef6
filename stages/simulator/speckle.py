"""The fast part of the sea: Gaussian speckle under the surface's power and Doppler."""

import math

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import kernel
from .radar import Radar
from .scenario import Sea
from .surface import Field, Scatterers

# Doppler widths of ripples, breaking water and single facets, over the sea's `width_mps`.
WIDTH_RATIOS = (0.8, 1.1, 0.15)
# Five equal poles give skirts as steep as those of measured spectra.
POLES = 5
_INT16_DEVIATION = 65536 / 12**0.5


def range_response(offset_cells: NDArray[np.float64], radar: Radar) -> NDArray[np.float64]:
    """Echo amplitude away from a point: a Gaussian pulse, 3 dB wide at the radar's resolution."""
    return np.exp(-2 * np.log(2) * (offset_cells / radar.resolution_cells) ** 2)


@kernel
def _add_speckle(
    drive: NDArray[np.int16],
    amplitude: Field,
    turn_re: Field,
    turn_im: Field,
    pole: np.float32,
    state: Field,
    out: Field,
) -> None:
    """Filter `drive` (pulses, 2, cells) through equal poles that turn at the local Doppler.

    `amplitude` (steps + 1, cells) is interpolated between steps. Adds to `out` (pulses, 2, cells).
    """
    step_pulses = len(drive) // len(turn_re)
    for pulse in range(len(drive)):
        step = pulse // step_pulses
        share = np.float32((pulse % step_pulses + 1) / step_pulses)
        for cell in range(drive.shape[2]):
            state[0, 0, cell], state[0, 1, cell] = drive[pulse, 0, cell], drive[pulse, 1, cell]
        for order in range(1, POLES + 1):
            for cell in range(drive.shape[2]):
                re, im = state[order, 0, cell], state[order, 1, cell]
                cos, sin = pole * turn_re[step, cell], pole * turn_im[step, cell]
                state[order, 0, cell] = cos * re - sin * im + state[order - 1, 0, cell]
                state[order, 1, cell] = cos * im + sin * re + state[order - 1, 1, cell]
        for part in range(2):
            for cell in range(drive.shape[2]):
                before = amplitude[step, cell]
                gain = before + share * (amplitude[step + 1, cell] - before)
                out[pulse, part, cell] += gain * state[POLES, part, cell]


class Speckle:
    def __init__(self, radar: Radar, step_pulses: int, rng: np.random.Generator) -> None:
        self._radar, self._step_pulses, self._rng = radar, step_pulses, rng
        self._state = np.zeros((len(WIDTH_RATIOS), POLES + 1, 2, radar.cells), np.float32)
        self._last_power: Field | None = None

    def advance(self, sea: Sea, scatterers: Scatterers) -> Field:
        """I and Q, (pulses, 2, cells)."""
        radar = self._radar
        before = scatterers.power[:, :1] if self._last_power is None else self._last_power
        power = np.concatenate([before, scatterers.power], 1)
        self._last_power = power[:, -1:]
        radians_per_mps = 2 * np.pi * radar.hz_per_mps / radar.prf_hz
        shape = (scatterers.power.shape[1] * self._step_pulses, 2, radar.cells)
        clutter = np.zeros(shape, np.float32)
        for kind, ratio in enumerate(WIDTH_RATIOS):
            # n poles of corner w have an RMS width of w / sqrt(2 n - 3).
            pole = np.exp(-((2 * POLES - 3) ** 0.5) * sea.width_mps * ratio * radians_per_mps)
            variance = sum((math.comb(POLES - 1, k) * pole**k) ** 2 for k in range(POLES))
            variance /= (1 - pole**2) ** (2 * POLES - 1)
            scale = float((2 * variance) ** -0.5 / _INT16_DEVIATION)
            # Uniform noise is several times cheaper to draw, and the narrow filter makes it normal.
            words = self._rng.bit_generator.random_raw(-(-clutter.size // 4))
            drive = words.view(np.int16)[: clutter.size].reshape(shape)
            turn = scatterers.speed_mps[kind] * np.float32(radians_per_mps)
            amplitude = np.sqrt(power[kind]) * scale
            state = self._state[kind]
            _add_speckle(
                drive, amplitude, np.cos(turn), np.sin(turn), np.float32(pole), state, clutter
            )
        return clutter
