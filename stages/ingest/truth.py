"""Where the targets are, and the CSV file that says so."""

import csv
import io
import re
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from ...pipeline.errors import InputError
from ...pipeline.files import replacing
from ..records.stream import MAX_CELLS
from ..records.truth import Presence
from ..tables.delimited import Sheet, as_text, folded

# Finite, so that JSON can carry it.
FOREVER_S = 1e12
COLUMNS = ("file", "start", "stop", "cells", "affected", "target")


def parse_cells(text: str) -> tuple[int, ...]:
    """Cells and inclusive spans, such as `6` or `5-8 12`."""
    cells: list[int] = []
    for part in re.split(r"[\s,;]+", re.sub(r"\s*[-\u2013:]\s*", "-", text.strip())):
        match = re.fullmatch(r"(\d{1,5})(?:\.0+)?(?:-(\d{1,5}))?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, -1)
        if part and not first <= last < MAX_CELLS:
            raise ValueError(f"{text!r} is not a list of cells such as 6 or 5-8 12")
        cells += range(first, last + 1)
    return tuple(cells)


def truth_path(recording: Path) -> Path:
    return recording.with_suffix(".truth.csv")


def write_truth(path: Path, file: str, rows: list[Presence]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    in_plane = any(row.bearing_deg is not None for row in rows)
    writer.writerow((*COLUMNS, "range_m", "bearing_deg") if in_plane else COLUMNS)
    for row in rows:
        cells = [" ".join(map(str, each)) for each in (row.cells, row.affected or ())]
        place = (row.range_m, row.bearing_deg) if in_plane else ()
        writer.writerow(
            [as_text(file), f"{row.start_s:.3f}", f"{row.stop_s:.3f}", *cells, row.target, *place]
        )
    with replacing(path) as out:
        out.write(text.getvalue().encode())


def _column_name(text: str) -> str:
    return re.sub(r"[ _]*(\(s\)|\[s\]|_s)$", "", folded(text))


def _cells(text: str, mark: str | None) -> tuple[int, ...]:
    """A comma here parts two cells, unless it may be that of a number such as `2,0` or `1,200`."""
    if mark == "," and re.fullmatch(r"\d+,0+", text):
        return parse_cells(text.replace(",", "."))
    if re.fullmatch(r"\d+,0+|\d\d?,\d{3}", text):
        raise ValueError(f"{text!r} may be one cell or two. Write it plainly, or with a space")
    return parse_cells(text)


def read_truth(path: Path, decimal: str | None = None) -> dict[str, list[Presence]]:
    """The rows for each file name. An empty `start` or `stop` is the recording's own."""
    with path.open(encoding="utf-8-sig") as file:
        sheet = Sheet(file, path, decimal, lambda name: _column_name(name) in COLUMNS)
        rows = [(row[0], sheet.padded(row)) for chunk in sheet.chunks() for row in chunk]
    header = [*map(_column_name, sheet.names)]
    if not set(COLUMNS[:4]) <= set(header):
        raise InputError(f"{path}: no header row with the columns {', '.join(COLUMNS[:4])}")
    for name in COLUMNS:
        alike = get_close_matches(name, header, cutoff=0.85)
        if header.count(name) > 1 or (alike and name not in header):
            raise InputError(f"{path}: its column {alike[0]!r} is repeated, or mistyped for {name}")
    times = sheet.numbers(rows, [header.index("start"), header.index("stop")])
    times = np.minimum(np.where(np.isnan(times), [0, FOREVER_S], times), FOREVER_S)
    mark = sheet.marks.get(header.index("stop"))
    truth: dict[str, list[Presence]] = {}
    for (line, row), (start, stop) in zip(rows, times.tolist(), strict=True):
        entry = dict(zip(header, row, strict=True))
        try:
            if row[-1] and not header[-1]:
                raise ValueError("more values than columns; quote a list of cells, or use spaces")
            cells = _cells(entry["cells"], mark)
            affected = _cells(entry["affected"], mark) if "affected" in entry else None
        except ValueError as error:
            raise sheet.error(line, error) from None
        if not entry["file"] or not 0 <= start < stop:
            raise sheet.error(line, "it needs a file, and a start before its stop, in seconds")
        name = re.split(r"[/\\]", entry["file"].removeprefix("'"))[-1]
        presence = Presence(start, stop, cells, affected, entry.get("target", ""))
        truth.setdefault(name, []).append(presence)
    return truth
