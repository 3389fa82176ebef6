"""The radar's settings, from the variables and attributes that are stored beside its samples."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ...records.stream import LIGHT_MPS, Facts, Stream
from ..headers import HeaderChange
from ..source import Source
from .arrays import Variable, in_memory, path_of
from .pointing import follow, held_over_gaps

# The field of `Stream` that each name gives.
FIELDS = {name: name for name in Stream.__struct_fields__ if name not in ("cells", "channels")} | {
    "prf": "prf_hz",
    "pri_s": "prf_hz",
}
# A PRF that is logged for each pulse may wander by this share, and still be one PRF.
PRF_JITTER = 0.01
# Columns of SDRDSP's `amplitude_complex_info`, counted from 0.
SDRDSP_AZIMUTH_DEG, SDRDSP_RATE_MHZ, SDRDSP_PRF_HZ = 8, 9, 25
SDRDSP_FIRST_RANGE_KM = {"amplitude_complex_T1": 10, "amplitude_complex_T2": 11}


@dataclass
class Header:
    """`origins` names the variable that each fact came from."""

    facts: Facts = field(default_factory=dict)
    origins: list[str] = field(default_factory=list)
    changes: list[HeaderChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _nearness(name: str, chosen: str, rivals: list[list[str]]) -> tuple[int, int] | None:
    """Higher for a variable that is closer to the samples; None if it belongs with others."""
    owner, samples = path_of(name)[:-1], path_of(chosen)
    shared = 0
    while owner[shared : shared + 1] == samples[shared : shared + 1] != []:
        shared += 1
    branch = owner[: shared + 1]
    if len(owner) == shared or not any(rival[: shared + 1] == branch for rival in rivals):
        return shared, shared - len(owner)
    # People often put a file's one PRF on its main dataset alone.
    is_prf = FIELDS[path_of(name)[-1].lower()] == "prf_hz"
    in_same_group = owner[: len(samples) - 1] == samples[:-1]
    return (-1, 0) if is_prf and in_same_group and owner in rivals else None


def _sdrdsp(variables: dict[str, Variable], chosen: str) -> dict[str, tuple[str, Variable]]:
    """Its header has a row for each pulse."""
    name = re.sub(r"T[12]$", "info", chosen)
    column = SDRDSP_FIRST_RANGE_KM.get(path_of(chosen)[-1])
    if column is None or name not in variables:
        return {}
    info = np.atleast_2d(variables[name].whole().real).astype(float)
    if info.shape[1] <= SDRDSP_PRF_HZ:
        return {}
    positive = np.where(info > 0, info, np.nan)
    columns = {
        "prf_hz": positive[:, SDRDSP_PRF_HZ],
        "first_range_m": np.round(1000 * info[:, column], 2),
        "cell_spacing_m": LIGHT_MPS / 2e6 / positive[:, SDRDSP_RATE_MHZ],
        "bearing_deg": info[:, SDRDSP_AZIMUTH_DEG],
    }
    return {key: (name, in_memory(values)) for key, values in columns.items()}


def _nearest(
    variables: dict[str, Variable], chosen: str, rivals: list[str], source: Source
) -> dict[str, tuple[str, Variable]]:
    """For each field, the variable that gives it."""
    rival_paths = [path_of(rival) for rival in rivals]
    offers: dict[str, list[tuple[tuple[int, int], bool, str]]] = {}
    for name, variable in variables.items():
        leaf = path_of(name)[-1].lower()
        if leaf not in FIELDS or not variable.size or variable.kind not in "fiuUSOM":
            continue
        if nearness := _nearness(name, chosen, rival_paths):
            offers.setdefault(FIELDS[leaf], []).append((nearness, leaf == FIELDS[leaf], name))
    found = {}
    for key, offered in offers.items():
        *best, name = max(offered)
        for *rank, other in offered:
            differs = rank == best and not _same(variables, name, other)
            if differs and key not in source.overrides:
                raise InputError(
                    f"{source.location}: {name} and {other} differ, and either could belong to"
                    f" {chosen}. Give {key} as an option"
                )
        found[key] = name, variables[name]
    return found


def _same(variables: dict[str, Variable], name: str, other: str) -> bool:
    """A PRF and a pulse interval side by side are not compared."""
    if name == other or path_of(name)[-1].lower() != path_of(other)[-1].lower():
        return True
    return np.array_equal(variables[name].whole(), variables[other].whole())


def text_of(value: Any) -> str:
    return (value.decode() if isinstance(value, bytes) else str(value)).strip("\0 ")


def _numbers(name: str, variable: Variable) -> NDArray[np.float64]:
    values = variable.whole().ravel()
    if values.dtype.kind not in "fiu" or (values.dtype == np.float32 and len(values) <= 2):
        values = np.array([text_of(value) for value in values])  # the decimal that was meant
    numbers = values.astype(float)
    if path_of(name)[-1].lower() == "pri_s":
        return np.round(1 / np.where(numbers > 0, numbers, np.nan), 3)
    return numbers


def _add_numbers(
    header: Header, key: str, name: str, values: NDArray[np.float64], pulses: int, source: Source
) -> None:
    """One value, or one for each pulse."""
    values = held_over_gaps(values)
    if key == "prf_hz" and np.ptp(values) <= PRF_JITTER * np.median(values):
        header.facts[key] = float(np.median(values))
    elif not np.ptp(values):
        header.facts[key] = float(values[0] % 360 if key == "bearing_deg" else values[0])
    elif key in source.overrides and (key != "bearing_deg" or len(values) != pulses):
        return
    elif key == "prf_hz":
        raise InputError(
            f"{source.location}: the PRF in {name} goes from {values.min():g} to {values.max():g}"
            " Hz. Pick out a part with one PRF, with --prf, --start and --stop"
        )
    elif len(values) != pulses:
        raise InputError(
            f"{source.location}: {name} has {len(values)} values of {key}, for {pulses} pulses"
        )
    elif key != "bearing_deg":
        header.facts[key] = float(values[0])
        steps = (np.flatnonzero(np.diff(values)) + 1).tolist()
        header.changes += [HeaderChange(pulse, {key: float(values[pulse])}) for pulse in steps]
    elif prf_hz := source.overrides.get("prf_hz") or header.facts.get("prf_hz"):
        header.facts[key], changes, notes = follow(values, source, prf_hz)
        header.changes += changes
        header.notes += notes


def header_of(
    variables: dict[str, Variable], chosen: str, rivals: list[str], pulses: int, source: Source
) -> Header:
    """For the samples `chosen`, in a file whose other sets of samples are `rivals`."""
    header = Header()
    found = _sdrdsp(variables, chosen) | _nearest(variables, chosen, rivals, source)
    for key in Stream.__struct_fields__:  # so that the PRF comes before the bearing
        if key not in found:
            continue
        name, variable = found[key]
        try:
            if key == "start_time":
                [value] = variable.whole().ravel()
                header.facts[key] = datetime.fromisoformat(text_of(value))
            elif key == "site":
                latitude_deg, longitude_deg = _numbers(name, variable).tolist()
                header.facts[key] = latitude_deg, longitude_deg
            elif np.isfinite(values := _numbers(name, variable)).any():
                _add_numbers(header, key, name, values, pulses, source)
        except ValueError:
            header.notes.append(f"{source.location}: {name} cannot be read as {key}, so is unused.")
        if path_of(name)[:-1] in map(path_of, rivals) and key not in source.overrides:
            header.notes.append(
                f"{source.location}: {chosen} has no PRF of its own, so takes {name}."
            )
        if key in header.facts and name not in header.origins:
            header.origins.append(name)
    header.changes.sort(key=lambda change: change.pulse)
    return header
