"""Delimited text as people save it."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from ...pipeline.errors import InputError

# In order of preference: a semicolon or tab file may well have commas in its numbers.
SEPARATORS = "\t;|,"
SAMPLE_LINES = 200
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?:([.,])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+|(?: \d{3})+(?:[.,]\d+)?)"
)
# A spreadsheet's errors, such as #DIV/0! and #N/A, are values.
_COMMENT = re.compile(r"%|```|#(?![A-Z/0]+[!?]?$)|#[IQ]$")


def separator_of(lines: list[str]) -> str:
    """The first separator that most of the lines have, or else a space."""
    filled = [re.sub(r'"[^"]*"', "", line).strip("\r\n") for line in lines if line.strip()]
    counts = Counter(mark for line in filled for mark in SEPARATORS if mark in line.strip(" "))
    # Spaces between numbers that have commas in them: those commas are decimal.
    if (
        sum(bool(re.search(r"\d,\d[-+\deE]* +[-+]?\d+,\d", line)) for line in filled)
        > len(filled) / 2
    ):
        del counts[","]
    return next((mark for mark in SEPARATORS if counts[mark] > len(filled) / 2), " ")


def split_rows(lines: Iterable[str], origin: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its line number; cells are stripped."""
    try:
        lines = iter(lines)
        sample = list(islice(lines, SAMPLE_LINES))
        mark = separator_of(sample)
        lines = chain(sample, lines)
        if mark == " ":
            lines = (" ".join(line.split()) for line in lines)
        reader = csv.reader(lines, delimiter=mark, skipinitialspace=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and _COMMENT.match(cells[0]):  # near the top, it may be NumPy's header
                cells = [cell for cell in (cells[0].lstrip("#%` "), *cells[1:]) if cell]
                if reader.line_num > SAMPLE_LINES or any(re.match(r"[-+.]*\d", c) for c in cells):
                    continue
            if cells:
                yield reader.line_num, cells
    except UnicodeDecodeError:
        raise InputError(f"{origin}: not UTF-8 text; save it as UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{origin}: not a table ({error})") from None


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding="utf-8-sig") as file:
        yield from split_rows(file, str(path))


def number(text: str) -> float:
    """With a decimal point or comma. Thousands may be grouped where that leaves no doubt."""
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(grouped[1] or " ", "")
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None


def as_text(value: str) -> str:
    """For a CSV cell: a spreadsheet would run one that starts like a formula."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
