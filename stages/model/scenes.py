"""Random simulated seas, for a model that has yet to see the user's own."""

from collections.abc import Iterator

import numpy as np

from ..features.extractor import Extractor
from ..features.windows import Windows
from ..records.stream import Samples, Stream
from ..simulator.run import simulate
from ..simulator.scenario import Radar, Scenario, Sea
from .examples import Patch

CELLS, WINDOWS = 32, 4
# Real receivers have steady tones in every cell, and other radars put in single pulses.
SPUR_SHARE, INTERFERENCE_SHARE = 0.2, 0.1


def scene_stream(prf_hz: float) -> Stream:
    return Radar(cells=CELLS, prf_hz=prf_hz).stream()


def _random_scenario(prf_hz: float, window: int, rng: np.random.Generator) -> Scenario:
    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    width_mps, upwind = between(0.16, 0.75), float(rng.choice([-1, 1]))
    sea = Sea(
        cnr_db=rng.uniform(-5, 42),
        shape=between(0.2, 8),
        doppler_mps=upwind * width_mps * abs(rng.normal(0, 2.2)),
        width_mps=width_mps,
        swell_period_s=rng.uniform(3.5, 12),
        swell_mps=width_mps * between(0.25, 0.9),
        facet_share=rng.uniform(0, 0.65),
        spike_share=between(0.01, 0.4) * (rng.random() < 0.8),
        spike_db=rng.uniform(-2, 18),
        spike_mps=upwind * width_mps * between(0.8, 3.5),
    )
    radar = Radar(
        cells=CELLS, prf_hz=prf_hz, resolution_cells=rng.uniform(0.7, 2), first_range_m=3000
    )
    return Scenario((sea,), (), radar, WINDOWS * window / prf_hz, int(rng.integers(1 << 32)))


def _spur(pulses: int, rng: np.random.Generator) -> Samples:
    turns = 0.0 if rng.random() < 0.4 else rng.random()
    tone = 10 ** (rng.uniform(-22, 0) / 20) * np.exp(2j * np.pi * turns * np.arange(pulses))
    return tone.astype(np.complex64)[:, None]


def simulated_patches(
    extractor: Extractor, windows: int, rng: np.random.Generator, impaired: bool
) -> Iterator[Patch]:
    """At least `windows` clutter windows, from a new sea every few."""
    window = extractor.settings.window
    for _ in range(-(-windows // (CELLS * WINDOWS))):
        cutter = Windows(window, window, extractor.layout)
        spur = _spur(window, rng) if impaired and rng.random() < SPUR_SHARE else 0
        for block in simulate(_random_scenario(extractor.prf_hz, window, rng)):
            for _, samples in cutter.push(block):
                samples = samples + spur
                if impaired and rng.random() < INTERFERENCE_SHARE:
                    burst = rng.standard_normal((CELLS, 2)) @ [1, 1j]
                    samples[rng.integers(window)] += 10 ** rng.uniform(0.5, 2) * burst
                yield Patch(samples, np.ones(CELLS, bool))
