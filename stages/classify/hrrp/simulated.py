"""Labelled looks at simulated vessels, formed as a run forms them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ....pipeline.config import Table
from ....pipeline.machine import cores
from ...features.range_profile import PROFILE_PULSES, range_profile
from ...records.stream import Samples
from ...simulator.run import simulate
from ...simulator.scenario import Radar, make_scenario
from ...simulator.vessels import DESIGNS, Vessel
from ..fleet.sightings import CENTRING_CELLS, Sighting
from ..settings import Hulls
from .dataset import Profiles
from .profiles import CELLS

LOOKS_PER_VESSEL = 4
# Towards broadside a profile shows the beam and not the length, and the classes merge.
MAX_ASPECT_DEG = 55.0
SEAS = ("calm", "swell", "moderate", "rough", "spiky")
SEA_SECONDS = 30.0
LOOKS_PER_SIGHTING = 2


def _clutter(table: Table) -> list[Samples]:
    """Samples of one sea, of unit power, in pieces of one look each."""
    scenario = make_scenario(table)
    level = np.sqrt(1 + 10 ** (scenario.sea[0].cnr_db / 10))
    return [block.samples[:PROFILE_PULSES] / level for block in simulate(scenario)][:-1]


def simulated_profiles(
    counts: Sequence[int],
    seed: int = 0,
    cell_spacing_m: float = 1.0,
    advance: Callable[[int], object] = lambda looks: None,
) -> Profiles:
    """`counts` looks at each class's plain design, a few to a vessel, away from the beam."""
    rng = np.random.default_rng(seed)
    radar = {"cells": CELLS, "cell_spacing_m": cell_spacing_m}
    scenarios = [
        {
            "seconds": SEA_SECONDS,
            "seed": int(rng.integers(1 << 32)),
            "radar": radar,
            "sea": [{"state": sea}],
        }
        for sea in SEAS * (1 + min(sum(counts) // 600, 40))
    ]
    with ThreadPoolExecutor(cores()) as pool:
        clutter = [each for sea in pool.map(_clutter, scenarios) for each in sea]
    radar = make_scenario({"radar": radar}).radar
    time_s = np.arange(PROFILE_PULSES) / radar.prf_hz
    values = []
    labels = []
    groups = []
    for (kind, design), count in zip(DESIGNS.items(), counts, strict=True):
        for first in range(0, count, LOOKS_PER_VESSEL):
            vessel = Vessel(kind, rng)
            scr_db = rng.uniform(*design.scr_db)
            for _ in range(min(LOOKS_PER_VESSEL, count - first)):
                aspect_deg = rng.uniform(-MAX_ASPECT_DEG, MAX_ASPECT_DEG) + rng.choice([0, 180])
                wide = np.arange(-CELLS // 2, 3 * CELLS // 2, dtype=float)
                echo = vessel.echo(
                    aspect_deg, time_s + rng.uniform(0, 1000), CELLS / 2 + rng.random(), wide, radar
                )
                # A track sits on the echo's centre of power, give or take.
                power = range_profile(echo) ** 2
                start = round(wide @ power / power.sum() + rng.normal(0, CENTRING_CELLS))
                sea = np.roll(clutter[rng.integers(len(clutter))], rng.integers(CELLS), 1)
                level = 10 ** ((scr_db + rng.normal(0, 2)) / 20)
                values.append(
                    range_profile((sea + level * echo[:, start:][:, :CELLS]).astype(np.complex64))
                )
                labels.append(kind)
                groups.append(f"{kind} {first // LOOKS_PER_VESSEL}")
                advance(1)
    return Profiles(np.array(values), np.array(labels), np.array(groups), cell_spacing_m, True)


def fleet_profiles(
    counts: Sequence[int],
    hulls: Hulls,
    seed: int = 0,
    cell_spacing_m: float = 1.0,
    advance: Callable[[int], object] = lambda looks: None,
) -> Profiles:
    """`counts` looks at each class, at all aspects. A vessel's looks share one, as a track's do."""
    rng = np.random.default_rng(seed)
    radar = Radar(cell_spacing_m=cell_spacing_m)
    rows = []
    for kind, count in zip(DESIGNS, counts, strict=True):
        for first in range(0, count, LOOKS_PER_SIGHTING):
            sighting = Sighting(kind, hulls, radar, rng)
            for _ in range(min(LOOKS_PER_SIGHTING, count - first)):
                rows.append((sighting.profile(), kind, f"{kind} {first}", sighting.aspect_deg))
                advance(1)
    values, labels, groups, aspect_deg = map(np.array, zip(*rows, strict=True))
    return Profiles(values, labels, groups, cell_spacing_m, True, aspect_deg=aspect_deg)
