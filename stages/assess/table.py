"""A table of samples as people hold it, or the output of `seastare features`."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..tables.delimited import TITLE, Sheet, folded, listing
from ..tables.numerals import UNKNOWN, readings, value_of

MAX_VALUES = 500_000_000
UNREADABLE = "a missing or unreadable value"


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
    word_columns: Sequence[int] = ()


def _class_name(text: str) -> str:
    """So that `Fire`, `fire  ` and `FIRE` are one class, and so are `1` and `1.0`."""
    value = value_of(text)
    return folded(text) if value is None else f"{value:.15g}"


def _column(path: Path, wanted: str, names: list[str]) -> int:
    """A name in any case, or else an index."""
    matches = [index for index, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    with suppress(ValueError, IndexError):
        return range(len(names))[int(wanted)]
    fault = "several columns called" if matches else "no column"
    raise InputError(
        f"{path} has {fault} {wanted!r}. Give an index from 0, or one of: {listing(names, 40)}"
    )


def _columns(path: Path, wanted: Sequence[str], names: list[str]) -> set[int]:
    """Each of `wanted` may be a list, with commas."""
    whole = {folded(name) for name in names}
    parts = (
        part for each in wanted for part in ([each] if folded(each) in whole else each.split(","))
    )
    return {_column(path, part, names) for part in parts}


def _feature_columns(
    sheet: Sheet, names: list[str], unwanted: set[int], labelled: bool
) -> tuple[list[int], dict[int, list[str]], list[str]]:
    """The columns of numbers; those of two words, which become 0 and 1; and notes."""
    numeric = []
    coded = {}
    notes = []
    data = [
        cells for _, cells in sheet.top if len(cells) >= sheet.width and any(map(readings, cells))
    ]
    for column in sorted(set(range(sheet.width)) - unwanted):
        words = sorted({folded(cells[column]) for cells in data} - UNKNOWN)
        is_unnamed = column == 0 and any(sheet.names) and not sheet.names[0]
        if is_unnamed and len(words) == len(data) and all(map(str.isdigit, words)):
            notes.append("column 0 is left out: it has no name, and numbers the rows")
        elif sheet.kinds[column] == "real":
            numeric.append(column)
        elif labelled and len(words) == 2:
            coded[column] = words
            notes.append(f"column {names[column]} is read as 0 for {words[0]} and 1 for {words[1]}")
        else:
            notes.append(f"column {names[column]} is left out: it holds no numbers")
    if not numeric and not coded:
        raise InputError(f"{sheet.path}: no column of numbers is left")
    return numeric, coded, notes


def _read_text(sheet: Sheet, label: str | None, drop: Sequence[str]) -> Table:
    path = sheet.path
    width = sheet.width
    if "real" not in sheet.kinds:
        raise InputError(f"{path} has no rows of numbers")
    names = [name or str(k) for k, name in enumerate(sheet.names)]
    at = None if label is None else _column(path, label, names)
    unwanted = _columns(path, drop, names) | (set() if at is None else {at})
    numeric, coded, notes = _feature_columns(sheet, names, unwanted, at is not None)
    columns = sorted([*numeric, *coded])
    too_wide = f"more than {width} values"
    parts = [np.empty((0, len(columns)))]
    labels = []
    count = 0
    for chunk in sheet.chunks():
        sheet.left_out[too_wide] += [line for line, cells in chunk if any(cells[width:])]
        rows = [(row[0], sheet.padded(row)) for row in chunk if not any(row[1][width:])]
        values = sheet.numbers(rows, numeric, strict=False)
        for column, words in coded.items():
            codes = {word: float(code) for code, word in enumerate(words)}
            found = [codes.get(folded(cells[column]), np.nan) for _, cells in rows]
            values = np.insert(values, columns.index(column), found, axis=1)
        good = np.asarray(np.isfinite(values).all(axis=1))
        for index, (line, cells) in enumerate(rows):
            if not good[index] or (at is not None and cells[at].casefold() in UNKNOWN):
                good[index] = False
                is_data = np.isfinite(values[index]).any() or cells[0].casefold() in UNKNOWN
                sheet.left_out[UNREADABLE if is_data else TITLE].append(line)
            elif at is not None:
                labels.append(cells[at])
        parts.append(values[good])
        count += values.size
        if count > MAX_VALUES:
            raise InputError(f"{path} has more than the limit of {MAX_VALUES:,} values")
    notes += sheet.notes()
    spellings: dict[str, str] = {}  # each class is called as it was first written
    classes = {
        text: spellings.setdefault(_class_name(text), text) for text in dict.fromkeys(labels)
    }
    sizes = Counter(map(classes.get, labels))
    alone = [repr(name) for name, size in sizes.items() if size == 1]
    if 0 < len(alone) < len(sizes):
        notes.append(f"classes with only one row, perhaps mistyped: {listing(alone, 5)}")
    return Table(
        np.concatenate(parts),
        None if at is None else np.array([classes[text] for text in labels]),
        [names[k] for k in columns],
        columns,
        sum(map(len, sheet.left_out.values())),
        notes,
        names,
        sorted(sheet.left_out[UNREADABLE] + sheet.left_out[too_wide]),
        [column for column, kind in enumerate(sheet.kinds) if kind == "words"],
    )


def _read_features(path: Path, drop: Sequence[str], target_cells: Sequence[int] | None) -> Table:
    try:
        with np.load(path) as file:
            values = file["features"]
            names = file["names"].tolist()
            live = file["live"]
    except (KeyError, ValueError, EOFError, TypeError, zipfile.BadZipFile):
        raise InputError(f"{path}: damaged, or not written by `seastare features`") from None
    if beyond := [cell for cell in target_cells or () if cell >= live.shape[1]]:
        raise InputError(f"{path} has cells 0 to {live.shape[1] - 1}, so no cell {beyond[0]}")
    columns = sorted(set(range(len(names))) - _columns(path, drop, names))
    is_target = np.isin(np.nonzero(live)[1], target_cells or ())
    labels = None if target_cells is None else np.where(is_target, "target", "clutter")
    dead = int(np.sum(~live))
    notes = [f"{dead} rows left out, a dead cell"] if dead else []
    return Table(
        values[live][:, columns], labels, [names[k] for k in columns], columns, dead, notes
    )


def read_table(
    path: str | Path,
    label: str | None = None,
    drop: Sequence[str] = (),
    target_cells: Sequence[int] | None = None,
    decimal: str | None = None,
) -> Table:
    """`label` and `drop` are names or indices. Features are labelled by `target_cells` instead."""
    path = Path(path)
    is_features = path.suffix.lower() == ".npz"
    if (label if is_features else target_cells) is not None:
        raise InputError(
            "--label is for a table, and --target-cells for `seastare features` output"
        )
    if is_features:
        table = _read_features(path, drop, target_cells)
    else:
        with path.open(encoding="utf-8-sig") as file:
            table = _read_text(Sheet(file, path, decimal), label, drop)
    if len(table.values) < 2:
        raise InputError(
            f"{path}: {len(table.values)} usable rows; {'; '.join(table.notes)}".rstrip("; ")
        )
    return table
