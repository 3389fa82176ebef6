"""What an operator can tell a running detector."""

import msgspec

from ..model.settings import Pfa
from ..track.settings import Spans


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
