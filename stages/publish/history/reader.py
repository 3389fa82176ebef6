"""Reading a history, while its run writes or long after."""

import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from ....pipeline.errors import InputError
from .bearings import LONGEST_SWEEP_S, Sweep, unpacked_slots
from .database import ACKNOWLEDGE, open_to_read
from .entries import (
    Clip,
    Conditions,
    Fix,
    KeptAreas,
    LoggedAlarm,
    LoggedEvent,
    Period,
    Rate,
    Run,
    Story,
    TrailPoint,
)
from .rows import COARSE, Axis, Grain, Row, unpacked
from .stories import point_of

# No row is longer than this, which lets the index of their ends find them.
LONGEST_ROW_S = 3 * COARSE.row_s
ALL = -1
_ALARMS = "SELECT run, at, alarm, track, range_m, reason, acknowledged_at FROM alarms"


class History:
    """As it stood at one moment. Lists are oldest first, and a `limit` keeps the latest."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute
        self._areas = {"": KeptAreas()}

    def runs(self, limit: int = ALL) -> list[Run]:
        found = self._execute("SELECT body FROM runs ORDER BY id DESC LIMIT ?", (limit,))
        return [msgspec.json.decode(body, type=Run) for (body,) in found][::-1]

    def latest_run(self) -> Run | None:
        """The latest that tested a window."""
        for (body,) in self._execute("SELECT body FROM runs ORDER BY id DESC"):
            if (run := msgspec.json.decode(body, type=Run)).start is not None:
                return run
        return None

    def extent(self) -> tuple[float, float] | None:
        """From the earliest window that is kept, to the last moment of any run."""
        query = "SELECT (SELECT min(start) FROM periods), (SELECT max(stop) FROM periods)"
        [(start, stop)] = self._execute(query)
        run = self.latest_run()
        return None if start is None else (start, max(stop, (run and run.stop) or stop))

    def rows(self, grain: Grain, start: float, stop: float) -> Iterator[Row]:
        found = self._execute(
            f"SELECT start, stop, windows, cells, first_m, spacing_m, planes FROM {grain.table}"
            " WHERE stop > ? AND stop < ? AND start < ? ORDER BY stop",
            (start, stop + LONGEST_ROW_S, stop),
        )
        for first, last, windows, *axis, planes in found:
            yield Row(first, last, windows, Axis(*axis), unpacked(planes))

    def periods(self, start: float, stop: float) -> list[Period]:
        found = self._execute(
            "SELECT run, start, stop, conditions FROM periods"
            " INDEXED BY periods_by_time WHERE stop > ? AND start < ? ORDER BY start",
            (start, stop),
        )
        decode = msgspec.json.Decoder(Conditions).decode
        return [Period(run, first, last, decode(text)) for run, first, last, text in found]

    def areas(self, conditions: Conditions) -> KeptAreas:
        if (digest := conditions.areas) not in self._areas:
            found = self._execute("SELECT body FROM areas WHERE digest = ?", (digest,)).fetchone()
            self._areas[digest] = msgspec.json.decode(found[0] if found else "{}", type=KeptAreas)
        return self._areas[digest]

    def sweeps(self, start: float, stop: float) -> Iterator[Sweep]:
        found = self._execute(
            "SELECT start, stop, slots FROM sweeps"
            " WHERE stop > ? AND stop < ? AND start < ? ORDER BY stop",
            (start, stop + 2 * LONGEST_SWEEP_S, stop),
        )
        return (Sweep(first, last, unpacked_slots(slots)) for first, last, slots in found)

    def fixes(self, start: float, stop: float, limit: int = ALL) -> list[Fix]:
        """Each vessel's latest in the span."""
        found = self._execute(
            "SELECT max(at), fix FROM vessels WHERE at BETWEEN ? AND ?"
            " GROUP BY mmsi ORDER BY 1 DESC LIMIT ?",
            (start, stop, limit),
        )
        return [msgspec.json.decode(text, type=Fix) for _, text in found][::-1]

    def period_before(self, at: float) -> Period | None:
        query = "SELECT max(stop) FROM periods WHERE stop <= ?"
        [(stop,)] = self._execute(query, (at,))
        found = [] if stop is None else self.periods(math.nextafter(stop, -math.inf), stop + 1e-3)
        return found[0] if found else None

    def stories(self, start: float, stop: float, limit: int = ALL) -> list[Story]:
        found = self._execute(
            "SELECT story FROM tracks WHERE stop >= ? AND start <= ? ORDER BY stop DESC LIMIT ?",
            (start, stop, limit),
        )
        decode = msgspec.json.Decoder(Story).decode
        return [decode(text) for (text,) in found][::-1]

    def stories_before(self, at: float, limit: int) -> list[Story]:
        """Those that were last observed by then."""
        query = "SELECT story FROM tracks WHERE stop <= ? ORDER BY stop DESC LIMIT ?"
        found = self._execute(query, (at, limit))
        return [msgspec.json.decode(text, type=Story) for (text,) in found][::-1]

    def story(self, run: int, track: int) -> Story | None:
        query = "SELECT story FROM tracks WHERE run = ? AND track = ?"
        found = self._execute(query, (run, track)).fetchone()
        return found and msgspec.json.decode(found[0], type=Story)

    def trail(
        self, story: Story, start: float, stop: float, step_s: float
    ) -> list[tuple[float, float]]:
        """The times and places of its `points`."""
        return [(point.at, point.place) for point in self.points(story, start, stop, step_s)]

    def points(self, story: Story, start: float, stop: float, step_s: float) -> list[TrailPoint]:
        """At most one in each `step_s`, and one beyond each end of the span."""
        found = self._execute(
            "SELECT min(at), place, coalesce(bearing_deg, ?), course_deg, ground_speed_mps, ais"
            " FROM trails WHERE run = ? AND track = ? AND at BETWEEN ? AND ?"
            " GROUP BY CAST(at / ? AS INTEGER) ORDER BY 1",
            (
                story.observed.bearing_deg,
                story.run,
                story.track,
                start - LONGEST_ROW_S,
                stop + LONGEST_ROW_S,
                step_s,
            ),
        )
        points = [*map(TrailPoint._make, found), point_of(story)]
        first = max(sum(point.at < start for point in points) - 1, 0)
        return points[first : sum(point.at <= stop for point in points) + 1]

    def count(self, table: str, start: float, stop: float) -> int:
        """Of the "tracks", "alarms" or "events" in a span."""
        where = "stop >= ? AND start <= ?" if table == "tracks" else "at BETWEEN ? AND ?"
        return self._execute(
            f"SELECT count(*) FROM {table} WHERE {where}", (start, stop)
        ).fetchone()[0]

    def events(
        self, start: float, stop: float, limit: int = ALL, kinds: Iterable[str] = ()
    ) -> list[LoggedEvent]:
        kinds = list(kinds)
        chosen = f"AND kind IN ({', '.join('?' for _ in kinds)})" if kinds else ""
        found = self._execute(
            f"SELECT run, at, kind, reason FROM events WHERE at BETWEEN ? AND ? {chosen}"
            " ORDER BY at DESC, id DESC LIMIT ?",
            (start, stop, *kinds, limit),
        )
        return [LoggedEvent(*values) for values in found][::-1]

    def alarms(self, start: float, stop: float, limit: int = ALL) -> list[LoggedAlarm]:
        query = f"{_ALARMS} WHERE at BETWEEN ? AND ? ORDER BY at DESC, id DESC LIMIT ?"
        return [LoggedAlarm(*values) for values in self._execute(query, (start, stop, limit))][::-1]

    def alarm(self, number: int) -> LoggedAlarm | None:
        """The latest to have that number."""
        query = f"{_ALARMS} WHERE alarm = ? ORDER BY id DESC LIMIT 1"
        found = self._execute(query, (number,)).fetchone()
        return found and LoggedAlarm(*found)

    def acknowledged(self, limit: int) -> list[int]:
        """The numbers, among those of the latest alarms, that have been acknowledged."""
        query = "SELECT alarm, acknowledged_at FROM alarms ORDER BY id DESC LIMIT ?"
        latest = dict(self._execute(query, (limit,)).fetchall()[::-1])
        return [alarm for alarm, at in latest.items() if at is not None]

    def acknowledge(self, alarms: Iterable[int], at: float) -> None:
        """For alarms that outlive their run. The next run in the folder finds them so."""
        self._execute("COMMIT")
        for alarm in alarms:
            self._execute(ACKNOWLEDGE, {"alarm": alarm, "at": at})
        self._execute("COMMIT")

    def rates(self, start: float, stop: float, step_s: float) -> list[Rate]:
        """The one with the highest measured rate in each `step_s`, so that a burst still shows."""
        found = self._execute(
            "SELECT at, pfa, max(measured), low, high FROM rates WHERE at BETWEEN ? AND ?"
            " GROUP BY CAST(at / ? AS INTEGER) ORDER BY at",
            (start, stop, step_s),
        )
        return [Rate(*values) for values in found]

    def clips(self, start: float, stop: float) -> list[Clip]:
        query = "SELECT * FROM clips WHERE stop >= ? AND start <= ? ORDER BY start"
        return [Clip(*values) for values in self._execute(query, (start, stop))]


@contextmanager
def reading(path: Path) -> Iterator[History]:
    try:
        with closing(open_to_read(path)) as database:
            database.execute("BEGIN")
            yield History(database)
    except (sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be used: {error}") from None
