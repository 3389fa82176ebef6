"""The span of a folder's history that a user asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from ....pipeline.errors import InputError
from ....stages.publish.history.entries import ClockName
from ....stages.publish.history.reader import History, reading
from . import words
from .from_files import history_of

# A moment on a clock, or seconds from the start of a run that has none.
Limit = datetime | float | None


@contextmanager
def span_of(
    folder: Path, since: Limit, until: Limit, from_files: bool
) -> Iterator[tuple[History, ClockName, tuple[float, float]]]:
    with history_of(folder, from_files) as path, reading(path) as history:
        run, extent = history.latest_run(), history.extent()
        if run is None or extent is None:
            raise InputError(f"there is nothing to report: no window has been tested in {folder}")
        yield history, run.clock, _span(since, until, extent, run.clock)


def _span(
    since: Limit, until: Limit, extent: tuple[float, float], clock: ClockName
) -> tuple[float, float]:
    held = " to ".join(words.time_words(at, clock) for at in extent)
    ends = []
    for limit, default in zip((since, until), extent, strict=True):
        if limit is None:
            ends.append(default)
        elif isinstance(limit, datetime) == (clock == "none"):
            form = (
                "seconds from its start" if clock == "none" else "times such as 2027-01-31T22:00Z"
            )
            raise InputError(f"this history runs from {held}: give --from and --to as {form}")
        elif isinstance(limit, datetime):
            ends.append(limit.replace(tzinfo=limit.tzinfo or UTC).timestamp())
        else:
            ends.append(limit)
    start, stop = ends
    if since is not None and until is not None and start >= stop:
        raise InputError("--from must come before --to")
    if start >= extent[1] or stop <= extent[0]:
        raise InputError(
            f"the history holds nothing in that span. It runs from {held} ({words.CLOCKS[clock]})"
        )
    return start, stop
