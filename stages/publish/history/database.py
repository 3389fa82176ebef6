"""The history's SQLite file: its tables, its version, and opening it.

It is in write-ahead mode, so readers never hold up the run, and a kill loses only what had not
been committed.
"""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ....pipeline.errors import InputError
from ....pipeline.files import replacing
from ..files.contents import HISTORY_MARK, remove_history_logs

VERSION = 2
BUSY_S = 2.0
# The log is folded into the file once it holds this many pages of 4 KiB.
LOG_PAGES = 256
PICTURE_TABLES = ("fine_rows", "medium_rows", "coarse_rows")

_PICTURE = """
CREATE TABLE {0} (
    id INTEGER PRIMARY KEY, run, start, stop, windows, cells, first_m, spacing_m, planes
);
CREATE INDEX {0}_by_time ON {0} (stop);
"""
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = {int.from_bytes(HISTORY_MARK)};
PRAGMA user_version = {VERSION};
CREATE TABLE runs (id INTEGER PRIMARY KEY, name UNIQUE, body);
CREATE TABLE periods (run, number, start, stop, conditions, UNIQUE (run, number));
CREATE INDEX periods_by_time ON periods (stop, start);
CREATE TABLE tracks (run, track, start, stop, story, UNIQUE (run, track));
CREATE INDEX tracks_by_time ON tracks (stop, start);
CREATE TABLE trails (
    run, track, at, place, bearing_deg, course_deg, ground_speed_mps, ais,
    PRIMARY KEY (run, track, at)
) WITHOUT ROWID;
CREATE TABLE sweeps (id INTEGER PRIMARY KEY, run, start, stop, slots, UNIQUE (run, start));
CREATE INDEX sweeps_by_time ON sweeps (stop);
CREATE TABLE areas (digest PRIMARY KEY, run, body);
CREATE TABLE vessels (id INTEGER PRIMARY KEY, run, at, mmsi, fix);
CREATE INDEX vessels_by_time ON vessels (at);
CREATE TABLE events (id INTEGER PRIMARY KEY, run, at, kind, reason);
CREATE INDEX events_by_time ON events (at);
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY, run, at, alarm, track, range_m, reason, acknowledged_at
);
CREATE INDEX alarms_by_time ON alarms (at);
CREATE INDEX alarms_by_number ON alarms (alarm);
CREATE TABLE rates (id INTEGER PRIMARY KEY, run, at, pfa, measured, low, high);
CREATE INDEX rates_by_time ON rates (at);
CREATE TABLE clips (run, start, stop, track, alarm, first_cell, cells, name UNIQUE);
{"".join(map(_PICTURE.format, PICTURE_TABLES))}
"""
# Numbers start again if a run's state is lost, so an alarm's number means the latest to have it.
ACKNOWLEDGE = """
UPDATE alarms SET acknowledged_at = :at WHERE acknowledged_at IS NULL
AND id = (SELECT max(id) FROM alarms WHERE alarm = :alarm)
"""


@contextmanager
def as_os_errors(path: Path) -> Iterator[None]:
    """A history that cannot be read or written fails as any other file does."""
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error), str(path)) from None


def _connect(path: Path, query: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?{query}", BUSY_S, uri=True)
    try:
        [(mark,)] = connection.execute("PRAGMA application_id")
        [(version,)] = connection.execute("PRAGMA user_version")
        if mark != int.from_bytes(HISTORY_MARK):
            raise InputError(f"{path} is not a history that seastare wrote")
        if version != VERSION:
            raise InputError(f"{path} is of version {version}; this release reads {VERSION}")
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_write(path: Path) -> sqlite3.Connection:
    """A new file appears with all its tables, or not at all."""
    if not (path.exists() and path.stat().st_size):
        remove_history_logs(path)
        with closing(sqlite3.connect(":memory:")) as empty, replacing(path) as file:
            empty.executescript(_SCHEMA)
            file.write(empty.serialize())
    connection = _connect(path, "mode=rw")
    try:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            f"PRAGMA wal_autocheckpoint = {LOG_PAGES};"
            f"PRAGMA journal_size_limit = {LOG_PAGES * 4096};"
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def open_to_read(path: Path) -> sqlite3.Connection:
    """SQLite needs to make files beside it. Where it cannot, no run can be writing there either."""
    has_log = Path(f"{path}-wal").exists()
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        try:
            return _connect(path, "mode=rw")
        except sqlite3.OperationalError:  # the disk is full
            if has_log:
                raise
    return _connect(path, "mode=ro" if has_log else "mode=ro&immutable=1")
