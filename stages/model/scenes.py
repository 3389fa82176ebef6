"""Random simulated seas, for a model that has yet to see the user's own."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ..features.bands import ASSUMED_GHZ, Band
from ..features.extractor import Extractor
from ..features.windows import Windows
from ..records.stream import Samples, Stream
from ..records.window import Window
from ..simulator.radar import Radar
from ..simulator.run import simulate
from ..simulator.scenario import Birds, Rain, Scenario, Sea
from .examples import Patch

CELLS, WINDOWS = 32, 4
# Real receivers have steady tones in every cell, and other radars put in single pulses.
SPUR_SHARE, INTERFERENCE_SHARE = 0.2, 0.1
# Shares of the seas that are wholly and partly Walker's, and that have bursts, rain and birds.
WALKER_SHARE, MIXED_SHARE = 0.35, 0.15
BURST_SHARE, RAIN_SHARE, BIRD_SHARE = 0.6, 0.1, 0.05
PRFS_HZ = (500.0, 20_000.0)
# A PRF suits a carrier from this many hertz for each gigahertz: that holds 3 m/s either way.
LEAST_HZ_PER_GHZ = 45.0
# Most short windows are the dwells of a slow scan, and this share those of a quick one.
SHORT_WINDOWS_S, BRIEF_WINDOWS_S, BRIEF_SHARE = (0.16, 0.45), (0.02, 0.16), 0.25


def scene_stream(prf_hz: float, rf_ghz: float = ASSUMED_GHZ) -> Stream:
    return Radar(cells=CELLS, prf_hz=prf_hz, rf_ghz=rf_ghz).stream()


def _between(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_stream(band: Band, rng: np.random.Generator) -> Stream:
    """Any carrier of the band, and any PRF. Low ones, which are commoner and cheaper, come more."""
    rf_ghz = rng.triangular(band.lowest_ghz, band.usual_ghz, band.highest_ghz)
    lowest_hz = min(max(PRFS_HZ[0], LEAST_HZ_PER_GHZ * rf_ghz), PRFS_HZ[1])
    prf_hz = lowest_hz * (PRFS_HZ[1] / lowest_hz) ** (rng.random() ** 4)
    return scene_stream(round(prf_hz, -1), rf_ghz)


def random_short_window_s(rng: np.random.Generator) -> float:
    if rng.random() < BRIEF_SHARE:
        return _between(*BRIEF_WINDOWS_S, rng)
    return rng.uniform(*SHORT_WINDOWS_S)


def _plain_scenario(extractor: Extractor, rng: np.random.Generator) -> Scenario:
    """Ripples, facets and spikes."""
    width_mps, upwind = _between(0.16, 0.75, rng), float(rng.choice([-1, 1]))
    sea = Sea(
        cnr_db=rng.uniform(-5, 42),
        shape=_between(0.2, 8, rng),
        doppler_mps=upwind * width_mps * abs(rng.normal(0, 2.2)),
        width_mps=width_mps,
        swell_period_s=rng.uniform(3.5, 12),
        swell_mps=width_mps * _between(0.25, 0.9, rng),
        facet_share=rng.uniform(0, 0.65),
        spike_share=_between(0.01, 0.4, rng) * (rng.random() < 0.8),
        spike_db=rng.uniform(-2, 18),
        spike_mps=upwind * width_mps * _between(0.8, 3.5, rng),
    )
    radar = Radar(
        cells=CELLS,
        prf_hz=extractor.prf_hz,
        rf_ghz=extractor.rf_ghz,
        resolution_cells=rng.uniform(0.7, 2),
        first_range_m=3000,
    )
    seconds = WINDOWS * extractor.settings.window / extractor.prf_hz
    return Scenario((sea,), (), radar, seconds, int(rng.integers(1 << 32)))


def _with_walker(sea: Sea, share: float, rng: np.random.Generator) -> Sea:
    upwind = float(np.sign(sea.spike_mps))
    return replace(
        sea,
        walker_share=share,
        shape=_between(0.4, 10, rng),
        doppler_mps=upwind * rng.uniform(0.1, 0.9),
        width_mps=_between(0.12, 0.45, rng),
        swell_mps=_between(0.08, 0.5, rng),
        whitecap_share=_between(0.01, 0.7, rng),
        whitecap_mps=upwind * rng.uniform(0.8, 2.6),
        whitecap_width_mps=_between(0.3, 1.0, rng),
    )


def _with_bursts(sea: Sea, rng: np.random.Generator) -> Sea:
    """More often than on most seas, since the trees need many to learn their edges from."""
    longest_s = rng.uniform(0.15, 0.45)
    return replace(
        sea,
        bursts_per_s=_between(0.01, 0.2, rng),
        burst_db=rng.uniform(2, 17),
        burst_spread_db=rng.uniform(1, 5),
        burst_mps=float(np.sign(sea.spike_mps)) * rng.uniform(0.9, 3.0),
        burst_spread_mps=rng.uniform(0.1, 0.5),
        burst_acceleration_mps2=_between(0.3, 3, rng),
        burst_shortest_s=longest_s * rng.uniform(0.2, 0.5),
        burst_longest_s=longest_s,
        burst_flatness=1.0 if rng.random() < 0.6 else _between(1, 6, rng),
    )


def _shower(sea: Sea, rng: np.random.Generator) -> Rain:
    edge, beyond = rng.uniform(-CELLS, CELLS), rng.random() < 0.5
    return Rain(
        over_sea_db=rng.uniform(-15, 15),
        speed_mps=float(np.sign(sea.spike_mps)) * rng.uniform(-3, 14),  # mostly with the wind
        width_mps=_between(0.4, 2, rng),
        first_cell=max(edge, 0) if beyond else 0,
        last_cell=CELLS if beyond else CELLS - edge,
    )


def _varied(scenario: Scenario, impaired: bool, rng: np.random.Generator) -> Scenario:
    """With Walker's sea, bursts, rain or birds, or none of them."""
    sea, draw = scenario.sea[0], rng.random()
    if draw < WALKER_SHARE + MIXED_SHARE:
        sea = _with_walker(sea, 1.0 if draw < WALKER_SHARE else rng.random(), rng)
    if rng.random() < BURST_SHARE:
        sea = _with_bursts(sea, rng)
    rain = (_shower(sea, rng),) if rng.random() < RAIN_SHARE else ()
    birds = (Birds(count=1),) if impaired and rng.random() < BIRD_SHARE else ()
    return replace(scenario, sea=(sea,), rain=rain, birds=birds)


