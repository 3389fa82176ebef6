"""The operator's standing orders: the false-alarm rate, and each place's masks and zones.

Masks and zones belong to the water that they were set on. When the beam leaves that bearing they
wait for it to come back, and when the range axis changes they keep their ranges in metres.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from ...pipeline.errors import InputError
from ..records.commands import (
    MAX_SPANS,
    AddMask,
    AddSpan,
    AddZone,
    AlreadyDone,
    Command,
    OrderName,
    Pfa,
    RemoveMask,
    RemoveSpan,
    RemoveZone,
    SetMasks,
    SetPfa,
    SetZones,
    SpanCommand,
    SpanKind,
)
from ..records.status import Interval
from ..records.stream import Stream
from ..track.settings import covered
from ..track.spans import Ranges, is_same_span, span_words
from ..track.track import Track
from .settings import DetectorSettings

# Orders are kept for this many other bearings; past that, the oldest are forgotten.
MAX_PLACES = 360
# A message names at most this many spans.
NAMED_SPANS = 8
NOUNS: dict[SpanKind, str] = {"masks": "mask", "zones": "guard zone"}


class Orders(msgspec.Struct, frozen=True):
    pfa: Pfa
    masks: Ranges
    zones: Ranges

    @classmethod
    def configured(cls, settings: DetectorSettings) -> "Orders":
        track = settings.track
        masks = Ranges(track.mask_m, track.mask_cells)
        return cls(settings.pfa, masks, Ranges(track.zone_m, track.zone_cells))

    def differences(self, other: "Orders") -> list[OrderName]:
        names: list[OrderName] = ["pfa", "masks", "zones"]
        return [name for name in names if getattr(self, name) != getattr(other, name)]


class PlacedOrders(msgspec.Struct, frozen=True):
    place: Stream
    masks: Ranges
    zones: Ranges


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


class StandingOrders:
    """`masks` and `zones` are those in force, in cells. `warnings` tell of those that are not."""

    def __init__(
        self, orders: Orders, stream: Stream, elsewhere: Sequence[PlacedOrders] = ()
    ) -> None:
        self._stream = stream
        self.elsewhere = list(elsewhere)
        self.set(orders)

    def set(self, orders: Orders) -> None:
        stream = self._stream
        self.here = orders
        self.masks = orders.masks.within(stream)
        self.zones = orders.zones.within(stream)
        self.masks_outside = orders.masks.outside(stream)
        self.zones_outside = orders.zones.outside(stream)
        self.masked = covered(np.array(self.masks).reshape(-1, 2), stream.cells)
        self.warnings = self._warnings()

    def check(self, command: Command) -> None:
        """Refuse an operator's order that would change nothing. A journal's are not checked."""
        match command:
            case SetPfa(pfa) if pfa == self.here.pfa:
                raise AlreadyDone(f"Pfa set to {pfa:g} already")
            case SetMasks(metres, cells):
                self._check_inside("masks", Ranges(metres, cells))
            case SetZones(metres, cells):
                self._check_inside("zones", Ranges(metres, cells))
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
            case SetMasks(metres, cells):
                changes = self._replace("masks", Ranges(metres, cells))
                done = f"{self.masked.sum()} cells masked ({changes})"
            case SetZones(metres, cells):
                changes = self._replace("zones", Ranges(metres, cells))
                done = f"guard zones: {len(self.zones)} ({changes})"
            case AddMask(kind=kind) | AddZone(kind=kind):
                old, new = self._ranges(kind), _ranges_of(command)
                done = self._replace(kind, Ranges(old.metres + new.metres, old.cells + new.cells))
            case RemoveMask(kind=kind) | RemoveZone(kind=kind):
                left = self._ranges(kind).without(self._span_of(command), self._stream)
                done = self._replace(kind, left)
        warning = self.warnings.get("zones_masked")
        return f"{done}. Warning: {warning}" if warning and warning != silenced else done

    def hint(self, tracks: list[Track], guard_cells: int) -> str:
        """After a change of masks: of a track that a mask touches, but whose echo it leaves."""
        for track in (each for each in tracks if each.state == "confirmed"):
            reach = track.extent / 2 + guard_cells
            span = max(round(track.cell - reach), 0), max(round(track.cell + reach), 0)
            near = self.masked[span[0] : span[1] + 1]
            if near.any() and not near.all():
                return (
                    f". Track {track.id} is at a mask's edge, and may live on:"
                    f" to end it, mask {self._words([span])}"
                )
        return ""

    def move_to(self, stream: Stream) -> None:
        known = [*self.elsewhere]
        if self.here.masks.total or self.here.zones.total:
            known.append(PlacedOrders(self._stream, self.here.masks, self.here.zones))
        masks = zones = Ranges()
        if found := next((each for each in known[::-1] if each.place.same_beam(stream)), None):
            known.remove(found)
            masks = found.masks.moved(found.place, stream)
            zones = found.zones.moved(found.place, stream)
        self._stream = stream
        self.elsewhere = known[-MAX_PLACES:]
        self.set(replace(self.here, masks=masks, zones=zones))

    def describe(self) -> str:
        text = f"Pfa {self.here.pfa:g}, {counted(len(self.masks), 'mask')}"
        text += f" and {counted(len(self.zones), 'guard zone')}"
        if masks := sum(each.masks.total for each in self.elsewhere):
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
        if zones := sum(each.zones.total for each in self.elsewhere):
            away = counted(zones, "guard zone")
            warnings["zones_elsewhere"] = (
                f"no alarm can come from {away} on another bearing or site"
            )
        if hidden := list(filter(self._is_partly_masked, self.zones)):
            warnings["zones_masked"] = (
                f"no alarm can come from the masked part of guard zone {self._words(hidden)}"
            )
        return warnings

    def _is_partly_masked(self, zone: Interval) -> bool:
        return bool(self.masked[max(round(zone[0]), 0) : round(zone[1]) + 1].any())

    def _ranges(self, kind: SpanKind) -> Ranges:
        return self.here.masks if kind == "masks" else self.here.zones

    def _words(self, spans: list[Interval]) -> str:
        named = ", ".join(span_words(span, self._stream) for span in spans[:NAMED_SPANS])
        return (
            named if len(spans) <= NAMED_SPANS else f"{named} and {len(spans) - NAMED_SPANS} more"
        )

    def _replace(self, kind: SpanKind, ranges: Ranges) -> str:
        """Returns which spans came and went."""
        stream = self._stream
        old, new = (
            each.within(stream) + each.outside(stream) for each in (self._ranges(kind), ranges)
        )
        self.set(replace(self.here, **{kind: ranges}))
        changes = []
        for verb, spans, others in (("added", new, old), ("removed", old, new)):
            if only := [s for s in spans if not any(is_same_span(s, o, stream) for o in others)]:
                changes.append(f"{NOUNS[kind]} {self._words(only)} {verb}")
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
