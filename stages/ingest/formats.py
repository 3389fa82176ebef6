"""Opening a recording in any format."""

import importlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ...pipeline.config import preset_names
from ...pipeline.errors import InputError, describe
from ...pipeline.stream import Block
from .recording import Recording
from .simulator.scenario import SCENARIOS
from .source import Source

# By file extension. A reader is imported only when needed, to keep start-up quick.
READERS = {
    ".cdf": "ipix",
    ".nc": "ipix",
    ".npy": "numpy_files",
    ".npz": "numpy_files",
    ".toml": "simulated",
}
# What the formats' libraries raise for a damaged file.
_DAMAGE = (ValueError, TypeError, LookupError, EOFError, OverflowError, MemoryError, SyntaxError)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, zipfile.BadZipFile, zlib.error, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(describe(error)) from None
        raise InputError(
            f"{path}: truncated, damaged or not really a {path.suffix} file ({error})"
        ) from None


def open_source(source: Source) -> Recording:
    path = Path(source.location)
    reader = READERS.get(path.suffix.lower())
    if source.location in preset_names(SCENARIOS):
        reader = "simulated"
    elif not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}")
    if reader is None:
        raise InputError(f"{path}: unknown format. These are read: {' '.join(READERS)}")
    with _reading(path):
        contents = importlib.import_module(f".readers.{reader}", __package__).read(path, source)

    def read(start: int, stop: int, size: int) -> Iterator[Block]:
        with _reading(path):
            yield from contents.read(start, stop, size)

    return Recording(source, replace(contents, read=read))
