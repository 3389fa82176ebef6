"""A report's picture: time across and range up, with the tracks, zones, masks and blind spans."""

import base64
import io

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullFormatter

from ....stages.publish.history.entries import ClockName, LoggedAlarm, Period, Story
from ....stages.publish.history.reader import History
from ....stages.records.status import Interval
from ..past.backdrop import along_beam
from ..past.coverage import Spell, spells
from ..past.raster import Grid, Swath, palette, pixels, render
from ..past.words import time_words

# Fewer than the pixels that they are drawn on, so that none is dropped.
LINES, COLUMNS = 800, 300
MAX_LABELS, MAX_TICKS = 40, 8
BACK, ORANGE, SKY, YELLOW, RED, GREY = (
    "#0b0f14",
    "#ffb000",
    "#56b4e9",
    "#f0e442",
    "#ff6a2b",
    "#888888",
)
_TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200]
DAY_S = 86_400


def _boxes(found: list[Spell[Interval]]) -> list[list[tuple[float, float]]]:
    return [[(a, near), (b, near), (b, far), (a, far)] for a, b, (near, far) in found]


def _time_axis(axes: Axes, start: float, stop: float, clock: ClockName) -> None:
    least_s = (stop - start) / MAX_TICKS
    step_s = next((s for s in _TICK_STEPS_S if s >= least_s), DAY_S * np.ceil(least_s / DAY_S))
    dated = stop - start > DAY_S / 2
    axes.set_xticks(np.arange(np.ceil(start / step_s) * step_s, stop, step_s))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda at, _: time_words(at, clock, dated).replace(" ", "\n"))
    )
    axes.set(xlim=(start, stop), xlabel="Time from the start" if clock == "none" else "Time (UTC)")


def picture(
    history: History,
    span: tuple[float, float],
    periods: list[Period],
    stories: list[Story],
    alarms: list[LoggedAlarm],
    blind: list[Spell[str]],
) -> str:
    """A PNG, in base 64."""
    (start, stop), swath = span, Swath.of(periods)
    line_s = (stop - start) / LINES
    planes = render(history, Grid(start, line_s, LINES, swath, COLUMNS))
    image = palette("score")[pixels(planes, "score").T]
    half = swath.cell / 2
    with style.context("dark_background"):
        figure = Figure((11, 6.5), 100, layout="constrained", facecolor=BACK)
        sea, rate = figure.subplots(2, sharex=True, height_ratios=(4, 1))
        extent = start, stop, swath.near, swath.far
        sea.imshow(image, origin="lower", aspect="auto", interpolation="nearest", extent=extent)

        masks = spells(
            periods,
            lambda held: [(a - half, b + half) for a, b in along_beam(history, held, "masks")],
        )
        zones = spells(periods, lambda held: along_beam(history, held, "zones"))
        unseen = [Spell(first, last, (swath.near, swath.far)) for first, last, _ in blind]
        sea.add_collection(PolyCollection(_boxes(masks), facecolors=GREY, alpha=0.8))
        sea.add_collection(
            PolyCollection(_boxes(unseen), facecolors=BACK, edgecolors=RED, hatch="//")
        )
        sea.add_collection(
            PolyCollection(_boxes(zones), facecolors="none", edgecolors=YELLOW, linestyles="--")
        )

        trails = [history.trail(story, start, stop, line_s) for story in stories]
        sea.add_collection(LineCollection(trails, colors="white", linewidths=1))
        for story, trail in zip(stories, trails, strict=True) if len(stories) <= MAX_LABELS else ():
            corner = max(trail[0][0], start), trail[0][1]
            sea.annotate(
                str(story.track), corner, (3, 6), textcoords="offset points", weight="bold"
            )
        if placed_alarms := [
            (each.at, each.range_m) for each in alarms if each.range_m is not None
        ]:
            sea.plot(
                *np.transpose(placed_alarms), "^", color=RED, markeredgecolor="white", markersize=9
            )
        sea.set(ylim=extent[2:], ylabel="Range (m)" if swath.in_metres else "Range (cells)")
        keys = [
            Patch(color=ORANGE, label="detection"),
            Line2D([], [], color="white", label="track"),
            Line2D([], [], color=RED, marker="^", linestyle="", label="alarm"),
            Patch(facecolor="none", edgecolor=YELLOW, linestyle="--", label="guard zone"),
            Patch(color=GREY, label="mask"),
            Patch(facecolor=BACK, edgecolor=RED, hatch="//", label="blind"),
        ]
        sea.legend(handles=keys, ncols=6, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)

        rates = [each for each in history.rates(start, stop, line_s) if each.pfa and each.measured]
        lines = [
            [(a, pfa), (b, pfa)] for a, b, pfa in spells(periods, lambda held: [held.pfa]) if pfa
        ]
        rate.add_collection(LineCollection(lines, colors=ORANGE, linestyles="--", label="set"))
        rate.plot(
            [r.at for r in rates],
            [r.measured or 0 for r in rates],
            ".",
            color=SKY,
            markersize=3,
            label="measured",
        )
        shown = [line[0][1] for line in lines] + [each.measured or 0 for each in rates] or [1e-3]
        rate.set(yscale="log", ylim=(min(shown) / 4, max(shown) * 4), ylabel="Pfa")
        rate.yaxis.set_minor_formatter(NullFormatter())
        rate.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 0.95), frameon=False)
        _time_axis(rate, start, stop, periods[-1].conditions.clock)
        figure.savefig(file := io.BytesIO(), format="png", facecolor=BACK)
    return base64.b64encode(file.getvalue()).decode()
