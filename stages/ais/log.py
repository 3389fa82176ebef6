"""AIS from a log, taken in the order of its times."""

import gzip
import heapq
import math
import zlib
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...pipeline.errors import InputError, describe
from .lines import MAX_LINE_CHARACTERS, Heard, parse_line
from .stamps import DAY_S, utc_text

# What was heard this long before the first pulse is used, which is five rounds of static data.
LEAD_S = 1800.0
# So many sentences are held at once. A log with more is read again when they have been used.
BATCH = 500_000
# So many sentences may come before the first time in a log, or between two.
MAX_UNTIMED = 100_000
# Between two times that are further apart than this, the logger had stopped.
PAUSE_S = 60.0
# Time zones differ by multiples of this.
ZONE_STEP_S = 900.0
# A title or a table's heading may come before the first sentence, in so many lines.
MAX_HEADING_LINES = 1000


class AisLog:
    """It is first read at the first window, since a live feed's clock is not known till then."""

    trouble = None

    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self._start_s: float | None = None
        self._batch: deque[tuple[float, int, Heard]] = deque()
        self._reached = -math.inf, -1
        self._has_more = True

    def take(self, now_s: float) -> Iterator[Heard]:
        """The sentences that have become due."""
        if self._start_s is None:
            self._start_s = now_s
            self._reached = now_s - LEAD_S, -1
        while self._batch or self._read_batch(self._start_s):
            if self._batch[0][0] > now_s:
                return
            due_s, number, heard = self._batch.popleft()
            self._reached = due_s, number
            yield heard

    def why_silent(self) -> str:
        if self._batch:
            return f"the log has nothing until {utc_text(self._batch[0][0])}"
        return "the log has ended"

    def _read_batch(self, start_s: float) -> bool:
        if self._has_more:
            numbered = enumerate(read_log(self._path, start_s))
            entries = ((heard.due_s, number, heard) for number, heard in numbered)
            later = (entry for entry in entries if entry[:2] > self._reached)
            self._batch.extend(heapq.nsmallest(BATCH, later))
            self._has_more = len(self._batch) == BATCH
        return bool(self._batch)


def check_readable(path: str) -> None:
    """A log is read more than once, so a pipe or a serial port will not do."""
    if not Path(path).is_file():
        raise InputError(
            f"--ais {path} is neither a file nor like udp://127.0.0.1:10110 or tcp://HOST:PORT"
        )


def check_log(path: str, start_s: float, stop_s: float) -> None:
    """Refuse a log that has nothing from the time of the pulses, given in Unix seconds."""
    first_s, last_s = math.inf, -math.inf
    for heard in read_log(Path(path), start_s):
        if start_s - PAUSE_S <= heard.due_s <= stop_s:
            return
        first_s, last_s = min(first_s, heard.due_s), max(last_s, heard.due_s)
    if first_s > last_s:
        raise _no_sentences(Path(path))
    pulses = f"from {utc_text(start_s)}" + (f" to {utc_text(stop_s)}" if stop_s < math.inf else "")
    raise InputError(
        f"{path} runs from {utc_text(first_s)} to {utc_text(last_s)}, and has nothing for the"
        f" pulses {pulses}. A time with no zone is read as UTC. Check the log and --start-time"
    )


def read_log(path: Path, near_s: float) -> Iterator[Heard]:
    """Each sentence that was meant as AIS, in the file's order.

    One with no time of its own has that of the stamped sentence before it. In a log with no
    stamps it has the next time that is told, by which it had surely been heard.
    """
    return _read(path, near_s - DAY_S if _began_the_day_before(path, near_s) else near_s)


def _began_the_day_before(path: Path, near_s: float) -> bool:
    """Whether a day's log, whose times have no date, reaches `near_s` only if it is read so.

    The midnight at which it begins may be further from `near_s` than the next one is.
    """
    first = next(_read(path, near_s), None)
    if first is None or first.heard_s <= near_s or first == next(_read(path, near_s - DAY_S)):
        return False
    last_s = max(heard.heard_s for heard in _read(path, near_s))
    return near_s + DAY_S <= last_s <= first.heard_s + DAY_S


def _read(path: Path, near_s: float) -> Iterator[Heard]:
    untimed: list[str] = []
    stamped_s: float | None = None
    told_s: float | None = None
    zone_s = 0.0
    heading_lines = 0
    begun = False
    for text in _lines_of(path):
        line = parse_line(text, stamped_s or told_s or near_s)
        begun = begun or any(line.sentences)
        if line.sentences and not begun:
            heading_lines += 1
            if heading_lines > MAX_HEADING_LINES:
                raise _no_sentences(path)
            continue
        if line.stamp:
            if line.stamp.zoneless and line.told_s:
                zone_s = ZONE_STEP_S * round((line.stamp.unix_s - line.told_s) / ZONE_STEP_S)
            stamped_s = line.stamp.unix_s - (zone_s if line.stamp.zoneless else 0.0)
        elif line.told_s:
            paused = told_s and not 0 <= line.told_s - told_s <= PAUSE_S
            yield from _all_at(untimed, told_s if told_s and paused else line.told_s)
            stamped_s, told_s = None, line.told_s
        untimed += line.sentences
        if stamped_s:
            yield from _all_at(untimed, stamped_s, line.taken_s)
        elif len(untimed) > MAX_UNTIMED:
            raise _no_times(path)
    if told_s:
        yield from _all_at(untimed, told_s)
    elif any(untimed):
        raise _no_times(path)


def _all_at(sentences: list[str], heard_s: float, due_s: float | None = None) -> list[Heard]:
    """Empties `sentences`."""
    timed = [Heard(due_s or heard_s, heard_s, sentence) for sentence in sentences]
    sentences.clear()
    return timed


def _no_sentences(path: Path) -> InputError:
    return InputError(f"{path} holds no AIS sentences, such as !AIVDM,... in UTF-8 or ASCII")


def _no_times(path: Path) -> InputError:
    return InputError(
        f"{path} does not say when its sentences were heard. It needs tag blocks with c:, a time"
        f" beside each sentence, or RMC or ZDA sentences at most {MAX_UNTIMED:,} lines apart"
    )


def _lines_of(path: Path) -> Iterator[str]:
    """A serial line's noise is no reason to refuse a log, so bytes that are no text are let by."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield from iter(partial(file.readline, MAX_LINE_CHARACTERS), "")
    except (OSError, EOFError, zlib.error) as error:
        cause = error.strerror if isinstance(error, OSError) else None
        raise InputError(f"--ais {path}: {cause or describe(error)}") from None
