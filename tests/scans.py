"""The history of a scanning radar, written to a script, with its vessels and its coast."""

import json
import math

import numpy as np
from ais_scenes import HOSTILE_NAME
from geographiclib.geodesic import Geodesic
from histories import DUSK, HOP
from msgspec.structs import replace
from seastare.stages.publish.history.entries import Run
from seastare.stages.publish.history.writer import HistoryWriter
from seastare.stages.records import events
from seastare.stages.records.areas import Area
from seastare.stages.records.status import Status
from seastare.stages.records.stream import Stream
from seastare.stages.records.vessels import Vessel
from support import report

SITE = 44.62, -63.43
FAIRWAY = Area((355, 10), (1800, 2600), name="Fairway <i>", unmatched_only=True)
# By track: where it starts, east and north; its velocity; and what AIS makes of it.
TARGETS = {
    1: ((-500, 2000), (5, 0), {"ais": "matched", "mmsi": 316001, "name": HOSTILE_NAME}),
    2: ((500, 2700), (0, -4), {"ais": "unmatched"}),
    3: ((100, 1400), (0, 0), {}),
}


def corner(east_m, north_m, site=SITE):
    """Its longitude and latitude."""
    bearing_deg, range_m = math.degrees(math.atan2(east_m, north_m)), math.hypot(east_m, north_m)
    end = Geodesic.WGS84.Direct(*site, bearing_deg, range_m)
    return [end["lon2"], end["lat2"]]


def place_of(track, time_s):
    start, velocity, _ = TARGETS[track]
    return np.add(start, np.multiply(velocity, time_s)).tolist()


def write_coast(path):
    shore = (-3000, 3000), (-1300, 2100), (-900, 1200), (-200, 100), (900, 300), (3000, -2000)
    land = [corner(*each) for each in (*shore, (-3000, -2000))]
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [land]}))
    return path


class Scan:
    """It dwells on each bearing in turn, and no window fits in the half second of a step."""

    def __init__(self, path, site=SITE):
        self.header = Stream(200, 1000, 9.4, 1000, 10, 0, site, DUSK, beamwidth_deg=4)
        self.writer = HistoryWriter(path, Run("scan", "radar", live=False), 1e12)
        self.status = Status(header=self.header, hop=HOP, window=2 * HOP, pfa=1e-3, scanning=True)
        self.status.zone_areas, self.status.mask_areas = (FAIRWAY,), (Area((338, 344)),)
        self.pulse = 0

    def dwell(self, bearing_deg, windows=2, tracks=()):
        header = replace(self.header, bearing_deg=bearing_deg)
        self.writer.set_status(replace(self.status, header=header, time_s=self.pulse / 1000))
        pulses = [self.pulse + HOP * window for window in range(windows)]
        margins = np.full((windows, header.cells), -5, np.float32)
        lines = [self.line(track) for track in tracks]
        lines = [each for each in lines if abs((each.bearing_deg - bearing_deg + 2) % 360) <= 4]
        for line in lines:
            margins[:, line.cell] = 5
        self.writer.add_windows(pulses, margins, None, lines, np.full(windows, bearing_deg, "f4"))
        self.pulse = pulses[-1] + HOP + 500

    def lose(self, pulses):
        gap = events.Gap(reason="pulses were dropped", pulses=pulses)
        self.writer.add_events([gap.at(self.pulse, self.header)])
        self.pulse += pulses

    def line(self, track):
        time_s = self.pulse / 1000
        (east_m, north_m), (_, velocity, identity) = place_of(track, time_s), TARGETS[track]
        range_m = math.hypot(east_m, north_m)
        place = {"range_m": range_m, "bearing_deg": math.degrees(math.atan2(east_m, north_m)) % 360}
        place |= {"cell": round((range_m - 1000) / 10), "bearing_sd_deg": 0.2}
        if any(velocity):
            place["course_deg"] = math.degrees(math.atan2(*velocity)) % 360
            place["ground_speed_mps"] = math.hypot(*velocity)
        return report(track, time_s, observed_s=time_s, **place, **identity)

    def hear(self, mmsi, name, place, course_deg, speed_mps):
        fix = *corner(*place)[::-1], *place, course_deg, speed_mps, None, None, None
        self.writer.add_vessels([Vessel(mmsi, self.pulse / 1000, "", "class_a", name, "tug", *fix)])


def write_scan(path, site=SITE):
    """Nine scans of 12 s across north, from 338 to 026 degrees. The last four stop at 014."""
    scan = Scan(path, site)
    for number in range(9):
        for bearing_deg in range(340, 388, 4):
            scan.dwell(bearing_deg % 360 if number < 5 else min(bearing_deg, 372) % 360, 2, TARGETS)
        scan.hear(316001, HOSTILE_NAME, place_of(1, scan.pulse / 1000), 90, 5)
        scan.hear(316002, "OUT OF SIGHT", (1500, 1500), 300, 3)
    scan.writer.finish("finished")
