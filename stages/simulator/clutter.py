"""Everything in the beam that is not a target: the sea's scatter, its bursts, and rain."""

import numpy as np

from .bursts import Bursts
from .gaussian import GaussianScatter
from .scenario import Rain, Scenario, Sea
from .speckle import Speckle
from .surface import Field, Scatterers, mean_power

# A shower's power builds up over this time, and over this distance from its near and far edges.
RAIN_ONSET_S, RAIN_EDGE_M = 3.0, 60.0


class Clutter:
    def __init__(
        self,
        scenario: Scenario,
        step_pulses: int,
        speckle_rng: np.random.Generator,
        rng: np.random.Generator,
    ) -> None:
        radar = scenario.radar
        self._scenario, self._step_pulses = scenario, step_pulses
        self._cells = np.arange(radar.cells, dtype=float)
        self._speckle = None if scenario.all_walker else Speckle(radar, step_pulses, speckle_rng)
        bragg, whitecaps, bursts, *showers = rng.spawn(3 + len(scenario.rain))
        self._bragg = GaussianScatter(radar, bragg)
        self._whitecaps = GaussianScatter(radar, whitecaps)
        self._bursts = Bursts(radar, bursts)
        self._showers = [GaussianScatter(radar, each) for each in showers]

    def speckle(self, sea: Sea, scatterers: Scatterers) -> Field:
        """The share of the sea that does not follow Walker's model, (pulses, 2, cells)."""
        if self._speckle is None:
            steps, cells = scatterers.texture.shape
            return np.zeros((steps * self._step_pulses, 2, cells), np.float32)
        power = scatterers.power * np.float32(1 - sea.walker_share)
        return self._speckle.advance(sea, scatterers._replace(power=power))

    def advance(self, pulse: int, sea: Sea, scatterers: Scatterers) -> Field:
        """I and Q, (pulses, 2, cells), over the surface's last advance, which began at `pulse`."""
        scenario = self._scenario
        clutter = self.speckle(sea, scatterers)
        mean = mean_power(scenario.radar, sea, self._cells).astype(np.float32)
        if any(each.walker_share for each in scenario.sea):
            self._add_walker(clutter, sea, mean * scatterers.texture, scatterers.orbital_mps)
        self._bursts.add_to(clutter, pulse, sea)
        steps = np.arange(1, len(scatterers.texture) + 1)
        time_s = (pulse + steps * self._step_pulses) / scenario.radar.prf_hz
        for rain, scatter in zip(scenario.rain, self._showers, strict=True):
            power = mean * self._rain_over_sea(rain, time_s.astype(np.float32))
            scatter.add_to(clutter, power, np.full_like(power, rain.speed_mps), rain.width_mps)
        return clutter

    def leave(self) -> None:
        """The beam has jumped to other water."""
        self._bursts.leave()

    def _add_walker(self, clutter: Field, sea: Sea, power: Field, orbital_mps: Field) -> None:
        whitecaps = power * (sea.walker_share * sea.whitecap_share)
        bragg = power * (sea.walker_share * (1 - sea.whitecap_share))
        self._bragg.add_to(clutter, bragg, sea.doppler_mps + orbital_mps, sea.width_mps)
        self._whitecaps.add_to(
            clutter, whitecaps, sea.whitecap_mps + orbital_mps, sea.whitecap_width_mps
        )

    def _rain_over_sea(self, rain: Rain, time_s: Field) -> Field:
        """A shower's power over the sea's mean, (steps, cells)."""
        begun_s = time_s - rain.start_s if rain.start_s else np.inf
        inside_s = np.minimum(begun_s, rain.stop_s - time_s)
        near = self._cells - rain.first_cell if rain.first_cell else np.inf
        inside_m = np.minimum(near, rain.last_cell - self._cells)
        inside_m *= self._scenario.radar.cell_spacing_m
        share = np.outer(
            np.clip(inside_s / RAIN_ONSET_S, 0, 1), (inside_m / RAIN_EDGE_M).clip(0, 1)
        )
        return (10 ** (rain.over_sea_db / 10) * share).astype(np.float32)
