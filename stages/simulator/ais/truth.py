"""Which simulated vessel each line of a track truly belongs to."""

from collections import defaultdict

import numpy as np

from ...records.results import TrackReport
from ..scan.motion import path_of
from ..scenario import Scenario

# Distances are averaged over this time either way, and a line with no vessel this near is false.
AROUND_S, OWN_M = 10.0, 120.0


def lines_by_target(reports: list[TrackReport], scenario: Scenario) -> list[list[TrackReport]]:
    """The confirmed lines that are nearest to each target, in the scenario's order."""
    by_track: dict[int, list[TrackReport]] = defaultdict(list)
    for report in reports:
        if report.state == "confirmed":
            by_track[report.track].append(report)
    found: list[list[TrackReport]] = [[] for _ in scenario.target]
    for lines in by_track.values():
        time_s, range_m, bearing_deg = np.array(
            [(line.time_s, line.range_m, line.bearing_deg) for line in lines], float
        ).T
        places = range_m * np.exp(1j * np.radians(bearing_deg))
        paths = [path_of(target, scenario.radar, time_s) for target in scenario.target]
        apart_m = np.abs([path.north_m + 1j * path.east_m - places for path in paths])
        for line in lines:
            mean_m = apart_m[:, np.abs(time_s - line.time_s) <= AROUND_S].mean(1)
            if mean_m.min() < OWN_M:
                found[int(mean_m.argmin())].append(line)
    return found
