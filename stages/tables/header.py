"""Which row at the top of a table is its header, and what kind of value each column holds."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

from .numerals import UNKNOWN, value_of

# A header is looked for among this many rows.
HEADER_ROWS = 100
_PLAIN = re.compile(r"-?[0-9]+([.,][0-9]+)?(e[-+][0-9]+)?")
_UNIT = re.compile(r"[^\d.#?]{0,12}|[-:=]+")

Row = tuple[int, list[str]]  # the line number, and the cells
Kind = Literal["empty", "real", "complex", "words"]
IsName = Callable[[str], object]


class Heading(NamedTuple):
    """A name, perhaps empty, and a kind for each column. `start` counts the rows above the data.

    `titles` are the lines of those rows that hold text and are not the header.
    """

    names: list[str]
    kinds: list[Kind]
    start: int
    titles: list[int]


def filled(cells: list[str]) -> int:
    """How many cells there are, up to the last that holds anything."""
    return next((k for k in range(len(cells), 0, -1) if cells[k - 1]), 0)


def _kind(cell: str) -> Kind:
    if cell.casefold() in UNKNOWN:
        return "empty"
    if _PLAIN.fullmatch(cell):
        return "real"
    if (value := value_of(cell)) is None:
        return "words"
    return "complex" if isinstance(value, complex) else "real"


def _column_kind(rows: list[list[Kind]], column: int) -> Kind:
    """What most of its values are. A number wins a tie with a word."""
    count = Counter(row[column] for row in rows if column < len(row))
    if count["words"] > count["real"] + count["complex"]:
        return "words"
    return "complex" if count["complex"] else "real" if count["real"] else "empty"


def _counts_up(cells: list[str], first: int) -> bool:
    return cells == [str(first + k) for k in range(len(cells))]


def _is_numbered(rows: list[list[str]]) -> bool:
    """As by R, whose header has no name for the row numbers."""
    return len(rows) > 1 and _counts_up([cells[0] for cells in rows[:8]], 1)


def _numbers_the_columns(rows: list[list[str]], count: int) -> bool:
    """Whether the `count` numbers of the first row are 0, 1, 2 and so on, as pandas writes."""
    labels = [cell for cell in rows[0] if cell.isdigit()]
    below = {cell for cells in rows[1:] for cell in cells}
    is_whole = all(cell.lstrip("-").isdigit() for cell in below)
    has_a_class = any(cell in below for cell in rows[0] if cell and not cell.isdigit())
    if has_a_class or len(labels) < max(count, 3 if is_whole else 2):
        return False
    return _counts_up(labels, 0) or (len(labels) >= 8 and _counts_up(labels, 1))


def _is_units(cells: list[str], words: int) -> bool:
    return all(map(_UNIT.fullmatch, cells)) and (words > 0 or "-" in cells)


def _header(
    rows: list[list[str]], kinds: list[list[Kind]], width: int, spaced: bool, is_name: IsName
) -> tuple[int | None, int]:
    """Which of the rows is the header, if any is, and which is the first of the data.

    The header is the row with the most known names; or else the one with the most different
    words above the first clean row of numbers; or else a first row that numbers the columns.
    """
    top = range(min(len(rows), HEADER_ROWS))
    numeric = [column for column in range(width) if _column_kind(kinds, column) != "words"]
    counts = [Counter(kinds[k][c] for c in numeric if c < len(kinds[k])) for k in top]
    numbers = [count["real"] + count["complex"] for count in counts]
    words = [count["words"] for count in counts]
    fewest = width - 1 if _is_numbered(rows[1:]) else width
    wide = [k for k in top if len(rows[k]) >= fewest and not (spaced and len(rows[k]) > width)]
    clean = next((k for k in wide if 2 * numbers[k] > max(numbers) and not words[k]), 0)
    # A row that is half empty is a title, padded with separators.
    above = [k for k in wide if k < clean and words[k] > numbers[k] and 2 * filled(rows[k]) > width]
    named = [k for k in top if k in wide or all(map(is_name, rows[k]))]
    known = {k: len({*filter(is_name, rows[k])}) for k in named}
    if max(known.values(), default=0) > 1:
        header = max(known, key=lambda k: known[k])
    elif above:
        header = max(above, key=lambda k: len({*rows[k]} - {""}))
    elif _numbers_the_columns(rows, numbers[0]):
        header = 0
    else:
        # A damaged first row is data too, so that it is reported and not skipped.
        return None, next((k for k in wide if any(rows[k]) and words[k] <= numbers[k]), len(top))
    return header, next(
        (k for k in top[header + 1 :] if not _is_units(rows[k], words[k])), len(top)
    )


def heading_of(top: list[Row], spaced: bool, is_name: IsName) -> Heading:
    """From a table's first rows, not all empty. `spaced` tables are separated by spaces."""
    rows = [cells for _, cells in top]
    [(usual, _)] = Counter(len(cells) for cells in reversed(rows) if any(cells)).most_common(1)
    width = max(filled(cells) for cells in rows if len(cells) == usual)
    kinds: list[list[Kind]] = [[_kind(cell) for cell in cells] for cells in rows]
    header, start = _header(rows, kinds, width, spaced, is_name)
    names = [] if header is None else rows[header]
    if len(names) == width - 1 and _is_numbered(rows[start:]):
        names = ["", *names]
    width = max(width, filled(names))
    below = kinds[start:]
    return Heading(
        names=(names + [""] * width)[:width],
        kinds=[_column_kind(below, column) for column in range(width)],
        start=start,
        titles=[line for k, (line, cells) in enumerate(top[:start]) if k != header and any(cells)],
    )
