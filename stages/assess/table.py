"""A table of samples as people hold it, or the output of `seastare features`."""

import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..tables.delimited import number, read_rows

SAMPLE_ROWS, CHUNK_ROWS, MAX_VALUES = 2000, 4096, 500_000_000
MISSING = {"", "?", "-", "na", "n/a", "nan", "null", "none", "#n/a"}
UNREADABLE = "a missing or unreadable value"
Row = tuple[int, list[str]]


class Table(NamedTuple):
    """`columns` are the features' places in the file. `notes` tell of all that was left out.

    `unreadable` are the lines of those rows that had a missing or bad value.
    """

    values: NDArray[Any]
    labels: NDArray[Any] | None
    names: list[str]
    columns: list[int]
    left_out: int
    notes: list[str]
    header: Sequence[str] = ()
    unreadable: Sequence[int] = ()


def _value(text: str) -> float:
    try:
        return number(text)
    except ValueError:
        return np.nan


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _class_name(text: str) -> str:
    """So that `Fire`, `fire  ` and `FIRE` are one class, and so are `1` and `1.0`."""
    return f"{value:.15g}" if np.isfinite(value := _value(text)) else _folded(text)


def _column(path: Path, wanted: str, names: list[str]) -> int:
    """A name in any case, or else an index."""
    matches = [index for index, name in enumerate(names) if _folded(name) == _folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    with suppress(ValueError, IndexError):
        return range(len(names))[int(wanted)]
    listing = ", ".join(names[:40]) + ", ..." * (len(names) > 40)
    fault = "several columns called" if matches else "no column"
    raise InputError(f"{path} has {fault} {wanted!r}. Give an index from 0, or one of: {listing}")


def _columns(path: Path, wanted: Sequence[str], names: list[str]) -> set[int]:
    """Each of `wanted` may be a list, with commas."""
    whole = {_folded(name) for name in names}
    parts = (
        part for each in wanted for part in ([each] if _folded(each) in whole else each.split(","))
    )
    return {_column(path, part, names) for part in parts}


class _Layout(NamedTuple):
    """`words` gives the distinct values of each column that is mostly not numbers."""

    width: int
    header: list[str] | None
    words: dict[int, list[str]]


def _layout(path: Path, rows: list[Row]) -> _Layout:
    if not rows:
        raise InputError(f"{path} is empty")
    [(width, _)] = Counter(len(cells) for _, cells in rows).most_common(1)
    width = max(
        [
            width,
            *(
                len(cells)
                for _, cells in rows[:10]
                if not np.isfinite([*map(_value, cells)]).any() and len(cells) <= width + 2
            ),
        ]
    )
    full = [
        cells + [""] * (width - len(cells)) for _, cells in rows if width - 2 <= len(cells) <= width
    ]
    present = np.array([[cell.casefold() not in MISSING for cell in cells] for cells in full])
    numeric = np.isfinite([[_value(cell) for cell in cells] for cells in full])
    mostly = 2 * numeric[1:].sum(0) >= np.maximum(present[1:].sum(0), 1)
    if not mostly.any():
        raise InputError(f"{path} has no rows of numbers")
    is_words = (present & ~numeric)[:, mostly].sum(1) >= np.maximum(numeric[:, mostly].sum(1), 1)
    top = int(is_words.argmin())
    header = max(full[:top], key=lambda cells: sum(map(bool, cells)), default=None)
    if full[0] == [*map(str, range(width))] and width > 2:  # as pandas writes columns without names
        header, is_words[0] = full[0], True
    data = [cells for cells, words in zip(full, is_words, strict=True) if not words]
    found = {
        k: sorted({_folded(cells[k]) for cells in data} - MISSING)
        for k in np.flatnonzero(~mostly).tolist()
    }
    return _Layout(width, header, found)


def _numbers(
    rows: list[list[str]], columns: list[int], words: dict[int, list[str]]
) -> NDArray[Any]:
    """NaN where a cell is no number. A column of two words becomes 0 and 1."""
    picked = [[cells[column] for column in columns] for cells in rows]
    if not words.keys() & set(columns):
        with suppress(ValueError):
            return np.array(picked, float).reshape(-1, len(columns))
    codes = [{word: float(n) for n, word in enumerate(words.get(k, ()))} for k in columns]
    values = [
        [
            code.get(_folded(cell), np.nan) if code else _value(cell)
            for cell, code in zip(cells, codes, strict=True)
        ]
        for cells in picked
    ]
    return np.array(values).reshape(-1, len(columns))


def _feature_columns(
    path: Path, layout: _Layout, names: list[str], unwanted: set[int], labelled: bool
) -> tuple[list[int], list[str]]:
    columns, notes = [], []
    for column in sorted(set(range(layout.width)) - unwanted):
        words = layout.words.get(column)
        if words is None:
            columns.append(column)
        elif labelled and len(words) == 2:
            columns.append(column)
            notes.append(f"column {names[column]} is read as 0 for {words[0]} and 1 for {words[1]}")
        else:
            notes.append(f"column {names[column]} is left out: it holds no numbers")
    if not columns:
        raise InputError(f"{path}: no column of numbers is left")
    return columns, notes


def _read_text(path: Path, label: str | None, drop: Sequence[str]) -> Table:
    rows = read_rows(path)
    sample = list(islice(rows, SAMPLE_ROWS))
    layout = _layout(path, sample)
    names = [name or str(k) for k, name in enumerate(layout.header or [""] * layout.width)]
    at = None if label is None else _column(path, label, names)
    unwanted = _columns(path, drop, names) | (set() if at is None else {at})
    columns, notes = _feature_columns(path, layout, names, unwanted, at is not None)
    header = layout.header and [_folded(cell) for cell in layout.header]
    parts, labels, lost, rows, seen_header = [], [], defaultdict(list), chain(sample, rows), False
    while chunk := list(islice(rows, CHUNK_ROWS)):
        padded = [cells + [""] * (layout.width - len(cells)) for _, cells in chunk]
        values = _numbers(padded, columns, layout.words)
        good: Any = np.isfinite(values).all(1)
        for index, ((line, cells), whole) in enumerate(zip(chunk, padded, strict=True)):
            unlabelled = at is not None and whole[at].casefold() in MISSING
            is_header = (
                header and _folded(whole[0]) == header[0] and [*map(_folded, whole)] == header
            )
            if good[index] and not (unlabelled or is_header) and len(cells) <= layout.width:
                continue
            good[index] = False
            if is_header and not seen_header:
                seen_header = True
            else:
                lost[_fault(cells, layout.width, bool(is_header), values[index])].append(line)
        parts.append(values[good])
        labels += (
            [cells[at] for cells, kept in zip(padded, good, strict=True) if kept]
            if at is not None
            else []
        )
        if len(parts) * CHUNK_ROWS * len(columns) > MAX_VALUES:
            raise InputError(f"{path} has more than the limit of {MAX_VALUES:,} values")
    for fault, lines in lost.items():
        shown = ", ".join(map(str, lines[:5])) + ", ..." * (len(lines) > 5)
        notes.append(f"{len(lines)} row{'s' * (len(lines) > 1)} left out, {fault} (line {shown})")
    spellings: dict[str, str] = {}  # each class is called as it was first written
    classes = {
        text: spellings.setdefault(_class_name(text), text) for text in dict.fromkeys(labels)
    }
    named = np.array([classes[text] for text in labels]) if at is not None else None
    sizes = Counter(map(classes.get, labels))
    if 0 < len(alone := [name for name, size in sizes.items() if size == 1]) < len(sizes):
        notes.append(f"classes with only one row, perhaps mistyped: {str(alone[:5])[1:-1]}")
    return Table(
        np.concatenate(parts),
        named,
        [names[k] for k in columns],
        columns,
        sum(map(len, lost.values())),
        notes,
        names,
        sorted(lost.get(UNREADABLE, []) + lost.get(f"more than {layout.width} values", [])),
    )


def _fault(cells: list[str], width: int, is_header: bool, values: NDArray[Any]) -> str:
    if is_header:
        return "a repeated header"
    if len(cells) > width:
        return f"more than {width} values"
    is_data = np.isfinite(values).any() or cells[0].casefold() in MISSING
    return UNREADABLE if is_data else "a title or other text"


def _read_features(path: Path, drop: Sequence[str], target_cells: Sequence[int] | None) -> Table:
    try:
        with np.load(path) as file:
            values, names, live = file["features"], file["names"].tolist(), file["live"]
    except (KeyError, ValueError, EOFError, TypeError, zipfile.BadZipFile):
        raise InputError(f"{path}: damaged, or not written by `seastare features`") from None
    if beyond := [cell for cell in target_cells or () if cell >= live.shape[1]]:
        raise InputError(f"{path} has cells 0 to {live.shape[1] - 1}, so no cell {beyond[0]}")
    columns = sorted(set(range(len(names))) - _columns(path, drop, names))
    is_target = np.isin(np.nonzero(live)[1], target_cells or ())
    labels = None if target_cells is None else np.where(is_target, "target", "clutter")
    dead = int(np.sum(~live))
    notes = [f"{dead} rows left out, a dead cell"] * bool(dead)
    return Table(
        values[live][:, columns], labels, [names[k] for k in columns], columns, dead, notes
    )


def read_table(
    path: str | Path,
    label: str | None = None,
    drop: Sequence[str] = (),
    target_cells: Sequence[int] | None = None,
) -> Table:
    """`label` and `drop` are names or indices. Features are labelled by `target_cells` instead."""
    path = Path(path)
    is_features = path.suffix.lower() == ".npz"
    if (label if is_features else target_cells) is not None:
        raise InputError(
            "--label is for a table, and --target-cells for `seastare features` output"
        )
    table = (
        _read_features(path, drop, target_cells) if is_features else _read_text(path, label, drop)
    )
    if len(table.values) < 2:
        raise InputError(
            f"{path}: {len(table.values)} usable rows; {'; '.join(table.notes)}".rstrip("; ")
        )
    return table
