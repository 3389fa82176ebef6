"""MATLAB files. One up to v7 has to be read whole; v7.3 is streamed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import matfile_version

from ..recording import Contents
from ..source import Source
from .arrays import Variable, in_memory
from .variables import contents_of

SEARCH_PULSES = 256


def _flattened(items: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, Variable]]:
    for name, value in items.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list):  # an array of structs
            numbered = {f"{name}({number})": each for number, each in enumerate(value, 1)}
            yield from _flattened(numbered, prefix)
        elif not name.startswith("__"):
            yield prefix + name, in_memory(np.asarray(value))


def _without_padding(contents: Contents) -> Contents:
    """NetRAD's files end in all-zero pulses, which were never received."""
    stop = contents.pulses
    while stop:
        start = max(stop - SEARCH_PULSES, 0)
        [block] = contents.read(start, stop, SEARCH_PULSES)
        received = np.flatnonzero(np.any(block.samples, 1))
        stop = start + (int(received[-1]) + 1 if len(received) else 0)
        if len(received):
            break
    note = f"{contents.pulses - stop} all-zero pulses at the end are left out."
    if stop == contents.pulses:
        return contents
    return replace(contents, pulses=stop, notes=(*contents.notes, note))


def read(path: Path, source: Source) -> Contents:
    if matfile_version(str(path))[0] == 2:
        from .hdf5 import in_slabs, variables_of

        contents = in_slabs(contents_of("MATLAB v7.3", variables_of(path, transposed=True), source))
    else:
        variables = dict(_flattened(loadmat(path, simplify_cells=True)))
        contents = contents_of("MATLAB v5", variables, source)
    return (
        _without_padding(contents) if contents.details["variable"] == "Data_matched" else contents
    )
