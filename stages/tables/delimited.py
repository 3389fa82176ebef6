"""The one reader of delimited text: recordings, truth files, tables and cost matrices."""

import csv
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from .numerals import MARKS, doubtful, number, readings, shown_mark

# In order of preference: a semicolon or tab file may well have commas in its numbers.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MAX_LINE_CHARACTERS, MAX_COLUMNS, MAX_BLANK_LINES = 8_000_000, 300_000, 1_000_000
# The layout is decided from the top of the file, and the rest is held to it.
TOP_LINES, TOP_CHARACTERS, HEADER_ROWS = 2000, 100_000, 100
CHUNK_VALUES = 1 << 14
MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}
UNKNOWN = MISSING | {"?", "-"}
# A spreadsheet's errors, such as #DIV/0! and #N/A, are values.
_COMMENT = re.compile(r"%|```|#(?![A-Z/0]+[!?]?$)|#[IQ]$")
_PLAIN = re.compile(r"-?[0-9]+([.,][0-9]+)?(e[-+][0-9]+)?")
_UNIT = re.compile(r"[^\d.#?]{0,12}|[-:=]+")

Row = tuple[int, list[str]]  # the line number, and the cells
Kind = Literal["empty", "real", "complex", "words"]


def folded(text: str) -> str:
    """For comparing names, whatever their case and padding."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_text(value: str) -> str:
    """For a CSV cell: a spreadsheet would run one that starts like a formula."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _separator(lines: list[str]) -> str:
    """The first separator that most of the lines have, or else a space."""
    filled = [re.sub(r'"[^"]*"', "", line[:2000]) for line in lines if line.strip()]
    filled = [line for line in filled if not line.startswith(("# ", "% "))]
    counts = Counter(mark for line in filled for mark in SEPARATORS if mark in line)
    # Spaces between numbers that have commas in them: those commas are decimal.
    counts[","] -= sum(bool(re.search(r"\d,\d[-+\deE]* +[-+]?\d+,\d", line)) for line in filled)
    return next((mark for mark in SEPARATORS if counts[mark] > len(filled) / 2), " ")


def _kind(cell: str) -> Kind:
    if cell.casefold() in UNKNOWN:
        return "empty"
    if _PLAIN.fullmatch(cell):
        return "real"
    value = next(iter(readings(cell).values()), None)
    return "words" if value is None else "complex" if isinstance(value, complex) else "real"


def _filled(cells: list[str]) -> int:
    """How many cells there are, up to the last that holds anything."""
    return next((k for k in range(len(cells), 0, -1) if cells[k - 1]), 0)


def _counts_up(cells: Sequence[str], first: int) -> bool:
    return list(cells) == [str(first + k) for k in range(len(cells))]


def _is_numbered(rows: list[Row]) -> bool:
    """As by R, whose header has no name for the row numbers."""
    return len(rows) > 1 and _counts_up([cells[0] for _, cells in rows[:8]], 1)


