"""Scatter with a Gaussian Doppler spectrum: Bragg ripples, whitecaps and rain.

White noise is drawn at knots in time, a few to each correlation time, and smoothed by a Gaussian
pulse. A seed therefore gives the same scatter at every PRF, and a high PRF draws no more numbers.
"""

import numpy as np

from ..numerics.jit import kernel
from .radar import Radar
from .surface import Field

# Knots lie this many of the pulse's standard deviations apart. The power then ripples by 0.4%,
# and the taps reach to where the pulse is 100 dB down.
KNOT_SPACING = 1.25
TAPS = 8


@kernel
def _add_scatter(
    knots: Field,
    position: float,
    knots_per_pulse: float,
    amplitude: Field,
    turn: Field,
    carrier: Field,
    out: Field,
) -> None:
    """Smooth `knots` (knots, 2, cells), shift them in Doppler, and add to `out` (pulses, 2, cells).

    `carrier` (2, cells) is multiplied by `turn` (steps, 2, cells) at each pulse.
    `amplitude` (steps + 1, cells) is interpolated between steps.
    """
    cells = out.shape[2]
    step_pulses = len(out) // len(turn)
    rows = knots.reshape(len(knots), 2 * cells)
    smooth = np.empty(2 * cells, np.float32)
    for pulse in range(len(out)):
        now = position + pulse * knots_per_pulse
        first = int(now)
        smooth[:] = 0
        for tap in range(TAPS):
            distance = (tap - (TAPS // 2 - 1) - (now - first)) * KNOT_SPACING
            weight = np.exp(np.float32(-0.5 * distance**2))
            row = rows[first + tap]
            for index in range(2 * cells):
                smooth[index] += weight * row[index]
        step = pulse // step_pulses
        share = np.float32((pulse % step_pulses + 1) / step_pulses)
        for cell in range(cells):
            re, im = carrier[0, cell], carrier[1, cell]
            carrier[0, cell] = re * turn[step, 0, cell] - im * turn[step, 1, cell]
            carrier[1, cell] = re * turn[step, 1, cell] + im * turn[step, 0, cell]
        for cell in range(cells):
            before = amplitude[step, cell]
            gain = before + share * (amplitude[step + 1, cell] - before)
            smooth[cell] *= gain
            smooth[cells + cell] *= gain
        for cell in range(cells):
            re, im = smooth[cell], smooth[cells + cell]
            out[pulse, 0, cell] += re * carrier[0, cell] - im * carrier[1, cell]
        for cell in range(cells):
            re, im = smooth[cell], smooth[cells + cell]
            out[pulse, 1, cell] += re * carrier[1, cell] + im * carrier[0, cell]


class GaussianScatter:
    """One population of scatterers, independent from cell to cell."""

    def __init__(self, radar: Radar, rng: np.random.Generator) -> None:
        self._radar, self._rng = radar, rng
        self._knots = np.empty((0, 2, radar.cells), np.float32)
        self._position = 0.0
        self._carrier = np.zeros((2, radar.cells), np.float32)
        self._carrier[0] = 1
        self._last_power: Field | None = None

    def add_to(self, clutter: Field, power: Field, speed_mps: Field, width_mps: float) -> None:
        """Add to `clutter` (pulses, 2, cells). `power` and `speed_mps` are (steps, cells).

        `width_mps` is the spectrum's standard deviation.
        """
        radar = self._radar
        pulse_deviation_s = 1 / (2 * np.pi * 2**0.5 * width_mps * radar.hz_per_mps)
        knots_per_pulse = 1 / (KNOT_SPACING * pulse_deviation_s * radar.prf_hz)
        end = self._position + len(clutter) * knots_per_pulse
        missing = int(end) + TAPS - len(self._knots)
        fresh = self._rng.standard_normal((missing, 2, radar.cells), np.float32)
        knots = np.concatenate([self._knots, fresh])

        before = power[:1] if self._last_power is None else self._last_power
        self._last_power = power[-1:]
        smoothed_power = 2 * np.pi**0.5 / KNOT_SPACING
        amplitude = np.sqrt(np.concatenate([before, power]) / smoothed_power, dtype=np.float32)
        radians = speed_mps * (2 * np.pi * radar.hz_per_mps / radar.prf_hz)
        turn = np.stack([np.cos(radians), np.sin(radians)], 1, dtype=np.float32)
        _add_scatter(
            knots, self._position, knots_per_pulse, amplitude, turn, self._carrier, clutter
        )

        self._carrier /= np.hypot(*self._carrier)  # rounding would slowly change its length
        self._knots = knots[int(end) :]
        self._position = end % 1
