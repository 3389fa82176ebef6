"""The slow part of the sea: waves, and the power and speed of the scatterers that they carry."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..numerics.jit import kernel
from .radar import Radar
from .scenario import Sea

Field = NDArray[np.float32]

GRAVITY_MPS2 = 9.81
WAVE_TRAINS = 12
# Share of the texture's variance that follows the swell; the rest is gusts and short waves.
SWELL_SHARE = 0.55
# Correlation time in seconds and length in metres of gusts, breaking, wander in speed, flicker,
# and the speed of single facets.
SCALES = np.array([(1.2, 30.0), (1.1, 15.0), (0.3, 10.0), (0.15, 5.0), (0.4, 5.0)])
# Spread of log power: of breaking water, and of the short-lived facets that look most like targets.
FLICKER_NEPERS, FACET_NEPERS = 0.5, 1.3
# Water this many beamwidths away has nothing in common with what was in the beam.
OTHER_WATER_BEAMS = 2.0
_NORMAL_GRID = np.linspace(-6, 6, 241)


class Scatterers(NamedTuple):
    """Power over the noise and speed, each (3, steps, cells): ripples, breaking water, facets.

    The gamma `texture`, of unit mean, and the waves' `orbital_mps` are (steps, cells).
    """

    power: Field
    speed_mps: Field
    texture: Field
    orbital_mps: Field


def mean_power(radar: Radar, sea: Sea, cell: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mean clutter power over the noise."""
    distance = 1 + np.maximum(cell, 0) * radar.cell_spacing_m / radar.first_range_m
    return 10 ** (sea.cnr_db / 10) * distance**-radar.falloff_exponent


@lru_cache(maxsize=8)
def _gamma_quantiles(shape: float) -> NDArray[np.float64]:
    """Unit-mean gamma values at the probabilities of `_NORMAL_GRID`."""
    return special.gammainccinv(shape, special.ndtr(-_NORMAL_GRID)) / shape


@kernel
def _correlate(white: Field, state: Field, pole: float, along_range: float) -> None:
    """Turn `white` (steps, cells) into a smooth field of unit variance, in place.

    First order in range and second order in time; `state` (2, cells) carries over between calls.
    """
    fresh = np.sqrt(1 - along_range**2)
    gain = np.sqrt((1 - pole**2) ** 3 / (1 + pole**2))
    for row in white:
        drive = row[0]
        for cell in range(len(row)):
            if cell:
                drive = along_range * drive + fresh * row[cell]
            state[0, cell] = pole * state[0, cell] + gain * drive
            state[1, cell] = pole * state[1, cell] + state[0, cell]
            row[cell] = state[1, cell]


