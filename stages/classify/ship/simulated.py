"""ISAR chips of simulated vessels, formed as a run forms them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...features.pulse_history import DWELL_CELLS, DWELL_S, PulseHistory, dwell_pulses
from ...simulator.run import simulate
from ...simulator.scenario import Radar, make_scenario
from ...simulator.vessels import ALL_DESIGNS
from ..fleet.sightings import CENTRING_CELLS, Sighting
from ..hrrp.simulated import SEAS, random_aspect_deg
from ..settings import Hulls
from .isar import form_image

CHIPS_PER_VESSEL = 2
MAX_SPEED_MPS = 8.0
DOPPLER_ERROR_HZ = 8.0
# This share of the varied vessels is plain, so that a model also knows the scenarios' vessels.
PLAIN_SHARE = 0.05


class SimulatedChip(NamedTuple):
    image: NDArray[np.uint8]
    aspect_deg: float


def random_target(
    kind: str, rng: np.random.Generator, hulls: Hulls = "plain"
) -> dict[str, float | str]:
    """A scenario's table for one vessel of that kind, but for its cell."""
    design = ALL_DESIGNS[kind]
    aspect_deg = random_aspect_deg(hulls, rng)
    speed_mps = rng.uniform(0, MAX_SPEED_MPS) * np.cos(np.radians(aspect_deg))
    return {
        "kind": kind,
        "length_m": float(np.exp(rng.uniform(*np.log(design.length_m)))),
        "scr_db": rng.uniform(*design.scr_db),
        "aspect_deg": aspect_deg,
        "speed_mps": 0.0 if kind == "buoy" else float(speed_mps),
    }


def chips_with_aspects(
    kind: str, rng: np.random.Generator, radar: Radar, hulls: Hulls = "plain"
) -> Iterator[SimulatedChip]:
    """Chips of one vessel, drawn at random with its aspect, speed and sea. A plain one has two."""
    if hulls == "unseen" or (hulls == "varied" and rng.random() > PLAIN_SHARE):
        sighting = Sighting(kind, hulls, radar, rng)
        yield SimulatedChip(sighting.chip(), sighting.aspect_deg)
        return
    cells = DWELL_CELLS + 64
    scenario = make_scenario(
        {
            "seconds": DWELL_S * CHIPS_PER_VESSEL,
            "seed": int(rng.integers(1 << 32)),
            "radar": {
                "cells": cells,
                "cell_spacing_m": radar.cell_spacing_m,
                "rf_ghz": radar.rf_ghz,
            },
            "sea": [{"state": str(rng.choice(SEAS))}],
            "target": [random_target(kind, rng, hulls) | {"cell": cells / 2 + rng.random()}],
        }
    )
    radar = scenario.radar
    samples = np.concatenate([each.samples for each in simulate(scenario)])
    pulses = dwell_pulses(radar.prf_hz)
    history = PulseHistory(pulses)
    history.add(0, [samples])
    for stop in range(pulses, len(samples) + 1, pulses):
        # A track sits on the echo's centre of power, and at its Doppler, give or take.
        power = (np.abs(samples[stop - pulses // 4 : stop]) ** 2).mean(0)
        cell = np.average(np.arange(cells), weights=power * (power > power.max() / 30))
        doppler_hz = scenario.target[0].speed_mps * radar.hz_per_mps
        image = form_image(
            history.dwell(stop, round(rng.normal(cell, CENTRING_CELLS))),
            radar.stream(),
            rng.normal(doppler_hz, DOPPLER_ERROR_HZ),
        )
        yield SimulatedChip(image, scenario.target[0].aspect_deg)


def simulated_chips(
    kind: str, rng: np.random.Generator, radar: Radar, hulls: Hulls = "plain"
) -> Iterator[NDArray[np.uint8]]:
    return (chip.image for chip in chips_with_aspects(kind, rng, radar, hulls))
