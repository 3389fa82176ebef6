"""A run at a glance, in a terminal."""

import threading
import time
from collections import deque
from typing import Any

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ...pipeline.wire import Message
from ...stages.publish.picture import strip_of
from ...stages.records.published import Strip
from ...stages.records.results import Classification
from ...stages.records.stream import Stream
from .overview import Overview, ais_status_words, measured_words, shown
from .past.words import ais_words
from .prompt import Prompt

STRIP_ROWS, WINDOWS_PER_ROW, TABLE_ROWS, ALARM_ROWS = 5, 4, 5, 2
# From well under the threshold up to it, then over it.
SHADES, SHADE_STEP = " ·░▒█", 2.0
BELL_S = 2.0
_STYLES = {"ok": "bold", "notice": "reverse yellow", "fault": "bold reverse red"}


def _plain(text: str) -> str:
    """A name may hold anything, and none of it may steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _line(text: str, style: str = "") -> Text:
    return Text(_plain(text), style, no_wrap=True, overflow="ellipsis")


def _table(columns: list[str], rows: list[list[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, justify="right", header_style="dim")
    for row in rows:
        table.add_row(*map(_line, row))
    return table


def _insert(
    columns: list[str], rows: list[list[str]], index: int, heading: str, cells: list[str]
) -> None:
    for row, cell in zip([columns, *rows], [heading, *cells], strict=True):
        row.insert(index, cell)


def _answer(answer: Classification) -> str:
    if answer.label == "unknown":
        return "UNKNOWN"
    star = "*" if answer.trained_on == "simulator" else ""
    return f"{answer.label}{star} {answer.confidence:.0%}"


class TerminalView:
    def __init__(self, console: Console) -> None:
        self._console, self.overview = console, Overview()
        self.prompt: Prompt | None = None
        self._strips: deque[Any] = deque(maxlen=STRIP_ROWS * WINDOWS_PER_ROW)
        self._lock, self._rung = threading.Lock(), 0.0

    def take(self, message: Message) -> None:
        with self._lock:
            self.overview.take(message)
            if message.topic == Strip.topic:
                self._strips.extend(message.arrays["margin"])
        if self.overview.status.alarms and time.monotonic() - self._rung > BELL_S:
            self._rung = time.monotonic()
            self._console.bell()

    def __rich__(self) -> RenderableType:
        with self._lock:
            return Group(*self._parts())

    def _parts(self) -> list[RenderableType]:
        overview, status = self.overview, self.overview.status
        level, text = overview.banner()
        parts: list[RenderableType] = [_line(f" {text} ", _STYLES[level])]
        if header := status.header:
            size = f"{header.cells:,} cells at {header.prf_hz:g} Hz"
            size += ", scanning" if status.scanning else ""
            parts[0].append(f"  {status.time_s:.0f} s, {size}", "not reverse default")  # pyright: ignore
        parts += [
            _line(f" ALARM {alarm.alarm}: {alarm.reason} ", _STYLES["fault"])
            for alarm in status.alarms[-ALARM_ROWS:]
        ]
        if len(status.alarms) > ALARM_ROWS:
            earlier = ", ".join(str(alarm.alarm) for alarm in status.alarms[:-ALARM_ROWS])
            parts.append(_line(f" Also standing: alarm {earlier} ", _STYLES["fault"]))
        if troubles := overview.troubles():
            parts.append(_line("; ".join(troubles), "yellow"))
        if header:
            parts += [*self._detector(), self._strip(header), self._tracks()]
        if self.prompt:  # before the rest, which a short window cuts off
            parts.append(_line(f"> {self.prompt.typed}_   {self.prompt.answer}", "cyan"))
        events = [f"{e.time_s:.1f} s {e.kind}: {e.reason}" for e in overview.picture.events[-2:]]
        return [*parts, self._health(), *map(_line, events)]

    def _detector(self) -> list[Text]:
        status = self.overview.status
        lines = [
            _line(f"Pfa {measured_words(status)}; {status.detections:,} detections"),
            _line(
                f"Model {status.model} ({status.model_origin},"
                f" {status.model_age_s:.0f} s old), threshold {status.threshold:.2f},"
                f" difficulty {shown(status.difficulty, '.2f')}"
            ),
        ]
        ais = ais_status_words(status, self.overview.is_going)
        return [*lines, _line(f"AIS: {ais}")] if ais else lines

    def _strip(self, header: Stream) -> Text:
        """Range across and time down, newest first. Solid is over the threshold."""
        text, width = Text(no_wrap=True), max(self._console.width - 2, 20)
        newest = list(self._strips)[::-1]
        for row in range(STRIP_ROWS):
            if rows := newest[row * WINDOWS_PER_ROW : (row + 1) * WINDOWS_PER_ROW]:
                margins = strip_of(np.max(rows, 0), width)
                for shade in np.clip(np.ceil(margins / SHADE_STEP) + 3, 0, 4).astype(int):
                    text.append(
                        SHADES[shade] * (width // len(margins)), "yellow" if shade == 4 else "blue"
                    )
                width -= width % len(margins)
            text.append("\n")
        first, spacing = header.first_range_m, header.cell_spacing_m
        near, far = (
            f"{first + cell * spacing:,.0f} m" if first is not None and spacing else f"cell {cell}"
            for cell in (0, header.cells - 1)
        )
        if self.overview.status.scanning:
            near += "  (each bearing in turn)"
        return text.append(near + far.rjust(width - len(near)), "dim")

    def _tracks(self) -> Table:
        tracks = self.overview.track_rows()
        rows = [
            [
                str(track.track),
                "bird" if track.bird else "stationary" if track.stationary else track.state,
                shown(track.range_m, ",.0f"),
                shown(track.speed_mps, "+.1f"),
                f"{track.age_s:.0f}",
                " / ".join(map(_answer, track.answers)),
            ]
            for track in tracks[:TABLE_ROWS]
        ]
        starred = " (* simulator-trained)" if any("*" in row[-1] for row in rows) else ""
        columns = [f"{len(tracks)} tracks", "state", "range m", "m/s", "age s", f"class{starred}"]
        listed = tracks[:TABLE_ROWS]
        if self.overview.status.scanning:
            _insert(columns, rows, 3, "bearing", [shown(t.bearing_deg, "05.1f") for t in listed])
        if any(track.course_deg is not None for track in listed):
            _insert(columns, rows, -2, "course", [shown(t.course_deg, "03.0f") for t in listed])
        if any(track.ais for track in listed):
            _insert(columns, rows, -1, "AIS", [track.name or ais_words(track) for track in listed])
        return _table(columns, rows)

    def _health(self) -> Table:
        stages = self.overview.stage_rows()
        rows = [
            ["load", *(shown(s.load, ".0%") if s.state == "ok" else s.state for s in stages)],
            ["pulses/s", *(shown(s.pulses_per_s, ",.0f") for s in stages)],
            ["delay ms", *(shown(s.delay_s, ".0f", 1000) for s in stages)],
            ["drops", *(f"{s.drops:,}" for s in stages)],
            ["restarts", *(str(s.restarts) for s in stages)],
        ]
        return _table(["", *(stage.stage for stage in stages)], rows)