class Surface:
    """Advances in steps of `step_s`. Waves are deep-water trains around the swell's period."""

    def __init__(self, radar: Radar, step_s: float, rng: np.random.Generator) -> None:
        self._radar, self._step_s, self._rng = radar, step_s, rng
        self._offset_m = np.arange(radar.cells) * radar.cell_spacing_m
        self._frequency_ratio = np.exp(np.linspace(-0.25, 0.3, WAVE_TRAINS))
        self._frequency_ratio *= rng.uniform(0.98, 1.02, WAVE_TRAINS)
        weight = np.exp(-0.5 * (np.log(self._frequency_ratio) / 0.15) ** 2)
        self._height = weight * np.sqrt(2 / np.sum(weight**2))
        self._heading = np.cos(rng.normal(0, 0.35, WAVE_TRAINS))
        self._phase = rng.uniform(0, 2 * np.pi, WAVE_TRAINS)
        self._trains = np.empty((0, WAVE_TRAINS), np.complex128)
        self._wavenumber = np.zeros(WAVE_TRAINS)
        self._in_range = np.empty((WAVE_TRAINS, 0), np.complex64)
        self._state = np.zeros((len(SCALES), 2, radar.cells), np.float32)
        self._fields(round(4 * SCALES[:, 0].max() / step_s))

    def turn(self, beams: float) -> None:
        """The beam has moved by so many widths, onto other water. That is as if time had passed."""
        beams = min(beams, OTHER_WATER_BEAMS)
        self._fields(round(beams * SCALES[:, 0].max() / self._step_s))
        self._phase = self._phase + beams * self._rng.normal(0, 1, WAVE_TRAINS)

    def swell_at(self, cell: NDArray[np.float64]) -> NDArray[np.float64]:
        """The swell, of unit variance, along paths `cell` (steps, paths) over the last advance."""
        angle = cell[..., None] * self._radar.cell_spacing_m * self._wavenumber
        return (self._trains[:, None] * np.exp(1j * angle)).real.sum(-1)

    def advance(self, sea: Sea, steps: int) -> Scatterers:
        swell = self._swell(sea, steps)
        gusts, breaking, wander, flicker, facet_speed = self._fields(steps)
        crest = SWELL_SHARE**0.5 * swell + (1 - SWELL_SHARE) ** 0.5 * gusts
        ripples = np.interp(crest, _NORMAL_GRID, _gamma_quantiles(round(sea.shape, 2)))
        texture = ripples.astype(np.float32)
        spikes, steepness = self._spikes(sea, 0.6 * crest + 0.8 * breaking)
        spikes *= np.exp(FLICKER_NEPERS * flicker - FLICKER_NEPERS**2 / 2)
        facets = sea.facet_share * ripples * np.exp(FACET_NEPERS * flicker - FACET_NEPERS**2 / 2)
        ripples *= 1 - sea.facet_share
        mean = mean_power(self._radar, sea, np.arange(self._radar.cells, dtype=float))
        mean /= 1 + sea.spike_share * 10 ** (sea.spike_db / 10)
        drift = sea.doppler_mps + sea.swell_mps * swell + 0.45 * sea.width_mps * wander
        surge = sea.spike_mps * (0.55 + 0.5 * steepness + 0.2 * gusts)
        return Scatterers(
            (np.stack([ripples, spikes, facets]) * mean).astype(np.float32),
            np.stack([drift, drift + surge, drift + sea.width_mps * facet_speed], dtype=np.float32),
            texture,
            sea.swell_mps * swell,
        )

    def _swell(self, sea: Sea, steps: int) -> Field:
        radians_per_s = 2 * np.pi / sea.swell_period_s * self._frequency_ratio
        wavenumber = radians_per_s**2 / GRAVITY_MPS2 * self._heading
        if not np.array_equal(wavenumber, self._wavenumber):
            self._wavenumber = wavenumber
            self._in_range = np.exp(1j * np.outer(wavenumber, self._offset_m)).astype(np.complex64)
        phase = self._phase + np.outer(np.arange(1, steps + 1) * self._step_s, radians_per_s)
        self._phase = phase[-1] % (2 * np.pi)
        self._trains = self._height * np.exp(1j * phase)
        return np.einsum("sw,wc->sc", self._trains.astype(np.complex64), self._in_range).real

    def _fields(self, steps: int) -> Field:
        white = self._rng.standard_normal((len(SCALES), steps, self._radar.cells), np.float32)
        for field, state, (time_s, length_m) in zip(white, self._state, SCALES, strict=True):
            pole = np.exp(-2 * self._step_s / time_s)
            _correlate(field, state, pole, np.exp(-self._radar.cell_spacing_m / length_m))
        return white

    @staticmethod
    def _spikes(sea: Sea, steep: Field) -> tuple[Field, Field]:
        """Waves break in the steepest `spike_share` of the sea, with power as excess squared."""
        if sea.spike_share < 1e-6:
            return np.zeros_like(steep), np.zeros_like(steep)
        onset = float(-special.ndtri(sea.spike_share))
        density = np.exp(-(onset**2) / 2) / np.sqrt(2 * np.pi)
        mean_square = 1 + onset**2 - onset * density / sea.spike_share
        excess: Field = np.maximum(steep - onset, 0)
        return np.square(excess) * np.float32(10 ** (sea.spike_db / 10) / mean_square), excess
