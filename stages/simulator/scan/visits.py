"""The truth of a target that is in the beam for only part of the time."""

from itertools import pairwise

import numpy as np

from ...records.stream import turn_deg
from ...records.truth import Presence
from ..echoes import NEGLIGIBLE_DB, half_extent_cells
from ..scenario import Scenario, Target
from .motion import path_of

# The beam and the target are compared this often.
TICK_S = 0.01
ABSENT, BESIDE, IN_BEAM = range(3)


def visits_of(scenario: Scenario, target: Target, name: str) -> list[Presence]:
    """A row for each stay in a cell. Outside the beam's 3 dB width, cells are only `affected`."""
    radar, antenna = scenario.radar, scenario.antenna
    edges_s = np.arange(target.start_s, min(target.stop_s, scenario.seconds) + TICK_S / 2, TICK_S)
    time_s = edges_s[:-1] + TICK_S / 2
    if not len(time_s):
        return []
    path = path_of(target, radar, time_s)
    state = np.full(len(time_s), IN_BEAM)
    if antenna:
        off_deg = turn_deg(path.bearing_deg - antenna.bearing_at(time_s))
        margin_db = max(target.scr_db + target.fading_db - NEGLIGIBLE_DB, 6.0)
        state = np.where(antenna.gain(off_deg) > 10 ** (-margin_db / 20), BESIDE, ABSENT)
        state[np.abs(off_deg) <= antenna.beamwidth_deg / 2] = IN_BEAM
    middle = path.cell.round().astype(int)
    changes = np.flatnonzero((np.diff(state) != 0) | (np.diff(middle) != 0)) + 1
    reach = half_extent_cells(target, radar)
    hull = int(target.length_m / 2 / radar.cell_spacing_m)
    rows = []
    for start, stop in pairwise([0, *changes.tolist(), len(time_s)]):
        stay = path.cell[start:stop]
        first, last = int(np.ceil(stay.min() - reach)), int(np.floor(stay.max() + reach))
        touched = range(max(first, 0), min(last + 1, radar.cells))
        if state[start] == ABSENT or not touched:
            continue
        is_sought = state[start] == IN_BEAM and target.kind != "bird"
        cells = tuple(cell for cell in touched if is_sought and abs(cell - middle[start]) <= hull)
        affected = tuple(cell for cell in touched if cell not in cells)
        range_m = round(radar.first_range_m + float(stay.mean()) * radar.cell_spacing_m, 1)
        bearing_deg = round(float(path.bearing_deg[(start + stop) // 2]), 3)
        span_s = float(edges_s[start]), float(edges_s[stop])
        rows.append(Presence(*span_s, cells, affected, name, range_m, bearing_deg))
    return rows