def random_scenario(extractor: Extractor, impaired: bool, rng: np.random.Generator) -> Scenario:
    """A sea of CELLS cells, for WINDOWS windows."""
    scenario = _plain_scenario(extractor, rng)
    if extractor.settings.has_bank:  # the other features cannot tell a burst from a target
        return _varied(scenario, impaired, rng)
    return scenario


def _spur(pulses: int, rng: np.random.Generator) -> Samples:
    turns = 0.0 if rng.random() < 0.4 else rng.random()
    tone = 10 ** (rng.uniform(-22, 0) / 20) * np.exp(2j * np.pi * turns * np.arange(pulses))
    return tone.astype(np.complex64)[:, None]


def simulated_patches(
    extractor: Extractor, windows: int, rng: np.random.Generator, impaired: bool
) -> Iterator[Patch]:
    """At least `windows` clutter windows, from a new sea every few.

    `impaired` adds what cannot always be told from a target: spurs, interference and birds.
    """
    window = extractor.settings.window
    for _ in range(-(-windows // (CELLS * WINDOWS))):
        cutter = Windows(window, extractor.layout)
        spur = _spur(window, rng) if impaired and rng.random() < SPUR_SHARE else 0
        for block in simulate(random_scenario(extractor, impaired, rng)):
            starts = range(block.pulse // window * window, block.stop - window + 1, window)
            for _, samples in cutter.push(block, (Window(start, window) for start in starts)):
                samples = samples + spur
                if impaired and rng.random() < INTERFERENCE_SHARE:
                    burst = rng.standard_normal((CELLS, 2)) @ [1, 1j]
                    samples[rng.integers(window)] += 10 ** rng.uniform(0.5, 2) * burst
                yield Patch(samples, np.ones(CELLS, bool))
