"""Finding the samples and the radar's settings among a file's named arrays."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ...records.stream import MAX_CELLS, Block, Stream
from ..recording import Contents, sliced
from ..source import POLS, Source

# Published layouts that are pulses by cells whatever their shape, with what is known of them.
KNOWN: dict[str, dict[str, Any]] = {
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


class Variable(NamedTuple):
    """`get(index)` reads part of it, for a tuple with a slice for each axis."""

    shape: tuple[int, ...]
    kind: str  # as in `numpy.dtype.kind`
    get: Callable[[tuple[slice, ...]], Any]

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def whole(self) -> Any:
        return np.asarray(self.get((slice(None),) * len(self.shape)))


def _leaf(name: str) -> str:
    return re.split(r"[/.]", name)[-1]


def _paired(i: Variable, q: Variable) -> Variable:
    return Variable(i.shape, "c", lambda index: i.get(index) + np.complex64(1j) * q.get(index))


def in_memory(array: NDArray[Any]) -> Variable:
    return Variable(array.shape, array.dtype.kind, array.__getitem__)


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
    found = {name: each for name, each in large.items() if each.kind == "c"}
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


def _facts(variables: dict[str, Variable]) -> dict[str, Any]:
    small = {_leaf(name).lower(): each for name, each in variables.items() if 0 < each.size <= 2}
    facts = {}
    for key, name in (("prf_hz", "prf"), *((field, field) for field in Stream.__struct_fields__)):
        if name in small and small[name].kind in "fiuU" and key != "cells":
            values = small[name].whole().ravel().tolist()
            facts[key] = values if key == "site" else values[0]
    if "pri_s" in small and small["pri_s"].kind == "f" and (pri := small["pri_s"].whole().flat[0]):
        facts.setdefault("prf_hz", round(1 / float(pri), 3))
    return facts


def _pulses_first(name: str, shape: tuple[int, int], source: Source, by_convention: bool) -> bool:
    rows, columns = shape
    if source.axes:
        return source.axes == "pulses,cells"
    if columns == 1 or rows == 1:
        return columns == 1
    if (by_convention and columns <= MAX_CELLS) or _leaf(name) in KNOWN:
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
    facts = KNOWN.get(_leaf(name), {}) | _facts(variables)
    return Contents(format, rows, columns, read, facts, {"variable": name})
