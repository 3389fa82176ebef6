"""The vessels about the radar, each with its latest fixes."""

import math
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from ..records.geodesy import range_and_bearing
from ..records.vessels import VESSEL_KEPT_S
from .decoding import Particulars, Position

# Past these, the vessel that was heard longest ago is forgotten.
MAX_VESSELS, MAX_PARTICULARS = 2000, 20_000
# The fixes that are kept, and the least time between all but the latest.
FIXES, FIX_SPACING_S = 16, 6.0
# A fix is placed within the minute that ends this long after it was heard, as clocks differ.
FIX_AHEAD_S = 8.0
# How well a fix's time is known when it gives its second, and when only its arrival tells.
STAMPED_SD_S, UNSTAMPED_SD_S = 0.7, 3.0
# Below this speed, a course that is not available does not matter.
STILL_MPS = 0.5
# The speed to allow for in a vessel that does not give it.
UNKNOWN_SPEED_MPS = 3.0
LATITUDE_DEGREE_M = 110_500.0


class Fix(NamedTuple):
    """In metres and seconds about the radar. `heading_rad` is NaN where nothing tells it."""

    unix_s: float
    east_m: float
    north_m: float
    east_mps: float
    north_mps: float
    heading_rad: float
    time_sd_s: float
    speed_sd_mps: float


@dataclass
class Station:
    """`position` is the latest that it sent. Some send a second of the fix that never changes."""

    position: Position
    heard_s: float
    fixes: deque[Fix] = field(default_factory=lambda: deque(maxlen=FIXES))
    second_is_stuck: bool = False


class Traffic:
    """`stations` are by MMSI, and the one that was heard longest ago comes first."""

    def __init__(self) -> None:
        self.stations: OrderedDict[int, Station] = OrderedDict()
        self._particulars: OrderedDict[int, Particulars] = OrderedDict()
        self._site = 0.0, 0.0
        self._reach_m = 0.0

    def look_from(self, site: tuple[float, float], reach_m: float) -> None:
        """Vessels further than `reach_m` from the radar are not kept."""
        self._reach_m = reach_m
        if site == self._site:
            return
        self._site = site
        for station in self.stations.values():
            east_m, north_m = self._offset_m(station.position)
            latest = station.fixes[-1]._replace(east_m=east_m, north_m=north_m)
            station.fixes.clear()
            station.fixes.append(latest)

    def particulars(self, mmsi: int) -> Particulars:
        return self._particulars.get(mmsi, Particulars())

    def describe(self, mmsi: int, news: Particulars) -> None:
        self._particulars[mmsi] = self._particulars.pop(mmsi, Particulars()).updated(news)
        if len(self._particulars) > MAX_PARTICULARS:
            self._particulars.popitem(last=False)

    def place(self, mmsi: int, position: Position, heard_s: float) -> Fix | None:
        """None if it is out of reach, or no newer than the vessel's latest."""
        if abs(position.latitude_deg - self._site[0]) * LATITUDE_DEGREE_M > self._reach_m:
            return None
        east_m, north_m = self._offset_m(position)
        if math.hypot(east_m, north_m) > self._reach_m:
            return None
        station = self.stations.get(mmsi) or Station(position, heard_s)
        if not station.second_is_stuck and _is_stuck(station, position, heard_s):
            station.second_is_stuck = True
            station.fixes.clear()
        second = None if station.second_is_stuck else position.second
        fix = _fix_of(position, east_m, north_m, heard_s, second)
        fixes = station.fixes
        if fixes and fix.unix_s <= fixes[-1].unix_s:
            return None
        if len(fixes) > 1 and fixes[-1].unix_s - fixes[-2].unix_s < FIX_SPACING_S:
            fixes.pop()
        fixes.append(fix)
        station.position, station.heard_s = position, heard_s
        self.stations[mmsi] = station
        self.stations.move_to_end(mmsi)
        if mmsi in self._particulars:
            self._particulars.move_to_end(mmsi)
        if len(self.stations) > MAX_VESSELS:
            self.stations.popitem(last=False)
        return fix

    def forget_before(self, now_s: float) -> None:
        while self.stations and next(iter(self.stations.values())).heard_s < now_s - VESSEL_KEPT_S:
            self.stations.popitem(last=False)

    def _offset_m(self, position: Position) -> tuple[float, float]:
        there = position.latitude_deg, position.longitude_deg
        range_m, bearing_deg = range_and_bearing(self._site, *there)
        bearing_rad = math.radians(bearing_deg)
        return range_m * math.sin(bearing_rad), range_m * math.cos(bearing_rad)


def _is_stuck(station: Station, position: Position, heard_s: float) -> bool:
    """Whether it has moved on within the same second, and not by a whole number of minutes."""
    before = station.position
    if position.second is None or position.second != before.second or position[:2] == before[:2]:
        return False
    return 1.5 < heard_s - station.heard_s < 45


def _fix_of(
    position: Position, east_m: float, north_m: float, heard_s: float, second: int | None
) -> Fix:
    if second is None:
        unix_s, time_sd_s = heard_s, UNSTAMPED_SD_S
    else:
        unix_s = second + 60.0 * math.floor((heard_s + FIX_AHEAD_S - second) / 60)
        time_sd_s = STAMPED_SD_S
    speed_mps, course_deg, heading_deg = position[2:5]
    if course_deg is None:
        course_deg = heading_deg
    if speed_mps is None or course_deg is None:
        speed_sd_mps = UNKNOWN_SPEED_MPS if speed_mps is None else speed_mps
        speed_mps, course_deg = 0.0, 0.0
    else:
        speed_sd_mps = 0.0
    if heading_deg is None:
        heading_deg = course_deg if speed_mps > STILL_MPS else math.nan
    return Fix(
        unix_s=unix_s,
        east_m=east_m,
        north_m=north_m,
        east_mps=speed_mps * math.sin(math.radians(course_deg)),
        north_mps=speed_mps * math.cos(math.radians(course_deg)),
        heading_rad=math.radians(heading_deg),
        time_sd_s=time_sd_s,
        speed_sd_mps=speed_sd_mps,
    )
