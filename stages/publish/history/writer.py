"""One run's writing into a history."""

import hashlib
import math
import sqlite3
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...records import commands, events
from ...records.events import AnyEvent
from ...records.results import TrackReport
from ...records.status import Status
from ...records.stream import Stream
from ...records.vessels import Vessel
from ..picture import strip_of
from .bearings import Sweeps
from .clock import Clock
from .database import ACKNOWLEDGE, as_os_errors, open_to_write
from .entries import Clip, Conditions, Ending, Fix, KeptAreas, Run, Story
from .periods import Periods
from .pruning import keep_within
from .rows import COARSE, FINE, MEDIUM, Axis, Grain, Level, Pool, Row, planes_of
from .stories import Stories

RATE_S = 4.0
# A vessel is kept at most this often, and only within so many times the farthest range.
FIX_S, VESSEL_REACH = 9.0, 3.0
MAX_VESSELS = 10_000
# A track that has not been observed for this long has ended.
OPEN_S = 600.0
# What waits in memory for room on the disk. Past these the oldest are lost.
MAX_WAITING, MAX_WAITING_FINE_ROWS = 50_000, 4096
# These can happen while no pulse comes, when the stream's own time stands still.
_NOT_OF_THE_STREAM = (
    events.CommandDone | events.StageRestarted | events.OutputFailed | events.OutputRestored
)
_SAVE_PERIOD = """
INSERT INTO periods VALUES (?, ?, ?, ?, ?)
ON CONFLICT (run, number) DO UPDATE SET stop = excluded.stop, conditions = excluded.conditions
"""
_SAVE_SWEEP = """
INSERT INTO sweeps VALUES (NULL, ?, ?, ?, ?)
ON CONFLICT (run, start) DO UPDATE SET stop = excluded.stop, slots = excluded.slots
"""
Values = tuple[object, ...]


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()


def _row_insertion(grain: Grain, row: Row) -> tuple[str, Values]:
    statement = f"INSERT INTO {grain.table} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
    return statement, (row.start, row.stop, row.windows, *row.axis, row.packed())


