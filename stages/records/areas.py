"""A mask or a guard zone that has a shape: a sector about the radar, or polygons on the Earth."""

from collections.abc import Iterable
from typing import Annotated

import msgspec

from ...pipeline.config import NonNegative, Section
from .stream import Bearing

MAX_AREAS = 256
# Areas travel with every status and checkpoint. This is the limit for masks, and again for zones.
MAX_CORNERS = 5000
MAX_NAME = 80

# As in GeoJSON: longitude and then latitude, and a polygon's outer ring and then its holes.
Corner = tuple[
    Annotated[float, msgspec.Meta(ge=-360, le=360)], Annotated[float, msgspec.Meta(ge=-90, le=90)]
]
Ring = Annotated[tuple[Corner, ...], msgspec.Meta(min_length=4)]
Polygon = Annotated[tuple[Ring, ...], msgspec.Meta(min_length=1)]


class Area(Section, frozen=True, omit_defaults=True):
    """A sector runs clockwise from its first bearing to its second, and so may cross north.

    With no `bearing_deg` it goes all round, and with no `range_m` it takes the whole swath.
    A guard zone that is `unmatched_only` alarms only on tracks that AIS does not account for.
    """

    bearing_deg: tuple[Bearing, Bearing] | None = None
    range_m: tuple[NonNegative, NonNegative] | None = None
    polygons: tuple[Polygon, ...] = ()
    name: Annotated[str, msgspec.Meta(max_length=MAX_NAME)] = ""
    unmatched_only: bool = False

    def __post_init__(self) -> None:
        if bool(self.polygons) == bool(self.bearing_deg or self.range_m):
            raise ValueError("an area has either `bearing_deg` and `range_m`, or else polygons")

    @property
    def corners(self) -> int:
        return sum(len(ring) for polygon in self.polygons for ring in polygon)

    @property
    def width_deg(self) -> float:
        if self.bearing_deg is None:
            return 360.0
        first, last = self.bearing_deg
        return last - first if last >= first else last - first + 360

    @property
    def words(self) -> str:
        whole = self.name and not self.polygons
        words = f"{self.short_words}, {self._shape_words()}" if whole else self.short_words
        return f"{words} (no AIS only)" if self.unmatched_only else words

    @property
    def short_words(self) -> str:
        name = "".join(each if each.isprintable() else " " for each in self.name)
        return f'"{name}"' if name else self._shape_words()

    def _shape_words(self) -> str:
        parts = [f"polygon of {self.corners} corners"] if self.polygons else []
        if self.bearing_deg:
            parts.append("{:g}-{:g} degrees".format(*self.bearing_deg))
        if self.range_m:
            parts.append(f"{min(self.range_m):.0f}-{max(self.range_m):.0f} m")
        return ", ".join(parts)

    @property
    def label(self) -> str:
        """For a chart, which shows the shape itself."""
        return " ".join(filter(None, [self.name, "(no AIS only)" if self.unmatched_only else ""]))

    def has_shape_of(self, other: "Area") -> bool:
        return self._shape() == other._shape()

    def _shape(self) -> tuple[object, ...]:
        return self.bearing_deg, sorted(self.range_m or ()), self.polygons


Areas = Annotated[tuple[Area, ...], msgspec.Meta(max_length=MAX_AREAS)]


def corners_in(areas: Iterable[Area]) -> int:
    return sum(area.corners for area in areas)
