"""The operator's standing orders: the false-alarm rate, and each place's masks and zones.

Masks and zones belong to the water that they were set on. When the beam leaves that bearing they
wait for it to come back, and when the range axis changes they keep their ranges in metres.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from ..records.commands import OrderName, Pfa, SetMasks, SetPfa, SetZones, Spans
from ..records.status import Interval
from ..records.stream import Stream
from ..track.settings import TrackSettings, covered, in_swath, spans_in_cells
from .settings import DetectorSettings

# Orders are kept for this many other bearings; past that, the oldest are forgotten.
MAX_PLACES = 360
# A span of cells reaches almost to the far edges of its first and last.
HALF_CELL = 0.49


class Ranges(NamedTuple):
    """Spans, in whichever unit each was given."""

    metres: Spans = ()
    cells: Spans = ()

    @property
    def total(self) -> int:
        return len(self.metres) + len(self.cells)

    def moved(self, old: Stream, new: Stream) -> "Ranges":
        """The same water, once the range axis has changed from that of `old`."""
        first_m, spacing_m = old.first_range_m, old.cell_spacing_m
        same_axis = {"first_range_m", "cell_spacing_m"}.isdisjoint(old.moves_to(new))
        if same_axis or first_m is None or spacing_m is None or new.range_m(0) is None:
            return self
        metres = (
            (
                max(first_m + (min(span) - HALF_CELL) * spacing_m, 0),
                first_m + (max(span) + HALF_CELL) * spacing_m,
            )
            for span in self.cells
        )
        return Ranges((*self.metres, *metres))

    def within(self, stream: Stream) -> list[Interval]:
        """In cells, those that touch the swath."""
        metres = () if stream.range_m(0) is None else self.metres
        spans = spans_in_cells(metres, self.cells, stream, "")
        return [(near, far) for near, far in spans[in_swath(spans, stream.cells)].tolist()]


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
        self.masked = covered(np.array(self.masks).reshape(-1, 2), stream.cells)
        self.warnings = self._warnings()

    def obey(self, command: SetPfa | SetMasks | SetZones) -> str:
        """Returns what was done. Nothing changes if it is refused."""
        match command:
            case SetPfa(pfa):
                self.set(replace(self.here, pfa=pfa))
                return f"Pfa set to {pfa:g}"
            case SetMasks(metres, cells):
                TrackSettings(mask_m=metres, mask_cells=cells).check(self._stream)
                self.set(replace(self.here, masks=Ranges(metres, cells)))
                return f"{self.masked.sum()} cells masked"
            case SetZones(metres, cells):
                TrackSettings(zone_m=metres, zone_cells=cells).check(self._stream)
                self.set(replace(self.here, zones=Ranges(metres, cells)))
                return f"guard zones: {len(self.zones)}"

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
        return warnings
