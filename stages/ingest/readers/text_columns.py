"""What each column of a text recording means."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import POLS, Pol
from ...tables.delimited import Sheet, listing
from ...tables.numerals import value_of
from ..channels import named_channels
from ..source import Source

# By the words in a column's name. An earlier role wins.
ROLES = {
    role: set(words.split())
    for role, words in {
        "i": "i re real inphase",
        "q": "q im imag imaginary quadrature",
        "time": "time t timestamp datetime date utc unix epoch seconds",
        "bearing": "bearing azimuth az azi",
        "skip": "skip elevation el elev heading lat latitude lon longitude prf unnamed",
        "pulse": "pulse sweep index idx",
        "cell": "cell bin gate range",
        "polar": "amp ampl amplitude mag magnitude abs power intensity db dbm phase angle arg",
    }.items()
}
HOW = "Say what the columns are with --columns, such as time,skip,i,q"
CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")
_JOINED = "|".join((*POLS, "data", "cell", "bin", "gate", "rx", "adc"))


class Column(NamedTuple):
    """`role` is one of `ROLES`, "iq" for complex numbers, or empty where it is not known."""

    place: int
    name: str
    role: str
    words: tuple[str, ...]


def _words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()
    spaced = re.sub(f"({_JOINED})", r" \1 ", re.sub(r"\bin.?phase", "inphase", spaced))
    return tuple(re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", spaced))


def role_of(name: str) -> str:
    words = set(_words(name))
    if words >= {"i", "q"} or (words & {"real"} and words & ROLES["time"]):
        words -= ROLES["i"] | ROLES["q"]
    role = next((role for role, known in ROLES.items() if words & known), "")
    if role in ("i", "q", "skip", "polar") or not any(map(str.isdigit, name)):
        return role
    return "polar" if role == "cell" else ""  # one real value for each cell


def _tells_time(sheet: Sheet, place: int) -> bool:
    """Whether a column holds times of day, or numbers that only rise."""
    cells = [cells[place] for _, cells in sheet.top if any(cells[place : place + 1])]
    if sheet.kinds[place] == "words":
        return any(map(CLOCK.search, cells))
    values = [value.real for value in map(value_of, cells) if value is not None]
    steps = np.diff(values)
    if len(steps) < 8 or not (steps > 0).all():
        return False
    # Slow clutter may rise for a few rows too, but not evenly.
    return len(steps) > 500 or bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.01) > 0.5)


def _columns(sheet: Sheet, given: str | None) -> list[Column]:
    names = sheet.names
    if given:
        names = [name.strip() for name in given.split(",")]
        repeated = names[-1:] if role_of(names[-1]) not in ("i", "q") else names[-2:]
        names += repeated * ((sheet.width - len(names)) // len(repeated))
        if len(names) != sheet.width or not all(role_of(name) or name == "iq" for name in names):
            raise InputError(
                f"{sheet.path} has {sheet.width} columns, and --columns {given} does not fit them."
                " Its names are i, q, iq, time, pulse, cell, bearing and skip"
            )
    elif not any("q" in _words(name) for name in names) and any("r" in _words(n) for n in names):
        swap = {"r": "re", "i": "im"}
        names = [" ".join(swap.get(word, word) for word in _words(name)) for name in names]
    columns = []
    for place, (name, kind) in enumerate(zip(names, sheet.kinds, strict=True)):
        role = role_of(name)
        if kind == "complex" and not (given and role == "skip"):
            role = "iq"
        elif not role and place < 2 and _tells_time(sheet, place):
            role = "time"
        elif role == "time" and kind == "words" and not _tells_time(sheet, place):
            role = "skip"  # dates alone
        is_remark = kind == "words" and (name or place == sheet.width - 1)
        if not role and (is_remark or (kind == "empty" and any(names) and not name)):
            role = "skip"
        columns.append(Column(place, name or f"column {place}", role, _words(name)))
    return columns


def _by_cell(sheet: Sheet, columns: list[Column]) -> list[list[Column]]:
    """Named columns, as each cell's I and Q or its complex value, in the order of their numbers."""
    by_name: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    for column in columns:
        by_name[tuple(w for w in column.words if w not in ROLES["i"] | ROLES["q"])].append(column)
    cells = []
    for named in by_name.values():
        i, q, both = ([each for each in named if each.role == role] for role in ("i", "q", "iq"))
        if len(i) != len(q):
            raise InputError(f"{sheet.path}: the column {named[-1].name!r} has no partner. {HOW}")
        cells += [*map(list, zip(i, q, strict=True)), *([each] for each in both)]

    def numbers(cell: list[Column]) -> list[float]:
        return [float(word) for word in cell[0].words if word[0].isdigit()]

    cells.sort(key=lambda cell: (numbers(cell), cell[0].place))
    steps = np.diff([sum(numbers(cell)) for cell in cells])
    if (uneven := np.flatnonzero(np.abs(steps - steps[:1]) > 0.1 * steps[:1])).size:
        names = listing([cell[0].name for cell in cells[max(uneven[0] - 1, 0) :]], 3)
        raise InputError(f"{sheet.path}: the cells are not evenly numbered ({names}). {HOW}")
    return cells


class Layout(NamedTuple):
    """`cells` has the columns of each cell: I and Q, or one that is complex."""

    cells: list[list[Column]]
    others: list[Column]
    is_guess: bool
    pols: tuple[Pol, ...] = ()


def layout_of(sheet: Sheet, source: Source) -> Layout:
    columns = _columns(sheet, source.columns)
    named = [column for column in columns if column.role in ("i", "q", "iq")]
    unknown = [column for column in columns if not column.role]
    offered: tuple[Pol, ...] = ()
    if named:
        for column in unknown:
            is_inside = named[0].place < column.place < named[-1].place
            if sheet.kinds[column.place] == "empty" and named[0].role == "iq":
                named.append(column._replace(role="iq"))
            elif is_inside or any(map(str.isdigit, column.name)):
                raise InputError(f"{sheet.path}: {column.name!r} is neither I nor Q. {HOW}")
        offered = tuple(pol for pol in POLS if any(pol in column.words for column in named))
        if offered:
            pol = named_channels(source, offered)[0]
            named = [column for column in named if pol in column.words]
        cells = _by_cell(sheet, named)
    elif polar := [column.name for column in columns if column.role == "polar"]:
        raise InputError(
            f"{sheet.path}: {listing(polar, 4)} are not I and Q, and the detector needs both."
            " If they are, give --columns i,q"
        )
    elif unknown and not any(any(row[: unknown[0].place + 1]) for _, row in sheet.top):
        raise InputError(f"{sheet.path}: its empty first column may be a margin or a cell. {HOW}")
    elif len(unknown) % 2 or not unknown:
        raise InputError(
            f"{sheet.path}: {len(unknown)} real-valued columns do not pair up as I and Q. {HOW}"
        )
    else:
        cells = [unknown[k : k + 2] for k in range(0, len(unknown), 2)]
    used = {column.place for cell in cells for column in cell}
    others = [column for column in columns if column.place not in used]
    return Layout(cells, others, not named, offered if offered[1:] else ())
