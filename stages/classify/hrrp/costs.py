"""What each mistake costs: a matrix with a row for each true class and a column for each answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....configs import FOLDER
from ....pipeline.errors import InputError
from ...tables.delimited import number, read_rows

PRESETS = FOLDER / "costs"
# Near its least, the total cost is flat in the weights while accuracy is not, so weights a little
# gentler than the costs buy accuracy cheaply.
TEMPER = 0.7
Matrix = NDArray[np.float64]


def _places(path: Path, names: list[str], classes: Sequence[str], what: str) -> list[int]:
    known, given = (
        [" ".join(name.casefold().split()) for name in each] for each in (classes, names)
    )
    if unknown := [name for name, folded in zip(names, given, strict=True) if folded not in known]:
        raise InputError(
            f"{path}: the {what} {unknown[0]!r} is no class; they are {', '.join(classes)}"
        )
    if sorted(given) != sorted(known):
        raise InputError(
            f"{path} has {len(names)} {what}s, and needs one for each of {', '.join(classes)}"
        )
    return [given.index(name) for name in known]


def read_costs(preset_or_path: str | None, classes: Sequence[str]) -> Matrix:
    """A CSV with the classes along its top and down its side. With none, each mistake costs 1."""
    count = len(classes)
    if preset_or_path is None:
        return 1 - np.eye(count)
    preset = PRESETS / f"{Path(preset_or_path).name}.csv"
    path = preset if preset.exists() and not Path(preset_or_path).exists() else Path(preset_or_path)
    rows = [(line, cells) for line, cells in read_rows(path) if len(cells) > 1]
    if len(rows) < 3:
        raise InputError(
            f"{path}: a cost matrix has a row of class names, then a row for each class"
        )
    width = len(rows[-1][1])
    (_, top), *body = rows[
        next(k for k, (_, cells) in enumerate(rows) if len(cells) >= width - 1) :
    ]
    columns = _places(path, top[1 - width :], classes, "column")
    order = _places(path, [cells[0] for _, cells in body], classes, "row")
    values = []
    for line, cells in body:
        try:
            if len(cells) != count + 1:
                raise ValueError(f"{len(cells) - 1} costs, where there are {count} classes")
            values.append([number(cell) for cell in cells[1:]])
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    costs = np.array(values)[np.ix_(order, columns)]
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
