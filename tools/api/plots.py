"""Results as Matplotlib figures, which is imported only when one is drawn."""

from typing import TYPE_CHECKING

import numpy as np

from ...stages.records.stream import Stream
from ..evaluate.records import Performance
from .results import Comparison, Detections

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The picture shows scores from this far under the threshold to this far over it.
SHOWN_SCORES = (-8.0, 4.0)


def plot_roc(comparisons: Comparison | dict[str, Comparison]) -> "Figure":
    """Every detector's ROC with its intervals. The keys of a dict tell its runs apart."""
    from ..evaluate.plots import plot_title, roc_figure

    named = comparisons if isinstance(comparisons, dict) else {"": comparisons}
    titles = {plot_title(result) for each in named.values() for result in each.results}
    curves: dict[str, Performance] = {}
    for label, comparison in named.items():
        for result in comparison.results:
            for detector, found in result.detectors.items():
                parts = detector, label, plot_title(result) if len(titles) > 1 else ""
                curves[", ".join(filter(None, parts))] = found
    return roc_figure(titles.pop() if len(titles) == 1 else "", curves)


def plot_detections(run: Detections, stream: Stream) -> "Figure":
    """Each window's score against its threshold, by time and cell, under the confirmed tracks."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    margin = np.clip(run.score - run.cell_threshold, *SHOWN_SCORES)
    time_s, cells = run.pulse / stream.prf_hz, np.arange(stream.cells)
    picture = axes.pcolormesh(time_s, cells, margin.T, cmap="Blues", rasterized=True)
    picture.set_clim(*SHOWN_SCORES)
    figure.colorbar(picture, label="score over the threshold")
    paths: dict[int, list[tuple[float, int]]] = {}
    for line in run.tracks:
        if line.state == "confirmed":
            paths.setdefault(line.track, []).append((line.time_s, line.cell))
    for track, path in paths.items():
        axes.plot(*np.transpose(path), color="darkorange", linewidth=1.5)
        axes.annotate(
            f"track {track}", path[0], (0, 6), textcoords="offset points", color="darkorange"
        )
    axes.set(xlabel="time, s", ylabel="cell")
    return figure
