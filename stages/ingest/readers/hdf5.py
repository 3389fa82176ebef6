"""HDF5 files, and MATLAB's v7.3 files, which are HDF5 with every array transposed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...records.stream import Block
from ..datatypes import signed
from ..recording import Contents
from ..source import Source
from .arrays import Variable, in_memory
from .variables import contents_of, pairs

# Holds a whole row of chunks, so that no compressed chunk is inflated twice.
CHUNK_CACHE_BYTES = 256 << 20
SLAB_BYTES = 32 << 20
# MATLAB text that is longer than this is no setting of the radar.
MAX_TEXT = 256


def _variable(dataset: Any, transposed: bool) -> Variable:
    order = -1 if transposed else 1
    fields = next(iter(pairs(dataset.dtype.names or ())), None)

    def get(index: tuple[slice, ...]) -> Any:
        stored = np.asarray(dataset[index[::order]])
        if fields and stored.dtype == np.dtype([(name, "f4") for name in fields]):
            stored = stored.view(np.complex64)
        elif fields:
            values = np.empty(stored.shape, np.complex64)
            values.real, values.imag = signed(stored[fields[0]]), signed(stored[fields[1]])
            stored = values
        return stored.T if transposed else stored

    return Variable(tuple(dataset.shape or ())[::order], "c" if fields else dataset.dtype.kind, get)


def variables_of(path: Path, transposed: bool) -> dict[str, Variable]:
    """Datasets by their paths, and attributes as `path.name`."""
    file = h5py.File(path, "r", rdcc_nbytes=CHUNK_CACHE_BYTES, rdcc_nslots=100_003)
    variables: dict[str, Variable] = {}

    def visit(name: str, item: Any) -> None:
        if name.startswith("#"):  # MATLAB's own bookkeeping
            return
        for key, value in item.attrs.items() if not transposed else ():
            variables[f"{name}.{key}".lstrip(".")] = in_memory(np.asarray(value))
        if not isinstance(item, h5py.Dataset) or item.shape is None:
            return
        if item.attrs.get("MATLAB_class") in (b"char", "char") and np.prod(item.shape) <= MAX_TEXT:
            text = np.asarray(item, "<u2").tobytes().decode("utf-16-le", "replace")
            variables[name] = in_memory(np.asarray(text))
        else:
            variables[name] = _variable(item, transposed)

    visit("", file)
    file.visititems(visit)
    return variables


def in_slabs(contents: Contents) -> Contents:
    """Read far ahead: a block of pulses may be a small piece of every row or chunk."""

    def read(start: int, stop: int, size: int) -> Iterator[Block]:
        pulse_bytes = 8 * contents.cells * max(len(contents.pols), 1)
        slab = max(SLAB_BYTES // (pulse_bytes * size), 1) * size
        for pulse, samples in contents.read(start, stop, slab):
            for row in range(0, len(samples), size):
                yield Block(pulse + row, samples[row : row + size])

    return replace(contents, read=read)


def read(path: Path, source: Source) -> Contents:
    return in_slabs(contents_of("HDF5", variables_of(path, transposed=False), source))
