"""What a row of the table is, what it measures, and whether that is good enough."""

import math
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...stages.simulator.scenario import Scenario
from ..evaluate.records import Rate


class Figure(StrEnum):
    """docs/qualifying.md defines each. Some have a value for each target, or part of the swath."""

    PFA = "Pfa over the set one"
    EARLY_PFA = "early Pfa over the set one"
    ZONE_PFA = "zone's Pfa over the set one"
    BEARING_PFA = "bearing's Pfa over the set one"
    PD = "Pd"
    COLD_PD = "Pd from the start"
    PD_CHANGE = "Pd less the reference row's"
    PD_OVER_RIVAL = "Pd less the filter bank's"
    BEST_CHANNEL_PD = "Pd of the best single channel"
    PD_OVER_BEST_CHANNEL = "Pd less the best single channel's"
    FALSE_TRACKS = "false tracks"
    EXCESS_FALSE_TRACKS = "false tracks beyond the set rate's interval"
    FEWEST_TRACKS = "fewest tracks in a run"
    MOST_TRACKS = "most tracks in a run"
    HELD = "share of the time held"
    SPEED_ERROR = "speed error in m/s"
    RANGE_ERROR = "range error in cells"
    BEARING_ERROR = "bearing error in degrees"
    WORST_BEARING_ERROR = "worst bearing error in degrees"
    COURSE_ERROR = "worst course error in degrees"
    CONFIRMED_AFTER = "seconds to confirm"
    HALF_TRACKED_SCR = "SCR in dB at which half are tracked"
    BIRDS_REJECTED = "share of birds flagged or never confirmed"
    BOATS_AS_BIRDS = "share of tracked targets flagged as birds"
    EXCESS_AT_ZERO_DOPPLER = "detections at zero Doppler beyond chance"
    MEASURED_SCORE = "measured-data score"
    MATCHES_RIGHT = "share of AIS matches that are right"
    NAMED = "share of AIS vessels' lines that are matched rightly"
    ACCUSED = "share of AIS vessels' lines that are marked unmatched"
    MARKED = "share of the vessels with no AIS that are marked"
    MATCH = "correlation with a matched filter"


class Reading(msgspec.Struct, frozen=True):
    """`of` names a target or a zone. The value is None where there was nothing to measure."""

    figure: Figure
    value: float | None
    of: str = ""


class Bound(NamedTuple):
    """Holds for every reading of `figure`, or only for that `of` one target."""

    figure: Figure
    at_least: float = -math.inf
    at_most: float = math.inf
    of: str | None = None


class Outcome(msgspec.Struct, frozen=True):
    """`rival_pd` is the filter bank's, for each target, at the measured `pfa`."""

    readings: list[Reading] = []
    pfa: Rate | None = None
    pd: dict[str, float] = {}
    rival_pd: dict[str, float] = {}
    false_tracks: int | None = None
    skipped: str = ""
    error: str = ""
    cpu_s: float = 0.0


class Simulated(NamedTuple):
    """`runs` cold starts on as many seeds. `names` are those of the scenario's targets."""

    scenario: Scenario
    runs: int = 1
    names: tuple[str, ...] = ()


class Scanned(NamedTuple):
    """As `Simulated`, with an antenna that turns, and with `pfa` set."""

    scenario: Scenario
    runs: int = 1
    names: tuple[str, ...] = ()
    pfa: float = 1e-3


class Measured(NamedTuple):
    """`measure` is given the path of `file` in the folder of public data."""

    file: str
    measure: Callable[[Path], Outcome]


class Seeded(NamedTuple):
    """`measure` simulates scenes of its own, from the seed that it is given."""

    measure: Callable[[int], Outcome]


class Row(NamedTuple):
    """A row with a `reference` runs on that row's seeds, and its Pd is set against that row's."""

    name: str
    case: Simulated | Scanned | Seeded | Measured
    bounds: tuple[Bound, ...]
    reference: str | None = None


def pd_changes(outcome: Outcome, reference: Outcome) -> list[Reading]:
    return [
        Reading(Figure.PD_CHANGE, pd - reference.pd[name], name)
        for name, pd in outcome.pd.items()
        if name in reference.pd
    ]


def failures(bounds: tuple[Bound, ...], readings: list[Reading]) -> list[str]:
    """A sentence for each reading out of bounds. What could not be measured fails."""
    found = []
    for bound in bounds:
        bounded = [
            each for each in readings if each.figure == bound.figure and bound.of in (None, each.of)
        ]
        for reading in bounded or [Reading(bound.figure, None, bound.of or "")]:
            what = f"{reading.of}: {reading.figure}" if reading.of else reading.figure
            if reading.value is None:
                found.append(f"{what} could not be measured")
            elif reading.value < bound.at_least:
                found.append(f"{what} is {reading.value:.3g}, under {bound.at_least:.3g}")
            elif reading.value > bound.at_most:
                found.append(f"{what} is {reading.value:.3g}, over {bound.at_most:.3g}")
    return found
