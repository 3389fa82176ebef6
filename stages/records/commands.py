"""What an operator can tell a running detector."""

from typing import Annotated, Literal

import msgspec

from ...pipeline.config import NonNegative

MAX_SPANS = 256
OrderName = Literal["pfa", "masks", "zones"]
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


class SetZones(_Command, tag="zone", frozen=True):
    """Replaces all guard zones."""

    zone_m: Spans = ()
    zone_cells: Spans = ()


class Acknowledge(_Command, tag="ack", frozen=True):
    """These alarms, or all."""

    alarms: tuple[int, ...] = ()


Command = Retrain | RollBack | SetPfa | SetMasks | SetZones | Acknowledge


class Reply(msgspec.Struct, omit_defaults=True):
    """What was done, or else why it was refused."""

    done: str | None = None
    refused: str | None = None
