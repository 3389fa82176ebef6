"""One vessel as one radar sees it, with the radar and the sea drawn as widely as the hull."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy import fft, ndimage

from ...features.pulse_history import DWELL_CELLS, DWELL_S
from ...features.range_profile import range_profile
from ...records.stream import Samples
from ...simulator.radar import Radar
from ...simulator.vessels import Vessel
from ..settings import Hulls
from ..ship.isar import BAND_HZ, aligned, form_image
from .hulls import draw_design

CELLS = DWELL_CELLS
# A track sits on the echo's centre of power, give or take this.
CENTRING_CELLS = 6.0
RESOLUTION_CELLS = (0.8, 2.0)
SIDELOBE_DB, SIDELOBE_CELLS = (-55, -22), 24
# Of the gamma texture, from a spiky sea to plain noise.
SEA_SHAPE = (0.5, 50.0)
TEXTURE_CELLS = (1.0, 12.0)
# Swell and breaking crests are as long as a hull, and a profile cannot filter them out by Doppler.
WAVE_CELLS, MOST_WAVE_DB = (2.0, 16.0), 8.0
CRESTS_PER_PROFILE, CREST_CELLS, CREST_DB = 0.7, (0.7, 10.0), (4.0, 18.0)
# The most independent samples of the sea that a profile averages, and the time that they span.
PROFILE_SAMPLES, PROFILE_S = 12, 0.064
FADING_DB = 2.0
AT_REST_SHARE, SPEED_MPS = 0.1, (1.0, 10.0)
RIDE_MPS = (0.03, 0.3)
SEA_WIDTH_HZ, SEA_OFFSET_HZ = (6.0, 50.0), 120.0


def _spread(span: tuple[float, float], rng: np.random.Generator) -> float:
    """Evenly in its logarithm."""
    return float(span[0] * (span[1] / span[0]) ** rng.random())


class Sighting:
    """It keeps its `aspect_deg`, where 0 is bow-on, and its `speed_mps` through the water."""

    def __init__(self, kind: str, hulls: Hulls, radar: Radar, rng: np.random.Generator) -> None:
        design = draw_design(kind, hulls, rng)
        self._rng = rng
        self._vessel = Vessel(design, rng)
        self._scr_db = rng.uniform(*design.scr_db)
        self.aspect_deg = rng.uniform(0, 360)
        at_rest = kind == "buoy" or rng.random() < AT_REST_SHARE
        self.speed_mps = 0.0 if at_rest else rng.uniform(*SPEED_MPS)
        self._radar = replace(
            radar, prf_hz=BAND_HZ, cells=CELLS, resolution_cells=_spread(RESOLUTION_CELLS, rng)
        )
        self._sea_shape = _spread(SEA_SHAPE, rng)
        self._texture_cells = _spread(TEXTURE_CELLS, rng)
        self._samples = round(_spread((1, PROFILE_SAMPLES), rng))
        apart = np.abs(fft.fftfreq(CELLS) * CELLS)
        level = 10 ** (rng.uniform(*SIDELOBE_DB) / 20) * (apart < SIDELOBE_CELLS)
        sidelobes = level * self._noise(CELLS) / np.maximum(apart / 2, 1)
        self._response = (1 + np.asarray(fft.fft(sidelobes))).astype(np.complex64)

    @property
    def closing_mps(self) -> float:
        return self.speed_mps * float(np.cos(np.radians(self.aspect_deg)))

    def profile(self) -> NDArray[np.float32]:
        echo = self._echo(np.linspace(0, PROFILE_S, self._samples))
        sea = self._texture() * self._waves() * self._noise(*echo.shape)
        return range_profile((echo + sea).astype(np.complex64))

    def chip(self) -> NDArray[np.uint8]:
        """From pulses that are already in the image's band around the vessel's Doppler."""
        rng, radar = self._rng, self._radar
        time_s = np.arange(round(DWELL_S * BAND_HZ)) / BAND_HZ
        ride_m = _spread(RIDE_MPS, rng) * np.sin(rng.uniform(1, 2.5) * time_s + rng.uniform(0, 7))
        ride = np.exp(2j * np.pi * radar.hz_per_mps * ride_m / 2).astype(np.complex64)
        walk_cells = self.closing_mps * DWELL_S / radar.cell_spacing_m
        echo = aligned(self._echo(time_s) * ride[:, None], walk_cells)
        width_hz = _spread(SEA_WIDTH_HZ, rng)
        apart_hz = fft.fftfreq(len(time_s), 1 / BAND_HZ) - rng.uniform(-1, 1) * SEA_OFFSET_HZ
        density = np.exp(-((apart_hz / width_hz) ** 2) / 2) * BAND_HZ / (2.5 * width_hz)
        gain = np.sqrt(density + _spread((0.003, 1), rng)).astype(np.float32)[:, None]
        sea = np.asarray(fft.ifft(gain * self._noise(*echo.shape), axis=0, norm="ortho"))
        return form_image(echo + self._texture() * sea, radar.stream(), 0.0)

    def _noise(self, *shape: int) -> Samples:
        parts = self._rng.standard_normal((*shape, 2), np.float32) * np.float32(0.5**0.5)
        return parts.view(np.complex64)[..., 0]

    def _texture(self) -> NDArray[np.float32]:
        """The sea's amplitude in each cell, of unit mean power."""
        power = self._rng.gamma(self._sea_shape, 1 / self._sea_shape, CELLS)
        power = power[(np.arange(CELLS) / self._texture_cells).astype(int)]
        return np.sqrt(ndimage.uniform_filter1d(power, 3) + 0.02).astype(np.float32)

    def _waves(self) -> NDArray[np.float32]:
        """A factor on the sea's amplitude in each cell."""
        rng = self._rng
        swell = ndimage.gaussian_filter1d(rng.standard_normal(CELLS), _spread(WAVE_CELLS, rng))
        power = 10 ** (max(rng.uniform(-2, MOST_WAVE_DB), 0) * swell / swell.std() / 10)
        power /= power.mean()
        for place in rng.uniform(0, CELLS, rng.poisson(CRESTS_PER_PROFILE)):
            apart = (np.arange(CELLS) - place) / _spread(CREST_CELLS, rng)
            power += 10 ** (rng.uniform(*CREST_DB) / 10) * np.exp(-(apart**2))
        return np.sqrt(power + 0.03).astype(np.float32)

    def _echo(self, time_s: NDArray[np.float64]) -> Samples:
        """(pulses, CELLS), around the place where a track would sit."""
        rng, vessel, radar = self._rng, self._vessel, self._radar
        time_s = time_s + rng.uniform(0, 1000)
        nearer_m = vessel.centre_of_power_m * np.cos(np.radians(self.aspect_deg))
        # A track lies somewhere between the hull's middle and its brightest part.
        centre = CELLS / 2 + rng.random() * nearer_m / radar.cell_spacing_m
        centre = rng.normal(centre, CENTRING_CELLS)
        echo = vessel.echo(self.aspect_deg, time_s, centre, np.arange(CELLS, dtype=float), radar)
        level = np.float32(10 ** (rng.normal(self._scr_db, FADING_DB) / 20))
        return np.asarray(fft.ifft(level * np.asarray(fft.fft(echo)) * self._response))
