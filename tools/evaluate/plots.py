"""An evaluation's curves, as Matplotlib figures."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..outputs import PICTURE_MARKS
from .records import Curve, Evaluation, Performance
from .report import means, title_of

COLOURS = 10


def _axes(title: str, across: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel="Pd", ylim=(0, 1.02))
    axes.set_title(title, parse_math=False, fontsize="medium")
    axes.grid(alpha=0.3)
    return figure, axes


def _draw(axes: Axes, name: str, curve: Curve) -> Line2D:
    style: dict[str, Any] = {"linestyle": "-" if len(axes.lines) <= COLOURS else "--"}
    if name.startswith("seastare") and not axes.lines:
        style = {"color": "black", "linewidth": 2.5}
    # Matplotlib would hide a name that starts with an underscore.
    return axes.plot(*np.reshape(curve, (-1, 2)).T, marker=".", label=f" {name}", **style)[0]


def _curves(title: str, across: str, curves: dict[str, Curve]) -> Figure:
    figure, axes = _axes(title, across)
    for name, curve in curves.items():
        _draw(axes, name, curve)
    figure.legend(loc="outside right upper", fontsize="small")
    return figure


def roc_figure(title: str, detectors: dict[str, Performance]) -> Figure:
    """With a band for the 95% intervals of Pd, and bars for those of Pfa."""
    figure, axes = _axes(title, "measured Pfa; the bands and bars are 95% intervals")
    axes.set_xscale("log")
    for name, found in detectors.items():
        points = [
            (*point, *each.pfa, *each.pd)
            for point, each in zip(found.roc, found.roc_intervals, strict=True)
            if point[0] > 0 and each.pfa and each.pd
        ]
        pfa, pd, pfa_low, pfa_high, pd_low, pd_high = np.reshape(points, (-1, 6)).T
        colour = _draw(axes, name, list(zip(pfa, pd, strict=True))).get_color()
        axes.fill_between(pfa, pd_low, pd_high, color=colour, alpha=0.12, linewidth=0)
        # An interval that reaches 0 would run off a logarithmic axis.
        axes.hlines(pd, np.maximum(pfa_low, pfa / 10), pfa_high, colour, alpha=0.3, linewidth=1)
    figure.legend(loc="outside right upper", fontsize="small")
    return figure


def plot_title(result: Evaluation) -> str:
    return f"{title_of(result)} ({result.data}), window {result.window}"


def figures(results: list[Evaluation]) -> Iterator[tuple[str, Figure]]:
    """Each with the stem of its file's name."""
    for number, result in enumerate(results, 1):
        suffix = f"-{number}" if len(results) > 1 else ""
        rows = result.detectors.items()
        if with_roc := {name: row for name, row in rows if row.roc}:
            yield f"roc{suffix}", roc_figure(plot_title(result), with_roc)
        if curves := {name: row.pd_by_scr for name, row in rows if row.pd_by_scr}:
            yield f"pd-scr{suffix}", _curves(plot_title(result), "SCR, dB", curves)
    by_window: dict[str, Curve] = defaultdict(list)
    for mean in means(results):
        if mean.pd is not None and mean.protocol == next(iter(results[0].protocols)):
            by_window[mean.detector].append((mean.window, mean.pd))
    if any(len(curve) > 1 for curve in by_window.values()):
        title = f"Mean Pd, Pfa set to {results[0].pfa:g}"
        yield "pd-window", _curves(title, "window, pulses", by_window)


def encoded(figure: Figure, form: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=form, dpi=110, metadata=PICTURE_MARKS[form])
    return picture.getvalue()
