"""I and Q as text, with a row for each pulse or each sample; plain, gzipped or in a zip file."""

import gzip
import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import compress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ...records.stream import Block, Facts, Samples
from ...tables.delimited import SEPARATORS, Sheet, listing
from ...tables.header import Row
from ..recording import Contents, bearing_changes
from ..source import Source
from .pointing import held_over_gaps
from .text_columns import CLOCK, HOW, Column, Layout, layout_of, role_of

UNITS = {"ms": 1e-3, "us": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9, "rad": 180 / np.pi, "km": 1e3}
# More blank lines together than this may stand for lost pulses.
MAX_BLANK_LINES = 2
Values = NDArray[np.float64]


class _Rows(NamedTuple):
    """Those with samples. `position` counts the empty rows too; `values` are other columns'."""

    samples: Samples
    lines: NDArray[np.int64]
    position: NDArray[np.int64]
    values: dict[Column, Values]


@contextmanager
def _opened(path: Path, member: str | None) -> Iterator[IO[str]]:
    if path.suffix.lower() != ".zip":
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
        if member not in names and len(names) != 1:
            raise InputError(
                f"{path} holds {', '.join(names) or 'nothing'}; choose a file with --variable"
            )
        with archive.open(member if member in names else names[0]) as file:
            yield io.TextIOWrapper(file, "utf-8-sig")


