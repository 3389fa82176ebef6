"""What a live detector needs to carry on, after its own restart or in the next run."""

from typing import Any

import msgspec

from ...model.settings import Pfa
from ...model.tail import Tail
from ...records.stream import Stream
from ...track.settings import Spans
from ...track.track import Track
from ...track.zones import Guard


class Orders(msgspec.Struct, frozen=True):
    """What an operator can change. Masks and zones are each in metres, then in cells."""

    pfa: Pfa
    masks: tuple[Spans, Spans]
    zones: tuple[Spans, Spans]

    def carried_over(self, was: "Orders", now: "Orders") -> "Orders":
        """These, but for any that the settings themselves have changed, from `was` to `now`."""
        each = zip(*map(msgspec.structs.astuple, (self, was, now)), strict=True)
        return Orders(*(given if old == new else new for given, old, new in each))  # pyright: ignore


class Calibration(msgspec.Struct, frozen=True):
    tail: Tail
    totals: Tail | None
    hit_level: float


class Progress(msgspec.Struct, frozen=True):
    """The part that means nothing to another run."""

    pulse: int
    windows_tested: int
    detections: int
    confirmed: int
    tracks: list[Track]


class Memory(msgspec.Struct, frozen=True):
    """`basis` names the settings' first model. `heard` is the last pulse's Unix time."""

    heard: float
    stream: Stream
    basis: str
    model: str
    model_age_s: float
    calibration: Calibration | None
    configured: Orders
    orders: Orders
    guard: Guard
    next_track: int
    progress: Progress
    ledger: dict[str, Any]
