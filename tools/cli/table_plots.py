"""Pictures for `separability` and `select`."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...pipeline.ownership import Output
from ...stages.assess.table import Table
from ..outputs import PICTURE, PICTURE_MARKS

MAX_POINTS, MAX_BARS, MAX_LEGEND = 4000, 60, 12


def _save(figure: Figure, path: Path) -> None:
    """The command has checked `path`, and its --overwrite, before it began."""
    picture, form = io.BytesIO(), path.suffix[1:].lower()
    figure.savefig(picture, format=form, dpi=110, metadata=PICTURE_MARKS[form])
    Output(path, PICTURE, overwrite=True).write(picture.getvalue())


def _plain(text: Any) -> str:
    """Matplotlib would read dollar signs as mathematics, and hide a leading underscore."""
    return " " + str(text).replace("$", r"\$")


def plot_separability(table: Table, measures: dict[str, float], path: Path) -> None:
    assert table.labels is not None
    rows = np.random.default_rng(0).permutation(len(table.values))[:MAX_POINTS]
    values, labels = table.values[rows] - table.values[rows].mean(0), table.labels[rows]
    left, spread, _ = np.linalg.svd(values / (values.std(0) + 1e-30), full_matrices=False)
    points = np.pad(left[:, :2] * spread[:2], ((0, 0), (0, 1)))
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    cloud, bars = figure.subplots(1, 2, width_ratios=[3, 2])
    for name in (names := np.unique(labels)):
        cloud.scatter(*points[labels == name, :2].T, s=8, alpha=0.6, label=_plain(name))
    cloud.set(xlabel="first principal component, standardised", ylabel="second")
    if len(names) <= MAX_LEGEND:
        cloud.legend()
    bars.bar_label(bars.barh(list(measures), list(measures.values())), fmt="%.3f", padding=3)
    bars.set(xlim=(0, 1.15), xlabel="0 is separable, and 1 is not", yinverted=True)
    _save(figure, path)


def plot_selection(names: list[str], scores: Any, keep: int, path: Path) -> None:
    """`names` and `scores` are best first."""
    count = min(len(names), MAX_BARS)
    figure = Figure(figsize=(7, 1.2 + 0.17 * count), layout="constrained")
    axes = figure.subplots()
    axes.barh(
        range(count), scores[:count], color=["C0" if k < keep else "0.75" for k in range(count)]
    )
    axes.set_yticks(range(count), [_plain(name) for name in names[:count]], fontsize="small")
    axes.set(xlabel=f"UFSER score; the {keep} selected are blue", ylim=(count - 0.3, -0.7))
    _save(figure, path)
