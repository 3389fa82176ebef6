"""What each mistake costs: a matrix with a row for each true class and a column for each answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....configs import FOLDER
from ....pipeline.errors import InputError
from ...tables.delimited import Sheet, folded

PRESETS = FOLDER / "costs"
# Near its least, the total cost is flat in the weights while accuracy is not, so weights a little
# gentler than the costs buy accuracy cheaply.
TEMPER = 0.7
Matrix = NDArray[np.float64]


def _places(path: Path, names: list[str], classes: Sequence[str], what: str) -> list[int]:
    known = [*map(folded, classes)]
    given = [*map(folded, names)]
    if unknown := [name for name in names if folded(name) not in known]:
        raise InputError(
            f"{path}: the {what} {unknown[0]!r} is no class; they are {', '.join(classes)}"
        )
    if sorted(given) != sorted(known):
        raise InputError(
            f"{path} has {len(names)} {what}s, and needs one for each of {', '.join(classes)}"
        )
    return [given.index(name) for name in known]


def read_costs(
    preset_or_path: str | None, classes: Sequence[str], decimal: str | None = None
) -> Matrix:
    """A CSV with the classes along its top and down its side. With none, each mistake costs 1."""
    count = len(classes)
    if preset_or_path is None:
        return 1 - np.eye(count)
    preset = PRESETS / f"{Path(preset_or_path).name}.csv"
    path = preset if preset.exists() and not Path(preset_or_path).exists() else Path(preset_or_path)
    known = {*map(folded, classes)}
    with path.open(encoding="utf-8-sig") as file:
        sheet = Sheet(file, path, decimal, lambda name: folded(name) in known)
        rows = [(row[0], sheet.padded(row)) for chunk in sheet.chunks() for row in chunk]
    rows = [(line, cells) for line, cells in rows if sum(map(bool, cells)) > 1]  # less footnotes
    if len(rows) < 2 or not any(sheet.names):
        raise InputError(f"{path} has no class names along its top, with a row for each below")
    side, *filled = (k for k in range(sheet.width) if any(cells[k] for _, cells in rows))
    # The corner may be left out, so the names are counted from the right.
    top = [name for name in sheet.names if name][-len(filled) :]
    columns = _places(path, top, classes, "column")
    order = _places(path, [cells[side] for _, cells in rows], classes, "row")
    costs = sheet.numbers(rows, [filled[k] for k in columns])
    if (missing := np.isnan(costs).any(axis=1)).any():
        raise sheet.error(rows[missing.argmax()][0], f"it needs {count} costs, one for each class")
    costs = costs[order]
    if (
        not (np.isfinite(costs).all() and costs.min() >= 0 and costs.any())
        or costs.diagonal().any()
    ):
        raise InputError(
            f"{path}: costs must be 0 on the diagonal, and 0 or more elsewhere, not all 0"
        )
    return costs


def class_weights(costs: Matrix, paper_lambda: float = 0) -> NDArray[np.float64]:
    """For the cost-sensitive cross-entropy: from each class's mean cost of being missed.

    With `paper_lambda`, the costliest class gets 1 and the others that.
    """
    missed = costs.sum(1)
    if paper_lambda:
        return np.where(missed == missed.max(), 1, paper_lambda)
    return np.maximum(missed / missed.mean(), 0.01) ** TEMPER
