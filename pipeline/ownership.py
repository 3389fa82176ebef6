"""The rule for every output: replace only what seastare wrote, and never an input.

A name proves nothing, so a file is known by its contents. Each kind of output has its own test.
"""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .files import partial_name, replacing

# A file's kind shows within this many bytes of its start.
HEAD_BYTES = 1 << 16


class Kind(NamedTuple):
    """A kind of output. `name` is for messages, as in "a report"."""

    name: str
    recognises: Callable[[Path], bool]


def is_plain_file(path: Path) -> bool:
    """seastare makes no links, devices or pipes, so those are always someone else's."""
    return path.is_file() and not path.is_symlink()


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def has_keys(json_text: bytes, keys: Iterable[str]) -> bool:
    """Whether the text opens a JSON object and names all these keys. It may be cut short."""
    found = {key.decode() for key in re.findall(rb'"([\w:]+)"\s*:', json_text)}
    return json_text.startswith(b"{") and found.issuperset(keys)


def zip_members(path: Path) -> dict[str, zipfile.ZipInfo]:
    """Empty if it is no zip file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {member.filename: member for member in archive.infolist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return {}


def same_file(one: Path, other: Path) -> bool:
    """Through any link or spelling, and whether or not the file exists yet."""
    with suppress(OSError):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    for each in inputs:
        if same_file(path, each):
            alias = "" if each == path else f", as {each}"
            raise InputError(f"{path} is being read{alias}, so it cannot be replaced")


class Output(NamedTuple):
    """One file that a command is to write. `inputs` are all the files that the command reads."""

    path: Path
    kind: Kind
    overwrite: bool
    inputs: tuple[Path, ...] = ()

    def check(self) -> None:
        """Raises InputError unless the name is free, or `overwrite` may replace what has it."""
        path = self.path
        if not os.path.lexists(path):
            return
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a file's name is needed here")
        refuse_input(path, self.inputs)
        # An empty file, such as `mktemp` makes, holds nothing to lose.
        if not is_plain_file(path) or (path.stat().st_size and not self.kind.recognises(path)):
            raise InputError(
                f"{path} exists, and is not {self.kind.name} that seastare wrote, so no option"
                " such as --overwrite replaces it. Choose another name, or move it"
            )
        if not self.overwrite:
            raise InputError(f"{path} exists. Choose another name, or give --overwrite")

    def write(self, data: bytes) -> None:
        self.check()
        with replacing(self.path) as file:
            file.write(data)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields a hidden name, with the same suffix, to write to. On success it becomes `path`.

        The check is repeated then, because something else may have taken the name meanwhile.
        """
        self.path.parent.mkdir(parents=True, exist_ok=True)
        hidden = partial_name(self.path)
        hidden = hidden.with_name(hidden.name + self.path.suffix)
        try:
            yield hidden
        except BaseException:
            hidden.unlink(missing_ok=True)
            raise
        try:
            self.check()
        except InputError as error:
            raise InputError(f"{error}. The new file is kept as {hidden}") from None
        hidden.replace(self.path)
