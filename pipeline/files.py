"""Files that appear whole or not at all, and where the cache is."""

import math
import os
import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
import platformdirs
from numpy.typing import NDArray


def cache_folder() -> Path:
    """For what can be made again: compiled kernels, simulator models, a batch's progress."""
    return Path(os.environ.get("SEASTARE_CACHE") or platformdirs.user_cache_dir("seastare"))


def partial_name(path: Path) -> Path:
    """A hidden name beside `path`, for it to have until it is whole."""
    return path.with_name(f".{path.name}.{secrets.randbits(48)}.partial")


@contextmanager
def replacing(path: Path, sync: bool = True) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only on success. `sync` waits for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_name(path)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_npy_header(file: IO[bytes], dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)


class GrowingNpz:
    """An .npz whose arrays grow along their first axis, on disk and not in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spools: dict[str, tuple[IO[bytes], NDArray[Any]]] = {}
        path.parent.mkdir(parents=True, exist_ok=True)

    def append(self, **arrays: NDArray[Any]) -> None:
        for name, rows in arrays.items():
            if name not in self._spools:
                spool = tempfile.TemporaryFile(dir=self._path.parent)  # noqa: SIM115
                self._spools[name] = spool, rows[:0].copy()
            self._spools[name][0].write(np.ascontiguousarray(rows).data)

    def save(self, **whole: Any) -> None:
        with replacing(self._path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, (spool, empty) in self._spools.items():
                rows = spool.tell() // (empty.itemsize * math.prod(empty.shape[1:]))
                with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    write_npy_header(member, empty.dtype, (rows, *empty.shape[1:]))
                    spool.seek(0)
                    shutil.copyfileobj(spool, member, 1 << 22)
            for name, value in whole.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, value, allow_pickle=False)