class HistoryWriter:
    """Nothing reaches the disk before `commit`. If that fails, it all waits for the next one."""

    def __init__(self, path: Path, run: Run, limit_bytes: float) -> None:
        self.path, self.run, self._limit_bytes = path, run, limit_bytes
        self.clock = Clock(run.live)
        self.stories = Stories(self.clock)
        # Whether each track's windows are counted, which needs the bearing of every one.
        self.counts_windows = True
        self._database: sqlite3.Connection | None = None
        self._level = Level()
        self._pools = [Pool(grain) for grain in (FINE, MEDIUM, COARSE)]
        self._window_s = 0.0
        self._fine_row_bytes = 0
        self._periods = Periods(self.clock)
        self._sweeps = Sweeps()
        self._areas, self._digest = KeptAreas(), ""
        self._fixes: dict[int, Fix] = {}
        self._rated_s = -np.inf
        self._standing: set[int] = set()
        # What the next commit will write. Each insertion's values follow the run's number.
        self._fine_rows: deque[Row] = deque(maxlen=MAX_WAITING_FINE_ROWS)
        self._insertions: deque[tuple[str, Values]] = deque(maxlen=MAX_WAITING)
        self._acknowledged: dict[int, float] = {}
        self._lost_clips: list[str] = []

    def open(self) -> sqlite3.Connection:
        """A run that is already in the history carries on from what is there."""
        if self._database is None:
            with as_os_errors(self.path):
                database = open_to_write(self.path)
                try:
                    self._join(database)
                except sqlite3.Error:
                    database.close()
                    raise
            self._database = database
        return self._database

    def set_status(self, status: Status) -> None:
        """Call before `add_windows`, and after `add_events`."""
        self.run.status = status
        if status.header:
            self.clock.follow(status.header)
        if status.header and not 0 <= status.time_s - self._rated_s < RATE_S:
            self._rated_s = status.time_s
            interval = status.recent_pfa_interval or (None, None)
            pfa = status.recent_set_pfa or status.pfa
            rate = self.clock.at(status.time_s), pfa, status.recent_pfa, *interval
            self._insert("INSERT INTO rates VALUES (NULL, ?, ?, ?, ?, ?, ?)", rate)

    def add_events(self, logged: Iterable[AnyEvent]) -> None:
        for event in logged:
            at = self.clock.at(event.time_s)
            if isinstance(event, _NOT_OF_THE_STREAM):
                at = self.clock.in_silence() or at
            self._insert(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", (at, event.kind, event.reason)
            )
            match event:
                case events.Gap() | events.SourceRestarted() | events.StageRestarted():
                    self._periods.note_loss()
                case events.AlarmRaised():
                    alarm = at, event.alarm, event.track, event.range_m, event.reason
                    self._insert("INSERT INTO alarms VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", alarm)
                    self._standing.add(event.alarm)
                case events.CommandDone(command=commands.Acknowledge(alarms)):
                    standing = self._standing | {each.alarm for each in self.run.status.alarms}
                    self.acknowledge(alarms or standing, at)

    def acknowledge(self, alarms: Iterable[int], at: float | None = None) -> None:
        for alarm in list(alarms):
            self._acknowledged.setdefault(alarm, time.time() if at is None else at)
            self._standing.discard(alarm)

    def add_vessels(self, vessels: Iterable[Vessel]) -> None:
        header = self.run.status.header
        reach_m = VESSEL_REACH * ((header and header.range_m(header.cells)) or 0.0)
        for vessel in vessels:
            at, last = self.clock.at(vessel.time_s), self._fixes.get(vessel.mmsi)
            is_news = last is None or at - last.at >= FIX_S or vessel.name != last.name
            if is_news and math.hypot(vessel.east_m, vessel.north_m) <= reach_m:
                fields = {name: getattr(vessel, name) for name in Fix.__struct_fields__[1:]}
                fix = self._fixes[vessel.mmsi] = Fix(at, **fields)
                self._insert(
                    "INSERT INTO vessels VALUES (NULL, ?, ?, ?, ?)", (at, fix.mmsi, _json(fix))
                )
        if len(self._fixes) > MAX_VESSELS:
            self._fixes.clear()

    def add_windows(
        self,
        pulses: list[int],
        margins: NDArray[np.float32],
        amplitude: NDArray[np.float32] | None = None,
        reports: Iterable[TrackReport] = (),
        bearings_deg: NDArray[np.float32] | None = None,
    ) -> None:
        """`margins` are (windows, cells) over the threshold, and -inf where nothing was tested.

        `reports` are those that the tracker made in these windows. `bearings_deg` are NaN
        where unknown, and by default the header's.
        """
        header, hop = self.run.status.header, self.run.status.hop
        if header is None or not hop:
            return
        self._window_s = hop / header.prf_hz
        self._fine_row_bytes = 3 * min(header.cells, FINE.bins)
        margins = strip_of(margins, FINE.bins)
        amplitude = None if amplitude is None else strip_of(amplitude, FINE.bins)
        planes, axis = planes_of(margins, amplitude, self._level), Axis.of(header)
        tested = (margins.max(1) > -np.inf).tolist()
        untold, run = deque(reports), self.run
        for index, pulse in enumerate(pulses):
            time_s = header.time_s(pulse)
            bearing_deg = header.bearing_deg
            if bearings_deg is not None:
                given = float(bearings_deg[index])
                bearing_deg = None if math.isnan(given) else round(given, 3)
            conditions = self._conditions(header, tested[index])
            start, stop = self._periods.extend(conditions, pulse, hop, bearing_deg)
            run.start = start if run.start is None else min(run.start, start)
            run.stop, run.clock = stop, self.clock.name
            if tested[index] and bearing_deg is not None:
                self._sweeps.add(start, stop, bearing_deg, header.beam_deg)
            self.stories.scanning = self._periods.scanning
            if self.counts_windows:
                self.stories.add_window(time_s, margins[index], header, bearing_deg)
            while untold and (untold[0].pulse <= pulse or pulse == pulses[-1]):
                self.stories.add_reports([untold.popleft()], header)
            self._pool(0, [Row(start, stop, 1, axis, planes[index])])

    def add_clip(self, clip: Clip) -> None:
        values = msgspec.structs.astuple(clip)[1:]
        self._insert("INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def remove_clip(self, name: str) -> None:
        self._lost_clips.append(name)

    def commit(self) -> None:
        database = self.open()
        self.run.stop = (self.run.stop and self.clock.in_silence()) or self.run.stop
        with as_os_errors(self.path), database:
            self._write(database)
            keep_within(database, self._limit_bytes, self._fine_row_bytes)
        for waiting in (self._fine_rows, self._insertions, self._acknowledged):
            waiting.clear()
        self._periods.changed.clear()
        self._sweeps.changed.clear()
        self._lost_clips.clear()
        self.stories.changed.clear()
        self.stories.points.clear()

    def finish(self, ending: Ending | None) -> None:
        for level, pool in enumerate(self._pools):
            self._keep(level, pool.flush())
        self.run.ending = ending
        try:
            self.commit()
        finally:
            self.close()

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _join(self, database: sqlite3.Connection) -> None:
        run = self.run
        query = "SELECT id, body FROM runs WHERE name = ?"
        if found := database.execute(query, (run.name,)).fetchone():
            run.number, before = found[0], msgspec.json.decode(found[1], type=Run)
            if run.start is None:
                run.start, run.stop, run.clock = before.start, before.stop, before.clock
                run.status, run.mark = before.status, before.mark
            stories = database.execute(
                "SELECT story FROM tracks WHERE +run = ? AND stop > ?",
                (run.number, (before.stop or 0) - OPEN_S),
            )
            self.stories.carry_on(msgspec.json.decode(text, type=Story) for (text,) in stories)
        else:
            [(run.number,)] = database.execute("SELECT coalesce(max(id), 0) + 1 FROM runs")

    def _insert(self, statement: str, values: Values) -> None:
        self._insertions.append((statement, values))

    def _conditions(self, header: Stream, tested: bool) -> Conditions:
        status, period = self.run.status, self._periods.latest
        # A fault's words may change with each window, while it stays the same fault.
        same_faults = period and period.conditions.faults.keys() == status.faults.keys()
        return Conditions(
            header=header,
            clock=self.clock.name,
            # A scan may pass over bearings that are wholly masked.
            tested=tested or bool(status.mask_areas and self._periods.scanning),
            pfa=status.pfa,
            masks=status.masks,
            zones=status.zones,
            faults=period.conditions.faults if period and same_faults else status.faults,
            model=status.model,
            provisional=status.any_provisional,
            areas=self._digest_of(KeptAreas(status.mask_areas, status.zone_areas)),
        )

    def _digest_of(self, areas: KeptAreas) -> str:
        """Polygons are large and seldom change, so a period only names them."""
        if areas != self._areas:
            body, self._areas = _json(areas), areas
            self._digest = hashlib.sha256(body.encode()).hexdigest()[:16]
            self._insert("INSERT OR REPLACE INTO areas VALUES (?2, ?1, ?3)", (self._digest, body))
        return self._digest if areas.masks or areas.zones else ""

    def _pool(self, level: int, rows: list[Row]) -> None:
        for row in rows if level < len(self._pools) else ():
            self._keep(level, self._pools[level].add(row, self._window_s))

    def _keep(self, level: int, rows: list[Row]) -> None:
        grain = self._pools[level].grain
        if grain is FINE:
            self._fine_rows += rows
        else:
            self._insertions += (_row_insertion(grain, row) for row in rows)
        self._pool(level + 1, rows)

    def _write(self, database: sqlite3.Connection) -> None:
        number, execute = self.run.number, database.execute
        execute(
            "INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", (number, self.run.name, _json(self.run))
        )
        fine_rows = [_row_insertion(FINE, row) for row in self._fine_rows]
        for statement, values in (*fine_rows, *self._insertions):
            execute(statement, (number, *values))
        for pulse, period in self._periods.changed.items():
            execute(
                _SAVE_PERIOD, (number, pulse, period.start, period.stop, _json(period.conditions))
            )
        for sweep in self._sweeps.changed.values():
            execute(_SAVE_SWEEP, (number, sweep.start, sweep.stop, sweep.packed()))
        for story in self.stories.changed.values():
            story.run = number
            values = number, story.track, story.start, story.stop, _json(story)
            execute("INSERT OR REPLACE INTO tracks VALUES (?, ?, ?, ?, ?)", values)
        for track, point in self.stories.points:
            values = number, track, *point
            execute("INSERT OR REPLACE INTO trails VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        for alarm, at in self._acknowledged.items():
            execute(ACKNOWLEDGE, {"alarm": alarm, "at": at})
        for name in self._lost_clips:
            execute("DELETE FROM clips WHERE name = ?", (name,))
