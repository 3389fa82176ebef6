"""Labelled range profiles, from .npz, .mat, CSV, or folders of saved looks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....pipeline.errors import InputError, describe
from ....pipeline.wire import Arrays
from ...assess.table import read_table
from ..filing import is_unsorted, vessel_of

MIN_CELLS, MAX_CELLS = 8, 16_384
LABEL_NAMES = ("labels", "label", "class", "classes", "y")
GROUP_NAMES = ("groups", "group", "vessel", "track")


class Profiles(NamedTuple):
    """Amplitudes (n, cells). Profiles of one `group`, a vessel or a track, are never split up.

    `aspect_deg` is the angle from each one's bow to the radar, or NaN.
    """

    values: NDArray[np.float32]
    labels: NDArray[np.str_] | None = None
    groups: NDArray[Any] | None = None
    cell_spacing_m: float | None = None
    simulated: bool = False
    items: list[str] | None = None
    aspect_deg: NDArray[np.float64] | None = None


def _arrays(path: Path) -> Arrays:
    try:
        if path.suffix.lower() == ".npz":
            with np.load(path) as file:
                return {name.lower(): file[name] for name in file.files}
        from scipy.io import loadmat

        found = loadmat(path, simplify_cells=True)
        return {name.lower(): np.asarray(value) for name, value in found.items() if name[0] != "_"}
    except Exception as error:  # each library has its own ways to fail on a damaged file
        raise InputError(f"{path}: cannot be read ({describe(error).splitlines()[0]})") from None


def _names(values: ArrayLike) -> NDArray[np.str_]:
    items = np.ravel(values).tolist()
    items = [item.decode() if isinstance(item, bytes) else item for item in items]
    return np.array(
        [f"{item:g}" if isinstance(item, float) else str(item).strip() for item in items]
    )


def _aspects(arrays: Arrays, count: int) -> NDArray[np.float64] | None:
    """An array of that name that is not a number for each profile is something else."""
    found = arrays.get("aspect_deg")
    if found is None or found.dtype.kind not in "fiu" or found.size != count:
        return None
    return np.where(np.isfinite(found), found, np.nan).ravel()


def _from_arrays(path: Path) -> Profiles:
    arrays = _arrays(path)
    matrices = [name for name, each in arrays.items() if each.ndim == 2 and min(each.shape) > 1]
    name = "profiles" if "profiles" in arrays else matrices[0] if len(matrices) == 1 else None
    if name is None or arrays[name].dtype.kind not in "fciu" or arrays[name].ndim not in (1, 2):
        raise InputError(
            f"{path} needs a matrix `profiles`, with a row for each; it has {', '.join(arrays)}"
        )
    values = np.atleast_2d(arrays[name])
    labels, groups = (
        next((_names(arrays[n]) for n in names if n in arrays), None)
        for names in (LABEL_NAMES, GROUP_NAMES)
    )
    if labels is not None and len(values) != len(labels) == values.shape[1]:
        values = values.T
    for what, each in (("labels", labels), ("groups", groups)):
        if each is not None and len(each) != len(values):
            raise InputError(f"{path} has {len(values)} profiles and {len(each)} {what}")
    spacing_m = float(np.ravel(arrays.get("cell_spacing_m", np.nan))[0])
    amplitudes = np.abs(values) if np.iscomplexobj(values) else values
    return Profiles(
        amplitudes.astype(np.float32),
        labels,
        groups,
        spacing_m if spacing_m > 0 else None,
        bool(arrays.get("simulated", False)),
        aspect_deg=_aspects(arrays, len(values)),
    )


def _from_text(
    path: Path, label: str | None, say: Callable[[str], object], decimal: str | None
) -> Profiles:
    """The label is the column so named, or else the one column of words."""
    plain = read_table(path, decimal=decimal)
    header = [name.casefold() for name in plain.header]
    label = label or next((name for name in LABEL_NAMES if name in header), None)
    group = next((name for name in GROUP_NAMES if name in header), None)
    words = [column for column in plain.word_columns if header[column] != group]
    label = label or (str(words[0]) if len(words) == 1 else None)
    table = read_table(path, label, [*filter(None, [group]), *map(str, words)], decimal=decimal)
    if table.unreadable:
        raise InputError(
            f"{path}, line {table.unreadable[0]}: a profile with NaN, or a missing value"
        )
    for note in table.notes:
        say(f"{path}: {note}.")
    groups = read_table(path, group, [*map(str, words)], decimal=decimal).labels if group else None
    return Profiles(table.values.astype(np.float32), table.labels, groups)


def _from_folder(folder: Path, say: Callable[[str], object]) -> Profiles:
    """Files from `--save-looks`, each in a folder named for its class."""
    paths = sorted(folder.rglob("*.npz"))
    classed = [path for path in paths if not is_unsorted(path.relative_to(folder))]
    if 0 < len(classed) < len(paths):
        say(f"Tracks that are in no class's folder are left out: {len(paths) - len(classed)}.")
        paths = classed
    parts = [_from_arrays(path) for path in paths]
    if len({(part.values.shape[1], part.cell_spacing_m) for part in parts}) != 1:
        raise InputError(f"{folder} needs .npz files of looks, all of one length and cell spacing")
    counts = [len(part.values) for part in parts]
    names = [path.relative_to(folder) for path in paths]
    numbers: dict[str, int] = {}
    labelled = all(len(name.parts) > 1 for name in names)
    return Profiles(
        np.concatenate([part.values for part in parts]),
        np.repeat([name.parts[0] for name in names], counts) if labelled else None,
        np.repeat([numbers.setdefault(vessel_of(name), len(numbers)) for name in names], counts),
        parts[0].cell_spacing_m,
        items=[
            f"{name}:{row}"
            for name, count in zip(names, counts, strict=True)
            for row in range(count)
        ],
    )


def read_profiles(
    path: Path,
    label: str | None = None,
    say: Callable[[str], object] = lambda text: None,
    decimal: str | None = None,
) -> Profiles:
    if path.is_dir():
        found = _from_folder(path, say)
    else:
        found = (
            _from_arrays(path)
            if path.suffix.lower() in (".npz", ".mat")
            else _from_text(path, label, say, decimal)
        )
    values = found.values
    if not len(values) or not MIN_CELLS <= values.shape[1] <= MAX_CELLS:
        raise InputError(
            f"{path} has {len(values)} profiles of {values.shape[1]} cells;"
            f" they may have {MIN_CELLS} to {MAX_CELLS}"
        )
    for fault, bad in (
        ("NaN or infinity", ~np.isfinite(values)),
        ("negative values; give amplitudes, not decibels", values < 0),
    ):
        if bad.any():
            raise InputError(f"{path}: profile {bad.any(1).argmax()} has {fault}")
    return found


def split(data: Profiles, share: float, seed: int) -> NDArray[np.bool_]:
    """Which profiles validate: about `share` of each class, in whole groups if those are known."""
    assert data.labels is not None
    rng = np.random.default_rng(seed)
    held = np.zeros(len(data.values), bool)
    groups = np.arange(len(held)) if data.groups is None else data.groups
    for name in np.unique(data.labels).tolist():
        own = data.labels == name
        if len(units := np.unique(groups[own])) < 2:
            what = "profile" if data.groups is None or own.sum() == 1 else "vessel or track"
            raise InputError(
                f"the class {name!r} has only one {what}; it needs two, to train and to validate"
            )
        held |= own & np.isin(groups, rng.permutation(units)[: max(round(share * len(units)), 1)])
    return held
