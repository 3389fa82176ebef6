"""Birds: they cross the beam in a few seconds, and their wings modulate the echo."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from .radar import Radar
from .scenario import NEVER_S, Scenario, Target

# From a gull to a small wader.
WINGBEAT_HZ = (2.5, 9.0)
# The wings' share of the echo's amplitude, their stroke along the beam, the body's heave against
# that stroke, and the depth to which the beat modulates the body's echo.
WING_AMPLITUDE = (0.2, 0.6)
WING_STROKE_M = (0.02, 0.08)
BODY_HEAVE_M = (0.001, 0.005)
MODULATION_DEPTH = (0.2, 0.7)
# RMS change of radial speed as a bird veers.
VEER_MPS = 0.5


def flights(scenario: Scenario, rng: np.random.Generator) -> list[Target]:
    """One target for each bird of the scenario's `[[birds]]`."""

    def between(span: tuple[float, float]) -> float:
        return rng.uniform(min(span), max(span))

    birds = []
    for flock in scenario.birds:
        last_s = max(min(flock.stop_s, scenario.seconds), flock.start_s)
        for _ in range(flock.count):
            crossing_s = between(flock.crossing_s)
            start_s = rng.uniform(flock.start_s, max(last_s - crossing_s, flock.start_s))
            heading = rng.uniform(0, 2 * np.pi)
            speed_mps = between(flock.airspeed_mps) * float(np.cos(heading))
            middle_cell = rng.uniform(0, scenario.radar.cells - 1)
            bird = Target(
                kind="bird",
                cell=middle_cell + speed_mps * crossing_s / 2 / scenario.radar.cell_spacing_m,
                scr_db=between(flock.scr_db),
                speed_mps=speed_mps,
                start_s=start_s,
                stop_s=start_s + crossing_s,
            )
            if scenario.antenna:  # it flies where the beam is, halfway through its crossing
                [bearing_deg] = scenario.antenna.bearing_at(np.array([start_s + crossing_s / 2]))
                bird = replace(bird, bearing_deg=float(bearing_deg))
            birds.append(bird)
    return birds


class Wings:
    """What multiplies a bird's echo. Its mean power is 1 in the middle of the beam."""

    def __init__(self, bird: Target, radar: Radar, rng: np.random.Generator) -> None:
        self._bird = bird
        radians_per_m = 2 * np.pi * radar.hz_per_mps
        self._beat_hz = float(np.exp(rng.uniform(*np.log(WINGBEAT_HZ), size=1)[0]))
        self._amplitude = rng.uniform(*WING_AMPLITUDE)
        self._stroke = rng.uniform(*WING_STROKE_M) * radians_per_m
        self._heave = rng.uniform(*BODY_HEAVE_M) * radians_per_m
        self._depth = rng.uniform(*MODULATION_DEPTH)

    def __call__(self, time_s: NDArray[np.float64]) -> NDArray[np.complex128]:
        bird = self._bird
        beat = np.sin(2 * np.pi * self._beat_hz * time_s)
        body = (1 + self._depth * beat) * np.exp(-1j * self._heave * beat)
        wings = self._amplitude * np.exp(1j * self._stroke * beat)
        power = 1 + self._depth**2 / 2 + self._amplitude**2
        if bird.stop_s >= NEVER_S:  # it flies along the beam
            return (body + wings) / power**0.5
        crossed = (time_s - bird.start_s) / (bird.stop_s - bird.start_s)
        return (body + wings) / power**0.5 * np.sin(np.pi * crossed.clip(0, 1))
