"""When the radar was blind, and what was in force while it was not."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

from ....stages.publish.history.entries import Conditions, LoggedEvent, Period, Run
from ....stages.publish.history.reader import History
from ....stages.publish.history.rows import Axis
from ....stages.records.status import Interval

T = TypeVar("T", bound=Hashable)
# Less than this between two periods is rounding.
LEAST_GAP_S = 0.01
# The event that explains a gap may be logged this long before or after it.
NEAR_S = 2.0
_CAUSES = {
    "feed_lost": "the feed was lost",
    "pulses_rejected": "the feed was rejected",
    "source_restarted": "the source restarted",
    "stage_restarted": "a stage restarted",
    "geometry_changed": "the geometry changed",
    "clock_changed": "the source's clock changed",
    "radio_overflow": "the radio overflowed",
    "signal_fault": "",
    "gap": "",
}
ENDINGS = {
    "finished": "its source ended",
    "interrupted": "it was stopped",
    None: "it was killed, or its machine went down",
}


class Spell(NamedTuple, Generic[T]):
    """A time through which `what` held."""

    start: float
    stop: float
    what: T


def spells(periods: list[Period], facts: Callable[[Conditions], Iterable[T]]) -> list[Spell[T]]:
    """Each fact's spells, by their start. One lasts through a gap if it holds on both sides."""
    ended: list[Spell[T]] = []
    held: dict[T, Spell[T]] = {}
    for period in periods:
        now = {}
        for fact in facts(period.conditions):
            before = held.pop(fact, None) or now.get(fact)
            now[fact] = Spell(before.start if before else period.start, period.stop, fact)
        ended += held.values()
        held = now
    return sorted([*ended, *held.values()], key=lambda spell: spell.start)


def placed(spans: list[Interval], conditions: Conditions) -> list[Interval]:
    """From cells to metres, where the stream has a range axis."""
    axis = Axis.of(conditions.header)
    return [(axis.place(near), axis.place(far)) for near, far in spans]


def blind_spells(
    history: History, periods: list[Period], start: float, stop: float
) -> list[Spell[str]]:
    """Every part of the span in which no window was tested, each with the reason."""
    gaps: list[tuple[float, float, Period | None, Period | None]] = []
    found: list[Spell[str]] = []
    before, reached = history.period_before(start), start
    for period in periods:
        if period.start - reached > LEAST_GAP_S:
            gaps.append((reached, period.start, before, period))
        if not period.conditions.tested:
            found.append(Spell(max(period.start, start), min(period.stop, stop), _untested(period)))
        if period.stop >= reached:
            before, reached = period, period.stop
    if stop - reached > LEAST_GAP_S:
        gaps.append((reached, stop, before, None))
    if gaps:
        since = min(start, gaps[0][2].stop if gaps[0][2] else start)
        events = history.events(since - NEAR_S, stop + NEAR_S, kinds=_CAUSES)
        runs = {run.number: run for run in history.runs()}
        for first, last, before, after in gaps:
            found += _explained(first, last, before, after, runs, events)
    return sorted(found)


def _untested(period: Period) -> str:
    faults = "; ".join(period.conditions.faults.values())
    return f"no cell was tested: {faults or 'all were masked or dead'}"


def _explained(
    start: float,
    stop: float,
    before: Period | None,
    after: Period | None,
    runs: dict[int, Run],
    events: list[LoggedEvent],
) -> list[Spell[str]]:
    if before is None:
        forgotten = any(
            run.start is not None and run.start < stop - NEAR_S for run in runs.values()
        )
        reason = "the history no longer holds this" if forgotten else "before the history begins"
        return [Spell(start, stop, reason)]
    run = runs.get(before.run)
    if run is None or run.stop is None or (after and after.run == run.number):
        return [Spell(start, stop, _cause(before.stop, stop, events))]
    # The run may have outlived its feed.
    over = min(max(run.stop, start), stop)
    reason = f"no run was watching. The last one was over because {ENDINGS[run.ending]}"
    if run.ending is None and run.number == max(runs):
        reason = "nothing has been recorded since"
    parts = Spell(start, over, _cause(before.stop, over, events)), Spell(over, stop, reason)
    return [part for part in parts if part.stop - part.start > LEAST_GAP_S]


def _cause(start: float, stop: float, events: list[LoggedEvent]) -> str:
    first = bisect_left(events, start - NEAR_S, key=lambda event: event.at)
    last = bisect_right(events, stop + LEAST_GAP_S, key=lambda event: event.at)
    causes = {event.kind: _CAUSES[event.kind] or event.reason for event in events[first:last]}
    return "; ".join(causes.values()) or "no pulses came"
