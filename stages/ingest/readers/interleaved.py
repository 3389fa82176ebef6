"""Interleaved I and Q in a binary file, cell after cell: raw files, and SigMF's datasets."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import Block, Samples
from ..recording import Contents
from ..source import Source

# Other common names for SigMF's datatypes. These serve as file extensions too.
ALIASES = {
    **dict.fromkeys(("complex64", "float32", "cfile", "fc32", "c64"), "cf32"),
    **dict.fromkeys(("complex128", "float64", "fc64"), "cf64"),
    **dict.fromkeys(("int16", "sc16", "cs16"), "ci16"),
    **dict.fromkeys(("int8", "sc8", "cs8"), "ci8"),
    **{"int32": "ci32", "uint8": "cu8", "uint16": "cu16"},
}


class Run(NamedTuple):
    """`pulses` consecutive pulses from index `pulse`, stored from byte `offset`."""

    pulse: int
    pulses: int
    offset: int


def component_type(datatype: str) -> np.dtype[Any] | None:
    """Of I or Q, for a complex datatype such as `ci16_be`; little-endian unless it says."""
    name = ALIASES.get(datatype.lower(), datatype.lower())
    if match := re.fullmatch(r"c(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?", name):
        return np.dtype(f"{'>' if match[2] == 'b' else '<'}{match[1][0]}{int(match[1][1:]) // 8}")
    return None


def _decoded(parts: Any, cells: int) -> Samples:
    if parts.dtype.kind == "u":  # offset binary; wrapping round leaves it signed
        parts = (parts - parts.dtype.type(1 << (8 * parts.itemsize - 1))).view(f"i{parts.itemsize}")
    with np.errstate(over="ignore"):
        return parts.astype(np.float32, copy=False).view(np.complex64).reshape(-1, cells)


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
                    yield Block(pulse, _decoded(parts, cells))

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
