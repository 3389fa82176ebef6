"""One self-contained page for any span of a folder's history."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from tornado.template import Template

from ....pipeline.errors import InputError
from ....stages.detect.orders import counted
from ....stages.publish.history.entries import ClockName, Conditions, LoggedAlarm, Run, Story
from ....stages.publish.history.reader import History, reading
from ..overview import measured_words
from ..past import words
from ..past.coverage import Spell, blind_spells, placed, spells
from ..past.from_files import history_of
from .report_picture import picture

TEMPLATE = Path(__file__).with_name("static") / "report.template.html"
TABLE_ROWS, MAX_PLACES = 5000, 6
# A moment on a clock, or seconds from the start of a run that has none.
Limit = datetime | float | None


class Section(NamedTuple):
    """`total` counts the rows before any are left out. `empty` is said where there is none."""

    name: str
    heading: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: int
    empty: str


def report_page(
    folder: Path, since: Limit = None, until: Limit = None, from_files: bool = False
) -> bytes:
    with history_of(folder, from_files) as path, reading(path) as history:
        run, extent = history.latest_run(), history.extent()
        if run is None or extent is None:
            raise InputError(f"there is nothing to report: no window has been tested in {folder}")
        return _Report(history, run.clock, _span(since, until, extent, run.clock)).page()


def _span(
    since: Limit, until: Limit, extent: tuple[float, float], clock: ClockName
) -> tuple[float, float]:
    held = " to ".join(words.time_words(at, clock) for at in extent)
    ends = []
    for limit, default in zip((since, until), extent, strict=True):
        if limit is None:
            ends.append(default)
        elif isinstance(limit, datetime) == (clock == "none"):
            form = (
                "seconds from its start" if clock == "none" else "times such as 2027-01-31T22:00Z"
            )
            raise InputError(f"this history runs from {held}: give --from and --to as {form}")
        elif isinstance(limit, datetime):
            ends.append(limit.replace(tzinfo=limit.tzinfo or UTC).timestamp())
        else:
            ends.append(limit)
    start, stop = ends
    if since is not None and until is not None and start >= stop:
        raise InputError("--from must come before --to")
    if start >= extent[1] or stop <= extent[0]:
        raise InputError(
            f"the history holds nothing in that span. It runs from {held} ({words.CLOCKS[clock]})"
        )
    return start, stop


class _Report:
    def __init__(self, history: History, clock: ClockName, span: tuple[float, float]) -> None:
        self._history, self._span = history, span
        self._periods = history.periods(*span)
        self._clock: ClockName = self._periods[-1].conditions.clock if self._periods else clock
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

    def page(self) -> bytes:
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
        if any(each.faults for each in held):
            watched += ". There were warnings, which are listed below"
        return [
            ("When", f"{words.duration_words(stop - start)}. Times are {clocks}."),
            ("Where", f"Looking {_listed([words.where_words(each.header) for each in held])}."),
            ("Radar", _listed([words.radar_words(each.header) for each in held])),
            ("Found", f"{found}, and {counted(tracks.total, 'confirmed track')}."),
            ("Watch", f"{watched}."),
        ]

    def _alarm_section(self) -> Section:
        def row(alarm: LoggedAlarm) -> list[str]:
            story, answered = self._history.story(alarm.run, alarm.track), alarm.acknowledged_at
            answer = "NOT ACKNOWLEDGED" if answered is None else self._time(answered)
            return [self._time(alarm.at), str(alarm.alarm), alarm.reason, _class_of(story), answer]

        columns = "Time", "Alarm", "What happened", "Taken for", "Acknowledged"
        total = self._history.count("alarms", *self._span)
        zoned = any(period.conditions.zones for period in self._periods)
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
                f"{words.place_words(story.confirmed)} to {words.place_words(story.observed)}",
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
            "Range",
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
            masks = [f"Masked: {span}" for span in _spans(held.masks, held)]
            return [*masks, *(f"Warning: {fault}" for fault in held.faults.values())]

        blind = [spell._replace(what=f"Blind: {spell.what}") for spell in self._blind]
        found = sorted([*blind, *spells(self._periods, hidden)])
        empty = "The radar was never blind or masked, and had no fault."
        return self._spell_section("unseen", "Blind, masked or impaired", found, empty)

    def _force_section(self) -> Section:
        def in_force(held: Conditions) -> list[str]:
            facts = [f"Looking {words.where_words(held.header)}"]
            facts += [f"Pfa {held.pfa:g}"] if held.pfa else []
            facts += [f"Guard zone: {span}" for span in _spans(held.zones, held)]
            facts += [f"Mask: {span}" for span in _spans(held.masks, held)]
            return [*facts, "A provisional threshold"] if held.provisional else facts

        found = spells(self._periods, in_force)
        return self._spell_section("in-force", "What was in force", found, "Nothing.")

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


def _listed(phrases: list[str]) -> str:
    distinct = list(dict.fromkeys(phrases)) or ["unknown"]
    more = f"; and {len(distinct) - MAX_PLACES} more" if len(distinct) > MAX_PLACES else ""
    return "; ".join(distinct[:MAX_PLACES]) + more


def _class_of(story: Story | None) -> str:
    return "; ".join(map(words.answer_words, story.latest_answers())) if story else ""