def _numbers_the_columns(rows: list[Row], count: int) -> bool:
    """Whether the `count` numbers of the first row are 0, 1, 2 and so on, as pandas writes."""
    labels = [cell for cell in rows[0][1] if cell.isdigit()]
    below = {cell for _, cells in rows[1:] for cell in cells}
    is_whole = all(cell.lstrip("-").isdigit() for cell in below)
    has_a_class = any(cell in below for cell in rows[0][1] if cell and not cell.isdigit())
    if has_a_class or len(labels) < max(count, 3 if is_whole else 2):
        return False
    return _counts_up(labels, 0) or (len(labels) >= 8 and _counts_up(labels, 1))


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
        is_name: Callable[[str], object] = lambda name: False,
    ) -> None:
        self.path = path
        self.left_out: dict[str, list[int]] = defaultdict(list)
        self.marks: dict[int, str] = {}
        self._given_mark = MARKS.get(decimal or "")
        lines = chain.from_iterable(self._blocks(file))
        first, characters = [], 0
        for line in islice(lines, TOP_LINES):
            first.append(line)
            characters += len(line)
            if characters > TOP_CHARACTERS and len(first) > 16:
                break
        self.separator = _separator(first)
        self._rest = self._split(chain(first, lines))
        rows = list(islice(self._rest, len(first)))
        self._lay_out(rows, is_name)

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
        above_numbers, row = True, []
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

    def _lay_out(self, rows: list[Row], is_name: Callable[[str], object]) -> None:
        """Finds the header and the first row of data, and what kind of value each column holds."""
        filled = [cells for _, cells in rows if any(cells)]
        if not filled:
            raise InputError(f"{self.path} is empty")
        [(usual, _)] = Counter(map(len, reversed(filled))).most_common(1)
        width = max(_filled(cells) for cells in filled if len(cells) == usual)
        kinds: list[list[Kind]] = [[_kind(cell) for cell in cells] for _, cells in rows]
        header, start = self._header(rows, kinds, width, is_name)
        self.names = [] if header is None else rows[header][1]
        self.top = rows[start:]
        titles = [
            line for k, (line, cells) in enumerate(rows[:start]) if k != header and any(cells)
        ]
        self.left_out["a title or other text"] += titles
        if len(self.names) == width - 1 and _is_numbered(self.top):
            self.names = ["", *self.names]
        self.width = max(width, _filled(self.names))
        self.names = (self.names + [""] * self.width)[: self.width]
        self.kinds = _column_kinds(kinds[start:], self.width)

    def _header(
        self, rows: list[Row], kinds: list[list[Kind]], width: int, is_name: Callable[[str], object]
    ) -> tuple[int | None, int]:
        """Which of the rows is the header, if any is, and which is the first of the data."""
        numeric = [k for k, kind in enumerate(_column_kinds(kinds, width)) if kind != "words"]
        counts = [Counter(row[k] for k in numeric if k < len(row)) for row in kinds[:HEADER_ROWS]]
        numbers = [count["real"] + count["complex"] for count in counts]
        fewest = width - 1 if _is_numbered(rows[1:]) else width
        most = width if self.separator == " " else MAX_COLUMNS
        wide = [k for k in range(len(counts)) if fewest <= len(rows[k][1]) <= most]
        clean = [k for k in wide if 2 * numbers[k] > max(numbers) and not counts[k]["words"]]
        above = [k for k in wide if k < min(clean, default=0) and counts[k]["words"] > numbers[k]]
        above = [k for k in above if 2 * _filled(rows[k][1]) > width]  # else a padded title
        named = [k for k in range(len(counts)) if k in wide or all(map(is_name, rows[k][1]))]
        known = {k: len({*filter(is_name, rows[k][1])}) for k in named}
        if max(known.values(), default=0) > 1:
            header = max(known, key=known.__getitem__)
        elif above:
            header = max(above, key=lambda k: len({*rows[k][1]} - {""}))
        elif _numbers_the_columns(rows, numbers[0]):
            header = 0
        else:
            # A damaged first row is data too, so that it is reported and not skipped.
            is_data = (k for k in wide if any(rows[k][1]) and counts[k]["words"] <= numbers[k])
            return None, next(is_data, len(counts))
        start = header + 1
        while start < len(counts) and all(map(_UNIT.fullmatch, rows[start][1])):
            if not counts[start]["words"] and "-" not in rows[start][1]:
                break
            start += 1  # a row of units
        return header, start

    def chunks(self, keep_empty: bool = False) -> Iterator[list[Row]]:
        """The rows of data, less any repeated header. A row of only separators is empty."""
        header = [*map(folded, self.names[: _filled(self.names)])]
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
                f"{_filled(cells)} values, where there are {self.width} columns."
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
        if not ("_" in text or ("," in marks and "." in text) or ("." in marks and "," in text)):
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


def _column_kinds(rows: list[list[Kind]], width: int) -> list[Kind]:
    """What most of each column's values are. A number wins a tie with a word."""
    kinds: list[Kind] = []
    for column in range(width):
        count = Counter(row[column] for row in rows if column < len(row))
        if count["words"] > count["real"] + count["complex"]:
            kinds.append("words")
        else:
            kinds.append("complex" if count["complex"] else "real" if count["real"] else "empty")
    return kinds
