"""The pulses around each confirmed track and each alarm, as SigMF recordings."""

import math
import os
import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from ....pipeline.config import Table
from ....pipeline.ownership import same_file
from ...records.messages import ClipWanted
from ...records.results import TrackReport
from ...records.stream import Block, Samples, Stream
from ..files.contents import CLIPS
from ..files.inventory import Inventory
from ..files.recorder import Recorder, recording_paths
from .entries import Clip
from .writer import HistoryWriter

BEFORE_S, AFTER_S = 4.0, 4.0
# Beyond the track's own path, a replay needs its guard and then some cells of plain sea.
GUARD_M, SEA_CELLS = 30.0, 14
MIN_CELLS, MAX_CELLS, MAX_BYTES = 16, 256, 32 << 20
# An alarm this soon after its track was confirmed shares that clip.
SAME_CLIP_S = 1.0
# So many may be awaited at once. In a live run, one that has not come in this time is given up.
MAX_AWAITED, AWAIT_S = 256, 60.0
# A clip is skipped sooner than take the last of the disk from the results.
SPARE_BYTES = 100 << 20


class _Awaited(NamedTuple):
    wanted: ClipWanted
    track: int
    alarm: int | None
    time_s: float
    asked_s: float


class _Kept(NamedTuple):
    paths: tuple[Path, Path]
    size: int

    @property
    def of_alarm(self) -> bool:
        return "-alarm-" in self.paths[0].name


def _cells_around(report: TrackReport, header: Stream) -> tuple[int, int]:
    path_m = 2 * max(BEFORE_S, AFTER_S) * abs(report.speed_mps or 0)
    length_m = path_m + (report.extent_m or 0) + 2 * GUARD_M
    wanted = math.ceil(length_m / (header.cell_spacing_m or GUARD_M / 2)) + 2 * SEA_CELLS
    cell_bytes = header.pulse_bytes // header.cells
    affordable = int(MAX_BYTES / (cell_bytes * header.prf_hz * (BEFORE_S + AFTER_S)))
    cells = min(wanted, max(affordable, MIN_CELLS), MAX_CELLS, header.cells)
    first = min(max(report.cell - cells // 2, 0), header.cells - cells)
    return first, first + cells


class Clips:
    """Ingest holds the pulses, so each clip is `wanted` until ingest has sent it."""

    def __init__(
        self, inventory: Inventory, history: HistoryWriter, limit_bytes: float, inputs: list[Path]
    ) -> None:
        self._inventory, self._history, self._limit_bytes = inventory, history, limit_bytes
        self.skipped = 0
        self._awaited: dict[str, _Awaited] = {}
        self._kept = [
            _Kept(paths, sum(path.stat().st_size for path in paths if path.exists()))
            for paths in inventory.clips()
            if not any(same_file(paths[0], each) for each in inputs)
        ]

    @property
    def wanted(self) -> list[ClipWanted]:
        return [each.wanted for each in self._awaited.values()]

    def want(self, report: TrackReport, time_s: float, header: Stream, alarm: int | None) -> None:
        key = f"{report.track} {time_s} {alarm}"
        for other, each in self._awaited.items():
            if (each.track, each.alarm) == (
                report.track,
                None,
            ) and time_s - each.time_s < SAME_CLIP_S:
                self._awaited[other] = each._replace(alarm=alarm)
                return
        if len(self._awaited) < MAX_AWAITED:
            start = max(round((time_s - BEFORE_S) * header.prf_hz), 0)
            stop = round((time_s + AFTER_S) * header.prf_hz)
            aimed = header if report.bearing_deg is None else header.turned(report.bearing_deg)
            wanted = ClipWanted(key, aimed, (start, stop), _cells_around(report, header))
            self._awaited[key] = _Awaited(wanted, report.track, alarm, time_s, time.monotonic())

    def give_up(self, after_s: float = AWAIT_S) -> None:
        oldest_s = time.monotonic() - after_s
        self._awaited = {
            key: each for key, each in self._awaited.items() if each.asked_s > oldest_s
        }

    def save(self, key: str, parts: list[tuple[int, Samples]], settings: Table) -> None:
        """`parts` are stretches with no gap, each after the index of its first pulse."""
        awaited, size = self._awaited.pop(key, None), sum(part.nbytes for _, part in parts)
        if awaited is None or not 0 < size <= self._limit_bytes:
            return
        self._make_room(size)
        if shutil.disk_usage(self._inventory.folder).free < size + SPARE_BYTES:
            self.skipped += 1
            return
        header, (first, stop) = awaited.wanted.header, awaited.wanted.cells
        paths = self._free_paths(awaited)
        names = [path.relative_to(self._inventory.folder).as_posix() for path in paths]
        self._inventory.add(names)
        own = msgspec.structs.replace(
            header, cells=stop - first, first_range_m=header.range_m(first)
        )
        try:
            self._record(paths[0], own, [Block(*part) for part in parts], settings)
        except OSError:
            with suppress(OSError):
                self._inventory.remove(paths)
            raise
        self._kept.append(_Kept(paths, sum(path.stat().st_size for path in paths)))
        clock = self._history.clock
        start = clock.at(header.time_s(parts[0][0]))
        end = clock.at(header.time_s(Block(*parts[-1]).stop))
        clip = Clip(0, start, end, awaited.track, awaited.alarm, first, stop - first, names[0])
        self._history.add_clip(clip)

    def _record(self, path: Path, header: Stream, blocks: list[Block], settings: Table) -> None:
        recorder = Recorder(str(path), False, header, settings, whole=False)
        try:
            for block in blocks:
                recorder.add_samples(block, header)
            recorder.finish(0)
        except OSError:
            recorder.abandon()
            raise

    def _free_paths(self, awaited: _Awaited) -> tuple[Path, Path]:
        clock = self._history.clock
        at = clock.at(awaited.time_s)
        when = f"{max(at, 0):07.0f}s"
        if clock.name != "none":
            when = f"{datetime.fromtimestamp(at, UTC):%Y%m%dT%H%M%SZ}"
        alarm = "" if awaited.alarm is None else f"-alarm-{awaited.alarm}"
        stem = self._inventory.folder / CLIPS / f"{when}-track-{awaited.track}{alarm}"
        suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
        candidates = (recording_paths(f"{stem}{suffix}.sigmf-meta") for suffix in suffixes)
        return next(paths for paths in candidates if not any(map(os.path.lexists, paths)))

    def _make_room(self, size: int) -> None:
        """The oldest goes first. Alarms' clips go only while they take most of the room."""
        while self._kept and sum(each.size for each in self._kept) + size > self._limit_bytes:
            alarms = [each for each in self._kept if each.of_alarm]
            tracks = [each for each in self._kept if not each.of_alarm]
            oldest = max(tracks, alarms, key=lambda kind: sum(each.size for each in kind))[0]
            self._kept.remove(oldest)
            self._inventory.remove_clip(oldest.paths)
            self._history.remove_clip(f"{CLIPS}/{oldest.paths[0].name}")
