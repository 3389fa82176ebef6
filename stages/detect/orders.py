"""The operator's standing orders: the false-alarm rate, and each place's masks and zones.

Masks and zones belong to the water that they were set on, and hold on every bearing of a scan.
When a staring beam is turned, its spans of range wait for it to come back, and when the range axis
changes they keep their ranges in metres. Sectors belong to their site, and polygons to the Earth.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..records.areas import Area
from ..records.commands import (
    MAX_SPANS,
    NOUNS,
    AddAreas,
    AddMask,
    AddSpan,
    AddZone,
    AlreadyDone,
    Command,
    RemoveAreas,
    RemoveMask,
    RemoveSpan,
    RemoveZone,
    SetMasks,
    SetPfa,
    SetZones,
    SpanCommand,
    SpanKind,
)
from ..records.status import Interval, Status
from ..records.stream import Stream
from ..track.areas.cells import covered
from ..track.areas.standing import after, area_words, check_amount, check_order, check_placed
from ..track.areas.watch import AreasInForce
from ..track.spans import Ranges, is_same_span, span_words
from ..track.track import Track
from .recovery.placed_orders import FIELDS, Orders, PlacedOrders, moved

# A message names at most this many spans.
NAMED_SPANS = 8


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


class StandingOrders:
    """`masks` and `zones` are the spans in force, in cells. `warnings` tell of what is not.

    `masked` holds the cells that are hidden on the latest bearing. `has_ais` is whether there is
    AIS to go by just now.
    """

    def __init__(
        self, orders: Orders, stream: Stream, elsewhere: Sequence[PlacedOrders] = ()
    ) -> None:
        self._stream = stream
        self._bearing_deg = stream.bearing_deg
        self.elsewhere = list(elsewhere)
        self._left: Stream | None = None
        self.has_ais = False
        self.areas = AreasInForce(stream)
        self.set(orders)

    def set(self, orders: Orders) -> None:
        stream = self._stream
        self.here = orders
        self.masks = orders.masks.within(stream)
        self.zones = orders.zones.within(stream)
        self.masks_outside = orders.masks.outside(stream)
        self.zones_outside = orders.zones.outside(stream)
        self._spanned = covered(np.array(self.masks).reshape(-1, 2), stream.cells)
        self.areas.set(orders.mask_areas, orders.zone_areas, stream)
        self.masked = self.masked_at(self._bearing_deg)
        self._standing_warnings = self._warnings()

    @property
    def warnings(self) -> dict[str, str]:
        return self._standing_warnings | self.areas.warnings(self.has_ais)

    def point(self, bearing_deg: float | None, time_s: float) -> None:
        """Call at the start of each window."""
        chart = self.areas.chart
        self.areas.watch(bearing_deg, time_s)
        if bearing_deg != self._bearing_deg or chart is not self.areas.chart:
            self._bearing_deg = bearing_deg
            self.masked = self.masked_at(bearing_deg)

    def masked_at(self, bearing_deg: float | None) -> NDArray[np.bool_]:
        chart = self.areas.chart
        return self._spanned | chart.masked_at(bearing_deg) if chart else self._spanned

    def check(self, command: Command) -> None:
        """Refuse an operator's order that would change nothing. A journal's are not checked."""
        match command:
            case SetPfa(pfa) if pfa == self.here.pfa:
                raise AlreadyDone(f"Pfa set to {pfa:g} already")
            case SetMasks(metres, cells, areas) | SetZones(metres, cells, areas):
                kind = "masks" if isinstance(command, SetMasks) else "zones"
                self._check_inside(kind, Ranges(metres, cells))
                check_amount(kind, areas)
                check_placed(kind, areas, self.areas.place)
            case AddAreas(kind) | RemoveAreas(kind):
                check_order(command, self._areas(kind), self.areas.place)
            case AddSpan(kind=kind):
                self._check_inside(kind, _ranges_of(command))
                span = self._span_of(command)
                if self._ranges(kind).without(span, self._stream) != self._ranges(kind):
                    raise AlreadyDone(f"{NOUNS[kind]} {self._words([span])} is there already")
                if self._ranges(kind).total >= MAX_SPANS:
                    raise InputError(f"there can be at most {counted(MAX_SPANS, NOUNS[kind])}")
            case RemoveSpan(kind=kind):
                span = self._span_of(command)
                if self._ranges(kind).without(span, self._stream) == self._ranges(kind):
                    there = self._words(self._ranges(kind).within(self._stream)) or "none"
                    raise InputError(
                        f"there is no {NOUNS[kind]} at {self._words([span])}. In force: {there}"
                    )

    def obey(self, command: SetPfa | SpanCommand) -> str:
        """Returns what changed, and any zone that it has silenced."""
        silenced = self.warnings.get("zones_masked")
        match command:
            case SetPfa(pfa):
                done = f"Pfa set to {pfa:g}, from {self.here.pfa:g}"
                self.set(replace(self.here, pfa=pfa))
            case SetMasks(metres, cells, areas):
                changes = self._replace("masks", Ranges(metres, cells), areas)
                done = f"{self.masked.sum()} cells masked ({changes})"
            case SetZones(metres, cells, areas):
                changes = self._replace("zones", Ranges(metres, cells), areas)
                done = f"guard zones: {len(self.zones) + len(areas)} ({changes})"
            case AddAreas(kind) | RemoveAreas(kind):
                done = self._replace(kind, self._ranges(kind), after(command, self._areas(kind)))
            case AddMask(kind=kind) | AddZone(kind=kind):
                old, new = self._ranges(kind), _ranges_of(command)
                both = Ranges(old.metres + new.metres, old.cells + new.cells)
                done = self._replace(kind, both, self._areas(kind))
            case RemoveMask(kind=kind) | RemoveZone(kind=kind):
                left = self._ranges(kind).without(self._span_of(command), self._stream)
                done = self._replace(kind, left, self._areas(kind))
        warning = self.warnings.get("zones_masked")
        return f"{done}. Warning: {warning}" if warning and warning != silenced else done

    def hint(self, tracks: list[Track], guard_cells: int) -> str:
        """After a change of masks: of a track that a mask touches, but whose echo it leaves."""
        for track in (each for each in tracks if each.state == "confirmed"):
            reach = track.extent / 2 + guard_cells
            span = max(round(track.cell - reach), 0), max(round(track.cell + reach), 0)
            near = self._spanned[span[0] : span[1] + 1]
            if near.any() and not near.all():
                return (
                    f". Track {track.id} is at a mask's edge, and may live on:"
                    f" to end it, mask {self._words([span])}"
                )
        return ""

    def aim_at(self, stream: Stream) -> None:
        """A staring beam has been turned, so its spans wait for it to come back."""
        self._left = self._stream
        self.move_to(stream)

    def scan_to(self, bearing_deg: float | None) -> None:
        """A scan takes its spans along, and those of the stare that it grew from."""
        left, self._left = self._left, None
        if left and not (self.here.masks.total or self.here.zones.total):
            self.move_to(self._stream.turned(left.bearing_deg))
        self._stream = self._stream.turned(bearing_deg)

    def move_to(self, stream: Stream) -> None:
        """The stream of a scan has no bearing here, so that spans hold on all of them."""
        there, self.elsewhere = moved(self.here, self.elsewhere, self._stream, stream)
        self._stream = stream
        if stream.bearing_deg is not None:
            self._bearing_deg = stream.bearing_deg
            self.areas.forget_bearings()
        self.set(there)

    def add_to(self, status: Status) -> None:
        status.masked_cells = int(self.masked.sum())
        status.masks, status.zones = self.masks, self.zones
        status.masks_outside, status.zones_outside = self.masks_outside, self.zones_outside
        status.mask_areas, status.zone_areas = self.here.mask_areas, self.here.zone_areas

    def describe(self) -> str:
        here = self.here
        text = f"Pfa {here.pfa:g}, {counted(len(self.masks) + len(here.mask_areas), 'mask')}"
        text += f" and {counted(len(self.zones) + len(here.zone_areas), 'guard zone')}"
        if masks := sum(each.masks.total + len(each.mask_areas) for each in self.elsewhere):
            text += f" ({counted(masks, 'mask')} of another bearing or site left out)"
        return text

    def _warnings(self) -> dict[str, str]:
        warnings = {}
        if masks := self.here.masks.total - len(self.masks):
            warnings["masks_outside"] = (
                f"no cell is hidden by {counted(masks, 'mask')} outside the swath"
            )
        if zones := self.here.zones.total - len(self.zones):
            outside = counted(zones, "guard zone")
            warnings["zones_outside"] = f"no alarm can come from {outside} outside the swath"
        if zones := sum(each.zones.total + len(each.zone_areas) for each in self.elsewhere):
            away = counted(zones, "guard zone")
            warnings["zones_elsewhere"] = (
                f"no alarm can come from {away} on another bearing or site"
            )
        chart = self.areas.chart
        spans = self._words(list(filter(self._is_partly_masked, self.zones)))
        areas = area_words(chart.zones_partly_masked(self.masks)) if chart else ""
        if hidden := "; ".join(filter(None, [spans, areas])):
            warnings["zones_masked"] = (
                f"no alarm can come from the masked part of guard zone {hidden}"
            )
        return warnings

    def _is_partly_masked(self, zone: Interval) -> bool:
        spanned = self._spanned[max(round(zone[0]), 0) : round(zone[1]) + 1].any()
        return bool(spanned or (self.areas.chart and self.areas.chart.hides_part_of(zone)))

    def _areas(self, kind: SpanKind) -> tuple[Area, ...]:
        return self.here.mask_areas if kind == "masks" else self.here.zone_areas

    def _ranges(self, kind: SpanKind) -> Ranges:
        return self.here.masks if kind == "masks" else self.here.zones

    def _words(self, spans: list[Interval]) -> str:
        named = ", ".join(span_words(span, self._stream) for span in spans[:NAMED_SPANS])
        return (
            named if len(spans) <= NAMED_SPANS else f"{named} and {len(spans) - NAMED_SPANS} more"
        )

    def _replace(self, kind: SpanKind, ranges: Ranges, areas: tuple[Area, ...]) -> str:
        """Returns which came and went."""
        stream, old_areas = self._stream, self._areas(kind)
        old, new = (
            each.within(stream) + each.outside(stream) for each in (self._ranges(kind), ranges)
        )
        self.set(replace(self.here, **dict(zip(FIELDS[kind], (ranges, areas), strict=True))))
        changes = []
        for verb, spans, others in (("added", new, old), ("removed", old, new)):
            if only := [s for s in spans if not any(is_same_span(s, o, stream) for o in others)]:
                changes.append(f"{NOUNS[kind]} {self._words(only)} {verb}")
        for verb, these, those in (("added", areas, old_areas), ("removed", old_areas, areas)):
            if changed := [area for area in these if area not in those]:
                changes.append(f"{NOUNS[kind]} {area_words(changed)} {verb}")
        return "; ".join(changes) or "no change"

    def _span_of(self, command: AddSpan | RemoveSpan) -> Interval:
        ranges = _ranges_of(command)
        self._check_axis(command.kind, ranges)
        return (ranges.within(self._stream) + ranges.outside(self._stream))[0]

    def _check_axis(self, kind: SpanKind, ranges: Ranges) -> None:
        if ranges.metres and self._stream.range_m(0) is None:
            raise InputError(f"this feed has no range axis, so give the {NOUNS[kind]} in cells")

    def _check_inside(self, kind: SpanKind, ranges: Ranges) -> None:
        self._check_axis(kind, ranges)
        if outside := ranges.outside(self._stream):
            last = self._stream.cells - 1
            swath = dict.fromkeys([f"cells 0-{last}", self._words([(0, last)])])
            raise InputError(
                f"the {NOUNS[kind]} {self._words(outside)} lies outside the {', or '.join(swath)}"
            )


def _ranges_of(command: AddSpan | RemoveSpan) -> Ranges:
    if command.range_m and not command.cells:
        return Ranges(metres=(command.range_m,))
    if command.cells and not command.range_m:
        return Ranges(cells=(command.cells,))
    raise InputError("give the span once: as `range_m` or as `cells`")
