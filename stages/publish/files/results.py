"""The files in a run's output folder."""

import csv
import io
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....pipeline.files import GrowingNpz, replacing
from ...tables.delimited import as_text
from ..settings import OutputSettings
from .appending import AppendedFile
from .folder import LINE_FILES, SCORE_ROWS, TABLES, next_number, numbered, rotated

CSV_COLUMNS: dict[str, str] = {
    "detections": "pulse time_s cell range_m doppler_hz score threshold model provisional",
    "tracks": "track state pulse time_s utc cell range_m bearing_deg speed_mps doppler_hz extent_m"
    " age_s stationary",
    "classifications": "track time_s classifier label confidence looks trained_on",
}
# The newest models are kept, which are more than can be rolled back to.
KEPT_MODELS = 32


def read_lines(folder: Path, name: str) -> list[dict[str, Any]]:
    """The records in one of `LINE_FILES`."""
    return msgspec.json.Decoder().decode_lines((folder / f"{name}.jsonl").read_bytes())


def _as_csv(name: str, records: list[dict[str, Any]] | None) -> bytes:
    """With None for `records`, the heading."""
    text = io.StringIO()
    writer = csv.DictWriter(text, CSV_COLUMNS[name].split(), extrasaction="ignore")
    if records is None:
        writer.writeheader()
    for record in records or ():
        writer.writerow(record | {"label": as_text(record.get("label", ""))})
    return text.getvalue().encode()


def _score_row(cells: int) -> np.dtype[Any]:
    return np.dtype([("pulse", "<i8"), ("score", "<f4", (max(cells, 1),))])


def pack_scores(folder: Path, cells: int) -> None:
    """Turn the rows that a run has written into scores.npz."""
    table, row = GrowingNpz(folder / "scores.npz"), _score_row(cells)
    with (folder / SCORE_ROWS).open("rb") as file:
        while True:
            rows = np.fromfile(file, row, (8 << 20) // row.itemsize)
            table.append(pulse=rows["pulse"], score=rows["score"])
            if not len(rows):
                break
    table.save()
    (folder / SCORE_ROWS).unlink()


class ResultFiles:
    """`sizes` are those that were last saved, where a run carries on after a crash."""

    def __init__(
        self, folder: Path, output: OutputSettings, score_cells: int | None, sizes: dict[str, int]
    ) -> None:
        self._folder, self._output, self._cells = folder, output, score_cells
        self._encoder = msgspec.json.Encoder()
        kinds: dict[str, dict[str, Any]] = {f"{name}.jsonl": {} for name in LINE_FILES}
        for name in TABLES if output.csv else ():
            kinds[f"{name}.csv"] = {"heading": _as_csv(name, None)}
        if score_cells is not None:
            kinds[SCORE_ROWS] = {"row_bytes": _score_row(score_cells).itemsize}
        self._files = {
            name: AppendedFile(folder / name, sizes.get(name, 0), **kind)
            for name, kind in kinds.items()
        }
        self._models: dict[str, bytes] = {}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: file.size for name, file in self._files.items()}

    @property
    def lost(self) -> int:
        return sum(file.lost for file in self._files.values())

    def add_lines(self, name: str, records: list[dict[str, Any]]) -> None:
        self._files[f"{name}.jsonl"].add(self._encoder.encode_lines(records))
        if table := self._files.get(f"{name}.csv"):
            table.add(_as_csv(name, records))

    def add_scores(self, pulse: NDArray[np.int64], score: NDArray[np.float32]) -> None:
        if self._cells is not None:
            rows = np.empty(len(pulse), _score_row(self._cells))
            rows["pulse"], rows["score"] = pulse, score
            self._files[SCORE_ROWS].add(rows.tobytes())

    def add_model(self, name: str, data: bytes) -> None:
        self._models = dict([*self._models.items(), (name, data)][-KEPT_MODELS:])

    def flush(self) -> None:
        """Write all that waits. What cannot be written waits on, and the first error is raised."""
        errors = []
        for write in (*(file.flush for file in self._files.values()), self._save_models):
            try:
                write()
            except OSError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def rotate(self) -> bool:
        """Set aside each file that has reached its size. Returns whether any had."""
        limit, kept = self._output.rotate_mb * 1e6, self._output.keep_files
        full = [f for name, f in self._files.items() if f.size >= limit and name != SCORE_ROWS]
        for file in full:
            file.rotate(numbered(file.path, next_number(self._folder)))
            for old in rotated(file.path)[:-kept] if kept else ():
                old.unlink()
        return bool(full)

    def finish(self, summary: dict[str, Any]) -> None:
        """The summary comes last, so a folder that has one is complete."""
        self.flush()
        for file in self._files.values():
            file.close()
        if self._cells is not None:
            pack_scores(self._folder, self._cells)
        with replacing(self._folder / "summary.json") as file:
            file.write(msgspec.json.format(self._encoder.encode(summary)) + b"\n")

    def _save_models(self) -> None:
        for name in list(self._models):
            with replacing(self._folder / "models" / f"{name}.json") as file:
                file.write(self._models[name])
            del self._models[name]
            stored = (self._folder / "models").glob(f"{'[0-9a-f]' * len(name)}.json")
            for old in sorted(stored, key=lambda path: path.stat().st_mtime_ns)[:-KEPT_MODELS]:
                old.unlink()
