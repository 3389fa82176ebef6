"""What a plan shows that does not move: masks, guard zones and the coast, about the radar."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
import shapely

from ....pipeline.errors import InputError
from ....stages.publish.history.entries import Conditions, KeptAreas
from ....stages.publish.history.reader import History
from ....stages.records.areas import Area
from ....stages.records.commands import SpanKind
from ....stages.records.status import Interval
from ....stages.records.stream import Site, Stream
from ....stages.track.areas.chart import Chart, swath_of
from ....stages.track.areas.geojson import features_in, read_limited
from ....stages.track.areas.shapes import Shape, about, filled, sector, shape_of, whereabouts
from .coverage import placed
from .raster import stretches

MAX_COAST_BYTES = 20_000_000
# The coast is kept out to so many times the farthest range, and at least this far.
COAST_REACH, LEAST_COAST_M = 4.0, 10_000.0
# Detail is dropped from a metre upwards, until an outline has no more corners than this.
MAX_DRAWN_CORNERS = 20_000
# A staring beam's spans are drawn at least this wide, so that they can be seen.
LEAST_SPAN_DEG = 6.0
NORTHERN_SHARE = 0.1
# Metres east and north of the radar.
Point = tuple[float, float]


class Outline(msgspec.Struct):
    """`rings` are filled by the even-odd rule, and `lines` are not. The words go above `top`."""

    rings: list[list[Point]]
    lines: list[list[Point]]
    words: str = ""
    top: Point | None = None


class Backdrop(msgspec.Struct):
    """`note` says why a coast that was given is not there."""

    masks: list[Outline]
    zones: list[Outline]
    coast: Outline | None
    note: str


class Coastline:
    """The polygons of a GeoJSON file are land, and its lines are shores."""

    def __init__(self, path: Path) -> None:
        self._name = path.name
        features = features_in(read_limited(path, MAX_COAST_BYTES), str(path), MAX_COAST_BYTES)
        self._land = filled(polygon for each in features for polygon in each.polygons)
        self._shores = shapely.MultiLineString(
            [line for each in features for line in each.lines if len(line) > 1]
        )
        if self._land.is_empty and self._shores.is_empty:
            raise InputError(f"{path} holds no line or polygon to draw as a coast")
        self.about = lru_cache(4)(self._about)

    def _about(self, site: Site | None, reach_m: float) -> Outline | str:
        """Or else why it cannot be drawn."""
        if site is None:
            return f"The coastline {self._name} cannot be placed: the run was given no --site"
        both = self._land, self._shores
        near = shapely.GeometryCollection([about(site, each, reach_m) for each in both])
        if near.is_empty:
            return (
                f"The coastline {self._name} {whereabouts(shapely.GeometryCollection(both), site)}"
            )
        return outline_of(near)


def outline_of(shape: Shape, words: str = "") -> Outline:
    drawn, tolerance_m = shapely.simplify(shape, 0.5), 1.0
    while shapely.get_num_coordinates(drawn) > MAX_DRAWN_CORNERS:
        drawn, tolerance_m = _coarser(drawn, tolerance_m), 2 * tolerance_m
    parts = shapely.get_parts(shapely.get_parts(drawn))
    lines = [each for each in parts if isinstance(each, shapely.LineString)]
    outline = Outline(_corners(shapely.get_rings(parts)), _corners(lines), words)
    if words:
        outline.top = max(map(_northmost, outline.rings), key=lambda point: point[1], default=None)
    return outline


def _northmost(ring: list[Point]) -> Point:
    """Midway along its northern edge."""
    east_m, north_m = np.transpose(ring)
    is_high = north_m >= north_m.max() - NORTHERN_SHARE * np.ptp(north_m)
    return float(east_m[is_high].min() + east_m[is_high].max()) / 2, float(north_m.max())


def _coarser(shape: Shape, tolerance_m: float) -> Shape:
    parts = shapely.get_parts(shapely.get_parts(shape))
    kept = parts[shapely.length(parts) > 4 * tolerance_m]
    return shapely.GeometryCollection(list(shapely.simplify(kept, tolerance_m)))


def _corners(lines: Iterable[Shape]) -> list[list[Point]]:
    return [[(x, y) for x, y in shapely.get_coordinates(each).round(1).tolist()] for each in lines]


def along_beam(history: History, held: Conditions, kind: SpanKind) -> list[Interval]:
    """For a picture of range alone: the spans, and where a staring beam crosses the areas.

    In a scan, only an area that goes all round has ranges of its own.
    """
    kept = history.areas(held)
    spans, areas = (held.masks, kept.masks) if kind == "masks" else (held.zones, kept.zones)
    if held.header.bearing_deg is None:
        areas = tuple(area for area in areas if not (area.polygons or area.bearing_deg))
    crossed = _cells_crossed(areas, held.header) if areas else []
    return placed([*spans, *crossed], held)


@lru_cache(16)
def _cells_crossed(areas: tuple[Area, ...], header: Stream) -> list[Interval]:
    covered = Chart(areas, (), header).masked_at(header.bearing_deg)
    return [(first, stop - 1) for first, stop in stretches(covered)]


def backdrop_of(held: Conditions, areas: KeptAreas, coastline: Coastline | None) -> Backdrop:
    header, swath = held.header, swath_of(held.header)
    water = sector(0, 360, *swath)

    def span(near_m: float, far_m: float) -> Outline:
        half_m = (header.cell_spacing_m or 0.0) / 2
        width_deg = 360 if header.bearing_deg is None else max(header.beam_deg, LEAST_SPAN_DEG)
        first_deg = (header.bearing_deg or 0.0) - width_deg / 2
        return outline_of(sector(first_deg, width_deg, max(near_m - half_m, 0), far_m + half_m))

    def spans(cells: list[Interval]) -> list[Outline]:
        return [span(*each) for each in placed(cells, held)]

    masks = [outline_of(shape_of(area, header.site, swath) & water) for area in areas.masks]
    zones = [
        outline_of(shape_of(area, header.site, swath) & water, area.label) for area in areas.zones
    ]
    reach_m = max(COAST_REACH * swath[1], LEAST_COAST_M)
    coast = coastline.about(header.site, reach_m) if coastline else ""
    return Backdrop(
        masks=spans(held.masks) + masks,
        zones=spans(held.zones) + zones,
        coast=coast if isinstance(coast, Outline) else None,
        note=coast if isinstance(coast, str) else "",
    )
