"""An operator's orders as they are saved, and which of them hold when the radar's place changes."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec.structs import replace

from ...records.areas import Area
from ...records.commands import OrderName, Pfa
from ...records.stream import Stream
from ...track.spans import Ranges
from ..settings import DetectorSettings

# Orders are kept for this many other places; past that, the oldest are forgotten.
MAX_PLACES = 360
FIELDS: dict[OrderName, tuple[str, ...]] = {
    "pfa": ("pfa",),
    "masks": ("masks", "mask_areas"),
    "zones": ("zones", "zone_areas"),
}


class Orders(msgspec.Struct, frozen=True):
    pfa: Pfa
    masks: Ranges
    zones: Ranges
    mask_areas: tuple[Area, ...] = ()
    zone_areas: tuple[Area, ...] = ()

    @classmethod
    def configured(cls, settings: DetectorSettings) -> "Orders":
        track = settings.track
        masks = Ranges(track.mask_m, track.mask_cells)
        zones = Ranges(track.zone_m, track.zone_cells)
        return cls(settings.pfa, masks, zones, track.mask_areas, track.zone_areas)

    def taking(self, other: "Orders", names: Collection[OrderName]) -> "Orders":
        fields = [field for name in names for field in FIELDS[name]]
        return replace(self, **{field: getattr(other, field) for field in fields})

    def differences(self, other: "Orders") -> list[OrderName]:
        return [name for name in FIELDS if self.taking(other, [name]) != self]


class PlacedOrders(msgspec.Struct, frozen=True):
    """Either the spans of another beam, or the sectors of another site."""

    place: Stream
    masks: Ranges = Ranges()
    zones: Ranges = Ranges()
    mask_areas: tuple[Area, ...] = ()
    zone_areas: tuple[Area, ...] = ()

    def belongs_to(self, stream: Stream) -> bool:
        if self.mask_areas or self.zone_areas:
            return _is_same_site(self.place, stream)
        return self.place.same_beam(stream)


def _is_same_site(one: Stream, other: Stream) -> bool:
    return one.same_beam(replace(other, bearing_deg=one.bearing_deg))


def _sectors(areas: tuple[Area, ...]) -> tuple[Area, ...]:
    return tuple(area for area in areas if not area.polygons)


def _polygons(areas: tuple[Area, ...]) -> tuple[Area, ...]:
    return tuple(area for area in areas if area.polygons)


def moved(
    here: Orders, elsewhere: Sequence[PlacedOrders], old: Stream, new: Stream
) -> tuple[Orders, list[PlacedOrders]]:
    """The orders that hold at `new`, and those that then wait for other places."""
    known = [*elsewhere]
    if here.masks.total or here.zones.total:
        known.append(PlacedOrders(old, here.masks, here.zones))
    masks, zones = _sectors(here.mask_areas), _sectors(here.zone_areas)
    if masks or zones:
        known.append(PlacedOrders(old, mask_areas=masks, zone_areas=zones))
    found, nothing = [each for each in known[::-1] if each.belongs_to(new)], PlacedOrders(new)
    spans = next((each for each in found if each.masks.total or each.zones.total), nothing)
    sectors = next((each for each in found if each.mask_areas or each.zone_areas), nothing)
    there = Orders(
        here.pfa,
        spans.masks.moved(spans.place, new),
        spans.zones.moved(spans.place, new),
        sectors.mask_areas + _polygons(here.mask_areas),
        sectors.zone_areas + _polygons(here.zone_areas),
    )
    return there, [each for each in known if each not in (spans, sectors)][-MAX_PLACES:]
