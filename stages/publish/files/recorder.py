"""A run's pulses as SigMF, with its detections and all that `replay --as-run` needs."""

import fcntl
import math
import os
import tempfile
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

import msgspec

from ....pipeline.config import Table
from ....pipeline.errors import InputError
from ....pipeline.files import replacing
from ....pipeline.ownership import head_of, is_plain_file, refuse_input
from ...records.results import Detection
from ...records.stream import Block, Stream
from ..settings import PublishTask
from .contents import is_recording

SIGMF_VERSION, EXTENSION_VERSION = "1.2.0", "1.0.0"
# The metadata is rewritten at most this often, so a crash loses at most this much of it.
SAVE_S = 1.0
# A long scan has so many captures that it is rewritten less often, to write only so many a second.
CAPTURES_PER_S = 20_000
_AIS_HEADING = b"# The AIS that seastare heard while it made this recording.\r\n"


def recording_paths(name: str) -> tuple[Path, Path]:
    stem = (
        name.removesuffix("-meta").removesuffix("-data").removesuffix(".sigmf")
        if ".sigmf" in name
        else name
    )
    return Path(f"{stem}.sigmf-meta"), Path(f"{stem}.sigmf-data")


def ais_log_path(name: str) -> Path:
    return recording_paths(name)[0].with_suffix(".ais.nmea")


def _is_ais_log(path: Path) -> bool:
    return is_plain_file(path) and head_of(path).startswith(_AIS_HEADING)


def check_recording(task: PublishTask) -> None:
    """Refuse a `--record` whose name is taken, unless `--overwrite` may replace what has it.

    `--overwrite` is about the output folder, so a recording anywhere else is never replaced.
    """
    meta_path, data_path = recording_paths(task.output.record or "")
    logs = [ais_log_path(task.output.record or "")] if task.has_ais else []
    for path in filter(os.path.lexists, (meta_path, data_path, *logs)):
        refuse_input(path, task.inputs)
        is_own = _is_ais_log(path) if path in logs else is_recording(meta_path)
        if not (is_plain_file(path) and is_own):
            reason = "is not a recording that seastare made, so even --overwrite leaves it alone"
        elif not path.resolve().is_relative_to(task.out.resolve()):
            reason = "--overwrite replaces only what is inside --out"
        elif not task.overwrite:
            raise InputError(f"{path} exists. Choose another --record, or give --overwrite")
        else:
            continue
        raise InputError(f"{path} exists, and {reason}. Choose another --record, or move it")


def name_for_recording(task: PublishTask, fresh: bool) -> str:
    """The name that this run may record under. A live run takes the next if its own is taken.

    A run is `fresh` unless it carries on after a restart.
    """
    name = task.output.record or ""
    try:
        check_recording(replace(task, overwrite=task.overwrite and fresh))
    except InputError:
        if not task.live:
            raise
        return free_recording_name(name)
    return name


def _create_samples(meta_path: Path, data_path: Path, overwrite: bool) -> BinaryIO:
    """The file is new, and locked while it is open, so two runs can never share it."""
    data_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        if overwrite and is_recording(meta_path) and data_path.exists():
            with data_path.open("rb") as earlier:
                fcntl.flock(earlier, fcntl.LOCK_EX | fcntl.LOCK_NB)
                data_path.unlink()
        file = data_path.open("xb")
    except (FileExistsError, BlockingIOError):
        raise InputError(f"another run has taken {data_path}. Choose another --record") from None
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def free_recording_name(name: str) -> str:
    """`name`, or else the first of NAME-2, NAME-3, ... that no recording has."""
    stem = str(recording_paths(name)[0]).removesuffix(".sigmf-meta")
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(each for each in names if not _is_taken(each))


def _is_taken(name: str) -> bool:
    return any(map(os.path.lexists, (*recording_paths(name), ais_log_path(name))))


class _Capture(msgspec.Struct, omit_defaults=True):
    """A stretch with no gap. It has a `header` where that differs from the one before it.

    Where the antenna has only turned, it has just the new `bearing_deg`.
    """

    sample_start: int = msgspec.field(name="core:sample_start")
    global_index: int = msgspec.field(name="core:global_index")
    utc: str | None = msgspec.field(default=None, name="core:datetime")
    frequency_hz: float | None = msgspec.field(default=None, name="core:frequency")
    header: Stream | None = msgspec.field(default=None, name="seastare:header")
    bearing_deg: float | None = msgspec.field(default=None, name="seastare:bearing_deg")


