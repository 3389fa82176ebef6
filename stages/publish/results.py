"""The files in a run's output folder."""

import csv
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ...pipeline.files import GrowingNpz, replacing
from ...pipeline.tables import as_text

LINE_FILES = ("detections", "tracks", "classifications", "events")
CSV_COLUMNS = {
    "detections": "pulse time_s cell range_m doppler_hz score threshold model provisional",
    "tracks": "track state pulse time_s utc cell range_m bearing_deg speed_mps doppler_hz extent_m"
    " age_s stationary",
    "classifications": "track time_s classifier label confidence looks trained_on",
}
_OURS = (
    *(f"{name}.jsonl" for name in LINE_FILES),
    *(f"{name}.csv" for name in CSV_COLUMNS),
    "summary.json",
    "scores.npz",
)
# The newest models are kept, which are more than can be rolled back to.
KEPT_MODELS = 32


def earlier_results(folder: Path) -> list[Path]:
    return [folder / name for name in _OURS if (folder / name).exists()]


def check_folder(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file, not a folder")
    if not overwrite and earlier_results(folder):
        raise InputError(
            f"{folder} holds earlier results. Choose another --out, or give --overwrite"
        )


def read_lines(folder: Path, name: str) -> list[dict[str, Any]]:
    """The records in one of `LINE_FILES`."""
    return msgspec.json.Decoder().decode_lines((folder / f"{name}.jsonl").read_bytes())


def _as_cells(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"label": as_text(record["label"])} if "label" in record else record


class ResultFiles:
    def __init__(self, folder: Path, overwrite: bool, scores: bool, as_csv: bool) -> None:
        check_folder(folder, overwrite)
        for path in earlier_results(folder):
            path.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._encoder = folder, msgspec.json.Encoder()
        self._files = {name: (folder / f"{name}.jsonl").open("xb") for name in LINE_FILES}
        self._tables = {
            name: (folder / f"{name}.csv").open("x", newline="", encoding="utf-8")
            for name in CSV_COLUMNS
            if as_csv
        }
        for name, file in self._tables.items():
            csv.writer(file).writerow(CSV_COLUMNS[name].split())
        self._scores = GrowingNpz(folder / "scores.npz") if scores else None
        self._models: list[Path] = []

    def add_lines(self, name: str, records: list[dict[str, Any]]) -> None:
        self._files[name].write(self._encoder.encode_lines(records))
        self._files[name].flush()
        if file := self._tables.get(name):
            csv.DictWriter(file, CSV_COLUMNS[name].split()).writerows(map(_as_cells, records))
            file.flush()

    def add_scores(self, pulse: NDArray[np.int64], score: NDArray[np.float32]) -> None:
        if self._scores:
            self._scores.append(pulse=pulse, score=score)

    def add_model(self, name: str, data: bytes) -> None:
        path = self._folder / "models" / f"{name}.json"
        with replacing(path) as file:
            file.write(data)
        self._models = [*(kept for kept in self._models if kept != path), path]
        if len(self._models) > KEPT_MODELS:
            self._models.pop(0).unlink(missing_ok=True)

    def finish(self, summary: dict[str, Any], cells: int) -> None:
        """The summary comes last, so a folder that has one is complete."""
        for file in (*self._files.values(), *self._tables.values()):
            file.close()
        self.add_scores(np.empty(0, np.int64), np.empty((0, max(cells, 1)), np.float32))
        if self._scores:
            self._scores.save()
        with replacing(self._folder / "summary.json") as file:
            file.write(msgspec.json.format(self._encoder.encode(summary)) + b"\n")
