"""Labelled looks at simulated vessels, formed as a run forms them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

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
from .profiles import CELLS, Floats

LOOKS_PER_VESSEL = 4
# Towards broadside a profile shows the beam and not the length, and the classes merge.
MAX_ASPECT_DEG = 55.0
SEAS = ("calm", "swell", "moderate", "rough", "spiky")
SEA_SECONDS = 30.0
LOOKS_PER_SIGHTING = 2
# One in this many varied looks is a plain one, so that a model also knows the scenarios' vessels.
PLAIN_EVERY = 7
# This share of those is at any aspect, so that a scenario's sea does not rule the beam out.
ANY_ASPECT_SHARE = 0.5


class _Look(NamedTuple):
    profile: Floats
    kind: str
    vessel: str
    aspect_deg: float


def _clutter(table: Table) -> list[Samples]:
    """Samples of one sea, of unit power, in pieces of one look each."""
    scenario = make_scenario(table)
    level = np.sqrt(1 + 10 ** (scenario.sea[0].cnr_db / 10))
    return [block.samples[:PROFILE_PULSES] / level for block in simulate(scenario)][:-1]


def random_aspect_deg(hulls: Hulls, rng: np.random.Generator) -> float:
    """For a plain vessel among those `hulls`."""
    anywhere = hulls == "varied" and rng.random() < ANY_ASPECT_SHARE
    most_deg = 90 if anywhere else MAX_ASPECT_DEG
    return rng.uniform(-most_deg, most_deg) + 180 * int(rng.integers(2))


def _plain_looks(
    counts: Sequence[int], hulls: Hulls, seed: int, cell_spacing_m: float
) -> Iterator[_Look]:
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
    for (kind, design), count in zip(DESIGNS.items(), counts, strict=True):
        for first in range(0, count, LOOKS_PER_VESSEL):
            vessel = Vessel(kind, rng)
            scr_db = rng.uniform(*design.scr_db)
            for _ in range(min(LOOKS_PER_VESSEL, count - first)):
                aspect_deg = random_aspect_deg(hulls, rng)
                wide = np.arange(-CELLS // 2, 3 * CELLS // 2, dtype=float)
                echo = vessel.echo(
                    aspect_deg, time_s + rng.uniform(0, 1000), CELLS / 2 + rng.random(), wide, radar
                )
                # A track sits on the echo's centre of power, give or take.
                power = range_profile(echo) ** 2
                start = round(wide @ power / power.sum() + rng.normal(0, CENTRING_CELLS))
                sea = np.roll(clutter[rng.integers(len(clutter))], rng.integers(CELLS), 1)
                level = 10 ** ((scr_db + rng.normal(0, 2)) / 20)
                samples = (sea + level * echo[:, start:][:, :CELLS]).astype(np.complex64)
                name = f"{kind} {first // LOOKS_PER_VESSEL}"
                yield _Look(range_profile(samples), kind, name, aspect_deg)


def _fleet_looks(
    counts: Sequence[int], hulls: Hulls, seed: int, cell_spacing_m: float
) -> Iterator[_Look]:
    """A vessel's looks share one aspect, as a track's do."""
    rng = np.random.default_rng(seed)
    radar = Radar(cell_spacing_m=cell_spacing_m)
    for kind, count in zip(DESIGNS, counts, strict=True):
        for first in range(0, count, LOOKS_PER_SIGHTING):
            sighting = Sighting(kind, hulls, radar, rng)
            for _ in range(min(LOOKS_PER_SIGHTING, count - first)):
                yield _Look(
                    sighting.profile(), kind, f"{hulls} {kind} {first}", sighting.aspect_deg
                )


def _gathered(
    looks: Iterator[_Look], cell_spacing_m: float, advance: Callable[[int], object]
) -> Profiles:
    rows = []
    for look in looks:
        rows.append(look)
        advance(1)
    values, labels, groups, aspect_deg = map(np.array, zip(*rows, strict=True))
    return Profiles(values, labels, groups, cell_spacing_m, True, aspect_deg=aspect_deg)


def simulated_profiles(
    counts: Sequence[int],
    seed: int = 0,
    cell_spacing_m: float = 1.0,
    advance: Callable[[int], object] = lambda looks: None,
) -> Profiles:
    """`counts` looks at each class's plain design, a few to a vessel, away from the beam."""
    found = _gathered(_plain_looks(counts, "plain", seed, cell_spacing_m), cell_spacing_m, advance)
    return found._replace(aspect_deg=None)


def fleet_profiles(
    counts: Sequence[int],
    hulls: Hulls,
    seed: int = 0,
    cell_spacing_m: float = 1.0,
    advance: Callable[[int], object] = lambda looks: None,
) -> Profiles:
    """`counts` looks at each class, at all aspects."""
    plain = [count // PLAIN_EVERY if hulls == "varied" else 0 for count in counts]
    looks = _fleet_looks(np.subtract(counts, plain).tolist(), hulls, seed, cell_spacing_m)
    if any(plain):
        looks = chain(looks, _plain_looks(plain, hulls, seed, cell_spacing_m))
    return _gathered(looks, cell_spacing_m, advance)
