"""From what the user named to the trials to run, each with its truth."""

import math
from pathlib import Path

from ...pipeline.errors import InputError
from ...stages.ingest.formats import READERS
from ...stages.ingest.recording import Recording
from ...stages.ingest.truth import Presence, read_truth, truth_path
from .mcmaster import known_truth


def recordings_in(locations: list[str]) -> list[str]:
    """A folder stands for its McMaster files if it has any, and else for all its recordings."""
    found = []
    for location in locations:
        if not Path(location).is_dir():
            found.append(location)
            continue
        files = sorted(
            path
            for path in Path(location).iterdir()
            if path.suffix.lower() in READERS and not path.name.endswith(".truth.csv")
        )
        if not files:
            raise InputError(f"{location} holds no recordings")
        found += map(str, [path for path in files if known_truth(path)] or files)
    return found


def cells_truth(target_cells: tuple[int, ...], affected: tuple[int, ...] | None) -> list[Presence]:
    """Each cell holds a target of its own, all the time."""
    return [Presence(0, math.inf, (cell,), affected, f"cell {cell}") for cell in target_cells]


def listed_truth(table: dict[str, list[Presence]], location: str) -> list[Presence] | None:
    """A file may be listed by its name or its stem, in any case."""
    names = {Path(location).name.lower(), Path(location).stem.lower()}
    matching = [rows for name, rows in table.items() if name.lower() in names]
    return [row for rows in matching for row in rows] if matching else None


def own_truth(recording: Recording) -> list[Presence]:
    """The simulator's, that in a file beside the recording, or McMaster's."""
    path = Path(recording.source.location)
    if recording.contents.truth:
        return recording.contents.truth()
    if truth_path(path).exists():
        return [row for rows in read_truth(truth_path(path)).values() for row in rows]
    if truth := known_truth(path):
        return truth
    raise InputError(
        f"{path}: where are its targets? Give --target-cells or --truth;"
        " for clutter alone, --target-cells none"
    )
