"""Numbers as people write them: with a decimal point or comma, and perhaps in groups of three."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

MARKS = {"point": ".", "comma": ","}
MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}
UNKNOWN = MISSING | {"?", "-"}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019])\d{3}(\1\d{3})*(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\u2019])\d{3}(\1\d{3})*(,\d*)?"),
}
# A spreadsheet's other ways to show a negative number.
_DEBIT = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")


def number(text: str, mark: str) -> float | complex:
    """With that decimal mark. A complex number is as NumPy or MATLAB writes it."""
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if plain.endswith(("-", ")")) and (debit := _DEBIT.fullmatch(plain)):
        plain = f"-{debit[1] or debit[2]}"
    if grouped := _GROUPED[mark].fullmatch(plain):
        plain = plain.replace(grouped[1], "")
    if ("," if mark == "." else ".") in plain or "_" in plain:
        raise ValueError(text)
    plain = plain.replace(",", ".")
    if plain.endswith(("i", "j", ")")) and re.search(r"[\dnN][ij]\)?$", plain):
        return complex(re.sub(r"i(?!nf)", "j", plain).replace(" ", "").replace("+-", "-"))
    return float(plain)


def readings(text: str) -> dict[str, float | complex]:
    """Its value under each decimal mark that fits it. `1,200` has two, and a word has none."""
    found = {}
    for mark in MARKS.values():
        with suppress(ValueError):
            found[mark] = number(text, mark)
    return found


def value_of(text: str) -> float | complex | None:
    """By the first decimal mark that fits it. A word has none."""
    return next(iter(readings(text).values()), None)


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first of these that can be read in only one way."""
    fitting = (readings(cell) for cell in cells if "." in cell or "," in cell)
    return next((min(found) for found in fitting if len(found) == 1), None)


def doubtful(cells: list[str], separator: str) -> str | None:
    """A value such as `1,200`, in a column that does not show its decimal mark.

    `1.200` is in doubt only among semicolons, which go with decimal commas, or beside bare whole
    numbers: a program that writes `950` for 950.0 would write `1.2`.
    """
    has_whole = any(cell.lstrip("-0").isdigit() for cell in cells)
    for cell in cells:
        suspect = "." in cell and (separator == ";" or (has_whole and cell.endswith("0")))
        if ("," in cell or suspect) and readings(cell):
            return cell
    return None
