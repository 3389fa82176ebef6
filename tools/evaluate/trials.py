"""From what the user named to the recordings, each with its truth."""

from pathlib import Path

from ...pipeline.errors import InputError
from ...stages.ingest.formats import recordings_in
from ...stages.ingest.recording import Recording
from ...stages.ingest.truth import FOREVER_S, Presence, read_truth, truth_path
from .mcmaster import known_truth


def expanded(locations: list[str], besides: Path | None) -> list[str]:
    """A folder stands for its McMaster files if it has any, and else for all its recordings."""
    found = []
    for location in locations:
        files = recordings_in(Path(location)) if Path(location).is_dir() else [location]
        files = [file for file in files if Path(file).resolve() != (besides and besides.resolve())]
        found += [file for file in files if known_truth(Path(file))] or files
    return found


def cells_truth(target_cells: tuple[int, ...], affected: tuple[int, ...] | None) -> list[Presence]:
    """Each cell holds a target of its own, all the time."""
    return [Presence(0, FOREVER_S, (cell,), affected, f"cell {cell}") for cell in target_cells]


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
        return [
            row
            for rows in read_truth(truth_path(path), recording.source.decimal).values()
            for row in rows
        ]
    if truth := known_truth(path):
        return truth
    raise InputError(
        f"{path}: where are its targets? Give --target-cells or --truth;"
        " for clutter alone, --target-cells none"
    )
