"""Columns of I and Q as text, with a row for each pulse; plain, gzipped or in a zip file."""

import gzip
import io
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ...tables.delimited import SAMPLE_LINES, number, split_rows
from ..recording import Contents, sliced
from ..source import POLS, Source
from .variables import pairs

CHUNK_VALUES = 1 << 17
Row = tuple[int, list[str]]


class _Shape(NamedTuple):
    """The samples begin on line `first`, in `columns`, of rows at most `width` wide."""

    first: int
    columns: tuple[int, ...]
    width: int
    header: list[str] | None


@contextmanager
def _opened(path: Path, member: str | None) -> Iterator[IO[str]]:
    if path.suffix.lower() != ".zip":
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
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


def _value(text: str) -> complex:
    """A real number, or a complex one as NumPy or MATLAB writes it."""
    if text.rstrip(")")[-1:] in ("i", "j"):
        return complex(text.replace(" ", "").replace(",", ".").replace("i", "j").replace("+-", "-"))
    return number(text)


def _is_numeric(text: str) -> bool:
    try:
        _value(text)
    except ValueError:
        return False
    return any(map(str.isdigit, text))


def _shape_of(path: Path, rows: list[Row]) -> _Shape:
    numeric = [tuple(k for k, cell in enumerate(cells) if _is_numeric(cell)) for _, cells in rows]
    if not any(numeric):
        raise InputError(f"{path}: no rows of numbers. If it is binary, give --dtype and --cells")
    [(columns, _)] = Counter(filter(None, numeric)).most_common(1)
    full = [
        (*row, found) for row, found in zip(rows, numeric, strict=True) if len(row[1]) > columns[-1]
    ]
    # A row with any number in it is data, so that a damaged first row is reported and not skipped.
    first = next(line for line, _, found in full if found)
    above = [cells for line, cells, _ in full if line < first]
    header = next((cells for cells in above if pairs(cells)), above[-1] if above else None)
    widths = Counter(len(cells) for _, cells, found in full if found == columns)
    return _Shape(first, columns, max(widths.most_common(1)[0][0], len(header or ())), header)


def _picked(cells: list[str], shape: _Shape) -> list[str]:
    if not shape.columns[-1] < len(cells) <= shape.width:
        raise ValueError(f"{len(cells)} values, where the other rows have {shape.width}")
    return [cells[column] for column in shape.columns]


def _parsed(path: Path, rows: list[Row], shape: _Shape) -> NDArray[Any]:
    try:
        return np.array([_picked(cells, shape) for _, cells in rows], float)
    except ValueError:
        values = []
    for line, cells in rows:
        try:
            values.append([_value(cell) for cell in _picked(cells, shape)])
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return np.array(values)


def _chunks(path: Path, source: Source, shape: _Shape) -> Iterator[NDArray[Any]]:
    with _opened(path, source.variable) as file:
        rows = split_rows(file, str(path))
        data = (row for row in rows if row[0] >= shape.first and row[1] != shape.header)
        while chunk := list(islice(data, CHUNK_VALUES // shape.width + 1)):
            yield _parsed(path, chunk, shape)


def _is_index(column: NDArray[Any]) -> bool:
    return len(column) > 8 and bool(
        np.isreal(column).all() and (np.diff(np.real(column)) > 0).all()
    )


def _columns(
    path: Path, source: Source, shape: _Shape, top: NDArray[Any]
) -> tuple[list[int], list[int]]:
    """Where I is, and Q; the second is empty if the columns are complex already."""
    names = [shape.header[column].lower() for column in shape.columns] if shape.header else []
    if found := pairs(names):
        if any(pol in i for i, _ in found for pol in POLS):
            offered = [pol for pol in POLS if any(pol in i for i, _ in found)]
            if (pol := source.pol or offered[0]) not in offered:
                raise InputError(f"{path} has no {pol}; --pol may be {' or '.join(offered)}")
            found = [pair for pair in found if pol in pair[0]]
        return [names.index(i) for i, _ in found], [names.index(q) for _, q in found]
    columns = [
        column
        for column in range(len(shape.columns))
        if column > 1 or not _is_index(top[:, column])
    ]
    if np.iscomplexobj(top):
        return columns, []
    if len(columns) % 2 or not columns:
        raise InputError(
            f"{path}: {len(columns)} real-valued columns do not pair up as I and Q."
            " Name them in a header row, such as I and Q, or I0, Q0, I1, Q1"
        )
    return columns[::2], columns[1::2]


def read(path: Path, source: Source) -> Contents:
    """The file is parsed once, here, into a temporary file of samples."""
    with _opened(path, source.variable) as file:
        shape = _shape_of(path, list(islice(split_rows(file, str(path)), SAMPLE_LINES)))
    chunks = _chunks(path, source, shape)
    top = next(chunks)
    i, q = _columns(path, source, shape, top)
    with tempfile.TemporaryFile() as spool, np.errstate(all="ignore"):
        for chunk in chain([top], chunks):
            parsed = chunk[:, i] + 1j * chunk[:, q] if q else chunk[:, i]
            spool.write(parsed.astype(np.complex64).tobytes())
        spool.flush()
        samples = np.memmap(spool, np.complex64, "r").reshape(-1, len(i))
    return Contents("text", len(samples), len(i), sliced(lambda rows: np.array(samples[rows])))
