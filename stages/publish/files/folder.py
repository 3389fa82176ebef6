"""An output folder: what is ours in it, who holds it, and the state that a live run keeps there."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.files import replacing

LINE_FILES = ("detections", "tracks", "classifications", "events")
TABLES = LINE_FILES[:3]
STATE, SCORE_ROWS = "state.json", "scores.partial"
STATE_VERSION = 1
_RESULTS = (
    *(f"{name}.jsonl" for name in LINE_FILES),
    *(f"{name}.csv" for name in TABLES),
    "summary.json",
    "scores.npz",
    SCORE_ROWS,
)
_NUMBER = "[0-9]" * 6


class State(msgspec.Struct):
    """Saved twice a second. `mark` and `sizes` say how far the files had got.

    `memory` is the detector's own, from the run `memory_run`; `model` is the id of its model.
    `since` is the number of the first of this run's files to be set aside, and `stages` holds when
    each stage last started and how often it has been restarted.
    """

    version: int = STATE_VERSION
    run: str = ""
    ended: bool = False
    mark: tuple[str, int] | None = None
    sizes: dict[str, int] = {}
    since: int = 1
    header: dict[str, Any] | None = None
    stages: dict[str, tuple[float, int]] = {}
    model: str = ""
    memory_run: str = ""
    memory: msgspec.Raw = msgspec.field(default_factory=lambda: msgspec.Raw(b"null"))

    def save(self, folder: Path) -> None:
        with replacing(folder / STATE, sync=self.ended) as file:
            file.write(msgspec.json.encode(self))


def load_state(folder: Path) -> State | None:
    """Raises ValueError if it is damaged."""
    if not (folder / STATE).exists():
        return None
    state = msgspec.json.decode((folder / STATE).read_bytes(), type=State)
    if state.version != STATE_VERSION:
        raise InputError(
            f"{folder / STATE} is of version {state.version}; this release reads {STATE_VERSION}"
        )
    return state


def numbered(path: Path, number: int) -> Path:
    return path.with_name(f"{path.stem}.{number:06}{path.suffix}")


def number_of(path: Path) -> int:
    return int(path.suffixes[-2][1:])


def rotated(path: Path) -> list[Path]:
    """The files that were set aside from `path`, oldest first."""
    return sorted(path.parent.glob(f"{path.stem}.{_NUMBER}{path.suffix}"))


def next_number(folder: Path) -> int:
    names = (*_RESULTS, STATE)
    return 1 + max((number_of(p) for name in names for p in rotated(folder / name)), default=0)


def _results(folder: Path) -> list[Path]:
    return [folder / name for name in _RESULTS if (folder / name).exists()]


def hold(folder: Path) -> int:
    """Keep other runs out until the descriptor that this returns is closed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(f"another run is writing to {folder}. Choose another --out") from None
    return descriptor


def check_folder(folder: Path, overwrite: bool, live: bool) -> None:
    """A live run may follow another in its folder."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"--out {folder} is a file, not a folder")
    os.close(hold(folder))
    if not overwrite and _results(folder) and not (live and (folder / STATE).exists()):
        raise InputError(
            f"{folder} holds earlier results. Choose another --out, or give --overwrite"
        )


def remove_partial_files(folder: Path) -> None:
    for path in (*folder.glob(".*.[0-9]*.partial"), *folder.glob("models/.*.partial")):
        path.unlink()


def remove_results(folder: Path) -> None:
    for name in (*_RESULTS, STATE):
        for path in (folder / name, *rotated(folder / name)):
            path.unlink(missing_ok=True)


def set_results_aside(folder: Path) -> int:
    """Under one number, and with no broken last line. Returns the next number."""
    number = next_number(folder)
    for path in _results(folder):
        if not path.stat().st_size:
            path.unlink()
            continue
        if path.suffix in (".jsonl", ".csv"):
            with path.open("r+b") as file, suppress(ValueError):
                start = file.seek(max(path.stat().st_size - (1 << 16), 0))
                file.truncate(start + file.read().rindex(b"\n") + 1)
        path.rename(numbered(path, number))
    return next_number(folder)
