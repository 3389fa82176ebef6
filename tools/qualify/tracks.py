"""What became of each target's and each bird's tracks in a run."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...stages.records.results import TrackReport
from ...stages.records.truth import Presence
from ...stages.simulator.radar import Radar
from ...stages.simulator.scenario import Target
from ..evaluate.against_truth import tracks_by_target
from .detector import is_flagged_as_bird

# A track this many cells from a target is that target's.
GUARD_CELLS = 2

# The reports of one track, from its confirmation to its end.
Life = list[TrackReport]


class Following(NamedTuple):
    """How one target was followed. The errors are None if it never had a confirmed track."""

    tracks: int
    held: float
    speed_error_mps: float | None
    range_error_cells: float | None
    called_bird: bool


def lives_by_target(reports: list[TrackReport], truth: list[Presence]) -> dict[str, list[Life]]:
    """By the truth's names. False tracks go under ''."""
    lives: dict[int, Life] = defaultdict(list)
    for report in reports:
        if report.state != "tentative":
            lives[report.track].append(report)
    matched = tracks_by_target(reports, truth, GUARD_CELLS)
    return {name: [lives[track] for track in tracks] for name, tracks in matched.items()}


def share_held(lives: list[Life], start_s: float, stop_s: float) -> float:
    """Of the time from `start_s` to `stop_s`, with at least one of these tracks confirmed."""
    time_s = np.linspace(start_s, stop_s, 1000)
    held = np.zeros(len(time_s), bool)
    for life in lives:
        held |= (time_s >= life[0].time_s) & (time_s <= life[-1].time_s)
    return float(held.mean())


def is_flagged(life: Life) -> bool:
    return any(map(is_flagged_as_bird, life))


def following(
    lives: list[Life], target: Target, radar: Radar, start_s: float, stop_s: float
) -> Following:
    """The share held is that of the span from `start_s` to `stop_s`."""
    reports = [report for life in lives for report in life if report.state == "confirmed"]
    speeds_mps = [report.speed_mps for report in reports if report.speed_mps is not None]
    start_m = radar.first_range_m + target.cell * radar.cell_spacing_m
    range_errors_m = [
        report.range_m - (start_m - target.speed_mps * (report.time_s - target.start_s))
        for report in reports
        if report.range_m is not None
    ]
    speed_error_mps = range_error_cells = None
    if speeds_mps:
        speed_error_mps = abs(float(np.median(speeds_mps)) - target.speed_mps)
    if range_errors_m:
        range_error_cells = float(np.median(np.abs(range_errors_m))) / radar.cell_spacing_m
    return Following(
        tracks=len(lives),
        held=share_held(lives, start_s, stop_s),
        speed_error_mps=speed_error_mps,
        range_error_cells=range_error_cells,
        called_bird=any(map(is_flagged, lives)),
    )
