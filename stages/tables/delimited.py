"""The one reader of delimited text: recordings, truth files, tables and cost matrices."""

import csv
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from .header import IsName, Row, filled, heading_of
from .numerals import MARKS, MISSING, doubtful, number, readings, shown_mark

# In order of preference: a semicolon or tab file may well have commas in its numbers.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MAX_LINE_CHARACTERS = 8_000_000
MAX_COLUMNS = 300_000
MAX_BLANK_LINES = 1_000_000
# The layout is decided from the top of the file, and the rest is held to it.
TOP_LINES, TOP_CHARACTERS = 2000, 100_000
CHUNK_VALUES = 1 << 14
TITLE = "a title or other text"
# A spreadsheet's errors, such as #DIV/0! and #N/A, are values.
_COMMENT = re.compile(r"%|```|#(?![A-Z/0]+[!?]?$)|#[IQ]$")


def folded(text: str) -> str:
    """For comparing names, whatever their case and padding."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_text(value: str) -> str:
    """For a CSV cell: a spreadsheet would run one that starts like a formula."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _separator(lines: list[str]) -> str:
    """The first separator that most of the lines have, or else a space."""
    lines = [re.sub(r'"[^"]*"', "", line[:2000]) for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "% "))]
    counts = Counter(mark for line in lines for mark in SEPARATORS if mark in line)
    # Spaces between numbers that have commas in them: those commas are decimal.
    counts[","] -= sum(bool(re.search(r"\d,\d[-+\deE]* +[-+]?\d+,\d", line)) for line in lines)
    return next((mark for mark in SEPARATORS if counts[mark] > len(lines) / 2), " ")


def _top_lines(lines: Iterator[str]) -> list[str]:
    top = []
    characters = 0
    for line in islice(lines, TOP_LINES):
        top.append(line)
        characters += len(line)
        if characters > TOP_CHARACTERS and len(top) > 16:
            break
    return top


