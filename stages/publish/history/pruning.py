"""Keeping the history within its size, by forgetting what was written first."""

import sqlite3

from .database import LOG_PAGES

# Each pass forgets this share of the picture, but never so much at once as to hold up the run.
FORGET_SHARE, MAX_FORGOTTEN_ROWS = 0.02, 2000
MAX_PASSES = 8
# The fine picture is kept for this many rows, in at most this share of the room.
FINE_ROWS, FINE_SHARE = 4096, 0.25
# Tables that are written in order, each with its column of time.
_IN_ORDER = {
    "fine_rows": "stop",
    "medium_rows": "stop",
    "coarse_rows": "start",
    "events": "at",
    "alarms": "at",
    "rates": "at",
    "sweeps": "stop",
    "vessels": "at",
}


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def keep_within(database: sqlite3.Connection, limit_bytes: float, fine_row_bytes: int) -> None:
    """Call inside a transaction. The limit covers the write-ahead log too."""
    kept = min(FINE_ROWS, int(limit_bytes * FINE_SHARE / max(fine_row_bytes, 1)))
    database.execute(
        "DELETE FROM fine_rows WHERE id <= (SELECT max(id) FROM fine_rows) - ?", (kept,)
    )
    allowed = limit_bytes / _pragma(database, "page_size")
    allowed = max(allowed - 2 * LOG_PAGES, allowed / 2)
    if _pragma(database, "page_count") <= allowed:
        return
    for _ in range(MAX_PASSES):
        used = _pragma(database, "page_count") - _pragma(database, "freelist_count")
        if used <= allowed or not (cutoff := _cutoff(database)):
            break
        _forget(database, *cutoff)
    spare = min(_pragma(database, "page_count") - int(allowed), _pragma(database, "freelist_count"))
    for _ in range(min(spare, MAX_FORGOTTEN_ROWS)):
        database.execute("PRAGMA incremental_vacuum(1)").fetchall()


def _cutoff(database: sqlite3.Connection) -> tuple[int, float] | None:
    """A run and a time in it. A run that tested nothing has only events to forget."""
    for table in ("medium_rows", "events"):
        [(first, last)] = database.execute(
            f"SELECT (SELECT min(id) FROM {table}), (SELECT max(id) FROM {table})"
        )
        if first is not None and last > first:
            rows = min(max(int((last - first) * FORGET_SHARE), 1), MAX_FORGOTTEN_ROWS)
            query = f"SELECT run, {_IN_ORDER[table]} FROM {table} WHERE id >= ? ORDER BY id LIMIT 1"
            return database.execute(query, (first + rows - 1,)).fetchone()
    return None


def _forget(database: sqlite3.Connection, run: int, at: float) -> None:
    cutoff = {"run": run, "at": at}
    for table, column in _IN_ORDER.items():
        first_kept = (
            f"SELECT id FROM {table} NOT INDEXED"
            f" WHERE (run, {column}) > (:run, :at) ORDER BY id LIMIT 1"
        )
        database.execute(f"DELETE FROM {table} WHERE id < coalesce(({first_kept}), 1e18)", cutoff)
    for statement in (
        "DELETE FROM trails WHERE run < :run",
        "DELETE FROM trails WHERE run = :run AND at < :at"
        " AND track IN (SELECT track FROM tracks WHERE run = :run AND start <= :at)",
        "DELETE FROM tracks WHERE run < :run",
        "DELETE FROM tracks WHERE +run = :run AND stop < :at",
        "DELETE FROM periods WHERE run < :run",
        "DELETE FROM periods WHERE +run = :run AND stop <= :at",
        "UPDATE periods SET start = :at WHERE run = :run AND start < :at",
        "DELETE FROM areas WHERE run < :run",
        "DELETE FROM runs WHERE id < :run",
    ):
        database.execute(statement, cutoff)
