"""Twenty vessels in a scanned sector, and how well their tracks were matched with their AIS."""

import cmath
import math
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...stages.records.results import TrackReport
from ...stages.simulator.ais.settings import Reception, Transponder
from ...stages.simulator.scan.antenna import Antenna
from ...stages.simulator.scan.motion import path_of
from ...stages.simulator.scenario import Radar, Scenario, Target, load_scenario

SECONDS = 180.0
RADAR = Radar(
    cells=192,
    first_range_m=2000.0,
    falloff_exponent=0.0,
    site=(50.33, -4.15),
    start_time=datetime(2024, 6, 1, 12, tzinfo=UTC),
)
ANTENNA = Antenna(beamwidth_deg=1.5, sector_deg=(165.0, 195.0), rate_deg_per_s=4.0)
# Each group is one vessel or two abreast: class A, class B, or - for none.
GROUPS = ("AA", "AB", "BB", "A-", "B-", "A", "A", "A", "A", "B", "B", "B", "B", "-", "-")
# The groups start out this far apart, in range or across it, at the middle of the run.
CLEAR_M = 300.0
# A line further than this from every vessel is of a false track.
OWN_M = 120.0


class Matches(NamedTuple):
    """Counts of confirmed tracks' lines, and then of the vessels with no AIS.

    Of the lines of vessels that send AIS, some are `named` rightly and some are `accused` of having
    none. A vessel is `marked` if most of its lines say unmatched.
    """

    matched: int
    named: int
    sending: int
    accused: int
    dark: int
    marked: int


def fleet(seed: int, abreast_m: tuple[float, float] = (90.0, 150.0)) -> Scenario:
    """The radar reads 25 m long and a degree high. AIS is up to 10 s late, and a tenth is lost."""
    rng = np.random.default_rng([seed, 17])
    middles: list[complex] = []
    targets: list[Target] = []
    for number, group in enumerate(GROUPS):
        middles.append(middle := _clear_place(middles, rng))
        course_rad = rng.uniform(0, 2 * math.pi)
        at_anchor = len(group) == 1 and number % 4 == 0
        speed_mps = 0.0 if at_anchor else rng.uniform(1.5, 5.0)
        turn_deg_per_s = 0.0 if at_anchor or len(group) == 2 else rng.uniform(-0.4, 0.4)
        start = middle - cmath.rect(speed_mps * SECONDS / 2, course_rad)
        beside = cmath.rect(rng.uniform(*abreast_m), course_rad + math.pi / 2)
        for place, station in zip((start, start + beside), group, strict=False):
            vessel = Target(
                "boat",
                cell=(abs(place) - RADAR.first_range_m) / RADAR.cell_spacing_m,
                scr_db=rng.uniform(10, 16),
                bearing_deg=math.degrees(cmath.phase(place)) % 360,
                course_deg=math.degrees(course_rad),
                ground_speed_mps=speed_mps,
                turn_deg_per_s=turn_deg_per_s,
            )
            targets.append(_equipped(vessel, station, 235_000_000 + len(targets), rng))
    return Scenario(
        sea=load_scenario("moderate").sea,
        target=tuple(targets),
        radar=RADAR,
        seconds=SECONDS,
        seed=seed,
        antenna=ANTENNA,
        ais=Reception(delay_s=(0.2, 10.0), range_bias_m=25.0, bearing_bias_deg=1.0),
    )


def matches_in(reports: list[TrackReport], scenario: Scenario) -> Matches:
    """Each line belongs to the vessel that is truly nearest."""
    lines = [each for each in reports if each.state == "confirmed"]
    time_s = np.array([line.time_s for line in lines])
    places = np.array(
        [cmath.rect(line.range_m or 0, math.radians(line.bearing_deg or 0)) for line in lines]
    )
    paths = [path_of(target, scenario.radar, time_s) for target in scenario.target]
    apart_m = np.abs([path.north_m + 1j * path.east_m - places for path in paths])
    by_vessel: dict[int, list[TrackReport]] = defaultdict(list)
    for line, distances_m in zip(lines, apart_m.T, strict=True):
        if distances_m.min() < OWN_M:
            by_vessel[int(distances_m.argmin())].append(line)
    named = sending = accused = dark = marked = 0
    for number, target in enumerate(scenario.target):
        own = by_vessel[number]
        unmatched = sum(line.ais == "unmatched" for line in own)
        if target.ais:
            named += sum(line.mmsi == target.ais.mmsi for line in own)
            sending += len(own)
            accused += unmatched
        else:
            dark += 1
            marked += unmatched > len(own) / 2
    matched = sum(line.ais == "matched" for line in lines)
    return Matches(matched, named, sending, accused, dark, marked)


def _clear_place(taken: list[complex], rng: np.random.Generator) -> complex:
    """As north + j east, well inside the swath and the sector."""
    while True:
        place = cmath.rect(rng.uniform(2450, 4450), math.radians(rng.uniform(170, 190)))
        if all(abs(place - other) > CLEAR_M for other in taken):
            return place


def _equipped(vessel: Target, station: str, mmsi: int, rng: np.random.Generator) -> Target:
    match station:
        case "A":
            transponder = Transponder(mmsi, f"SHIP {mmsi % 100}", 70, "class_a", antenna_share=0.85)
            return replace(vessel, ais=transponder, length_m=rng.uniform(20, 80))
        case "B":
            return replace(vessel, ais=Transponder(mmsi, f"YACHT {mmsi % 100}", 36, "class_b"))
        case _:
            return vessel
