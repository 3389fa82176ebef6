"""The files in a run's output folder."""

import csv
import errno
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

from ....pipeline.files import GrowingNpz, replacing
from ....pipeline.ownership import same_file
from ....pipeline.wire import Arrays, Fields
from ...records.events import AnyEvent
from ...tables.delimited import as_text
from ..settings import OutputSettings
from .appending import AppendedFile
from .contents import CSV_COLUMNS, LINE_FILES, MODELS, SCORE_ROWS, SCORES, SUMMARY, TABLES, VESSELS
from .folder import State
from .inventory import Inventory, numbered

# The newest models are kept, which are more than can be rolled back to.
KEPT_MODELS = 32
R = TypeVar("R")


def read_lines(folder: Path, name: str, kind: type[R]) -> list[R]:
    """The records in one of `LINE_FILES`."""
    return msgspec.json.Decoder(kind).decode_lines((folder / f"{name}.jsonl").read_bytes())


def read_events(folder: Path) -> list[AnyEvent]:
    return read_lines(folder, "events", cast(type[AnyEvent], AnyEvent))


def _as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(as_text(value) if isinstance(value, str) else value for value in row)
    return text.getvalue().encode()


def score_row(state: State) -> np.dtype[Any]:
    """A window in scores.partial. Each of its fields becomes an array of scores.npz."""
    cells = state.header.cells if state.header else 1
    fields: list[Any] = [("pulse", "<i8"), ("score", "<f4", (cells,))]
    return np.dtype([*fields, ("bearing_deg", "<f4")] if state.scores_have_bearings else fields)


def _claim(inventory: Inventory, name: str) -> Path:
    """For a file that is written last, since another may have taken its name by then."""
    path = inventory.folder / name
    if inventory.is_foreign(name):
        raise FileExistsError(errno.EEXIST, "it was not written by seastare", str(path))
    inventory.add([name])
    return path


def pack_scores(inventory: Inventory, row: np.dtype[Any]) -> None:
    """Turn the rows that a run has written into scores.npz."""
    folder = inventory.folder
    table = GrowingNpz(_claim(inventory, SCORES))
    with (folder / SCORE_ROWS).open("rb") as file:
        while True:
            rows = np.fromfile(file, row, (8 << 20) // row.itemsize)
            table.append(**{name: rows[name] for name in row.names or ()})
            if not len(rows):
                break
    table.save()
    (folder / SCORE_ROWS).unlink()


class ResultFiles:
    """`sizes` are those that were last saved, where a run carries on after a crash.

    `inputs` are the files that the run reads, which may include a model in this folder.
    """

    def __init__(
        self,
        inventory: Inventory,
        output: OutputSettings,
        score_row: np.dtype[Any] | None,
        sizes: dict[str, int],
        inputs: list[Path],
        has_ais: bool = False,
    ) -> None:
        self._inventory, self._output, self._score_row = inventory, output, score_row
        self._inputs = inputs
        self._encoder = msgspec.json.Encoder()
        self._files: dict[str, AppendedFile] = {}

        def add(name: str, heading: bytes = b"", row_bytes: int = 0) -> None:
            path, known = inventory.folder / name, sizes.get(name, 0)
            self._files[name] = AppendedFile(path, known, heading, row_bytes)

        for name in LINE_FILES:
            add(f"{name}.jsonl")
        if has_ais:
            add(VESSELS)
        for name in TABLES if output.csv else ():
            add(f"{name}.csv", heading=_as_csv([CSV_COLUMNS[name]]))
        if score_row is not None:
            add(SCORE_ROWS, row_bytes=score_row.itemsize)
        self._models: dict[str, bytes] = {}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: file.size for name, file in self._files.items()}

    @property
    def lost(self) -> int:
        return sum(file.lost for file in self._files.values())

    def add_lines(self, name: str, records: Sequence[msgspec.Struct]) -> None:
        self._files[f"{name}.jsonl"].add(self._encoder.encode_lines(records))
        if table := self._files.get(f"{name}.csv"):
            table.add(_as_csv(map(msgspec.structs.astuple, records)))

    def add_scores(self, arrays: Arrays) -> None:
        """`arrays` are those of detect's results, with a row for each window."""
        if self._score_row is not None:
            rows = np.empty(len(arrays["pulse"]), self._score_row)
            for name in self._score_row.names or ():
                rows[name] = arrays[name]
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
            aside = numbered(file.path, self._inventory.next_number())
            self._inventory.add([aside.name])
            file.rotate(aside)
            if kept:
                self._inventory.remove(self._inventory.rotated(file.path.name)[:-kept])
        return bool(full)

    def finish(self, summary: Fields) -> None:
        """The summary comes last, so a folder that has one is complete."""
        self.flush()
        for file in self._files.values():
            file.close()
        if self._score_row is not None:
            pack_scores(self._inventory, self._score_row)
        with replacing(_claim(self._inventory, SUMMARY)) as file:
            file.write(msgspec.json.format(self._encoder.encode(summary)) + b"\n")

    def _save_models(self) -> None:
        inventory = self._inventory
        for model_id, data in list(self._models.items()):
            # A file that has this name already, and must be left alone, is this same model.
            name = f"{MODELS}/{model_id}.json"
            if not (inventory.is_foreign(name) or self._is_input(inventory.folder / name)):
                inventory.add([name])
                with replacing(inventory.folder / name) as file:
                    file.write(data)
            del self._models[model_id]
            old = inventory.models()[:-KEPT_MODELS]
            inventory.remove(path for path in old if not self._is_input(path))

    def _is_input(self, path: Path) -> bool:
        return any(same_file(path, each) for each in self._inputs)
