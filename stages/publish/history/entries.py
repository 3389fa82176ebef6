"""What the history holds. Every time in it is in seconds on its run's `Clock`."""

from typing import Literal, NamedTuple

import msgspec

from ....pipeline.config import Table
from ....pipeline.relay import Mark
from ...records.areas import Area
from ...records.results import AisState, Classification, TrackReport, shown_answers
from ...records.status import Interval, Status
from ...records.stream import Stream
from ...records.vessels import StationKind

# Unix time by the source's clock or by the receiving machine's, or else seconds into a recording.
ClockName = Literal["radar", "machine", "none"]
Ending = Literal["finished", "interrupted"]


class Run(msgspec.Struct):
    """A run that has no `ending` is still going, or was killed.

    `start` is its first window, and `stop` the last moment at which it was known to be running.
    `monitor` is where it publishes, and `mark` how much of the detector's results is in here.
    """

    name: str
    source: str
    live: bool
    settings: Table = {}
    monitor: str = ""
    clock: ClockName = "none"
    start: float | None = None
    stop: float | None = None
    ending: Ending | None = None
    status: Status = msgspec.field(default_factory=Status)
    mark: Mark = ("", 0)
    number: int = 0


class Conditions(msgspec.Struct, frozen=True):
    """What was in force. Where no cell was `tested`, windows came but none could be used.

    While the antenna is `scanning`, the header has no bearing. `areas` is the digest under which
    the sectors and polygons are kept, if there are any.
    """

    header: Stream
    clock: ClockName
    tested: bool
    pfa: float | None
    masks: list[Interval]
    zones: list[Interval]
    faults: dict[str, str]
    model: str | None
    provisional: bool
    scanning: bool = False
    areas: str = ""


class KeptAreas(msgspec.Struct, frozen=True):
    masks: tuple[Area, ...] = ()
    zones: tuple[Area, ...] = ()


class Period(msgspec.Struct):
    """An unbroken row of windows under the same conditions. Between periods the radar was blind."""

    run: int
    start: float
    stop: float
    conditions: Conditions


class Answer(msgspec.Struct):
    """A classifier first gave this label `at` that time. `latest` is the last time that it did."""

    at: float
    latest: Classification


class Story(msgspec.Struct, kw_only=True):
    """A confirmed track, from its `start` as a tentative one until it was last observed, at `stop`.

    It was tested in `windows` windows, and had a detection in `detected` of them.
    """

    run: int = 0
    track: int
    start: float
    stop: float
    confirmed_at: float
    ended_at: float | None = None
    confirmed: TrackReport
    observed: TrackReport
    answers: list[Answer] = []
    windows: int = 0
    detected: int = 0
    recent_windows: int = 0
    recent_detected: int = 0
    best_margin: float | None = None
    scanned: bool = False

    def latest_answers(self) -> list[Classification]:
        """Those that are for an operator."""
        latest = {each.latest.classifier: each.latest for each in self.answers}
        return shown_answers(list(latest.values()))


class TrailPoint(NamedTuple):
    """Where a track was observed. `place` is its range, or its cell where that is unknown."""

    at: float
    place: float
    bearing_deg: float | None
    course_deg: float | None
    ground_speed_mps: float | None
    ais: AisState | None


class Fix(msgspec.Struct, array_like=True):
    """Where AIS put a vessel, in metres from the radar."""

    at: float
    mmsi: int
    station: StationKind
    name: str | None
    vessel_type: str | None
    east_m: float
    north_m: float
    course_deg: float | None
    ground_speed_mps: float | None


class LoggedEvent(msgspec.Struct):
    run: int
    at: float
    kind: str
    reason: str


class LoggedAlarm(msgspec.Struct):
    """`acknowledged_at` is None until it has been."""

    run: int
    at: float
    alarm: int
    track: int
    range_m: float | None
    reason: str
    acknowledged_at: float | None


class Rate(msgspec.Struct, array_like=True):
    """The false-alarm rate that was set, and that measured, from `low` to `high` at 95%."""

    at: float
    pfa: float | None
    measured: float | None
    low: float | None
    high: float | None


class Clip(msgspec.Struct):
    """`name` is the path of its metadata in the run's folder. Its first cell is `first_cell`."""

    run: int
    start: float
    stop: float
    track: int
    alarm: int | None
    first_cell: int
    cells: int
    name: str
