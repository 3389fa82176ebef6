"""Specular bursts: a crest that is about to break flashes like a mirror, in one cell."""

from typing import NamedTuple

import numpy as np

from .radar import Radar
from .scenario import Sea
from .surface import Field, mean_power

# A burst's duration is its time above half its peak amplitude. It is followed for this many
# durations, which takes a Gaussian envelope 54 dB down.
SPAN = 3.0


class Burst(NamedTuple):
    cell: int
    start_s: float
    stop_s: float
    power: float  # over the noise, at the peak
    speed_mps: float  # at the peak
    acceleration_mps2: float
    phase: float
    flatness: float


class Bursts:
    """They arrive at random in time and range. A seed gives the same ones at every PRF."""

    def __init__(self, radar: Radar, rng: np.random.Generator) -> None:
        self._radar, self._rng = radar, rng
        self._alive: list[Burst] = []
        # The next one is due when the expected count since the last has reached this.
        self._due = rng.exponential()

    def add_to(self, clutter: Field, pulse: int, sea: Sea) -> None:
        """Add to `clutter` (pulses, 2, cells), whose first row is `pulse`."""
        radar = self._radar
        start_s, stop_s = pulse / radar.prf_hz, (pulse + len(clutter)) / radar.prf_hz
        self._draw(sea, start_s, stop_s)
        for burst in self._alive:
            first = max(int(np.ceil(burst.start_s * radar.prf_hz)) - pulse, 0)
            stop = min(int(burst.stop_s * radar.prf_hz) - pulse, len(clutter))
            rows = np.arange(first, stop)
            from_peak_s = (pulse + rows) / radar.prf_hz - (burst.start_s + burst.stop_s) / 2
            duration_s = (burst.stop_s - burst.start_s) / SPAN
            halvings = np.abs(2 * from_peak_s / duration_s) ** (2 * burst.flatness)
            amplitude = burst.power**0.5 * 0.5**halvings
            path_m = burst.speed_mps * from_peak_s + burst.acceleration_mps2 * from_peak_s**2 / 2
            phase = burst.phase + 2 * np.pi * radar.hz_per_mps * path_m
            clutter[rows, 0, burst.cell] += amplitude * np.cos(phase)
            clutter[rows, 1, burst.cell] += amplitude * np.sin(phase)
        self._alive = [each for each in self._alive if each.stop_s > stop_s]

    def leave(self) -> None:
        """The beam has jumped to other water."""
        self._alive = []

    def _draw(self, sea: Sea, now_s: float, stop_s: float) -> None:
        rng, radar = self._rng, self._radar
        rate_hz = sea.bursts_per_s * radar.cells
        while self._due < rate_hz * (stop_s - now_s):
            now_s += self._due / rate_hz
            self._due = rng.exponential()
            cell = int(rng.integers(radar.cells))
            gain = 10 ** (rng.normal(sea.burst_db, sea.burst_spread_db) / 10)
            burst = Burst(
                cell=cell,
                start_s=now_s,
                stop_s=now_s + SPAN * rng.uniform(sea.burst_shortest_s, sea.burst_longest_s),
                power=gain * float(mean_power(radar, sea, np.array(cell))),
                speed_mps=rng.normal(sea.burst_mps, sea.burst_spread_mps),
                acceleration_mps2=rng.normal(0, sea.burst_acceleration_mps2),
                phase=rng.uniform(0, 2 * np.pi),
                flatness=sea.burst_flatness,
            )
            self._alive.append(burst)
        self._due -= rate_hz * (stop_s - now_s)
