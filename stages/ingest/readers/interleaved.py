"""Interleaved I and Q in a binary file, cell after cell: raw files, and SigMF's datasets."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import Block
from ..datatypes import component_type, decoded
from ..recording import Contents
from ..source import Source


class Run(NamedTuple):
    """`pulses` consecutive pulses from index `pulse`, stored from byte `offset`."""

    pulse: int
    pulses: int
    offset: int


def reader(
    path: Path, component: np.dtype[Any], cells: int, runs: list[Run]
) -> Callable[[int, int, int], Iterator[Block]]:
    def read(start: int, stop: int, size: int) -> Iterator[Block]:
        with path.open("rb") as file:
            for run in runs:
                first, last = max(run.pulse, start), min(run.pulse + run.pulses, stop)
                file.seek(run.offset + (first - run.pulse) * 2 * cells * component.itemsize)
                for pulse in range(first, last, size):
                    parts = np.empty(2 * cells * min(size, last - pulse), component)
                    if file.readinto(parts.view(np.uint8).data) < parts.nbytes:
                        raise EOFError("it ends early")
                    yield Block(pulse, decoded(parts, cells))

    return read


def whole_pulses(path: Path, size: int, pulse_bytes: int, advice: str) -> int:
    if size % pulse_bytes:
        raise InputError(
            f"{path}: its {size} bytes are not a whole number of pulses of {pulse_bytes}."
            f" It is truncated, or {advice}"
        )
    return size // pulse_bytes


def read(path: Path, source: Source) -> Contents:
    component = component_type(source.dtype or ("cf32" if source.raw else path.suffix[1:]))
    if component is None or source.cells is None:
        raise InputError(
            f"{path}: raw samples need --cells N, and a complex --dtype such as cf32_le (GNU"
            " Radio's), ci16_le or cu8"
        )
    pulse_bytes = 2 * component.itemsize * source.cells
    pulses = whole_pulses(path, path.stat().st_size, pulse_bytes, "--cells or --dtype is wrong")
    read = reader(path, component, source.cells, [Run(0, pulses, 0)])
    return Contents("raw binary", pulses, source.cells, read)
