"""What an operator can tell a running detector."""

from typing import Annotated, ClassVar, Literal

import msgspec

from ...pipeline.config import Finite, NonNegative
from ...pipeline.errors import InputError
from .areas import Areas

MAX_SPANS = 256
OrderName = Literal["pfa", "masks", "zones"]
SpanKind = Literal["masks", "zones"]
NOUNS: dict[SpanKind, str] = {"masks": "mask", "zones": "guard zone"}
Pfa = Annotated[float, msgspec.Meta(ge=1e-6, le=0.1)]
# Stretches of range, each from one end to the other, in metres or in cells.
Spans = Annotated[tuple[tuple[NonNegative, NonNegative], ...], msgspec.Meta(max_length=MAX_SPANS)]


class _Command(msgspec.Struct, tag_field="command", frozen=True, forbid_unknown_fields=True):
    pass


class Retrain(_Command, tag="retrain", frozen=True):
    pass


class RollBack(_Command, tag="rollback", frozen=True):
    pass


class SetPfa(_Command, tag="pfa", frozen=True):
    pfa: Pfa


class SetMasks(_Command, tag="mask", frozen=True):
    """Replaces all masks."""

    mask_m: Spans = ()
    mask_cells: Spans = ()
    mask_areas: Areas = ()


class SetZones(_Command, tag="zone", frozen=True):
    """Replaces all guard zones."""

    zone_m: Spans = ()
    zone_cells: Spans = ()
    zone_areas: Areas = ()


class AddSpan(_Command, frozen=True):
    """One more, given in metres or in cells. The others stay as they are."""

    kind: ClassVar[SpanKind]

    range_m: tuple[NonNegative, NonNegative] | None = None
    cells: tuple[NonNegative, NonNegative] | None = None


class AddMask(AddSpan, tag="add_mask", frozen=True):
    kind: ClassVar[SpanKind] = "masks"


class AddZone(AddSpan, tag="add_zone", frozen=True):
    kind: ClassVar[SpanKind] = "zones"


class RemoveSpan(_Command, frozen=True):
    """The one with these ends. In cells, a span that starts before the swath has a negative end."""

    kind: ClassVar[SpanKind]

    range_m: tuple[NonNegative, NonNegative] | None = None
    cells: tuple[Finite, Finite] | None = None


class RemoveMask(RemoveSpan, tag="remove_mask", frozen=True):
    kind: ClassVar[SpanKind] = "masks"


class RemoveZone(RemoveSpan, tag="remove_zone", frozen=True):
    kind: ClassVar[SpanKind] = "zones"


class AddAreas(_Command, tag="add_areas", frozen=True):
    """More masks or guard zones, as sectors or polygons."""

    kind: SpanKind
    areas: Areas


class RemoveAreas(_Command, tag="remove_areas", frozen=True):
    """Those with the shapes of `areas`, and those with this `name`."""

    kind: SpanKind
    areas: Areas = ()
    name: str | None = None


class Acknowledge(_Command, tag="ack", frozen=True):
    """These alarms, or all."""

    alarms: tuple[int, ...] = ()


SpanCommand = (
    SetMasks | SetZones | AddMask | AddZone | RemoveMask | RemoveZone | AddAreas | RemoveAreas
)
Command = Retrain | RollBack | SetPfa | SpanCommand | Acknowledge


class AlreadyDone(InputError):
    """What an order asks for is so already. That is no refusal, and nothing is logged."""


class Reply(msgspec.Struct, omit_defaults=True):
    """What was done, or else why it was refused."""

    done: str | None = None
    refused: str | None = None
