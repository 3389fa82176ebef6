"""A history's confirmed tracks as GeoJSON (RFC 7946)."""

import math
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

import msgspec

from ....pipeline.errors import InputError
from ...records.geodesy import chart_position
from ...records.results import AisState
from ...records.stream import Site, Stream
from .entries import ClockName, Story, TrailPoint
from .reader import History

# Six decimals of a degree are about a tenth of a metre.
DECIMALS = 6
SAME_MOMENT_S = 1e-3
# Longitude, and then latitude.
Position = tuple[float, float]


class _Vertex(NamedTuple):
    at: float
    position: Position


class Point(msgspec.Struct, tag=True):
    coordinates: Position


class LineString(msgspec.Struct, tag=True):
    coordinates: list[Position]


class MultiLineString(msgspec.Struct, tag=True):
    coordinates: list[list[Position]]


class Properties(msgspec.Struct):
    """`times` has one for each position: in UTC, or in seconds where the run had no clock."""

    run: int
    track: int
    start: str | float
    stop: str | float
    ended: bool
    range_m: float | None
    bearing_deg: float | None
    course_deg: float | None
    ground_speed_mps: float | None
    speed_mps: float | None
    extent_m: float | None
    stationary: bool
    bird: bool
    ais: AisState | None
    mmsi: int | None
    name: str | None
    vessel_type: str | None
    label: str | None
    times: list[str | float]


class Feature(msgspec.Struct, tag=True):
    id: str
    geometry: Point | LineString | MultiLineString
    properties: Properties


class FeatureCollection(msgspec.Struct, tag=True, kw_only=True):
    generator: str = "seastare"
    features: list[Feature]


def check_placeable(header: Stream, is_scanning: bool = False) -> None:
    needs = {
        "--site LAT,LON": header.site,
        "--first-range-m and --cell-spacing-m": header.range_m(0),
    }
    if not is_scanning:
        needs["--bearing-deg"] = header.bearing_deg
    if unknown := [option for option, value in needs.items() if value is None]:
        raise InputError(
            "GeoJSON gives longitudes and latitudes, and the source does not say where the radar"
            f" is or where it points: give {', '.join(unknown)}"
        )


def tracks_geojson(history: History, start: float, stop: float, site: Site | None = None) -> bytes:
    """`site` stands in for that of a run which had none."""
    features = []
    stories = sorted(history.stories(start, stop), key=lambda story: story.confirmed_at)
    for story in stories:
        periods = history.periods(story.stop - 1, story.stop + 1)
        own = [period for period in periods if period.run == story.run]
        begun = [period for period in own if period.start <= story.stop] or own
        if period := begun[-1] if begun else history.period_before(story.stop):
            held = period.conditions
            header = msgspec.structs.replace(held.header, site=held.header.site or site)
            check_placeable(header, held.scanning)
            points = history.points(story, start, stop, SAME_MOMENT_S)
            placed = (each for each in points if each.bearing_deg is not None)
            inside = {each.at: each for each in placed if start <= each.at <= stop}
            if inside and header.site:
                features.append(_feature(story, list(inside.values()), header.site, held.clock))
    if not (stories or site) and (last := history.periods(start, stop)):
        check_placeable(last[-1].conditions.header, last[-1].conditions.scanning)
    return msgspec.json.encode(FeatureCollection(features=features)) + b"\n"


def _time(at: float, clock: ClockName) -> str | float:
    if clock == "none":
        return at
    return datetime.fromtimestamp(at, UTC).isoformat("T", "milliseconds").replace("+00:00", "Z")


def _vertex(point: TrailPoint, site: Site) -> _Vertex:
    assert point.bearing_deg is not None
    latitude, longitude, _ = chart_position(site, point.place, point.bearing_deg)
    return _Vertex(point.at, (round(longitude, DECIMALS), round(latitude, DECIMALS)))


def _feature(story: Story, points: list[TrailPoint], site: Site, clock: ClockName) -> Feature:
    lines = _cut_at_antimeridian([_vertex(point, site) for point in points])
    seen, last, answers = story.observed, points[-1], story.latest_answers()
    properties = Properties(
        run=story.run,
        track=story.track,
        start=_time(points[0].at, clock),
        stop=_time(last.at, clock),
        ended=story.ended_at is not None,
        range_m=last.place,
        bearing_deg=last.bearing_deg,
        course_deg=last.course_deg,
        ground_speed_mps=last.ground_speed_mps,
        speed_mps=seen.speed_mps,
        extent_m=seen.extent_m,
        stationary=seen.stationary,
        bird=seen.bird,
        ais=seen.ais,
        mmsi=seen.mmsi,
        name=seen.name,
        vessel_type=seen.vessel_type,
        label=answers[-1].label if answers else None,
        times=[_time(vertex.at, clock) for line in lines for vertex in line],
    )
    return Feature(f"{story.run}-{story.track}", _geometry(lines), properties)


def _cut_at_antimeridian(vertices: list[_Vertex]) -> list[list[_Vertex]]:
    """As section 3.1.9 of the RFC asks. The crossing ends one line and begins the next."""
    lines = [[vertices[0]]]
    for before, after in pairwise(vertices):
        (longitude, latitude), (next_longitude, next_latitude) = before.position, after.position
        if abs(next_longitude - longitude) > 180:
            edge = math.copysign(180, longitude)
            share = (edge - longitude) / ((next_longitude + 2 * edge - longitude) or 1.0)
            crossing = round(latitude + share * (next_latitude - latitude), DECIMALS)
            at = round(before.at + share * (after.at - before.at), 4)
            lines[-1].append(_Vertex(at, (edge, crossing)))
            lines.append([_Vertex(at, (-edge, crossing))])
        lines[-1].append(after)
    return lines


def _geometry(lines: list[list[_Vertex]]) -> Point | LineString | MultiLineString:
    positions = [[vertex.position for vertex in line] for line in lines]
    if len(positions) > 1:
        return MultiLineString(positions)
    return LineString(positions[0]) if len(positions[0]) > 1 else Point(positions[0][0])
