"""A history drawn up from result files, for a folder that has none of its own."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from ....pipeline.errors import InputError
from ....stages.detect.orders import Orders, StandingOrders
from ....stages.publish.files.contents import HISTORY, LINE_FILES
from ....stages.publish.history.entries import Run
from ....stages.publish.history.writer import HistoryWriter
from ....stages.publish.picture import margins_of
from ....stages.records import commands, events
from ....stages.records.events import AnyEvent
from ....stages.records.results import Classification, Detection, TrackReport
from ....stages.records.status import Status
from ....stages.records.stream import Stream
from ....stages.records.vessels import Vessel
from ....stages.track.settings import TrackSettings
from ....stages.track.spans import Ranges
from .stored_runs import StoredRun, stored_runs

R = TypeVar("R", bound=Detection | TrackReport | Classification | AnyEvent | Vessel)
# The files hold only detections, so every other cell is drawn this far under the threshold.
UNKNOWN_MARGIN = -12.0
# Runs with no clock are laid end to end, this far apart.
BETWEEN_RUNS_S = 10.0
# Often enough that the writer never has to drop what waits, among the most vessels there can be.
COMMIT_WINDOWS = 256


@contextmanager
def history_of(folder: Path, from_files: bool = False) -> Iterator[Path]:
    """The path of the folder's own history, or else of one that lasts as long as this context."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the --out of a run")
    if (folder / HISTORY).exists() and not from_files:
        yield folder / HISTORY
        return
    with tempfile.TemporaryDirectory() as scratch:
        _draw_up(folder, Path(scratch) / HISTORY)
        yield Path(scratch) / HISTORY


def _draw_up(folder: Path, path: Path) -> None:
    if not (runs := stored_runs(folder)):
        raise InputError(f"{folder} holds no results. Name the --out of a run")
    statuses, header = [], None
    for stored in reversed(runs):
        statuses.insert(0, stored.last_status(header))
        header = statuses[0].header or header
    dated = all(
        status.header is None or status.header.start_time or stored.checkpoint
        for stored, status in zip(runs, statuses, strict=True)
    )
    offset_s = 0.0
    for index, (stored, status) in enumerate(zip(runs, statuses, strict=True)):
        summary = stored.summary
        run = Run(f"stored {index}", summary.source if summary else str(folder), live=False)
        run.settings, run.status = summary.settings if summary else {}, status
        writer = HistoryWriter(path, run, limit_bytes=1e15)
        writer.counts_windows = not status.scanning
        if header := status.header:
            if not dated:
                writer.clock.fix("none", offset_s)
            elif stored.checkpoint and not header.start_time:
                end_s = header.time_s(stored.checkpoint.account.stop)
                writer.clock.fix("machine", stored.checkpoint.heard - end_s)
            _Retelling(stored, status, header, writer).tell()
            offset_s = math.ceil(run.stop or offset_s) + BETWEEN_RUNS_S
        run.status = status
        writer.finish(summary and ("interrupted" if summary.interrupted else "finished"))


class _Queue(Generic[R]):
    """A file's records, taken in order of time."""

    def __init__(self, lines: Iterator[R]) -> None:
        self._lines = lines
        self.head = next(lines, None)

    def until(self, time_s: float) -> list[R]:
        taken = []
        while self.head and self.head.time_s <= time_s:
            taken.append(self.head)
            self.head = next(self._lines, None)
        return taken