def _seconds(sheet: Sheet, line: int, text: str) -> float:
    """Since 1970 for an ISO date, in UTC unless it says; else since midnight."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        if not (clock := CLOCK.search(text)):
            raise sheet.error(line, f"{text!r} is not a time. {HOW}") from None
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))


def _has_samples(sheet: Sheet, row: Row, places: list[int], needed: int) -> bool:
    line, cells = row
    if len(cells) < needed and any(cells):
        raise sheet.error(line, f"{len(cells)} values, where {needed} are needed")
    cells = sheet.padded(row)
    return any(cells[place] for place in places)


def _parse(sheet: Sheet, layout: Layout, wanted: list[Column]) -> _Rows:
    """The samples go to a temporary file, so that memory holds only a few numbers a row."""
    places = [column.place for cell in layout.cells for column in cell]
    numeric = [c for c in wanted if c.role != "time" or sheet.kinds[c.place] != "words"]
    read = places + [column.place for column in numeric]
    needed = max(places + [column.place for column in wanted]) + 1
    is_paired = len(layout.cells[0]) == 2
    lines = []
    has_samples = []
    values: dict[Column, list[Values]] = {column: [] for column in wanted}
    with tempfile.TemporaryFile() as spool, np.errstate(all="ignore"):
        for chunk in sheet.chunks(keep_empty=True):
            rows = chunk
            kept = np.ones(len(chunk), bool)
            if not all(len(cells) == sheet.width and cells[places[0]] for _, cells in chunk):
                kept = np.array([_has_samples(sheet, row, places, needed) for row in chunk])
                rows = list(compress(chunk, kept))
            has_samples.append(kept)
            lines.append(np.array([line for line, _ in rows], np.int64))
            numbers = sheet.numbers(rows, read, dtype=float if is_paired else complex)
            spool.write(numbers[:, : len(places)].astype("f4" if is_paired else "c8").tobytes())
            for column in wanted:
                if column in numeric:
                    unit = next((UNITS[word] for word in column.words if word in UNITS), 1)
                    found = np.real(numbers[:, read.index(column.place)]) * unit
                else:
                    found = np.array([_seconds(sheet, n, cells[column.place]) for n, cells in rows])
                if (bad := ~np.isfinite(found)).any():
                    raise sheet.error(
                        lines[-1][bad.argmax()], f"{column.name!r} has no value. {HOW}"
                    )
                values[column].append(found)
        if not spool.tell():
            raise InputError(f"{sheet.path}: no rows of numbers")
        spool.flush()
        samples = np.memmap(spool, np.complex64, "r").reshape(-1, len(layout.cells))
    joined = {column: np.concatenate(parts) for column, parts in values.items()}
    return _Rows(
        samples, np.concatenate(lines), np.flatnonzero(np.concatenate(has_samples)), joined
    )


def _gathered(sheet: Sheet, rows: _Rows, by: Column) -> _Rows:
    """From a row for each sample to a row for each pulse, listed pulse by pulse or cell by cell."""
    cell = rows.values[by]
    numbers, counts = np.unique(cell, return_counts=True)
    steps = np.diff(numbers)
    if np.ptp(counts) or (np.abs(steps - steps[:1]) > 0.1 * steps[:1]).any():
        raise InputError(
            f"{sheet.path}: each evenly spaced {by.name!r} needs one row for every pulse, but"
            f" {listing([f'{n:g} has {c}' for n, c in zip(numbers, counts, strict=True)], 8)}"
        )
    order = np.argsort(cell, kind="stable").reshape(len(numbers), -1).T  # (pulses, cells)
    for column, values in rows.values.items():
        if column.role in ("time", "pulse") and len(order) > 1:
            half_step = np.abs(np.diff(values[order[:, 0]])).mean() / 2
            is_apart = np.ptp(values[order], axis=1) > half_step
            if is_apart.any() and "index" not in column.words and column.words:
                line = int(rows.lines[order[is_apart.argmax()].max()])
                raise sheet.error(line, f"the cells of one pulse differ in {column.name!r}. {HOW}")
    first = order[:, 0]
    values = {column: each[first] for column, each in rows.values.items() if column != by}
    index = np.arange(len(first))
    if all(column.role == "bearing" for column in values) and rows.position[-1] >= len(cell):
        raise InputError(f"{sheet.path} has empty rows, and no pulse or time column to place them")
    return _Rows(rows.samples[order, 0], rows.lines[first], index, values)


def _require_iq(path: Path, layout: Layout, samples: Samples) -> None:
    """Columns that were paired for want of names must swing about zero, as I and Q do."""
    for cell in (0, -1):
        some = samples[:: len(samples) // 10_000 + 1, cell]
        some = some[np.isfinite(some)]
        if len(some) < 32 or not some.any():
            continue
        for column, part in zip(layout.cells[cell], (some.real, some.imag), strict=True):
            peak = float(np.abs(part).max())
            ends_at_half_turn = any(0.98 < peak / turn < 1.002 for turn in (np.pi, 180))
            is_phase = ends_at_half_turn and 0.45 < (part / peak).std() < 0.65
            if is_phase or part.min() >= 0 or part.max() <= 0:
                raise InputError(
                    f"{path}: {column.name} runs from {part.min():g} to {part.max():g}, like an"
                    f" amplitude, an angle or a count, and the detector needs I and Q. {HOW}"
                )


def _pulse_steps(
    sheet: Sheet, column: Column, values: NDArray[np.float64], lines: NDArray[np.int64]
) -> tuple[NDArray[np.float64], float | None]:
    """From a time or pulse column: the pulses from each row to the next, and one pulse's step.

    Times with too few digits step unevenly, but in a steady pattern that lost pulses do not have.
    The step is None where they are too coarse to give it to a part in a thousand.
    """
    steps = np.diff(values)
    if not (steps > 0).any() and not (steps < 0).any():
        return np.ones(len(steps)), None
    tick = np.median(np.abs(steps[np.abs(steps) > 0]))
    ticks = np.rint(steps / tick)
    spacing = np.diff(np.flatnonzero((ticks == 0) | (ticks == 2)))
    is_rounded = column.role == "time" and len(spacing) > 4
    is_rounded = is_rounded and np.mean(np.abs(spacing - np.median(spacing)) <= 2) > 0.9
    if (bad := ~((ticks >= (0 if is_rounded else 1)) & (ticks < 1 << 40))).any():
        raise sheet.error(
            int(lines[bad.argmax() + 1]),
            f"{column.name!r} does not advance by whole pulses."
            " To take the rows as evenly spaced, call it skip in --columns",
        )
    is_gap = ticks > (2 if is_rounded else 1)
    step = float(steps[~is_gap].mean())
    is_coarse = is_rounded and tick > 1e-3 * np.ptp(values)
    return np.where(is_gap, np.rint(steps / step), 1), None if is_coarse else step


def _timing(sheet: Sheet, rows: _Rows) -> tuple[NDArray[np.int64], Facts]:
    """Each row's pulse index, and what the times say of the PRF and the start."""
    facts: Facts = {}
    clocks = []
    for column, values in rows.values.items():
        if column.role == "bearing":
            continue
        steps, step_s = _pulse_steps(sheet, column, values, rows.lines)
        clocks.append(steps if step_s else np.maximum(steps, np.diff(rows.position)))
        prf_hz = float(f"{1 / step_s:.6g}") if step_s and column.role == "time" else 0
        if 50 <= prf_hz <= 100_000:
            facts["prf_hz"] = prf_hz
        is_utc = sheet.kinds[column.place] == "words" or {"unix", "epoch", "utc"} & {*column.words}
        if is_utc and step_s and 1e8 < values[0] < 1e10:
            facts["start_time"] = datetime.fromtimestamp(values[0], UTC)
    if clocks:
        return np.r_[0, np.cumsum(np.max(clocks, axis=0))].astype(np.int64), facts
    skipped = np.sort([line for lines in sheet.left_out.values() for line in lines])
    blank = np.diff(rows.lines - np.searchsorted(skipped, rows.lines) - rows.position)
    if len(blank) and (unusual := blank > MAX_BLANK_LINES + blank.min()).any():
        raise sheet.error(
            int(rows.lines[unusual.argmax()]) + 1,
            "these blank lines may be lost pulses. Delete them, or add a time or pulse column",
        )
    return rows.position, facts


