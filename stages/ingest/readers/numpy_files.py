"""NumPy's .npy and .npz: complex samples, pulses by cells, taken as already corrected."""

import mmap
import struct
import zipfile
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from ....pipeline.errors import InputError
from ..recording import Contents
from ..source import Source
from .arrays import Variable
from .variables import contents_of

_HEADERS = {1: np.lib.format.read_array_header_1_0, 2: np.lib.format.read_array_header_2_0}


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return _HEADERS[min(np.lib.format.read_magic(file)[0], 2)](file)


def mapped(
    path: Path, offset: int, dtype: np.dtype[Any], shape: tuple[int, ...], fortran: bool = False
) -> Variable:
    """Mapped afresh for each read, so that pages once read do not stay with the process."""
    needed, size = offset + dtype.itemsize * int(np.prod(shape)), path.stat().st_size
    if size < needed:
        raise InputError(f"{path} is truncated: it has {size} bytes and its header needs {needed}")
    order = "F" if fortran else "C"

    def get(index: tuple[slice, ...]) -> Any:
        with path.open("rb") as file:
            memory = mmap.mmap(file.fileno(), needed, access=mmap.ACCESS_READ)
        return np.ndarray(shape, dtype, memory, offset, order=order)[index]

    return Variable(shape, dtype.kind, get)


def _stored(path: Path, file: IO[bytes]) -> Variable:
    shape, fortran, dtype = _header(file)
    return mapped(path, file.tell(), dtype, shape, fortran)


def _compressed(archive: zipfile.ZipFile, name: str) -> Variable:
    """Rows are inflated as they are asked for. Columns need the whole array."""
    member = archive.open(name)
    shape, fortran, dtype = _header(member)
    start, whole = member.tell(), cache(lambda: np.load(archive.open(name)))

    def get(index: tuple[slice, ...]) -> Any:
        if fortran or not shape or any(part != slice(None) for part in index[1:]):
            return whole()[index]
        rows, row_bytes = range(shape[0])[index[0]], dtype.itemsize * int(np.prod(shape[1:]))
        member.seek(start + rows.start * row_bytes)
        return np.frombuffer(member.read(len(rows) * row_bytes), dtype).reshape(-1, *shape[1:])

    return Variable(shape, dtype.kind, get)


def _members(path: Path) -> dict[str, Variable]:
    archive, variables = zipfile.ZipFile(path), {}
    with path.open("rb") as file:
        for entry in archive.infolist():
            name = entry.filename.removesuffix(".npy")
            if entry.compress_type != zipfile.ZIP_STORED or entry.file_size < 1 << 26:
                variables[name] = _compressed(archive, entry.filename)
            else:  # mapped, since checking a large member's CRC would slow the replay
                file.seek(entry.header_offset + 26)
                file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
                variables[name] = _stored(path, file)
    return variables


def read(path: Path, source: Source) -> Contents:
    if path.suffix.lower() == ".npz":
        return contents_of("NumPy .npz", _members(path), source, by_convention=True)
    with path.open("rb") as file:
        return contents_of("NumPy .npy", {"array": _stored(path, file)}, source, by_convention=True)
