"""A run's pulses as SigMF, with its detections and all that `replay --as-run` needs."""

import os
import tempfile
import time
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.files import replacing
from ...records.stream import Block, Stream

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


def check_recording(name: str, overwrite: bool, source: str = "") -> None:
    for path in recording_paths(name):
        if path.resolve() == Path(source).resolve():
            raise InputError(f"--record would write over {source}, which is being read")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another --record, or give --overwrite")


def free_recording_name(name: str) -> str:
    """`name`, or else the first of NAME-2, NAME-3, ... that no recording has."""
    stem = str(recording_paths(name)[0]).removesuffix(".sigmf-meta")
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(each for each in names if not any(map(Path.exists, recording_paths(each))))


class Recorder:
    """Annotations wait in a temporary file, and join the metadata at the end.

    It is `whole` while it holds all that the detector saw, from its start. Only then does it keep
    the journal.
    """

    def __init__(
        self, name: str, overwrite: bool, stream: Stream, settings: Any, whole: bool
    ) -> None:
        check_recording(name, overwrite)
        self._meta_path, data_path = recording_paths(name)
        data_path.parent.mkdir(parents=True, exist_ok=True)
        self._data = data_path.open("wb")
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
