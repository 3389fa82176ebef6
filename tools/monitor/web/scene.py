"""What a browser asks of the history: the picture of a span, and the lists beside it."""

import math
from typing import Annotated

import msgspec

from ....stages.publish.history.entries import (
    ClockName,
    Conditions,
    LoggedAlarm,
    LoggedEvent,
    Period,
    Rate,
    Story,
)
from ....stages.publish.history.reader import History
from ....stages.records.results import Classification, TrackReport
from ....stages.records.status import Interval
from ..past.backdrop import Coastline, along_beam
from ..past.coverage import Spell, blind_spells, spells
from ..past.plan import Plan, can_be_planned, plan_at
from ..past.raster import Grid, Mode, Swath, grains_for, palette, pixels, render

LINES = 480
LONGEST_SPAN_S = 62 * 86_400
MAX_TRAILS, MAX_SPELLS, MAX_MARKS, PAGE_ROWS = 400, 1000, 400, 100
# The false-alarm rate is charted over at least this long, in this many points.
CHART_S, CHART_POINTS = 600.0, 300
_MODEL_EVENTS = ("retrain_triggered", "model_swapped", "model_rejected")
Time = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
Span = Annotated[float, msgspec.Meta(ge=1, le=LONGEST_SPAN_S)]


class View(msgspec.Struct, frozen=True):
    """With no `until`, it ends at the latest moment; with no `near` and `far`, it is the swath.

    A browser that holds the picture with this `key` as far as `held` is sent only what follows.
    """

    span_s: Span = 60.0
    until: Time | None = None
    near: Time | None = None
    far: Time | None = None
    columns: Annotated[int, msgspec.Meta(ge=1, le=2048)] = 400
    mode: Mode = "score"
    key: str = ""
    held: Time | None = None


class Trail(msgspec.Struct):
    """`points` are times and places. `length` is the track's extent, in the same unit."""

    run: int
    track: int
    points: list[tuple[float, float]]
    length: float
    ended: bool


class Scene(msgspec.Struct, kw_only=True):
    """`pixels` are lines of `columns`, oldest first. Line N starts at the time N * `line_s`."""

    clock: ClockName
    earliest: float
    latest: float
    until: float
    span_s: float
    swath: Swath
    shown: Swath
    key: str
    line_s: float
    first_line: int
    columns: int
    pixels: bytes
    palette: bytes
    masks: list[Spell[Interval]]
    zones: list[Spell[Interval]]
    scanned: bool
    plannable: bool
    bearings: list[Spell[float | None]]
    blind: list[Spell[str]]
    trails: list[Trail]
    alarms: list[LoggedAlarm]
    rates: list[Rate]
    model_events: list[LoggedEvent]


def scene(history: History, view: View) -> Scene | None:
    """None until a window has been tested."""
    run, extent = history.latest_run(), history.extent()
    if run is None or run.stop is None or extent is None:
        return None
    until = run.stop if view.until is None else min(max(view.until, extent[0] + 1), extent[1])
    start, line_s = until - view.span_s, view.span_s / LINES
    periods = history.periods(start, until)
    if not (nearest := periods or list(filter(None, [history.period_before(until)]))):
        return None
    swath = shown = Swath.of(nearest)
    if view.near is not None and view.far is not None and view.far > view.near:
        shown = swath._replace(near=view.near, far=view.far)

    first_line, last_line = math.floor(start / line_s), math.floor(until / line_s)
    key = f"{run.name} {shown} {view.columns} {line_s} {view.mode}"
    if view.key == key and view.held is not None and view.held <= until:
        settled = view.held - 2 * grains_for(line_s)[0].row_s
        first_line = max(first_line, math.floor(settled / line_s))
    grid = Grid(first_line * line_s, line_s, last_line - first_line + 1, shown, view.columns)
    chart_s = max(view.span_s, CHART_S)
    return Scene(
        clock=nearest[-1].conditions.clock,
        earliest=extent[0],
        latest=extent[1],
        until=until,
        span_s=view.span_s,
        swath=swath,
        shown=shown,
        key=key,
        line_s=line_s,
        first_line=first_line,
        columns=view.columns,
        pixels=pixels(render(history, grid), view.mode).tobytes(),
        palette=palette(view.mode).tobytes(),
        masks=spells(periods, lambda held: along_beam(history, held, "masks"))[-MAX_SPELLS:],
        zones=spells(periods, lambda held: along_beam(history, held, "zones"))[-MAX_SPELLS:],
        scanned=any(period.conditions.scanning for period in nearest),
        plannable=can_be_planned(nearest[-1]),
        bearings=spells(periods, _bearing)[-MAX_SPELLS:],
        blind=_longest(history, periods, start, until),
        trails=[
            _trail(history, each, start, until)
            for each in history.stories(start, until, MAX_TRAILS)
        ],
        alarms=history.alarms(start, until, MAX_MARKS),
        rates=history.rates(until - chart_s, until, chart_s / CHART_POINTS),
        model_events=history.events(until - chart_s, until, MAX_MARKS, _MODEL_EVENTS),
    )


def _bearing(conditions: Conditions) -> list[float | None]:
    return [conditions.header.bearing_deg]


def _longest(
    history: History, periods: list[Period], start: float, stop: float
) -> list[Spell[str]]:
    blind = blind_spells(history, periods, start, stop)
    return sorted(blind, key=lambda spell: spell.start - spell.stop)[:MAX_SPELLS]


def _trail(history: History, story: Story, start: float, stop: float) -> Trail:
    points = history.trail(story, start, stop, (stop - start) / LINES)
    length = 0.0 if story.observed.range_m is None else story.observed.extent_m or 0.0
    return Trail(story.run, story.track, points, length, story.ended_at is not None)


class PlanView(msgspec.Struct, frozen=True):
    """Trails go back `span_s`. A browser that holds the chart with `chart_key` is not sent it."""

    until: Time
    span_s: Span = 60.0
    chart_key: str = ""


def plan(history: History, view: PlanView, coastline: Coastline | None) -> Plan | None:
    return plan_at(history, view.until, view.span_s, coastline, view.chart_key)


class Page(msgspec.Struct, frozen=True):
    """Each list goes back from its own time, or else from the latest moment."""

    tracks: Time = 1e12
    alarms: Time = 1e12
    events: Time = 1e12


class PastTrack(msgspec.Struct):
    run: int
    track: int
    start: float
    stop: float
    ended: bool
    observed: TrackReport
    answers: list[Classification]


class Lists(msgspec.Struct):
    """Newest first. A list of `page_rows` may have more before it."""

    tracks: list[PastTrack]
    alarms: list[LoggedAlarm]
    events: list[LoggedEvent]
    page_rows: int = PAGE_ROWS


def lists(history: History, page: Page) -> Lists:
    tracks = [
        PastTrack(
            story.run,
            story.track,
            story.start,
            story.stop,
            story.ended_at is not None,
            story.observed,
            story.latest_answers(),
        )
        for story in history.stories_before(page.tracks, PAGE_ROWS)
    ]
    alarms = history.alarms(-math.inf, page.alarms, PAGE_ROWS)
    events = history.events(-math.inf, page.events, PAGE_ROWS)
    return Lists(tracks[::-1], alarms[::-1], events[::-1])
