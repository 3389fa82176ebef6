"""Sectors and polygons as shapes in the radar's plane: metres east and north of its site.

Shapely takes a while to load, so a run imports this only once it has an area.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import affinity
from shapely.geometry.base import BaseGeometry as Shape

from ...records.areas import MAX_AREAS, Area, Polygon
from ...records.geodesy import WGS84, range_and_bearing
from ...records.status import Interval
from ...records.stream import Site

Points = NDArray[np.float64]
# An arc is drawn in steps of this, which fall short of it by a hundred-thousandth of its range.
ARC_STEP_DEG = 0.5
# A sector is this much wider on each side, so that a beam along its edge is in it.
EDGE_DEG = 0.06
# GeoJSON's edges are straight in longitude and latitude, so long ones are cut into pieces.
LONGEST_EDGE_DEG = 0.02
METRES_PER_DEGREE = 110_000.0


def direction(bearing_deg: float | Points) -> Points:
    """East and north, on the last axis."""
    angle = np.radians(bearing_deg)
    return np.stack([np.sin(angle), np.cos(angle)], -1)


def sector(first_deg: float, width_deg: float, near_m: float, far_m: float) -> Shape:
    steps = math.ceil(min(width_deg, 360) / ARC_STEP_DEG)
    arc = direction(np.linspace(first_deg, first_deg + min(width_deg, 360), steps + 1))
    if width_deg >= 360:
        return shapely.Polygon(far_m * arc[:-1], [near_m * arc[:-1]] if near_m else [])
    return shapely.Polygon(np.concatenate([far_m * arc, near_m * arc[::-1]]))


def _from_centre(corners: Points) -> Points:
    """Of the Earth, in metres, from longitudes and latitudes on WGS 84."""
    longitude, latitude = np.radians(corners).T
    squared = WGS84.f * (2 - WGS84.f)
    radius = WGS84.a / np.sqrt(1 - squared * np.sin(latitude) ** 2)
    across = radius * np.cos(latitude)
    upward = radius * (1 - squared) * np.sin(latitude)
    return np.stack([across * np.cos(longitude), across * np.sin(longitude), upward], -1)


def in_plane(corners: Points, site: Site) -> Points:
    """On the plane that touches the Earth at `site`. That is half a metre out at 50 km."""
    latitude, longitude = np.radians(site)
    east = -np.sin(longitude), np.cos(longitude), 0.0
    north = (
        -np.sin(latitude) * np.cos(longitude),
        -np.sin(latitude) * np.sin(longitude),
        np.cos(latitude),
    )
    offsets = _from_centre(corners) - _from_centre(np.array([site[::-1]]))
    return offsets @ np.array([east, north]).T


def filled(polygons: Iterable[Polygon]) -> Shape:
    """In degrees. Polygons may overlap, and a ring may cross itself or run either way round."""
    drawn = [shapely.Polygon(outer, holes) for outer, *holes in polygons]
    return shapely.union_all(shapely.make_valid(drawn, method="structure", keep_collapsed=False))


def about(site: Site, on_earth: Shape, reach_m: float) -> Shape:
    """In the plane: the part of a shape in degrees that lies in a box `reach_m` each way."""
    latitude, longitude = site
    tall = min(reach_m / METRES_PER_DEGREE, 20.0)
    wide = min(tall / math.cos(math.radians(min(abs(latitude) + tall, 89.9))), 180.0)
    box = shapely.box(longitude - wide, latitude - tall, longitude + wide, latitude + tall)
    # The box may cross the antimeridian, and some files count longitude up to 360.
    parts = [on_earth & affinity.translate(box, turn) for turn in (-360, 0, 360)]
    pieces = shapely.segmentize(shapely.get_parts(parts), LONGEST_EDGE_DEG)
    whole = shapely.GeometryCollection([each for each in pieces if not each.is_empty])
    return shapely.transform(whole, lambda corners: in_plane(corners, site))


@lru_cache(2 * MAX_AREAS)
def shape_of(area: Area, site: Site | None, swath_m: Interval) -> Shape:
    """As far out as the swath goes. It is empty for polygons with no site."""
    if not area.polygons:
        first_deg = area.bearing_deg[0] if area.bearing_deg else 0.0
        near_m, far_m = sorted(area.range_m or swath_m)
        far_m = min(max(far_m, near_m + 0.1), 2 * swath_m[1])
        if near_m >= far_m:
            return shapely.Polygon()
        return sector(first_deg - EDGE_DEG, area.width_deg + 2 * EDGE_DEG, near_m, far_m)
    if site is None:
        return shapely.Polygon()
    parts = shapely.get_parts(about(site, filled(area.polygons), 1.1 * swath_m[1]))
    return shapely.union_all(shapely.make_valid(parts, method="structure", keep_collapsed=False))


def whereabouts(on_earth: Shape, site: Site) -> str:
    """Of a shape that is out of the radar's reach, in words that follow its name."""
    if on_earth.is_empty:
        return "encloses nothing"
    distance_m = _distance_m(on_earth, site)
    words = "is nearer than the swath"
    if distance_m >= 1:
        away = f"{distance_m:,.0f} m" if distance_m < 1e5 else f"{distance_m / 1e3:,.0f} km"
        words = f"is {away} from the radar at {site[0]:.5f},{site[1]:.5f}, outside the swath"
    swapped = shapely.transform(on_earth, np.fliplr)
    if _distance_m(swapped, site) < distance_m / 10:
        words += ". Its longitudes and latitudes look swapped: GeoJSON puts the longitude first"
    return words


def _distance_m(on_earth: Shape, site: Site) -> float:
    longitude, latitude = shapely.shortest_line(on_earth, shapely.Point(site[::-1])).coords[0]
    return range_and_bearing(site, latitude, longitude)[0]