class _Retelling:
    """Takes a stored run through the writer, window by window, as publish would have."""

    def __init__(
        self, stored: StoredRun, last: Status, header: Stream, writer: HistoryWriter
    ) -> None:
        self._last, self._header, self._writer = last, header, writer
        self._events: list[AnyEvent] = sorted(
            stored.lines("events", AnyEvent), key=lambda e: e.time_s
        )
        self._untold = _Queue[AnyEvent](iter(self._events))
        self._detections = _Queue[Detection](stored.lines("detections", Detection))
        self._tracks = _Queue[TrackReport](stored.lines("tracks", TrackReport))
        self._classes = _Queue[Classification](stored.lines("classifications", Classification))
        self._vessels = _Queue[Vessel](stored.lines("vessels", Vessel))
        self._orders = StandingOrders(self._first_orders(), header)
        self._orders.has_ais = last.ais is not None
        self._faults: dict[str, str] = {}
        self._model = self._detections.head.model if self._detections.head else last.model
        # Where files have been deleted: the time from which each kind of line is still there.
        self._kept_from_s = {
            name: first["time_s"]
            for name in LINE_FILES
            if not stored.whole
            and len(stored.files.get(f"{name}.jsonl", ())) > 1
            and (first := next(stored.lines(name, dict[str, Any]), None))
        }

    def tell(self) -> None:
        header, writer = self._header, self._writer
        for count, pulse in enumerate(self._windows(), 1):
            time_s = header.time_s(pulse)
            status = self._take_lines(time_s)
            score = np.full((1, header.cells), UNKNOWN_MARGIN, np.float32)
            # Of a scan, the files give the bearing only of a window that had a detection.
            bearings_deg = np.full(1, np.nan, np.float32) if self._last.scanning else None
            for each in self._detections.until(time_s):
                if each.bearing_deg is not None:
                    bearings_deg = np.full(1, each.bearing_deg, np.float32)
                if each.cell < header.cells:
                    score[0, each.cell] = each.score - each.threshold
            margins = margins_of({"score": score}, 0.0, status)
            writer.add_windows([pulse], margins, bearings_deg=bearings_deg)
            if count % COMMIT_WINDOWS == 0:
                writer.commit()
        self._take_lines(math.inf)

    def _first_orders(self) -> Orders:
        """A run may have taken over its orders. Unless one changed, they were its last."""
        last, settings = self._last, self._writer.run.settings
        given = [event.command for event in self._events if isinstance(event, events.CommandDone)]
        track = msgspec.convert(settings.get("track", {}), TrackSettings)
        pfa, masks, zones = (
            last.pfa,
            Ranges(cells=tuple(last.masks)),
            Ranges(cells=tuple(last.zones)),
        )
        mask_areas, zone_areas = last.mask_areas, last.zone_areas
        for command in given:
            match command:
                case commands.SetPfa():
                    pfa = settings.get("pfa", pfa)
                case (
                    commands.SetMasks()
                    | commands.AddMask()
                    | commands.RemoveMask()
                    | commands.AddAreas("masks")
                    | commands.RemoveAreas("masks")
                ):
                    masks, mask_areas = Ranges(track.mask_m, track.mask_cells), track.mask_areas
                case (
                    commands.SetZones()
                    | commands.AddZone()
                    | commands.RemoveZone()
                    | commands.AddAreas()
                    | commands.RemoveAreas()
                ):
                    zones, zone_areas = Ranges(track.zone_m, track.zone_cells), track.zone_areas
        return Orders(pfa or 0.0, masks, zones, mask_areas, zone_areas)

    def _windows(self) -> Iterator[int]:
        """The first pulse of each, leaving out those that a gap would have spanned."""
        last, hop = self._last, self._last.hop
        if last.pulses_in:
            start = max(last.pulse + last.window - last.pulses_in, 0)
        else:
            start = self._detections.head.pulse if self._detections.head else last.pulse
        gaps = [(e.pulse, e.pulse + e.pulses) for e in self._events if isinstance(e, events.Gap)]
        for stop, resumed in [*gaps, (last.pulse + last.window, 0)]:
            yield from range(start + (last.pulse - start) % hop, stop - last.window + 1, hop)
            start = max(start, resumed)

    def _take_lines(self, time_s: float) -> Status:
        writer, header = self._writer, self._header
        writer.clock.follow(header)
        due = self._untold.until(time_s)
        writer.add_events(due)
        for event in due:
            self._follow(event)
        faults = self._faults | self._orders.warnings
        if missing := [name for name, since_s in self._kept_from_s.items() if time_s < since_s]:
            faults["deleted"] = f"the files of {' and '.join(missing)} have been deleted"
        writer.run.status = status = Status(
            header=header,
            hop=self._last.hop,
            pfa=self._orders.here.pfa or None,
            masks=self._orders.masks,
            zones=self._orders.zones,
            mask_areas=self._orders.here.mask_areas,
            zone_areas=self._orders.here.zone_areas,
            faults=faults,
            model=self._model,
        )
        writer.add_vessels(self._vessels.until(time_s))
        writer.stories.add_reports(self._tracks.until(time_s), header)
        writer.stories.add_classifications(self._classes.until(time_s))
        return status

    def _follow(self, event: AnyEvent) -> None:
        match event:
            case events.SignalFault() | events.AisFault():
                self._faults[event.fault] = event.reason
            case events.SignalRestored() | events.AisRestored():
                self._faults.pop(event.fault, None)
            case events.ModelSwapped():
                self._model = event.model
            case events.CommandDone(command=command):
                if isinstance(command, commands.SetPfa | commands.SpanCommand):
                    with suppress(InputError):
                        self._orders.obey(command)
