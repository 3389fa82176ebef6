"""The plan at any moment of a history: the water that was watched, the tracks and the vessels."""

import math
import zlib
from itertools import groupby
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....stages.publish.history.bearings import SLOTS, SLOTS_PER_DEGREE
from ....stages.publish.history.entries import Fix, Period, Story, TrailPoint
from ....stages.publish.history.reader import History
from ....stages.records.results import AisState
from ....stages.records.status import Interval
from ....stages.records.stream import Site
from ....stages.records.vessels import VESSEL_KEPT_S, StationKind
from ....stages.track.areas.chart import swath_of
from .backdrop import Backdrop, Coastline, Point, backdrop_of

# Water is shaded by the first of these within which it was last watched. Past them, it is not.
AGES_S = 5.0, 30.0, 180.0
MAX_TRACKS, MAX_VESSELS, TRAIL_POINTS = 400, 1000, 200
# A track or a vessel is moved on from its last known place for no longer than this.
RECKONED_S = 180.0
# A track that has not ended was observed no longer ago than this.
UNSEEN_S = 600.0
# A run ends all its tracks as it stops. Its last plan shows them as they were.
LAST_MOMENTS_S = 2.0


class Arc(NamedTuple):
    """Bearings that were last watched within `AGES_S[band]`."""

    first_deg: float
    width_deg: float
    band: int


class PlanTrack(msgspec.Struct):
    """Its `trail` ends where it is. One that has `ended` is where it was last observed."""

    run: int
    track: int
    trail: list[Point]
    course_deg: float | None
    ground_speed_mps: float | None
    ais: AisState | None
    mmsi: int | None
    name: str | None
    bird: bool
    ended: bool
    alarmed: bool


class PlanVessel(msgspec.Struct):
    """`place` is reckoned from a fix that is `age_s` old."""

    mmsi: int
    station: StationKind
    name: str | None
    vessel_type: str | None
    place: Point
    course_deg: float | None
    ground_speed_mps: float | None
    age_s: float


class Plan(msgspec.Struct, kw_only=True):
    """Places are in metres east and north of the radar. `chart_key` changes when the chart does."""

    at: float
    site: Site | None
    swath_m: Interval
    scanning: bool
    ages_s: tuple[float, ...] = AGES_S
    arcs: list[Arc]
    tracks: list[PlanTrack]
    vessels: list[PlanVessel]
    chart_key: str
    chart: Backdrop | None


def plan_at(
    history: History,
    at: float,
    trail_s: float,
    coastline: Coastline | None,
    held_key: str = "",
    whole_span: bool = False,
) -> Plan | None:
    """None where the stream has no bearing or range axis. The chart of `held_key` is left out.

    With `whole_span`, water that was watched at any time in `trail_s` has one more band, and every
    alarm in that time counts, acknowledged or not.
    """
    periods = history.periods(at - max(trail_s, AGES_S[-1]), at)
    if not (latest := periods[-1] if periods else history.period_before(at)):
        return None
    held, header = latest.conditions, latest.conditions.header
    if not can_be_planned(latest):
        return None
    key = repr((header.site, swath_of(header), header.bearing_deg, held.masks, held.zones))
    key = f"{zlib.crc32(key.encode())} {held.areas} {id(coastline)}"
    since = _since_moved(periods, latest, ("site",))
    stories = history.stories(max(at - max(trail_s, UNSEEN_S), since), at, MAX_TRACKS)
    alarms = history.alarms(at - max(trail_s, UNSEEN_S), at)
    alarmed = {
        (a.run, a.track) for a in alarms if whole_span or (a.acknowledged_at or math.inf) > at
    }
    run_stops = {run.number: run.stop or 0.0 for run in history.runs()} if stories else {}
    tracks = [
        _track(history, story, at, trail_s, run_stops.get(story.run, 0.0), alarmed)
        for story in stories
        if story.confirmed_at <= at and story.observed.range_m is not None
    ]
    watched_since = _since_moved(periods, latest, ("site", "first_range_m", "cell_spacing_m"))
    ages_s = (*AGES_S, max(trail_s, AGES_S[-1])) if whole_span else AGES_S
    watched = last_watched(history, max(at - ages_s[-1], watched_since), at)
    return Plan(
        at=at,
        site=header.site,
        swath_m=swath_of(header),
        scanning=held.scanning,
        arcs=arcs_of(np.searchsorted(ages_s, at - watched), len(ages_s)),
        tracks=[track for track in tracks if track],
        vessels=[
            _vessel(fix, at)
            for fix in history.fixes(max(at - VESSEL_KEPT_S, since), at, MAX_VESSELS)
        ],
        chart_key=key,
        chart=None if key == held_key else backdrop_of(held, history.areas(held), coastline),
    )


