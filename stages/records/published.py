"""The bodies of the topics that subscribers get, besides the status, health and summary."""

from typing import ClassVar, Generic, TypeVar

import msgspec

from ...pipeline.wire import Arrays, Body, Message
from .events import AnyEvent
from .results import Classification, Detection, TrackReport
from .status import Health, Status
from .stream import Stream
from .vessels import Vessel

R = TypeVar("R")


class Records(msgspec.Struct, Generic[R]):
    """The body of `detections`, `tracks`, `classifications`, `events` and `cues`."""

    records: list[R]


class RunState(Body):
    """Sent to each new subscriber. `commands` is the endpoint that takes the operator's orders.

    `folder` is the run's output folder, on the machine that publishes.
    """

    topic: ClassVar[str] = "state"

    run: str
    commands: str
    header: Stream | None
    status: Status
    health: dict[str, Health]
    tracks: list[TrackReport]
    classifications: list[Classification]
    detections: list[Detection]
    events: list[AnyEvent]
    folder: str = ""
    live: bool = True
    vessels: list[Vessel] = []


class Strip(Body):
    """With the arrays `pulse`, `score`, `amplitude`, and `margin` over the threshold."""

    topic: ClassVar[str] = "strip"

    threshold: float


class _Part(msgspec.Struct, tag_field="part"):
    pass


class CellPulses(_Part, tag="pulses"):
    """With the array `samples`."""

    cell: int


class CellFeatures(_Part, tag="features"):
    """With the arrays `values`, `clutter`, and `profile`, which starts at the cell `first`."""

    cell: int
    names: tuple[str, ...]
    first: int
    score: float | None
    threshold: float
    masked: bool
    bearing_deg: float | None = None


class TrackChip(_Part, tag="chip"):
    """With the array `chip`."""

    track: int
    kind: str
    time_s: float


DetailPart = CellPulses | CellFeatures | TrackChip


class Detail(Body):
    """On its way to publish, which sends the `part` on under its own topic."""

    topic: ClassVar[str] = "detail"

    part: DetailPart


def detail_message(part: DetailPart, pulse: int, arrays: Arrays) -> Message:
    return Message.of(Detail(part), pulse, arrays)


def topic_of(part: DetailPart) -> str:
    return f"track/{part.track}/" if isinstance(part, TrackChip) else f"cell/{part.cell}/"
