"""One self-contained page for any span of a folder's history."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from tornado.template import Template

from ....pipeline.errors import InputError
from ....stages.detect.orders import counted
from ....stages.publish.history.entries import ClockName, Conditions, LoggedAlarm, Run, Story
from ....stages.publish.history.reader import History
from ..overview import measured_words
from ..past import words
from ..past.backdrop import Coastline
from ..past.coverage import Spell, blind_spells, placed, spells
from ..past.plan import AGES_S, arcs_of, last_watched, plan_at
from ..past.spans import Limit, span_of
from .report_picture import picture
from .report_plan import Drawing

TEMPLATE = Path(__file__).with_name("static") / "report.template.html"
TABLE_ROWS, MAX_PLACES, MAX_ARCS = 5000, 6, 16
NO_PLAN = "a coastline is drawn on the plan, which needs the beam's bearing and the range axis"


class Section(NamedTuple):
    """`total` counts the rows before any are left out. `empty` is said where there is none."""

    name: str
    heading: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: int
    empty: str


def report_page(
    folder: Path,
    since: Limit = None,
    until: Limit = None,
    from_files: bool = False,
    coastline: Path | None = None,
) -> bytes:
    coast = Coastline(coastline) if coastline else None
    with span_of(folder, since, until, from_files) as (history, clock, span):
        return _Report(history, clock, span).page(coast)


class _Report:
    def __init__(self, history: History, clock: ClockName, span: tuple[float, float]) -> None:
        self._history, self._span = history, span
        self._periods = history.periods(*span)
        self._clock: ClockName = self._periods[-1].conditions.clock if self._periods else clock
        self._scanned = any(period.conditions.scanning for period in self._periods)
        self._blind = blind_spells(history, self._periods, *span)
        self._stories = sorted(
            history.stories(*span, TABLE_ROWS), key=lambda story: story.confirmed_at
        )
        self._alarms = history.alarms(*span, TABLE_ROWS)
        self._runs = [
            run
            for run in history.runs()
            if run.start is not None and run.start < span[1] and (run.stop or 0) > span[0]
        ]

    def page(self, coastline: Coastline | None) -> bytes:
        start, stop = self._span
        plan = plan_at(self._history, stop, stop - start, coastline, whole_span=True)
        if coastline and not (plan and plan.chart and plan.chart.coast):
            raise InputError(plan.chart.note if plan and plan.chart else NO_PLAN)
        leading = [self._alarm_section(), self._track_section(), self._unseen_section()]
        drawn = self._periods and picture(
            self._history, self._span, self._periods, self._stories, self._alarms, self._blind
        )
        return Template(TEMPLATE.read_text()).generate(
            title=" to ".join(map(self._time, self._span))
            + ("" if self._clock == "none" else " UTC"),
            facts=self._facts(*leading[:2]),
            leading=leading,
            picture=drawn,
            scanned=self._scanned,
            plan=plan and Drawing(plan),
            plan_time=self._time(stop),
            ages=[f"{age:g} s" if age < 60 else f"{age / 60:g} min" for age in AGES_S],
            following=[self._force_section(), *self._event_sections(), self._run_section()],
            settings=[
                (run.number, msgspec.json.format(msgspec.json.encode(run.settings)))
                for run in self._runs[-MAX_PLACES:]
                if run.settings
            ],
        )

    def _time(self, at: float) -> str:
        return words.time_words(at, self._clock)

    def _times(self, spell: Spell) -> list[str]:
        start, stop = max(spell.start, self._span[0]), min(spell.stop, self._span[1])
        return [self._time(start), self._time(stop), words.duration_words(stop - start)]

    def _facts(self, alarms: Section, tracks: Section) -> list[tuple[str, str]]:
        start, stop = self._span
        held = [period.conditions for period in self._periods]
        blind_s = sum(spell.stop - spell.start for spell in self._blind)
        unanswered = sum(alarm.acknowledged_at is None for alarm in self._alarms)
        clocks = _listed([words.CLOCKS[each.clock] for each in held] or [words.CLOCKS[self._clock]])
        found = f"{counted(alarms.total, 'alarm')}"
        found += f" ({unanswered} not acknowledged)" if unanswered else ""
        watched = "The radar watched all the time"
        if self._blind:
            watched = f"The radar was blind for {words.duration_words(blind_s)}"
            watched += f", in {counted(len(self._blind), 'span')}"
        if any(each.masks for each in held):
            watched += ". Some ranges were masked"
        if any(self._history.areas(each).masks for each in held):
            watched += ". Some areas were masked"
        if any(each.faults for each in held):
            watched += ". There were warnings, which are listed below"
        return [
            ("When", f"{words.duration_words(stop - start)}. Times are {clocks}."),
            ("Where", f"{_listed(list(map(words.where_words, held)))}.{self._bearings()}"),
            ("Radar", _listed([words.radar_words(each.header) for each in held])),
            ("Found", f"{found}, and {counted(tracks.total, 'confirmed track')}."),
            ("Watch", f"{watched}."),
        ]

    def _bearings(self) -> str:
        if not self._scanned:
            return ""
        unwatched = np.isinf(last_watched(self._history, *self._span))
        arcs = [words.arc_words(*arc[:2]) for arc in arcs_of(unwatched.astype(np.intp), 1)]
        return f" The bearings that it watched were {_listed(arcs, MAX_ARCS)}."

    def _alarm_section(self) -> Section:
        def row(alarm: LoggedAlarm) -> list[str]:
            story, answered = self._history.story(alarm.run, alarm.track), alarm.acknowledged_at
            answer = "NOT ACKNOWLEDGED" if answered is None else self._time(answered)
            return [self._time(alarm.at), str(alarm.alarm), alarm.reason, _class_of(story), answer]

        columns = "Time", "Alarm", "What happened", "Taken for", "Acknowledged"
        total = self._history.count("alarms", *self._span)
        zoned = any(self._zones(period.conditions) for period in self._periods)
        empty = (
            "No alarm was raised." if zoned else "No guard zone was set, so nothing could alarm."
        )
        return Section("alarms", "Alarms", columns, list(map(row, self._alarms)), total, empty)

    def _track_section(self) -> Section:
        rows = [
            [
                str(story.track),
                self._time(story.confirmed_at),
                self._time(story.stop),
                " to ".join(
                    words.place_words(each, story.scanned)
                    for each in (story.confirmed, story.observed)
                ),
                words.motion_words(story.observed),
                f"{story.detected / story.windows:.0%}" if story.windows else "",
                _class_of(story),
            ]
            for story in self._stories
        ]
        columns = (
            "Track",
            "Confirmed",
            "Last observed",
            "Range and bearing" if self._scanned else "Range",
            "Motion",
            "Windows detected",
            "Taken for",
        )
        total = self._history.count("tracks", *self._span)
        return Section(
            "tracks", "Confirmed tracks", columns, rows, total, "No track was confirmed."
        )

    def _unseen_section(self) -> Section:
        def hidden(held: Conditions) -> list[str]:
            masks = [f"Masked: {span}" for span in self._masks(held)]
            return [*masks, *(f"Warning: {fault}" for fault in held.faults.values())]

        blind = [spell._replace(what=f"Blind: {spell.what}") for spell in self._blind]
        found = sorted([*blind, *spells(self._periods, hidden)])
        empty = "The radar was never blind or masked, and had no fault."
        return self._spell_section("unseen", "Blind, masked or impaired", found, empty)

    def _force_section(self) -> Section:
        def in_force(held: Conditions) -> list[str]:
            facts = [words.where_words(held)]
            facts += [f"Pfa {held.pfa:g}"] if held.pfa else []
            facts += [f"Guard zone: {span}" for span in self._zones(held)]
            facts += [f"Mask: {span}" for span in self._masks(held)]
            return [*facts, "A provisional threshold"] if held.provisional else facts

        found = spells(self._periods, in_force)
        return self._spell_section("in-force", "What was in force", found, "Nothing.")

    def _masks(self, held: Conditions) -> list[str]:
        return [*_spans(held.masks, held), *(a.words for a in self._history.areas(held).masks)]

    def _zones(self, held: Conditions) -> list[str]:
        return [*_spans(held.zones, held), *(a.words for a in self._history.areas(held).zones)]

    def _spell_section(
        self, name: str, heading: str, found: list[Spell[str]], empty: str
    ) -> Section:
        rows = [[*self._times(spell), spell.what] for spell in found[-TABLE_ROWS:]]
        return Section(name, heading, ("From", "To", "For", "What"), rows, len(found), empty)

    def _event_sections(self) -> list[Section]:
        logged = self._history.events(*self._span)
        orders = [[self._time(each.at), each.reason] for each in logged if each.kind == "command"]
        others = [each for each in logged if each.kind not in ("command", "alarm")]
        rows = [
            [self._time(e.at), e.kind.replace("_", " "), e.reason] for e in others[-TABLE_ROWS:]
        ]
        return [
            Section(
                "orders",
                "Orders",
                ("Time", "What changed"),
                orders[-TABLE_ROWS:],
                len(orders),
                "None was given.",
            ),
            Section(
                "events", "Other events", ("Time", "Event", "Reason"), rows, len(others), "None."
            ),
        ]

    def _run_section(self) -> Section:
        def row(run: Run) -> list[str]:
            status = run.status
            endings = {"finished": "Its source ended", "interrupted": "Stopped"}
            return [
                str(run.number),
                run.source,
                self._time(run.start or 0),
                self._time(run.stop or 0),
                endings.get(run.ending or "", "Still going, or killed"),
                f"{status.pulses_processed:,} processed, {status.pulses_dropped:,} dropped,"
                f" {status.pulses_rejected:,} rejected"
                if status.pulses_in
                else "",
                f"{status.detections:,} in {status.windows_tested:,} windows"
                if status.windows_tested
                else "",
                measured_words(status),
            ]

        columns = (
            "Run",
            "Source",
            "From",
            "To",
            "End",
            "Pulses of the whole run",
            "Detections",
            "Pfa at its end",
        )
        rows = list(map(row, self._runs[-TABLE_ROWS:]))
        return Section("runs", "Runs", columns, rows, len(self._runs), "None.")


def _spans(spans: list[tuple[float, float]], held: Conditions) -> list[str]:
    in_metres = held.header.range_m(0) is not None
    return [words.span_words(span, in_metres) for span in placed(spans, held)]


def _listed(phrases: list[str], most: int = MAX_PLACES) -> str:
    distinct = list(dict.fromkeys(phrases)) or ["unknown"]
    more = f"; and {len(distinct) - most} more" if len(distinct) > most else ""
    return "; ".join(distinct[:most]) + more


def _class_of(story: Story | None) -> str:
    if story is None:
        return ""
    parts = words.ais_words(story.observed), *map(words.answer_words, story.latest_answers())
    return "; ".join(filter(None, parts))
