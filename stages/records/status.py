"""How a run is doing: its status, each stage's health, and the summary at its end."""

from typing import ClassVar

import msgspec

from ...pipeline.config import Table
from ...pipeline.stage import StageLoad
from ...pipeline.wire import Body
from .areas import Area
from .stream import Stream
from .vessels import AisStatus

Interval = tuple[float, float]
# A bearing that has had no window for this long is no longer part of the scan.
VISITED_S = 600.0


class Alarm(msgspec.Struct, frozen=True):
    """A track has entered a guard zone. The alarm stands until it is acknowledged."""

    alarm: int
    track: int
    range_m: float | None
    reason: str
    time_s: float
    utc: str | None = None


class RangeZone(msgspec.Struct, frozen=True):
    """A part of the swath, with a threshold for each Doppler region. See `Status` for the rest."""

    first_cell: int
    last_cell: int
    thresholds: dict[str, float]
    measured_pfa: float | None
    measured_pfa_interval: Interval | None
    measured_windows: int
    measured_set_pfa: float | None
    left_out_share: float | None


class SectorStatus(msgspec.Struct, frozen=True):
    """One bearing of a scan, last looked at `seen_s` into the stream. See `Status` for the rest.

    A bearing is listed again for its `short_windows`, if it has both those and full ones.
    """

    bearing_deg: float
    width_deg: float
    short_windows: bool
    seen_s: float
    threshold: float
    provisional: bool
    measured_pfa: float | None
    measured_pfa_interval: Interval | None
    measured_windows: int


class Status(Body, kw_only=True):
    """Until the first pulses have come, `header` is None, and only the counts mean anything.

    If a run came before, its masks, zones and alarms are here by then, with its `earlier_header`.
    """

    topic: ClassVar[str] = "status"

    # Every pulse index from the first to the latest is processed, dropped or rejected.
    pulses_in: int = 0
    pulses_processed: int = 0
    pulses_dropped: int = 0
    pulses_rejected: int = 0
    pulses_duplicated: int = 0
    messages_malformed: int = 0

    header: Stream | None = None
    earlier_header: Stream | None = None
    pulse: int = 0
    time_s: float = 0.0
    utc: str | None = None
    window: int = 0
    hop: int = 0
    windows_tested: int = 0
    detections: int = 0
    tracks_confirmed: int = 0

    model: str | None = None
    model_origin: str | None = None
    model_age_s: float | None = None
    difficulty: float | None = None

    pfa: float | None = None
    pfa_interval: Interval | None = None
    threshold: float | None = None
    threshold_windows: int = 0
    provisional: bool | None = None
    measured_pfa: float | None = None
    measured_pfa_interval: Interval | None = None
    measured_windows: int = 0
    # The span that those cover, the rate that was set over it, and the share not counted in it.
    measured_span_s: float = 0.0
    measured_set_pfa: float | None = None
    left_out_share: float | None = None
    range_zones: list[RangeZone] = []
    # The same over the whole swath, for the last half minute of that span.
    recent_span_s: float = 0.0
    recent_pfa: float | None = None
    recent_pfa_interval: Interval | None = None
    recent_set_pfa: float | None = None
    suspect_cells: int = 0
    # While the antenna steps or sweeps, the thresholds above are those of the latest sector.
    scanning: bool = False
    sectors: list[SectorStatus] = []

    # Masks and zones are spans of cells, or else areas. `masked_cells` are on the latest bearing.
    masked_cells: int = 0
    masks: list[Interval] = []
    zones: list[Interval] = []
    masks_outside: list[Interval] = []
    zones_outside: list[Interval] = []
    mask_areas: tuple[Area, ...] = ()
    zone_areas: tuple[Area, ...] = ()
    alarms: list[Alarm] = []
    # What is wrong now, by name, in an operator's words.
    faults: dict[str, str] = {}

    @property
    def any_provisional(self) -> bool:
        """In a scan, on any bearing that is still being visited."""
        visited = [each for each in self.sectors if self.time_s - each.seen_s < VISITED_S]
        return bool(self.provisional) or any(each.provisional for each in visited)

    # None in a run with no AIS source.
    ais: AisStatus | None = None


class Health(StageLoad, kw_only=True, omit_defaults=True):
    """A stage's load, with what only that stage has to tell."""

    # From publish, for every stage.
    restarts: int | None = None
    # Ingest, on a live feed.
    queued_bytes: int | None = None
    silent_s: float | None = None
    rejecting: str | None = None
    # Features.
    device: str | None = None
    # Detect.
    looks_dropped: int | None = None
    # Classify: the fates of a camera's chips, or else how many images were formed.
    chips_received: int | None = None
    chips_used: int | None = None
    chips_late: int | None = None
    chips_missing: int | None = None
    chips_corrupt: int | None = None
    chips_oversized: int | None = None
    chips_formed: int | None = None
    # Publish. A run is `starting` until every stage has answered.
    starting: bool | None = None
    outputs_lost: int | None = None
    failing: dict[str, str] | None = None

    @classmethod
    def of(cls, load: StageLoad) -> "Health":
        return cls(**msgspec.structs.asdict(load))


class Summary(Status, kw_only=True):
    """A run's last status. `restarts` are by stage, and `settings` are those that it was given."""

    topic: ClassVar[str] = "end"

    interrupted: bool
    delay_median_s: float | None
    delay_p99_s: float | None
    restarts: dict[str, int]
    results_lost: int
    source: str
    settings: Table
    # The number of the first result file that this run set aside.
    first_rotated: int = 1
