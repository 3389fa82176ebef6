"""Where the targets are, and the CSV file that says so."""

import csv
import io
import re
from pathlib import Path

from ...pipeline.errors import InputError
from ...pipeline.files import replacing
from ..records.stream import MAX_CELLS
from ..records.truth import Presence
from ..tables.delimited import as_text, number, read_rows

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
    writer.writerow(COLUMNS)
    for row in rows:
        cells = [" ".join(map(str, each)) for each in (row.cells, row.affected or ())]
        writer.writerow(
            [as_text(file), f"{row.start_s:.3f}", f"{row.stop_s:.3f}", *cells, row.target]
        )
    with replacing(path) as out:
        out.write(text.getvalue().encode())


def read_truth(path: Path) -> dict[str, list[Presence]]:
    """The rows for each file name. An empty `start` or `stop` is the recording's own."""
    rows = list(read_rows(path))
    names = [[re.sub(r"[ _]*(\(s\)|_s)$", "", cell.lower()) for cell in row] for _, row in rows]
    header = next((row for row in names if set(COLUMNS[:4]) <= set(row)), None)
    if header is None:
        raise InputError(f"{path}: no header row with the columns {', '.join(COLUMNS[:4])}")
    truth: dict[str, list[Presence]] = {}
    for (line, row), lowered in list(zip(rows, names, strict=True))[names.index(header) :]:
        if lowered == header:
            continue
        entry = dict.fromkeys(COLUMNS, "") | dict(zip(header, row, strict=False))
        try:
            if len(row) > len(header):
                raise ValueError("more values than columns; quote a list of cells, or use spaces")
            start, stop = (
                number(entry["start"] or "0"),
                min(number(entry["stop"] or "inf"), FOREVER_S),
            )
            cells, affected = parse_cells(entry["cells"]), parse_cells(entry["affected"])
            affected = affected if "affected" in header else None
            if not entry["file"] or not 0 <= start < stop:
                raise ValueError("it needs a file, and a start before its stop, in seconds")
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        name = re.split(r"[/\\]", entry["file"].removeprefix("'"))[-1]
        truth.setdefault(name, []).append(Presence(start, stop, cells, affected, entry["target"]))
    return truth
