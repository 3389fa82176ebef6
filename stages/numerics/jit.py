"""Numba compilation with a cache that cannot go stale.

Numba checks only the file that defines a function, not those of the functions it inlines. The
cache folder is therefore named after the text of every file that a kernel may draw on.
"""

import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, event
from numpy.typing import NDArray

from ...pipeline.files import cache_folder

F = TypeVar("F", bound=Callable[..., Any])
COMPILING = "Compiling kernels for this machine. This happens once and takes some seconds."
_NUMERICS = Path(__file__).parent


def _stage_package(source: Path) -> Path:
    """The folder, directly under `stages`, that holds the file `source`."""
    return next((each for each in source.parents if each.parent == _NUMERICS.parent), source.parent)


@cache
def _kernel_folder(package: Path) -> Path:
    paths = [*sorted(package.rglob("*.py")), *sorted(_NUMERICS.glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths))
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """In C order. Numba would compile again for arrays that differ only in being writable."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def kernel(function: F) -> F:
    """Compile and cache `function`. It may use only its own stage's package and `numerics`."""
    settings = cast(Any, config)
    usual = settings.CACHE_DIR
    settings.CACHE_DIR = str(_kernel_folder(_stage_package(Path(function.__code__.co_filename))))
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        settings.CACHE_DIR = usual


def helper(function: F) -> F:
    """Compile `function` as a part of the kernels that call it. It cannot allocate arrays."""
    options: Any = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", **options)(function))


def _log(text: str) -> None:
    log = logging.getLogger("seastare")
    if log.hasHandlers():
        log.info(text)
    else:
        print(text, file=sys.stderr)


class _FirstCompile(event.Listener):
    """Says why nothing is happening, when a kernel is not in the cache; `warn`s each time."""

    def __init__(self) -> None:
        self.say: Callable[[str], object] = _log
        self.warn: Callable[[], object] = lambda: None
        self._said = False

    def tell(self, say: Callable[[str], object], warn: Callable[[], object]) -> None:
        self.say = say
        self.warn = warn

    def on_start(self, event: Any) -> None:
        self.warn()
        if not self._said and event.data["dispatcher"].py_func.__module__.startswith("seastare."):
            self._said = True
            self.say(COMPILING)

    def on_end(self, event: Any) -> None:
        pass


first_compile = _FirstCompile()
event.register("numba:compile", first_compile)
