"""How well a scan's tracks place their targets in the plane, and how faint a target they find."""

from typing import NamedTuple

import numpy as np

from ...stages.records.stream import turn_deg
from ...stages.simulator.scan.motion import path_of
from ...stages.simulator.scenario import Scenario, Target
from .bounds import Figure, Reading
from .tracks import Life

# A course is judged from this long after its target appears.
COURSE_AFTER_S = 60.0
# The bearing error is the one that this share of a track's lines is within.
MOST_LINES = 0.95


class Placing(NamedTuple):
    """One target in one run: each line's error while it is within the scan, in degrees."""

    confirmed_after_s: list[float]
    bearing_errors_deg: list[float]
    course_errors_deg: list[float]


def placing(lives: list[Life], target: Target, scenario: Scenario) -> Placing:
    """A line that has no course when it should counts as 180 degrees out."""
    lines = [line for life in lives for line in life if line.state == "confirmed"]
    time_s = np.array([line.time_s for line in lines])
    path = path_of(target, scenario.radar, time_s)
    within = (path.cell >= 0) & (path.cell <= scenario.radar.cells - 1)
    if scenario.antenna and scenario.antenna.sector_deg:
        first_deg, last_deg = scenario.antenna.sector_deg
        within &= (path.bearing_deg - first_deg) % 360 <= (last_deg - first_deg) % 360
    bearings_deg = np.array([line.bearing_deg for line in lines], float)
    courses_deg = np.array([line.course_deg for line in lines], float)
    course_errors_deg = np.nan_to_num(np.abs(turn_deg(courses_deg - path.course_deg)), nan=180)
    return Placing(
        [life[0].time_s - target.start_s for life in lives[:1]],
        np.abs(turn_deg(bearings_deg - path.bearing_deg))[within].tolist(),
        course_errors_deg[within & (time_s >= target.start_s + COURSE_AFTER_S)].tolist(),
    )


def placing_readings(runs: list[Placing], target: Target, name: str) -> list[Reading]:
    """Over all the runs. Only a target that is given a course has its course judged."""
    waits_s = [each for run in runs for each in run.confirmed_after_s]
    bearings_deg = [each for run in runs for each in run.bearing_errors_deg]
    courses_deg = [each for run in runs for each in run.course_errors_deg]
    usual_deg = float(np.quantile(bearings_deg, MOST_LINES)) if bearings_deg else None
    readings = [
        Reading(Figure.CONFIRMED_AFTER, max(waits_s, default=None), name),
        Reading(Figure.BEARING_ERROR, usual_deg, name),
        Reading(Figure.WORST_BEARING_ERROR, max(bearings_deg, default=None), name),
    ]
    if target.course_deg is not None:
        readings.append(Reading(Figure.COURSE_ERROR, max(courses_deg, default=None), name))
    return readings


def half_tracked_scr_db(scrs_db: list[float], tracked: list[bool]) -> float:
    """Spearman and Karber's estimate, from evenly spaced SCRs that run from none tracked to all."""
    levels_db = np.unique(scrs_db)
    shares = [np.mean(np.array(tracked)[np.array(scrs_db) == level]) for level in levels_db]
    step_db = levels_db[1] - levels_db[0]
    return float(levels_db[-1] + step_db * (0.5 - sum(shares)))
