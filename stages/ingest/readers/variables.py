"""Finding the samples among a file's named arrays."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import MAX_CELLS, Block, Facts
from ..datatypes import signed
from ..recording import Contents, sliced
from ..source import POLS, Source
from .arrays import Variable, path_of
from .header_fields import header_of

# Published layouts that are pulses by cells whatever their shape, with what is known of them.
KNOWN: dict[str, Facts] = {
    "samples": {},
    "Cdata": {},
    "Data_matched": {},
    "amplitude_complex_T1": {"cell_spacing_m": 2.5},
    "amplitude_complex_T2": {"cell_spacing_m": 2.5},
}
_PAIRED = (
    ("i", "q"),
    ("r", "i"),
    ("re", "im"),
    ("real", "imag"),
    ("real", "imaginary"),
    ("in.?phase", "quadrature"),
)
# A matrix with this many times more pulses than cells can lie only one way.
CLEAR_ASPECT = 8


def _paired(i: Variable, q: Variable) -> Variable:
    def get(index: tuple[slice, ...]) -> Any:
        return signed(i.get(index)) + np.complex64(1j) * signed(q.get(index))

    return Variable(i.shape, "c", get)


def pairs(names: Iterable[str]) -> list[tuple[str, str]]:
    """Names that differ only as I and Q do, such as `Ihh` and `Qhh`, or `real` and `imag`."""
    by_lower = {name.lower(): name for name in names}
    found = (
        (name, by_lower.get(lower[: match.start()] + second + lower[match.end() :]))
        for lower, name in by_lower.items()
        for first, second in _PAIRED
        for match in re.finditer(first, lower)
    )
    return list(dict.fromkeys((i, q) for i, q in found if q))


def _last_axis(both: Variable, part: int) -> Variable:
    return Variable(
        both.shape[:-1], both.kind, lambda index: both.get((*index, slice(None)))[..., part]
    )


def _candidates(variables: dict[str, Variable]) -> dict[str, Variable]:
    """Complex arrays; real ones whose names pair up; and real (pulses, cells, 2) ones."""
    large = {name: each for name, each in variables.items() if each.size > 16}
    # A transmitted pulse may be smaller, and is then alone in its file.
    found = {name: each for name, each in (large or variables).items() if each.kind == "c"}
    real = {name: each for name, each in large.items() if each.kind in "fiu"}
    for i, q in pairs(real):
        if real[i].shape == real[q].shape:
            found[f"{i},{q}"] = _paired(real[i], real[q])
    for name, each in real.items():
        if each.shape[2:] == (2,):
            found[name] = _paired(_last_axis(each, 0), _last_axis(each, 1))
    return found


def _choose(variables: dict[str, Variable], source: Source) -> tuple[str, Variable]:
    found = _candidates(variables)
    listing = ", ".join(f"{name} {each.shape}" for name, each in (found or variables).items())
    if name := source.variable:
        pair = [variables.get(part) for part in name.split(",")]
        if name not in found and len(pair) == 2 and pair[0] and pair[1]:
            if pair[0].shape == pair[1].shape:
                return name, _paired(pair[0], pair[1])
        elif name in found:
            return name, found[name]
        raise InputError(f"{source.location} has no complex variable {name}; it has {listing}")
    if not found:
        raise InputError(
            f"{source.location} holds no complex samples, only real-valued data"
            f" ({listing or 'none'}). The detector needs both I and Q"
        )
    by_pol = {pol: [name for name in found if pol in name.lower()] for pol in POLS}
    names = by_pol[source.pol or "hh"]
    if source.pol and not names and any(by_pol.values()):
        raise InputError(f"{source.location} has no {source.pol}; it has {listing}")
    names = names or list(found)
    if len(names) > 1:
        raise InputError(
            f"{source.location} has several sets of samples: {listing}. Choose one with --variable"
        )
    return names[0], found[names[0]]


def _pulses_first(name: str, shape: tuple[int, int], source: Source, by_convention: bool) -> bool:
    rows, columns = shape
    if source.axes:
        return source.axes == "pulses,cells"
    if columns == 1 or rows == 1:
        return columns == 1
    if (by_convention and columns <= MAX_CELLS) or path_of(name)[-1] in KNOWN:
        return True
    if rows >= CLEAR_ASPECT * columns:
        return True
    if columns >= CLEAR_ASPECT * rows and rows < 128:  # too few to be pulses
        return False
    raise InputError(
        f"{source.location}: {name} is {rows} x {columns}, and either axis could be the pulses."
        " Give --axes pulses,cells or --axes cells,pulses"
    )


def contents_of(
    format: str, variables: dict[str, Variable], source: Source, by_convention: bool = False
) -> Contents:
    """`by_convention` takes rows as pulses unless told otherwise."""
    name, samples = _choose(variables, source)
    if len(samples.shape) > 2:
        raise InputError(f"{source.location}: {name} is {samples.shape}, not pulses by cells")
    rows, columns = (*samples.shape, 1)[:2]
    read: Callable[[int, int, int], Iterator[Block]]
    if len(samples.shape) == 1:
        read = sliced(lambda pulses: samples.get((pulses,))[:, None])
    elif _pulses_first(name, (rows, columns), source, by_convention):
        read = sliced(lambda pulses: samples.get((pulses, slice(None))))
    else:
        rows, columns = columns, rows
        read = sliced(lambda pulses: samples.get((slice(None), pulses)).T)
    rivals = [other for other in _candidates(variables) if other != name]
    header = header_of(variables, name, rivals, rows, source)
    facts = KNOWN.get(path_of(name)[-1], {}) | header.facts
    details = {"variable": name} | ({"header_from": header.origins} if header.origins else {})
    notes, changes = tuple(header.notes), tuple(header.changes)
    return Contents(format, rows, columns, read, facts, details, notes, changes=changes)
