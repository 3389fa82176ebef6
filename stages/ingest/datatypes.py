"""The types that I and Q are stored in, by SigMF's names for them."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..records.stream import Samples

# Other common names for SigMF's datatypes. These serve as file extensions too.
ALIASES = {
    **dict.fromkeys(("complex64", "float32", "cfile", "fc32", "c64"), "cf32"),
    **dict.fromkeys(("complex128", "float64", "fc64"), "cf64"),
    **dict.fromkeys(("int16", "sc16", "cs16"), "ci16"),
    **dict.fromkeys(("int8", "sc8", "cs8"), "ci8"),
    **{"int32": "ci32", "uint8": "cu8", "uint16": "cu16"},
}
# Integers read as floats scatter over the whole range of exponents, which no signal does: this
# share of them is beyond ABSURD, and as many are below its inverse.
ABSURD, ABSURD_SHARE = 1e15, 0.1
ENOUGH_VALUES = 64


def component_type(datatype: str) -> np.dtype[Any] | None:
    """Of I or Q, for a complex datatype such as `ci16_be`; little-endian unless it says."""
    name = ALIASES.get(datatype.lower(), datatype.lower())
    if match := re.fullmatch(r"c(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?", name):
        return np.dtype(f"{'>' if match[2] == 'b' else '<'}{match[1][0]}{int(match[1][1:]) // 8}")
    return None


def signed(parts: NDArray[Any]) -> NDArray[Any]:
    """Unsigned counts are offset binary: zero is at half of full scale."""
    if parts.dtype.kind != "u":
        return parts
    half_scale = parts.dtype.type(1 << (8 * parts.itemsize - 1))
    return (parts - half_scale).view(f"i{parts.itemsize}")  # wrapping round leaves it signed


def decoded(parts: NDArray[Any], cells: int) -> Samples:
    """Interleaved I and Q as (pulses, cells)."""
    with np.errstate(over="ignore"):
        return signed(parts).astype(np.float32, copy=False).view(np.complex64).reshape(-1, cells)


def looks_like_floats(values: NDArray[np.floating]) -> bool | None:
    """False for integers that were read as floats; None if too few are not zero to tell."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(values[values != 0])
        if len(sizes) < ENOUGH_VALUES:
            return None
        tiny = np.mean(sizes < 1 / ABSURD)
        huge = np.mean(~(sizes < ABSURD))
    return bool(min(tiny, huge) < ABSURD_SHARE)
