"""Finding the samples among a file's named arrays."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import MAX_CELLS, POLS, Facts, Pol
from ..datatypes import signed
from ..recording import Contents, sliced
from ..source import Source, pols_in
from .arrays import Variable, path_of
from .header_fields import header_of, text_of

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
    """Complex arrays; real ones whose names pair up; and real ones whose last axis is I and Q."""
    large = {name: each for name, each in variables.items() if each.size > 16}
    # A transmitted pulse may be smaller, and is then alone in its file.
    found = {name: each for name, each in (large or variables).items() if each.kind == "c"}
    real = {name: each for name, each in large.items() if each.kind in "fiu"}
    paired = [(i, q) for i, q in pairs(real) if real[i].shape == real[q].shape]
    found |= {f"{i},{q}": _paired(real[i], real[q]) for i, q in paired}
    for name, each in real.items():
        is_half = any(name in pair for pair in paired)
        if len(each.shape) in (3, 4) and each.shape[-1] == 2 and not is_half:
            found[name] = _paired(_last_axis(each, 0), _last_axis(each, 1))
    return found


def _by_pol(found: dict[str, Variable]) -> dict[Pol, list[str]]:
    return {pol: [name for name in found if pol in name.lower()] for pol in POLS}


def _pols_apart(found: dict[str, Variable]) -> tuple[Pol, ...]:
    """Those that each have one set of samples, if there are several and all are of one shape."""
    by_pol: dict[Pol, list[str]] = {pol: names for pol, names in _by_pol(found).items() if names}
    names = [name for each in by_pol.values() for name in each]
    is_plain = len(names) == len(set(names)) == len(by_pol) > 1
    if not is_plain or len({found[name].shape for name in names}) > 1:
        return ()
    return tuple(pol for pol in POLS if pol in by_pol)


def _axis_pols(
    variables: dict[str, Variable], name: str, shape: tuple[int, ...], source: Source
) -> tuple[Pol, ...]:
    """What the samples' last axis holds, from `--channels` or a variable of that name."""
    pols = source.axis_pols
    if len(shape) < 3 and not (len(shape) == 2 and shape[1] == len(pols) > 1):
        return ()
    said = [each for key, each in variables.items() if path_of(key)[-1].lower() == "channels"]
    if not pols and len(said) == 1 and said[0].kind in "USO":
        words = map(text_of, said[0].whole().ravel())
        pols = pols_in(",".join(words), f"`channels` in {source.location}")
    if len(shape) > 3 or (not pols and shape[-1] > len(POLS)):
        raise InputError(f"{source.location}: {name} is {shape}, not pulses by cells")
    if len(pols) != shape[-1]:
        raise InputError(
            f"{source.location}: {name} is {shape}, not pulses by cells. If its last axis is"
            f" polarisations, name all {shape[-1]} in their order, such as"
            f" --channels {','.join(POLS[: shape[-1]])}"
        )
    return pols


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
    by_pol = _by_pol(found)
    names = by_pol[(source.pols or _pols_apart(found) or POLS)[0]]
    if source.pols and not names and any(by_pol.values()):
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
    on_axis = _axis_pols(variables, name, samples.shape, source)
    shape, rest = (samples.shape[:-1], (slice(None),)) if on_axis else (samples.shape, ())
    rows, columns = (*shape, 1)[:2]
    if len(shape) == 1:
        read = sliced(lambda pulses: samples.get((pulses, *rest))[:, None])
    elif _pulses_first(name, (rows, columns), source, by_convention):
        read = sliced(lambda pulses: samples.get((pulses, slice(None), *rest)))
    else:
        rows, columns = columns, rows
        read = sliced(lambda pulses: samples.get((slice(None), pulses, *rest)).swapaxes(0, 1))
    apart = () if source.variable or on_axis else _pols_apart(_candidates(variables))
    rivals = [other for other in _candidates(variables) if other != name]
    header = header_of(variables, name, rivals, rows, source)
    facts = KNOWN.get(path_of(name)[-1], {}) | header.facts
    details = {"variable": name} | ({"header_from": header.origins} if header.origins else {})
    notes, changes = tuple(header.notes), tuple(header.changes)
    return Contents(
        format,
        rows,
        columns,
        read,
        facts,
        details,
        notes,
        changes=changes,
        pols=on_axis or apart,
        pols_apart=bool(apart),
    )