class Sheet:
    """A table that is read once, from top to bottom. `is_name` knows the names its header may have.

    `names` are empty where there is no header. `top` is the first of the rows of data.
    `left_out` has the lines that are not data, by reason; a caller adds its own.
    """

    def __init__(
        self,
        file: IO[str],
        path: Path,
        decimal: str | None = None,
        is_name: IsName = lambda name: False,
    ) -> None:
        self.path = path
        self.left_out: dict[str, list[int]] = defaultdict(list)
        self.marks: dict[int, str] = {}
        self._given_mark = MARKS.get(decimal or "")
        lines = chain.from_iterable(self._blocks(file))
        first = _top_lines(lines)
        self.separator = _separator(first)
        self._rest = self._split(chain(first, lines))
        rows = list(islice(self._rest, len(first)))
        if not any(any(cells) for _, cells in rows):
            raise InputError(f"{path} is empty")
        heading = heading_of(rows, self.separator == " ", is_name)
        self.names = heading.names
        self.kinds = heading.kinds
        self.width = len(heading.names)
        self.top = rows[heading.start :]
        self.left_out[TITLE] += heading.titles

    def error(self, line: int, cause: object) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def _blocks(self, file: IO[str]) -> Iterator[list[str]]:
        """Some whole lines at a time, so that a line without end is never held."""
        blank = 0
        try:
            while start := file.read(1 << 16):
                end = file.readline(MAX_LINE_CHARACTERS)
                lines = io.StringIO(start + end).readlines()
                blank = blank + len(lines) if start.isspace() else 0
                if len(end) == MAX_LINE_CHARACTERS or blank > MAX_BLANK_LINES:
                    raise InputError(
                        f"{self.path}: not a table. The limits are {MAX_LINE_CHARACTERS:,}"
                        f" characters in a line, and {MAX_BLANK_LINES:,} blank lines together"
                    )
                yield lines
        except UnicodeDecodeError:
            raise InputError(f"{self.path}: not UTF-8 text; save it as UTF-8") from None

    def _split(self, lines: Iterator[str]) -> Iterator[Row]:
        """All but blank lines and comments. A comment above the numbers may be NumPy's header."""
        if self.separator == " ":
            lines = map(" ".join, map(str.split, lines))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        above_numbers = True
        row = []
        try:
            for row in reader:
                cells = [*map(str.strip, row)]
                if len(cells) > MAX_COLUMNS:
                    raise csv.Error(f"more than the limit of {MAX_COLUMNS:,} columns")
                if len(cells) < 2 and not any(cells):
                    continue
                if cells[0][:1] in "#%`" and _COMMENT.match(cells[0]):
                    cells[0] = cells[0].lstrip("#%` ")
                    if not above_numbers or not any(cells) or any(map(readings, cells)):
                        self.left_out["a comment"].append(reader.line_num)
                        continue
                    if self.separator == " " and not cells[0]:
                        del cells[0]
                above_numbers = above_numbers and not any(map(readings, cells))
                yield reader.line_num, cells
            if row and row[-1].endswith("\n"):
                raise csv.Error("a quotation mark is never closed")
        except csv.Error as error:
            raise self.error(reader.line_num, f"not a table ({error})") from None

    def chunks(self, keep_empty: bool = False) -> Iterator[list[Row]]:
        """The rows of data, less any repeated header. A row of only separators is empty."""
        header = [*map(folded, self.names[: filled(self.names)])]
        last = len(header) - 1
        rows = chain(self.top, self._rest)
        while chunk := list(islice(rows, CHUNK_VALUES // self.width + 1)):
            repeats = {
                line
                for line, cells in (chunk if header else ())
                if len(cells) > last
                and cells[last].casefold() == self.names[last].casefold()
                and [*map(folded, cells[: last + 1])] == header
            }
            self.left_out["a repeated header"] += sorted(repeats)
            if repeats or not keep_empty:
                chunk = [
                    row for row in chunk if row[0] not in repeats and (keep_empty or any(row[1]))
                ]
            yield chunk

    def padded(self, row: Row) -> list[str]:
        """The row's cells, with one for each column. A row that has more is refused."""
        line, cells = row
        if any(cells[self.width :]):
            raise self.error(
                line,
                f"{filled(cells)} values, where there are {self.width} columns."
                " Put a value that holds the separator in quotation marks",
            )
        return cells[: self.width] + [""] * (self.width - len(cells))

    def numbers(
        self, rows: list[Row], columns: Sequence[int], strict: bool = True, dtype: type = float
    ) -> NDArray[Any]:
        """(rows, columns), with NaN for a missing value; unless `strict`, for a word too."""
        flat = [cells[column] for _, cells in rows for column in columns]
        text = "".join(flat)
        if not self.marks and ("." in text or "," in text):
            self._decide_marks(rows, columns)
        marks = [self.marks.get(column, ".") for column in columns]
        shape = len(rows), len(columns)
        has_other_mark = ("," in marks and "." in text) or ("." in marks and "," in text)
        if not has_other_mark and "_" not in text:
            with suppress(ValueError):  # plain numbers are read all at once
                plain = [cell.replace(",", ".") for cell in flat] if "," in text else flat
                return np.fromiter(map(dtype, plain), dtype, len(plain)).reshape(shape)
        values = [
            self._number(line, cells[column], mark, strict, dtype)
            for line, cells in rows
            for column, mark in zip(columns, marks, strict=True)
        ]
        return np.array(values, dtype).reshape(shape)

    def _decide_marks(self, rows: list[Row], columns: Sequence[int]) -> None:
        """Each column's decimal mark is the one it shows, or else the one that the others show."""
        by_column = {column: [cells[column] for _, cells in rows] for column in columns}
        shown = {k: self._given_mark or shown_mark(cells) for k, cells in by_column.items()}
        agreed = set(shown.values()) - {None}
        for column, cells in by_column.items():
            is_open = len(agreed) != 1 and not shown[column]
            if is_open and (cell := doubtful(cells, self.separator)):
                either = " or ".join(f"{value:g}" for value in readings(cell).values())
                raise self.error(
                    rows[cells.index(cell)][0],
                    f"{cell!r} may be {either}. Give --decimal point or --decimal comma",
                )
        if agreed:
            usual = "," if agreed == {","} else "."
            self.marks = {column: mark or usual for column, mark in shown.items()}

    def _number(self, line: int, cell: str, mark: str, strict: bool, dtype: type) -> complex:
        try:
            return dtype(number(cell, mark))
        except (ValueError, TypeError):
            if (found := readings(cell)) and mark not in found:
                name = "point" if mark == "." else "comma"
                cause = f"{cell!r} is in a column that has a decimal {name}. Write them all alike"
                raise self.error(line, cause) from None
            if strict and cell.casefold() not in MISSING:
                raise self.error(line, f"{cell!r} is not a number") from None
            return np.nan

    def notes(self) -> list[str]:
        """What was left out, and why."""
        return [
            f"{len(lines)} row{'s' if len(lines) > 1 else ''} left out, {reason}"
            f" (line {listing(lines, 5)})"
            for reason, lines in self.left_out.items()
            if lines
        ]


def listing(items: Sequence[object], most: int) -> str:
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")
