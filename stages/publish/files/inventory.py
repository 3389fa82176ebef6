"""Which files in an output folder seastare wrote. No other is ever moved, changed or removed."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ....pipeline.files import replacing
from ....pipeline.ownership import head_of, is_plain_file
from .contents import (
    CLIPS,
    HISTORY,
    LINE_FILES,
    MODELS,
    RESULTS,
    STATE,
    SUMMARY,
    holds_nothing,
    holds_results,
    is_json,
    is_recording,
    remove_history_logs,
)

INVENTORY = ".seastare-files"
_HEADING = "# The files that seastare wrote here. It removes and replaces no others."
_NUMBERED = re.compile(r"(\w+)\.(\d{6,})(\.\w+)")
_MODEL = re.compile(rf"{MODELS}/[0-9a-f]{{10}}\.json")
_CLIP = re.compile(rf"{CLIPS}/[\dTZs]+-track-\d+(-alarm-\d+)?(-\d{{1,3}})?\.sigmf-(meta|data)")
_PARTIAL = re.compile(r"\.(.+)\.\d+\.partial")
# With no inventory to say, a higher number is taken for a user's date, as in tracks.202401.csv.
_HIGHEST_UNLISTED_NUMBER = 9999


def numbered(path: Path, number: int) -> Path:
    return path.with_name(f"{path.stem}.{number:06}{path.suffix}")


def number_of(path: Path) -> int:
    """0 for a file that was not set aside."""
    match = _NUMBERED.fullmatch(path.name)
    return int(match[2]) if match else 0


def _unnumbered(name: str) -> str:
    match = _NUMBERED.fullmatch(name)
    return match[1] + match[3] if match else name


def _is_result_name(name: str) -> bool:
    if name == HISTORY or _MODEL.fullmatch(name) or _CLIP.fullmatch(name):
        return True
    return _unnumbered(name) in (*RESULTS, STATE)


class Inventory:
    """A file is seastare's if the folder's list has its name, and it still holds what was written.

    A name is listed before its file is made, so a crash leaves none unlisted. Version 0.1 kept no
    list, and a copy of a folder may lack it: the list is then drawn up from the files' contents.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / INVENTORY
        lines = path.read_text("latin-1").splitlines() if path.is_file() else []
        self._saved = lines[:1] == [_HEADING]
        self._names = set(filter(_is_result_name, lines) if self._saved else self._recognised())

    def owns(self, name: str) -> bool:
        path = self.folder / name
        if name == INVENTORY:
            return self._saved or holds_nothing(path)
        return name in self._names and (
            holds_results(path, _unnumbered(name)) or holds_nothing(path)
        )

    def is_foreign(self, name: str) -> bool:
        return os.path.lexists(self.folder / name) and not self.owns(name)

    @property
    def state_is_garbled(self) -> bool:
        """Whether the state that a run saved here is no longer JSON at all."""
        path = self.folder / STATE
        return STATE in self._names and is_plain_file(path) and not is_json(path.read_bytes())

    def results(self) -> list[Path]:
        """Those of the latest run, less any that it has set aside."""
        return [self.folder / name for name in RESULTS if self.owns(name)]

    def rotated(self, name: str) -> list[Path]:
        """The files that were set aside from `name`, oldest first."""
        names = (each for each in self._names - {name} if _unnumbered(each) == name)
        return sorted((self.folder / each for each in names if self.owns(each)), key=number_of)

    def models(self) -> list[Path]:
        """Oldest first."""
        paths = [self.folder / name for name in filter(_MODEL.fullmatch, self._names)]
        owned = [path for path in paths if self.owns(self._name_of(path))]
        return sorted(owned, key=lambda path: path.stat().st_mtime_ns)

    def clips(self) -> list[tuple[Path, Path]]:
        """Each one's metadata and samples, oldest first."""
        names = filter(self.owns, filter(_CLIP.fullmatch, self._names))
        paths = sorted((self.folder / name for name in names), key=lambda p: p.stat().st_mtime_ns)
        pairs = (
            (path.with_suffix(".sigmf-meta"), path.with_suffix(".sigmf-data")) for path in paths
        )
        return list(dict.fromkeys(pairs))

    def history(self) -> list[Path]:
        """The history and its clips, which span all the runs in the folder."""
        names = [*filter(_CLIP.fullmatch, self._names), HISTORY]
        return [self.folder / name for name in names if self.owns(name)]

    def remove_clip(self, paths: Iterable[Path]) -> None:
        self.remove([path for path in paths if self.owns(self._name_of(path))])

    def next_number(self) -> int:
        """One above all of ours, which no file of anyone else's has either."""
        number = 1 + max((number_of(Path(name)) for name in self._names), default=0)
        paths = [self.folder / name for name in (*RESULTS, STATE)]
        while any(os.path.lexists(numbered(path, number)) for path in paths):
            number += 1
        return number

    def add(self, names: Iterable[str]) -> None:
        """Call before the files are made."""
        self._save(self._names | set(names))

    def remove(self, paths: Iterable[Path]) -> None:
        """`paths` must be ones that this inventory gave."""
        gone = set()
        for path in paths:
            path.unlink(missing_ok=True)
            if path.name == HISTORY:
                remove_history_logs(path)
            gone.add(self._name_of(path))
        self._save(self._names - gone)

    def remove_partial_files(self) -> None:
        """What a killed run had half written. Call only while holding the folder."""
        patterns = (f"{inside}.*.partial" for inside in ("", f"{MODELS}/", f"{CLIPS}/"))
        for path in [path for pattern in patterns for path in self.folder.glob(pattern)]:
            if match := _PARTIAL.fullmatch(path.name):
                name = self._name_of(path.with_name(match[1]))
                expected = name in self._names or (self._names and _MODEL.fullmatch(name))
                if name == INVENTORY:
                    is_ours = holds_nothing(path) or head_of(path).startswith(_HEADING.encode())
                else:
                    is_ours = expected and (
                        holds_results(path, _unnumbered(name)) or holds_nothing(path)
                    )
                if is_ours:
                    path.unlink()

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _save(self, names: set[str]) -> None:
        if names != self._names or not self._saved:
            with replacing(self.folder / INVENTORY) as file:
                file.write("\n".join([_HEADING, *sorted(names), ""]).encode())
            self._names, self._saved = names, True

    def _recognised(self) -> list[str]:
        """Nothing, unless a run's summary, state or lines show that one has been here."""
        folder = self.folder
        line_files = [f"{name}.jsonl" for name in LINE_FILES]
        proofs = [
            name for name in (SUMMARY, STATE, *line_files) if holds_results(folder / name, name)
        ]
        if not proofs and not all(holds_nothing(folder / name) for name in line_files):
            return []
        # Only a live run sets files aside. Its source is an endpoint.
        was_live = STATE in proofs or (
            SUMMARY in proofs and re.search(rb'"source":\s*"\w+://', head_of(folder / SUMMARY))
        )
        highest = _HIGHEST_UNLISTED_NUMBER if was_live else 0
        clips = [
            path
            for path in folder.glob(f"{CLIPS}/*")
            if is_recording(path.with_suffix(".sigmf-meta"))
        ]
        names = map(self._name_of, (*folder.iterdir(), *folder.glob(f"{MODELS}/*"), *clips))
        return [
            name
            for name in filter(_is_result_name, names)
            if number_of(Path(name)) <= highest
            and (
                holds_results(folder / name, _unnumbered(name))
                or holds_nothing(folder / name)
                or (name == STATE and was_live)
            )
        ]
