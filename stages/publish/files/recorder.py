"""A run's pulses as SigMF, with its detections and all that `replay --as-run` needs."""

import fcntl
import os
import tempfile
import time
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.files import replacing
from ....pipeline.ownership import has_keys, head_of, is_plain_file, refuse_input
from ...assembly.task import Task
from ...records.stream import Block, Stream
from .folder import inputs_of

Record = dict[str, Any]
SIGMF_VERSION, EXTENSION_VERSION = "1.2.0", "1.0.0"
# The metadata is rewritten at most this often, so a crash loses at most this much of it.
SAVE_S = 1.0


def recording_paths(name: str) -> tuple[Path, Path]:
    stem = (
        name.removesuffix("-meta").removesuffix("-data").removesuffix(".sigmf")
        if ".sigmf" in name
        else name
    )
    return Path(f"{stem}.sigmf-meta"), Path(f"{stem}.sigmf-data")


def _is_recording(meta_path: Path) -> bool:
    """Whether `--record` wrote it, as far as its metadata tells."""
    keys = "global", "core:recorder", "seastare:header", "seastare:run"
    return is_plain_file(meta_path) and has_keys(head_of(meta_path), keys)


def check_recording(task: Task) -> None:
    """Refuse a `--record` whose name is taken, unless `--overwrite` may replace what has it.

    `--overwrite` is about the output folder, so a recording anywhere else is never replaced.
    """
    meta_path, data_path = recording_paths(task.settings.output.record or "")
    for path in filter(os.path.lexists, (meta_path, data_path)):
        refuse_input(path, inputs_of(task))
        if not (is_plain_file(path) and _is_recording(meta_path)):
            reason = "is not a recording that seastare made, so even --overwrite leaves it alone"
        elif not path.resolve().is_relative_to(Path(task.out).resolve()):
            reason = "--overwrite replaces only what is inside --out"
        elif not task.overwrite:
            raise InputError(f"{path} exists. Choose another --record, or give --overwrite")
        else:
            continue
        raise InputError(f"{path} exists, and {reason}. Choose another --record, or move it")


def name_for_recording(task: Task, fresh: bool) -> str:
    """The name that this run may record under. A live run takes the next if its own is taken.

    A run is `fresh` unless it carries on after a restart.
    """
    name = task.settings.output.record or ""
    try:
        check_recording(msgspec.structs.replace(task, overwrite=task.overwrite and fresh))
    except InputError:
        if not task.source.live:
            raise
        return free_recording_name(name)
    return name


def _create_samples(meta_path: Path, data_path: Path, overwrite: bool) -> BinaryIO:
    """The file is new, and locked while it is open, so two runs can never share it."""
    data_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        if overwrite and _is_recording(meta_path) and data_path.exists():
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
    return next(each for each in names if not any(map(os.path.lexists, recording_paths(each))))


class Recorder:
    """Annotations wait in a temporary file, and join the metadata at the end.

    It is `whole` while it holds all that the detector saw, from its start. Only then does it keep
    the journal.
    """

    def __init__(
        self, name: str, overwrite: bool, stream: Stream, settings: Any, whole: bool
    ) -> None:
        """`name` is from `name_for_recording`."""
        self._meta_path, data_path = recording_paths(name)
        self._data = _create_samples(self._meta_path, data_path, overwrite)
        self._data_path, self.whole = data_path, whole
        self._annotations = tempfile.TemporaryFile(dir=data_path.parent)  # noqa: SIM115
        self._stream, self._settings = stream, msgspec.to_builtins(settings)
        self._captures: list[Record] = []
        self._journal: list[Record] = []
        self._stored = self._stop = 0
        self._changed, self._saved = False, -SAVE_S

    def add_samples(self, block: Block) -> None:
        if not self._captures or block.pulse != self._stop:
            capture = {"core:sample_start": self._stored, "core:global_index": block.pulse}
            known = {
                "core:datetime": self._stream.utc(block.pulse),
                "core:frequency": self._stream.rf_ghz and self._stream.rf_ghz * 1e9,
            }
            self._captures.append(capture | {key: value for key, value in known.items() if value})
            self._changed = True
        self._data.write(block.samples.data)
        self._data.flush()
        self._stored, self._stop = self._stored + len(block.samples), block.stop
        if self._changed and time.monotonic() - self._saved > SAVE_S:
            self._save(final=False)

    def add_results(self, detections: list[Record], journal: list[Record]) -> None:
        self._annotations.write(msgspec.json.Encoder().encode_lines(detections))
        self._journal += journal
        self._changed |= bool(journal)

    def finish(self) -> None:
        self._data.close()
        self._save(final=True)
        self._annotations.close()

    def abandon(self) -> None:
        """After a failed write: keep the whole pulses, and the metadata if there is room."""
        with suppress(OSError):
            self._data.close()
        with suppress(OSError):
            os.truncate(self._data_path, self._stored * 8 * self._stream.cells)
            self._captures = [
                each for each in self._captures if each["core:sample_start"] < self._stored
            ]
            self._save(final=False)

    def _global(self) -> Record:
        stream = self._stream
        info = {
            "core:version": SIGMF_VERSION,
            "core:datatype": "cf32_le",
            "core:sample_rate": stream.prf_hz,
            "core:num_channels": stream.cells,
            "core:recorder": "seastare",
            "core:extensions": [
                {"name": "seastare", "version": EXTENSION_VERSION, "optional": True}
            ],
            "seastare:header": stream.as_dict(),
            "seastare:first_pulse": self._captures[0]["core:global_index"] if self._captures else 0,
            "seastare:run": {"settings": self._settings, "journal": self._journal * self.whole},
        }
        place = stream.site and {"type": "Point", "coordinates": stream.site[::-1]}
        return info | ({"core:geolocation": place} if place else {})

    def _save(self, final: bool) -> None:
        self._changed, self._saved = False, time.monotonic()
        head = msgspec.json.encode({"global": self._global(), "captures": self._captures})
        with replacing(self._meta_path) as file:
            file.write(head[:-1] + b',"annotations":[')
            if final:
                self._write_annotations(file)
            file.write(b"]}\n")

    def _write_annotations(self, file: Any) -> None:
        self._annotations.seek(0)
        captures, index = self._captures, 0
        for done, line in enumerate(self._annotations):
            detection = msgspec.json.decode(line)
            while (
                index + 1 < len(captures)
                and captures[index + 1]["core:global_index"] <= detection["pulse"]
            ):
                index += 1
            lost = captures[index]["core:global_index"] - captures[index]["core:sample_start"]
            annotation = {
                "core:sample_start": detection["pulse"] - lost,
                "core:sample_count": self._settings["features"]["window"],
                "core:label": f"cell {detection['cell']}",
                "core:generator": "seastare",
                "seastare:detection": detection,
            }
            file.write(b",\n" * bool(done) + msgspec.json.encode(annotation))
