"""A run at a glance, in a terminal."""

import threading
import time
from collections import deque
from typing import Any

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ..pipeline.wire import Message
from ..stages.publish.picture import Picture, strip_of

STALE_S = 2.0
STRIP_ROWS, WINDOWS_PER_ROW, TABLE_ROWS = 6, 4, 5
# From well under the threshold up to it, then over it.
SHADES, SHADE_STEP = " ·░▒█", 2.0


def _shown(value: Any, form: str = "") -> str:
    return "-" if value is None else format(value, form)


def _table(title: str, columns: str, rows: list[list[str]]) -> Table:
    table = Table(title=title, title_justify="left", box=None, title_style="bold")
    for column in columns.split("|"):
        table.add_column(column, justify="right", header_style="dim")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


class TerminalView:
    def __init__(self, console: Console) -> None:
        self._console, self._picture = console, Picture()
        self._strips: deque[Any] = deque(maxlen=STRIP_ROWS * WINDOWS_PER_ROW)
        self._heard: dict[str, float] = {}
        self._ended, self._lock = False, threading.Lock()

    def take(self, message: Message) -> None:
        with self._lock:
            self._take(message)

    def __rich__(self) -> RenderableType:
        with self._lock:
            return self._draw()

    def _take(self, message: Message) -> None:
        self._picture.update(message.topic, message.body)
        self._heard[message.body.get("stage", message.topic)] = time.monotonic()
        if message.topic == "state":
            self._heard |= dict.fromkeys(["status", *self._picture.health], time.monotonic())
        if message.topic == "strip" and "threshold" in self._picture.status:
            self._strips.extend(message.arrays["score"] - self._picture.status["threshold"])
        self._ended |= message.topic == "end"

    def _draw(self) -> RenderableType:
        if not (header := self._picture.header):
            return Group(Text("Waiting for pulses."), self._health())
        lists = Table.grid(padding=(0, 3))
        lists.add_row(self._tracks(), self._detections())
        events = [
            Text(
                f"{event['time_s']:7.1f} s  {event['event']}: {event['reason']}",
                no_wrap=True,
                overflow="ellipsis",
            )
            for event in list(self._picture.events)[-2:]
        ]
        return Group(self._headline(header), self._strip(header), lists, self._health(), *events)

    def _stale(self, name: str) -> bool:
        return not self._ended and time.monotonic() - self._heard.get(name, 0) > STALE_S

    def _headline(self, header: dict[str, Any]) -> Text:
        status = self._picture.status
        text = Text(
            f"{status['time_s']:.0f} s, {header['cells']} cells at {header['prf_hz']:g} Hz", "bold"
        )
        text.append(" ENDED " if self._ended else "").append(
            " NO PULSES " * self._stale("status"), "reverse red"
        )
        text.append(
            f"  Pfa {status['pfa']:g} set, {_shown(status['measured_pfa'], '.2g')} measured"
            f"{' (provisional)' * status['provisional']}  dropped {status['pulses_dropped']:,}",
            "not bold",
        )
        return text

    def _strip(self, header: dict[str, Any]) -> Text:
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
        first, spacing, last = (
            header["first_range_m"],
            header["cell_spacing_m"],
            header["cells"] - 1,
        )
        near, far = (
            f"{first + cell * spacing:,.0f} m" if first is not None and spacing else f"cell {cell}"
            for cell in (0, last)
        )
        return text.append(near + far.rjust(width - len(near)), "dim")

    def _tracks(self) -> Table:
        tracks = sorted(self._picture.tracks.values(), key=lambda t: (t["state"], -t["track"]))
        rows = [
            [
                str(t["track"]),
                t["state"],
                _shown(t["range_m"], ",.0f"),
                _shown(t["speed_mps"], "+.1f"),
                self._class_of(t["track"]),
            ]
            for t in tracks[:TABLE_ROWS]
        ]
        table = _table(f"Tracks ({len(tracks)})", "id|state|range m|m/s|class", rows)
        if any(
            answer["trained_on"] == "simulator" for answer in self._picture.classifications.values()
        ):
            table.caption = "* by a simulator-trained model"
        return table

    def _class_of(self, track: int) -> str:
        answer = self._picture.classifications.get(track)
        return answer["label"] + "*" * (answer["trained_on"] == "simulator") if answer else ""

    def _detections(self) -> Table:
        rows = [
            [f"{d['time_s']:.1f}", str(d["cell"]), f"{d['doppler_hz']:+.0f}", f"{d['score']:.1f}"]
            for d in list(self._picture.detections)[: -TABLE_ROWS - 1 : -1]
        ]
        return _table(
            f"Detections ({self._picture.status['detections']:,})", "time s|cell|Hz|score", rows
        )

    def _health(self) -> Table:
        stages = sorted(self._picture.health.items())
        rows = [
            ["state", *("silent" if self._stale(name) else "ok" for name, _ in stages)],
            ["pulses/s", *(f"{health['pulses_per_s']:,.0f}" for _, health in stages)],
            ["load", *(f"{health['load']:.0%}" for _, health in stages)],
        ]
        return _table("Stages", "|".join(["", *(name for name, _ in stages)]), rows)