def can_be_planned(period: Period) -> bool:
    held = period.conditions
    is_pointed = held.scanning or held.header.bearing_deg is not None
    return is_pointed and held.header.range_m(0) is not None


def last_watched(history: History, start: float, stop: float) -> NDArray[np.float64]:
    """For each slot of bearing, when it last had a window in that span, or -inf."""
    watched = np.full(SLOTS, -np.inf)
    for sweep in history.sweeps(start, stop):
        watched[sweep.slots] = min(sweep.stop, stop)
    return watched


def arcs_of(bands: NDArray[np.intp], unwatched: int) -> list[Arc]:
    """Joins neighbouring slots of one band, across north too."""
    changes = np.flatnonzero(bands != np.roll(bands, 1))
    slot, arcs = int(changes[0]) if len(changes) else 0, []
    for band, alike in groupby(np.roll(bands, -slot).tolist()):
        count = len(list(alike))
        if band != unwatched:
            arcs.append(Arc(slot % SLOTS / SLOTS_PER_DEGREE, count / SLOTS_PER_DEGREE, band))
        slot += count
    return arcs


def place_at(range_m: float, bearing_deg: float, origin: Point = (0.0, 0.0)) -> Point:
    angle = math.radians(bearing_deg)
    east_m, north_m = origin[0] + range_m * math.sin(angle), origin[1] + range_m * math.cos(angle)
    return round(east_m, 1), round(north_m, 1)


def _since_moved(periods: list[Period], latest: Period, names: tuple[str, ...]) -> float:
    """What came before a change of those fields belongs to other water."""
    header = latest.conditions.header
    moved = (p.stop for p in periods if set(names) & set(p.conditions.header.moves_to(header)))
    return max(moved, default=-math.inf)


def _track(
    history: History,
    story: Story,
    at: float,
    trail_s: float,
    run_stop: float,
    alarmed: set[tuple[int, int]],
) -> PlanTrack | None:
    is_cut_short = story.ended_at is None or story.ended_at > run_stop - LAST_MOMENTS_S
    ended = at >= (run_stop + LAST_MOMENTS_S if is_cut_short else story.ended_at or 0.0)
    if ended and story.stop < at - trail_s:
        return None
    start = min(at - trail_s, story.stop)
    points = history.points(story, start, at, trail_s / TRAIL_POINTS)
    points = [point for point in points if point.bearing_deg is not None]
    if not (past := [point for point in points if point.at <= at]):
        return None
    last, trail = past[-1], [_place_of(point) for point in past]
    if not ended:
        trail.append(_reckoned(last, points[len(past) :], at))
    is_matched = last.ais == "matched" and story.observed.ais == "matched"
    return PlanTrack(
        run=story.run,
        track=story.track,
        trail=trail,
        course_deg=last.course_deg,
        ground_speed_mps=last.ground_speed_mps,
        ais=last.ais,
        mmsi=story.observed.mmsi if is_matched else None,
        name=story.observed.name if is_matched else None,
        bird=story.observed.bird,
        ended=ended,
        alarmed=(story.run, story.track) in alarmed,
    )


def _place_of(point: TrailPoint) -> Point:
    return place_at(point.place, point.bearing_deg or 0.0)


def _reckoned(last: TrailPoint, later: list[TrailPoint], at: float) -> Point:
    """Between two points, or else on from the last by its course."""
    if later:
        share = (at - last.at) / (later[0].at - last.at)
        (east_m, north_m), (next_east_m, next_north_m) = _place_of(last), _place_of(later[0])
        return east_m + share * (next_east_m - east_m), north_m + share * (next_north_m - north_m)
    return _moved_on(_place_of(last), last.course_deg, last.ground_speed_mps, at - last.at)


def _moved_on(
    place: Point, course_deg: float | None, speed_mps: float | None, by_s: float
) -> Point:
    if course_deg is None or speed_mps is None:
        return place
    return place_at(speed_mps * min(by_s, RECKONED_S), course_deg, place)


def _vessel(fix: Fix, at: float) -> PlanVessel:
    motion, age_s = (fix.course_deg, fix.ground_speed_mps), round(at - fix.at, 1)
    place = _moved_on((fix.east_m, fix.north_m), *motion, age_s)
    return PlanVessel(fix.mmsi, fix.station, fix.name, fix.vessel_type, place, *motion, age_s)