def _how_read(sheet: Sheet, layout: Layout, wanted: list[Column], lost: int) -> str:
    pairs = ["/".join(column.name for column in cell) for cell in layout.cells]
    how = [
        f"separated by {SEPARATORS[sheet.separator]}",
        "decimal comma" if "," in sheet.marks.values() else "decimal point",
        f"{'I and Q taken in turn' if layout.is_guess else 'samples'} from {listing(pairs, 2)}",
        *(f"{column.role} from {column.name}" for column in wanted),
    ]
    others = [column for column in layout.others if not set(layout.pols) & set(column.words)]
    if unused := [column.name for column in others if column not in wanted]:
        how.append(f"not used: {listing(unused, 8)}")
    if lost:
        how.append(f"{lost:,} pulses missing")
    return f"{sheet.path}: {'; '.join(how + sheet.notes()).removesuffix('.')}."


def read(path: Path, source: Source) -> Contents:
    with _opened(path, source.variable) as file:
        sheet = Sheet(file, path, source.decimal, role_of)
        if not {"real", "complex"} & {*sheet.kinds}:
            raise InputError(
                f"{path}: no rows of numbers. If it is binary, give --dtype and --cells"
            )
        layout = layout_of(sheet, source)
        roles = {"time", "pulse", "bearing"}
        if len(layout.cells) == 1:
            roles.add("cell")
        wanted = [c for c in layout.others if c.role in roles and sheet.kinds[c.place] != "empty"]
        rows = _parse(sheet, layout, wanted)
    if layout.is_guess:
        _require_iq(path, layout, rows.samples)
    if by := next((column for column in wanted if column.role == "cell"), None):
        rows = _gathered(sheet, rows, by)
    pulse, facts = _timing(sheet, rows)
    changes = ()
    if pointing := [values for column, values in rows.values.items() if column.role == "bearing"]:
        bearing_deg = held_over_gaps(pointing[0])
        facts["bearing_deg"] = float(bearing_deg[0] % 360)
        changes = tuple(c._replace(pulse=int(pulse[c.pulse])) for c in bearing_changes(bearing_deg))
    run_ends = np.r_[np.flatnonzero(np.diff(pulse) > 1) + 1, len(pulse)]

    def blocks(start: int, stop: int, size: int) -> Iterator[Block]:
        row, last = np.searchsorted(pulse, [start, stop]).tolist()
        while row < last:
            end = min(row + size, last, int(run_ends[np.searchsorted(run_ends, row, "right")]))
            yield Block(int(pulse[row]), np.array(rows.samples[row:end]))
            row = end

    pulses = int(pulse[-1]) + 1
    cells = rows.samples.shape[1]
    lost = pulses - len(pulse)
    notes = (_how_read(sheet, layout, wanted, lost),)
    return Contents(
        "text",
        pulses,
        cells,
        blocks,
        facts,
        {"lost_pulses": lost},
        notes,
        changes=changes,
        pols=layout.pols,
        pols_apart=bool(layout.pols),
    )
