"""One place's masks and zones as shapes: what they hide on a bearing, and what is in them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray

from ...records.areas import Area
from ...records.results import TrackReport
from ...records.status import Interval
from ...records.stream import Stream
from .cells import covered
from .shapes import Shape, direction, filled, sector, shape_of, whereabouts

# Masked cells are worked out once for each step of bearing, and kept in at most this much memory.
STEPS_PER_DEGREE, KEPT_BYTES = 10, 8_000_000
# A mask hides a cell if it lies on the beam's axis, or this share of the beam's width to a side.
BEAM_SHARE = 1 / 3
# Less overlap than this share of a zone is that of two shapes drawn edge to edge.
LEAST_OVERLAP = 0.01


def swath_of(stream: Stream) -> Interval:
    """From the near edge of the first cell to the far edge of the last, in metres."""
    return max(stream.range_m(-0.5) or 0.0, 0.0), stream.range_m(stream.cells - 0.5) or 1.0


def flaw_of(area: Area, stream: Stream) -> str | None:
    """Why an area can have no effect at this place, in words that follow its name."""
    if stream.range_m(0) is None:
        return "needs the range axis: give --first-range-m and --cell-spacing-m"
    if area.polygons and stream.site is None:
        return "is in longitude and latitude, so it needs the radar's site: give --site LAT,LON"
    if stream.bearing_deg is None and (area.polygons or area.bearing_deg):
        return "needs the beam's bearing: give --bearing-deg"
    near_m, far_m = swath = swath_of(stream)
    if shape_of(area, stream.site, swath).intersects(sector(0, 360, near_m, far_m)):
        return None
    if area.polygons and stream.site:
        return f"{whereabouts(filled(area.polygons), stream.site)}. The swath is {_words(swath)}"
    return f"lies outside the swath of {_words(swath)}"


def _words(swath: Interval) -> str:
    return f"{swath[0]:.0f}-{swath[1]:.0f} m"


class Chart:
    """`flaws` tell of the areas that have no effect here. `zones` are the guard zones that have."""

    def __init__(self, masks: Sequence[Area], zones: Sequence[Area], stream: Stream) -> None:
        self._stream = stream
        self._swath = swath_of(stream)
        self.flaws = {area: flaw for area in (*masks, *zones) if (flaw := flaw_of(area, stream))}
        self.zones = [area for area in zones if area not in self.flaws]
        self._zones = [self._shape(area) for area in self.zones]
        self._masks = shapely.union_all([self._shape(a) for a in masks if a not in self.flaws])
        shapely.prepare([self._masks, *self._zones])
        steps = min(360 * STEPS_PER_DEGREE, KEPT_BYTES // stream.cells)
        self._masked_at_step = lru_cache(steps)(self._cells_under_masks)

    def masked_at(self, bearing_deg: float | None) -> NDArray[np.bool_]:
        return self._masked_at_step(round((bearing_deg or 0.0) % 360 * STEPS_PER_DEGREE))

    def distances_m(self, report: TrackReport) -> list[float]:
        """To each zone from the nearest part of a track, which lies along its bearing."""
        reach_m = max(report.extent_m or 0.0, 0.1) / 2
        ends_m = (report.range_m or 0.0) + np.array([[-reach_m], [reach_m]])
        hull = shapely.linestrings(ends_m * direction(report.bearing_deg or 0.0))
        return shapely.distance(self._zones, hull).tolist()

    def degrees_crossing_zones(self) -> NDArray[np.bool_]:
        """(zones, 360): whether a beam within half a degree of each whole degree meets the zone."""
        wedges = [sector(degree - 0.5, 1.0, *self._swath) for degree in range(360)]
        crossing = [shapely.intersects(zone, wedges) for zone in self._zones]
        return np.array(crossing, bool).reshape(-1, 360)

    def zones_partly_masked(self, spans: Sequence[Interval]) -> list[Area]:
        """`spans` are further masks, in cells, that go all round."""
        masks = shapely.union_all([self._masks, *map(self._ring, spans)])
        return [
            area
            for area, shape in zip(self.zones, self._zones, strict=True)
            if (shape & masks).area > LEAST_OVERLAP * shape.area
        ]

    def hides_part_of(self, span: Interval) -> bool:
        ring = self._ring(span)
        return (ring & self._masks).area > LEAST_OVERLAP * ring.area

    def _shape(self, area: Area) -> Shape:
        return shape_of(area, self._stream.site, self._swath)

    def _ring(self, span: Interval) -> Shape:
        near_m = max(self._stream.range_m(span[0] - 0.5) or 0.0, 0.0)
        return sector(0, 360, near_m, self._stream.range_m(span[1] + 0.5) or 1.0)

    def _cells_under_masks(self, step: int) -> NDArray[np.bool_]:
        stream = self._stream
        aside_deg = BEAM_SHARE * stream.beam_deg
        bearings_deg = step / STEPS_PER_DEGREE + np.array([-aside_deg, 0.0, aside_deg])
        ends = direction(bearings_deg)[:, None] * np.array(self._swath)[:, None]
        rays = shapely.linestrings(ends)
        pieces = shapely.get_parts(shapely.intersection(rays, self._masks))
        pieces = pieces[shapely.length(pieces) > 0]
        ends = [shapely.get_coordinates(shapely.get_point(pieces, end)) for end in (0, -1)]
        spans_m = np.sort(np.linalg.norm(ends, axis=-1).T, 1)
        spans = (spans_m - (stream.first_range_m or 0.0)) / (stream.cell_spacing_m or 1.0)
        return covered(spans, stream.cells)