class Recorder:
    """Annotations wait in a temporary file, and join the metadata at the end.

    It is `whole` while it holds all that the detector saw, from its start. Only then does it keep
    the journal.
    """

    def __init__(
        self, name: str, overwrite: bool, stream: Stream, settings: Table, whole: bool
    ) -> None:
        """`name` is from `name_for_recording`."""
        self._meta_path, self._data_path = recording_paths(name)
        self._data = _create_samples(self._meta_path, self._data_path, overwrite)
        self._annotations = tempfile.TemporaryFile(dir=self._data_path.parent)  # noqa: SIM115
        self._ais: BinaryIO | None = None
        self.whole = whole
        self._settings = settings
        self._first_header = self._header = stream
        self._captures: list[_Capture] = []
        self._journal: list[msgspec.Raw] = []
        self._stored = 0
        self._stop = 0
        self._changed = False
        self._next_save_s = 0.0

    def add_samples(self, block: Block, header: Stream) -> None:
        if not self._captures:
            self._first_header = self._header = header
        if not self._captures or block.pulse != self._stop or header != self._header:
            self._captures.append(self._capture(block.pulse, header))
            self._header = header
            self._changed = True
        self._data.write(block.samples.data)
        self._data.flush()
        self._stored += len(block.samples)
        self._stop = block.stop
        if self._changed and time.monotonic() > self._next_save_s:
            self._save()

    def add_results(self, detections: list[Detection], journal: list[bytes]) -> None:
        self._annotations.write(msgspec.json.Encoder().encode_lines(detections))
        self._journal += map(msgspec.Raw, journal)
        self._changed |= bool(journal)

    def keep_ais(self, overwrite: bool) -> None:
        """Start the log beside the recording."""
        path = ais_log_path(str(self._meta_path))
        if overwrite and _is_ais_log(path):
            path.unlink()
        self._ais = path.open("xb")
        self.add_ais(_AIS_HEADING.decode())

    def add_ais(self, lines: str) -> None:
        if self._ais and lines:
            self._ais.write(lines.encode())
            self._ais.flush()

    def finish(self, window: int) -> None:
        self._data.close()
        if self._ais:
            self._ais.close()
        self._save(self._encoded_annotations(window))
        self._annotations.close()

    def abandon(self) -> None:
        """After a failed write: keep the whole pulses, and the metadata if there is room."""
        with suppress(OSError):
            self._data.close()
        with suppress(OSError):
            os.truncate(self._data_path, self._stored * self._header.pulse_bytes)
            self._captures = [each for each in self._captures if each.sample_start < self._stored]
            self._save()

    def _capture(self, pulse: int, header: Stream) -> _Capture:
        has_only_turned = self._header.turned(header.bearing_deg or 0.0) == header
        if self._captures and pulse == self._stop and has_only_turned:
            return _Capture(self._stored, pulse, bearing_deg=header.bearing_deg)
        capture = _Capture(self._stored, pulse, header.utc(pulse))
        capture.frequency_hz = header.rf_ghz and header.rf_ghz * 1e9
        capture.header = None if header == self._header else header
        return capture

    def _global(self) -> dict[str, object]:
        stream = self._first_header
        journal = self._journal if self.whole else []
        info: dict[str, object] = {
            "core:version": SIGMF_VERSION,
            "core:datatype": "cf32_le",
            "core:sample_rate": stream.prf_hz,
            "core:num_channels": math.prod(stream.pulse_shape),
            "core:recorder": "seastare",
            "core:extensions": [
                {"name": "seastare", "version": EXTENSION_VERSION, "optional": True}
            ],
            "seastare:header": stream,
            "seastare:first_pulse": self._captures[0].global_index if self._captures else 0,
            "seastare:run": {"settings": self._settings, "journal": journal},
        }
        if stream.site:
            info["core:geolocation"] = {"type": "Point", "coordinates": stream.site[::-1]}
        return info

    def _save(self, annotations: Iterable[bytes] = ()) -> None:
        self._changed = False
        self._next_save_s = time.monotonic() + max(SAVE_S, len(self._captures) / CAPTURES_PER_S)
        head = msgspec.json.encode({"global": self._global(), "captures": self._captures})
        with replacing(self._meta_path) as file:
            file.write(head[:-1] + b',"annotations":[')
            for index, annotation in enumerate(annotations):
                file.write(b",\n" + annotation if index else annotation)
            file.write(b"]}\n")

    def _encoded_annotations(self, window: int) -> Iterator[bytes]:
        self._annotations.seek(0)
        starts = [capture.global_index for capture in self._captures]
        for line in self._annotations:
            detection = msgspec.json.decode(line, type=Detection)
            capture = self._captures[max(bisect_right(starts, detection.pulse) - 1, 0)]
            annotation = {
                "core:sample_start": detection.pulse - capture.global_index + capture.sample_start,
                "core:sample_count": window,
                "core:label": f"cell {detection.cell}",
                "core:generator": "seastare",
                "seastare:detection": detection,
            }
            yield msgspec.json.encode(annotation)
