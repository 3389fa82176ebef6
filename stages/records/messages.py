"""The bodies of the messages that pass between stages."""

from typing import ClassVar

import msgspec

from ...pipeline.relay import Mark
from ...pipeline.wire import Body
from .events import AnyEvent, FeedEvent
from .results import Classification, Detection, TrackReport
from .status import Status
from .stream import FrontEndNote, Stream
from .vessels import Vessel
from .window import Turn, Window


class Tally(msgspec.Struct):
    """What ingest alone can count, and all that it needs to carry on after a restart.

    Pulses lost in any other way show as gaps. `offset` is added to the indices of the feed with the
    stream id `sender`, which was last heard at the Unix time `heard`.
    """

    first: int | None = None
    stop: int = 0
    rejected: int = 0
    duplicates: int = 0
    sender: str = ""
    offset: int = 0
    heard: float = 0.0


# From ingest, through every feature worker, to detect.


class Passed(Body, kw_only=True):
    """Each `worker` passes on a copy. `asked` tells one such message from another."""

    worker: str = ""
    asked: float = 0.0


class Hello(Passed, kw_only=True):
    """Detect adds what it last had from ingest, so that a restarted ingest can carry on."""

    topic: ClassVar[str] = "hello"

    tally: Tally | None = None
    malformed: int = 0
    header: Stream | None = None


class Ready(Hello):
    topic: ClassVar[str] = "ready"


class News(Passed, kw_only=True):
    """Ingest's account of the feed. `serial` counts the blocks that it has sent."""

    topic: ClassVar[str] = "news"

    tally: Tally
    serial: int
    events: list[FeedEvent] = []
    malformed: int = 0
    overloaded: bool = False


class End(News, kw_only=True):
    topic: ClassVar[str] = "end"

    interrupted: bool


class Pulses(News, kw_only=True):
    """One of the `shards` of a block, in the array `samples`, and the `windows` that it completes.

    At the pulses `too_fast`, the antenna has long been turning too fast for any window.
    """

    topic: ClassVar[str] = "pulses"

    header: Stream
    received_s: float
    shards: int
    shard: tuple[int, int, int, int]
    notes: list[FrontEndNote] = []
    windows: list[Window] = []
    too_fast: list[int] = []


class FeatureBlock(Pulses, kw_only=True):
    """The features of those `windows` of a block of `length` pulses that a worker could cut."""

    topic: ClassVar[str] = "features"

    length: int


# To publish.


class Results(Body, kw_only=True):
    """`memory` is the detector's checkpoint, and `journal` its new entries, each as JSON."""

    topic: ClassVar[str] = "results"

    header: Stream | None
    detections: list[Detection] = []
    tracks: list[TrackReport] = []
    classifications: list[Classification] = []
    events: list[AnyEvent] = []
    models: dict[str, bytes] = {}
    journal: list[bytes] = []
    memory: bytes | None = None
    status: Status | None = None
    threshold: float = 0.0
    received_s: float = 0.0
    interrupted: bool = False
    vessels: list[Vessel] = []
    # In a run that is recorded, the lines for its AIS log.
    ais_lines: str = ""


class LastResults(Results):
    topic: ClassVar[str] = "end"


class RecordedPulses(Body):
    """A whole block, in the array `samples`."""

    topic: ClassVar[str] = "samples"

    header: Stream
    turns: list[Turn] = []


class PartEnd(Body):
    """The recording's samples, or the classifications, have all been sent."""

    topic: ClassVar[str] = "part_end"

    part: str
    counts: dict[str, int] = {}


class ClipPulses(Body):
    """What was kept for the `clip`: the array `samplesN` starts at pulse `starts[N]`."""

    topic: ClassVar[str] = "clip"

    clip: str
    starts: list[int]


class WaitingStatus(Body):
    """From a detector that has had no pulses. The operator has `acknowledged` these alarms."""

    topic: ClassVar[str] = "waiting"

    status: Status
    acknowledged: list[int]


class Resume(Body):
    """A detector that is starting asks what was saved."""

    topic: ClassVar[str] = "resume"

    sender: str


# From publish.


class Saved(Resume):
    """`acknowledged` are alarms that an operator answered while no detector was running."""

    topic: ClassVar[str] = "saved"

    memory: bytes | None
    model: bytes | None
    same_run: bool
    acknowledged: list[int] = []


class Ack(Body):
    topic: ClassVar[str] = "ack"

    mark: Mark


class ClipWanted(msgspec.Struct, frozen=True):
    """These `pulses` and `cells`, each a start and a stop, from the place that `header` gives."""

    clip: str
    header: Stream
    pulses: tuple[int, int]
    cells: tuple[int, int]


class Watch(Body):
    """The `cells` that consoles are looking at, those that are `fresh`, and the `clips` awaited."""

    topic: ClassVar[str] = "watch"

    cells: list[int] = []
    fresh: list[int] = []
    clips: list[ClipWanted] = []


class Inspect(Body):
    topic: ClassVar[str] = "inspect"

    track: int


# Between detect and the stages beside it.


class Looks(Body):
    """One window's reports, with the arrays `profiles` and `dwellN` for the confirmed tracks."""

    topic: ClassVar[str] = "looks"

    header: Stream
    tracks: list[TrackReport]


class LooksEnd(Body):
    topic: ClassVar[str] = "end"


class Idle(Body):
    """The retrain stage that `started` then has no job."""

    topic: ClassVar[str] = "idle"

    started: float
