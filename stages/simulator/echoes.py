"""Echoes of floaters and boats that ride the simulated sea, and of birds above it."""

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import kernel
from ..records.stream import Block, Samples
from .birds import VEER_MPS, Wings
from .radar import Radar
from .scan.antenna import Antenna
from .scan.motion import path_of
from .scenario import Sea, Target
from .speckle import range_response
from .surface import Surface, mean_power
from .vessels import BODIES, Vessel
from .wobble import Wobble

Floats = NDArray[np.float64]

# A floater bobs on waves too short to move a whole cell's clutter; a hull averages them out.
BOB_PERIODS_S = (1.5, 4.0)
RESPONSE, HULL_RESPONSE = {"floater": 1.0, "buoy": 1.0, "rock": 0.0, "breakwater": 0.0}, 0.5
FADING_PERIODS_S = (1.0, 12.0)
# Yaw and pitch move the ends of a long hull against its middle, by about this much.
HULL_SWAY_MPS, SWAY_PERIODS_S = 0.1, (5.0, 12.0)
# An echo this far under the clutter cannot be detected, so its cell counts as clutter.
NEGLIGIBLE_DB = -35.0
# A target is left out where the beam passes less than this share of its amplitude.
LEAST_GAIN = 1e-5


def half_extent_cells(target: Target, radar: Radar) -> float:
    """How far from its centre the echo stays above `NEGLIGIBLE_DB`, fading included."""
    margin_db = max(target.scr_db + target.fading_db - NEGLIGIBLE_DB, 3.0)
    skirt = radar.resolution_cells * (margin_db / (40 * np.log10(2))) ** 0.5
    # A vessel's beam, its parts' scatter and its swing reach a little past its ends.
    half_m = target.length_m * 0.58 + 1 if target.kind in BODIES else target.length_m / 2
    return float(half_m / radar.cell_spacing_m + skirt)


@kernel
def _add_point(
    samples: Samples, first: int, echo: NDArray[np.complex128], spread: Floats, stride: int
) -> None:
    """Add `echo` (pulses,) from cell `first` on. A row of `spread` serves `stride` pulses."""
    for pulse in range(len(echo)):
        for cell, gain in enumerate(spread[pulse // stride]):
            samples[pulse, first + cell] += echo[pulse] * gain


class Echo:
    """One target: a point, a row of points one cell apart along a hull, a `Vessel`, or a bird.

    What changes slowly is worked out at every `stride`th pulse.
    """

    def __init__(
        self,
        target: Target,
        radar: Radar,
        rng: np.random.Generator,
        stride: int,
        antenna: Antenna | None = None,
    ) -> None:
        self._antenna = antenna
        self._target, self._radar, self._stride = target, radar, stride
        self._vessel = Vessel(target.kind, rng, target.length_m) if target.kind in BODIES else None
        length_cells = 0 if self._vessel else target.length_m / radar.cell_spacing_m
        points = int(length_cells) + 1
        self._along = np.linspace(-0.5, 0.5, points) if points > 1 else np.zeros(1)
        self._offset_cells = self._along * length_cells
        self._phase = rng.uniform(0, 2 * np.pi, points)
        self._bob = Wobble(BOB_PERIODS_S, rng, stride)
        self._sway = Wobble(SWAY_PERIODS_S, rng, stride)
        self._fading = Wobble(FADING_PERIODS_S, rng, stride)
        self._wings = Wings(target, radar, rng) if target.kind == "bird" else None

    def add_to(
        self, block: Block, sea: Sea, surface: Surface, step_pulses: int, beam_deg: Floats
    ) -> None:
        """Add the echo to a block that spans the surface's last advance.

        `beam_deg` is the antenna's bearing at each of its pulses.
        """
        target, radar = self._target, self._radar
        if block.stop / radar.prf_hz < target.start_s or block.pulse / radar.prf_hz > target.stop_s:
            return
        time_s = np.arange(block.pulse, block.stop) / radar.prf_hz
        present = (time_s >= target.start_s) & (time_s < target.stop_s)
        path = path_of(target, radar, time_s)
        centre = path.cell
        gain = self._antenna.gain(path.bearing_deg - beam_deg) if self._antenna else np.ones(1)
        reach = half_extent_cells(target, radar) + 1
        first = max(int(np.ceil(centre.min() - reach)), 0)
        stop = min(int(centre.max() + reach) + 1, radar.cells)
        if first >= stop or not present.any() or gain.max() < LEAST_GAIN:
            return
        steps = slice(step_pulses - 1, None, step_pulses)
        swell = np.interp(time_s, time_s[steps], surface.swell_at(centre[steps, None])[:, 0])
        ride_mps = (
            RESPONSE.get(target.kind, HULL_RESPONSE)
            * sea.swell_mps
            * (swell + 0.6 * self._bob(time_s))
        )
        if self._wings:
            ride_mps = VEER_MPS * self._sway(time_s)
        sway_mps = np.outer(self._sway(time_s), 2 * HULL_SWAY_MPS * self._along)
        speed_mps = (path.speed_mps + ride_mps)[:, None] + sway_mps
        phase = self._phase + np.cumsum(speed_mps, 0) * 2 * np.pi * radar.hz_per_mps / radar.prf_hz
        self._phase = phase[-1] % (2 * np.pi)
        nepers = target.fading_db * np.log(10) / 10
        power = 10 ** (target.scr_db / 10) * (1 + mean_power(radar, sea, centre))
        power *= np.exp(nepers * self._fading(time_s) - nepers**2 / 2) * present
        echo = (gain * np.sqrt(power))[:, None] * np.exp(1j * phase)
        if self._wings:
            echo *= self._wings(time_s)[:, None]
        if self._vessel:
            cells = np.arange(first, stop, dtype=float)
            aspect_deg = target.aspect_deg
            if target.course_deg is not None:
                aspect_deg = float(path.course_deg[0] - path.bearing_deg[0]) + 180
            for row in range(0, len(time_s), step_pulses):
                rows, middle = slice(row, row + step_pulses), centre[row + step_pulses // 2]
                body = self._vessel.echo(aspect_deg, time_s[rows], middle, cells, radar)
                block.samples[rows, first:stop] += echo[rows] * body
            return
        for offset, point in zip(self._offset_cells, echo.T, strict=True):
            places = centre[:: self._stride, None] + offset
            spread = range_response(np.arange(first, stop) - places, radar)
            _add_point(block.samples, first, np.ascontiguousarray(point), spread, self._stride)
