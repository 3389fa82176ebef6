"""An output folder: who holds it, making room in it, and the state that a live run keeps there."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.files import replacing
from ....pipeline.ownership import refuse_input
from ...records.stream import Stream
from ..settings import PublishTask
from .contents import (
    HISTORY,
    LINE_FILES,
    RESULTS,
    SCORE_ROWS,
    SCORES,
    STATE,
    SUMMARY,
    TABLES,
    VESSELS,
)
from .inventory import INVENTORY, Inventory, numbered

STATE_VERSION = 1


class State(msgspec.Struct):
    """Saved twice a second. `mark` and `sizes` say how far the files had got.

    `memory` is the detector's own, from the run `memory_run`; `model` is the id of its model.
    `since` is the number of the first of this run's files to be set aside, and `stages` holds when
    each stage last started and how often it has been restarted. The rows of scores.partial that
    release 0.1.0 left have no bearing, and its state has no `scores_have_bearings`.
    """

    version: int = STATE_VERSION
    run: str = ""
    ended: bool = False
    mark: tuple[str, int] | None = None
    sizes: dict[str, int] = {}
    since: int = 1
    header: Stream | None = None
    stages: dict[str, tuple[float, int]] = {}
    model: str = ""
    memory_run: str = ""
    scores_have_bearings: bool = False
    memory: msgspec.Raw = msgspec.field(default_factory=lambda: msgspec.Raw(b"null"))

    def save(self, folder: Path) -> None:
        with replacing(folder / STATE, sync=self.ended) as file:
            file.write(msgspec.json.encode(self))


def load_state(folder: Path) -> State | None:
    """Raises ValueError if it is damaged."""
    inventory = Inventory(folder)
    if not (inventory.owns(STATE) or inventory.state_is_garbled):
        return None
    state = msgspec.json.decode((folder / STATE).read_bytes(), type=State)
    if state.version != STATE_VERSION:
        raise InputError(
            f"{folder / STATE} is of version {state.version}; this release reads {STATE_VERSION}"
        )
    return state


def rotated(path: Path) -> list[Path]:
    """The files that were set aside from `path`, oldest first."""
    return Inventory(path.parent).rotated(path.name)


def names_written(task: PublishTask) -> list[str]:
    names = [*(f"{name}.jsonl" for name in LINE_FILES), SUMMARY]
    if task.output.csv:
        names += [f"{name}.csv" for name in TABLES]
    if task.has_ais:
        names.append(VESSELS)
    if task.scores:
        names += [SCORES, SCORE_ROWS]
    if task.live:
        names.append(STATE)
    if task.output.history_mb:
        names.append(HISTORY)
    return names


def hold(folder: Path) -> int:
    """Keep other runs out until the descriptor that this returns is closed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(f"another run is writing to {folder}. Choose another --out") from None
    return descriptor


def check_folder(task: PublishTask) -> None:
    """Refuse an output folder that the run cannot use. Nothing in it changes."""
    folder = task.out
    if not os.path.lexists(folder):
        return
    if not folder.is_dir():
        raise InputError(f"--out {folder} is a file, not a folder")
    os.close(hold(folder))
    check_files(Inventory(folder), task, starts_afresh=True)


def check_files(inventory: Inventory, task: PublishTask, starts_afresh: bool) -> None:
    """A live run may follow another in its folder."""
    folder, inputs = inventory.folder, task.inputs
    for path in (*_all_results(inventory), *(folder / name for name in names_written(task))):
        refuse_input(path, inputs)
    garbled = inventory.state_is_garbled
    for name in (INVENTORY, *names_written(task)):
        if inventory.is_foreign(name) and not (name == STATE and garbled):
            raise InputError(
                f"{folder / name} was not written by seastare, so even --overwrite leaves it"
                " alone. Choose another --out, or move it"
            )
    follows = task.live and (inventory.owns(STATE) or garbled)
    earlier = inventory.results() or (inventory.owns(HISTORY) and not task.live)
    if starts_afresh and earlier and not (task.overwrite or follows):
        raise InputError(
            f"{folder} holds earlier results. Choose another --out, or give --overwrite"
        )


def _all_results(inventory: Inventory) -> list[Path]:
    names = (*RESULTS, STATE)
    latest = [inventory.folder / name for name in names if inventory.owns(name)]
    rotated = [path for name in names for path in inventory.rotated(name)]
    return [*latest, *rotated, *inventory.history()]


def remove_results(inventory: Inventory) -> None:
    inventory.remove(_all_results(inventory))


def set_aside(inventory: Inventory, paths: list[Path]) -> None:
    """Under one number, and with no broken last line."""
    number = inventory.next_number()
    for path in paths:
        if path.suffix in (".jsonl", ".csv"):
            with path.open("r+b") as file, suppress(ValueError):
                start = file.seek(max(path.stat().st_size - (1 << 16), 0))
                file.truncate(start + file.read().rindex(b"\n") + 1)
        if path.stat().st_size:
            inventory.add([numbered(path, number).name])
            path.rename(numbered(path, number))
    inventory.remove(paths)
