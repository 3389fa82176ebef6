"""Twenty vessels in a scanned sector, and how well their tracks were matched with their AIS."""

import cmath
import math
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ...stages.assembly.settings import load_settings
from ...stages.ingest.readers.simulated import simulated_recording
from ...stages.records.results import TrackReport
from ...stages.simulator.ais.sending import write_log
from ...stages.simulator.ais.settings import Reception, Transponder
from ...stages.simulator.ais.truth import lines_by_target
from ...stages.simulator.radar import Radar
from ...stages.simulator.scan.antenna import Antenna
from ...stages.simulator.scenario import Scenario, Target, load_scenario
from ..in_process import run_detector
from .bounds import Figure, Outcome, Reading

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


def fleet(
    seed: int, abreast_m: tuple[float, float] = (90.0, 150.0), askew_deg: float = 30.0
) -> Scenario:
    """The radar reads 25 m long and a degree high. AIS is up to 10 s late, and a tenth is lost.

    Vessels abreast are short, and head within `askew_deg` of straight across the beam, so that the
    radar can part them in range. Two that share a range and a beam give only one track.
    """
    rng = np.random.default_rng([seed, 17])
    middles: list[complex] = []
    targets: list[Target] = []
    for number, group in enumerate(GROUPS):
        middles.append(middle := _clear_place(middles, rng))
        course_rad = rng.uniform(0, 2 * math.pi)
        if len(group) == 2:
            across_deg = rng.choice([-90, 90]) + rng.uniform(-askew_deg, askew_deg)
            course_rad = cmath.phase(middle) + math.radians(across_deg)
        length_m = rng.uniform(15, 30) if len(group) == 2 else rng.uniform(20, 120)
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
                course_deg=math.degrees(course_rad) % 360,
                ground_speed_mps=speed_mps,
                turn_deg_per_s=turn_deg_per_s,
            )
            targets.append(_equipped(vessel, station, 235_000_000 + len(targets), length_m))
    return Scenario(
        sea=load_scenario("moderate").sea,
        target=tuple(targets),
        radar=RADAR,
        seconds=SECONDS,
        seed=seed,
        antenna=ANTENNA,
        ais=Reception(delay_s=(0.2, 10.0), range_bias_m=25.0, bearing_bias_deg=1.0),
    )


def run_fleet(seed: int, runs: int) -> Outcome:
    """Shares are of confirmed tracks' lines. A vessel is marked if most of its lines are."""
    matched = named = sending = accused = 0
    marked = []
    for run in range(runs):
        scenario = fleet((seed << 8) + run)
        tracks = tracks_in(scenario)
        matched += sum(line.ais == "matched" and line.state == "confirmed" for line in tracks)
        for target, lines in zip(scenario.target, lines_by_target(tracks, scenario), strict=True):
            unmatched = sum(line.ais == "unmatched" for line in lines)
            if target.ais:
                named += sum(line.mmsi == target.ais.mmsi for line in lines)
                sending += len(lines)
                accused += unmatched
            else:
                marked.append(unmatched > len(lines) / 2)
    return Outcome(
        [
            Reading(Figure.MATCHES_RIGHT, named / max(matched, 1)),
            Reading(Figure.NAMED, named / max(sending, 1)),
            Reading(Figure.ACCUSED, accused / max(sending, 1)),
            Reading(Figure.MARKED, sum(marked) / len(marked)),
        ]
    )


def tracks_in(scenario: Scenario) -> list[TrackReport]:
    with tempfile.TemporaryDirectory() as folder:
        write_log(scenario, log := Path(folder) / "fleet.nmea")
        settings = load_settings(ais={"source": str(log)})
        return run_detector(simulated_recording(scenario), settings).tracks


def _clear_place(taken: list[complex], rng: np.random.Generator) -> complex:
    """As north + j east, well inside the swath and the sector."""
    while True:
        place = cmath.rect(rng.uniform(2450, 4450), math.radians(rng.uniform(170, 190)))
        if all(abs(place - other) > CLEAR_M for other in taken):
            return place


def _equipped(vessel: Target, station: str, mmsi: int, length_m: float) -> Target:
    match station:
        case "A":
            transponder = Transponder(mmsi, f"SHIP {mmsi % 100}", 70, "class_a", antenna_share=0.85)
            return replace(vessel, ais=transponder, length_m=length_m)
        case "B":
            return replace(vessel, ais=Transponder(mmsi, f"YACHT {mmsi % 100}", 36, "class_b"))
        case _:
            return vessel
