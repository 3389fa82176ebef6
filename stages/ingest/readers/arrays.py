"""A file's named arrays, of which any part can be read."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Variable(NamedTuple):
    """`get(index)` reads part of it, for a tuple with a slice for each axis."""

    shape: tuple[int, ...]
    kind: str  # as in `numpy.dtype.kind`
    get: Callable[[tuple[slice, ...]], Any]

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def whole(self) -> Any:
        return np.asarray(self.get((slice(None),) * len(self.shape)))


def in_memory(array: NDArray[Any]) -> Variable:
    return Variable(array.shape, array.dtype.kind, array.__getitem__)


def path_of(name: str) -> list[str]:
    """The groups or structs that hold a variable, and then its own name. Of a pair, the first."""
    return re.split(r"[/.]", name.split(",")[0])
