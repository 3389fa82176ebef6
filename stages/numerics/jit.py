"""Numba compilation with a cache that cannot go stale.

Numba checks only the file that defines a function, not those of the functions and constants that
it takes in. A kernel's folder in the cache is therefore named after the text of its module and of
all that this imports. Where the package is installed plays no part.
"""

import fcntl
import hashlib
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, config, event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from ...pipeline.files import cache_folder
from ...pipeline.machine import collector_paused
from .linking import as_one_program

F = TypeVar("F", bound=Callable[..., Any])
COMPILING = "Compiling kernels for this machine. This happens once and takes some seconds."
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imports(source: Path) -> set[Path]:
    """The project's modules that `source` imports."""
    paths = []
    for dots, module, names in _RELATIVE_IMPORT.findall(source.read_text("utf-8")):
        named = source.parents[len(dots) - 1].joinpath(*module.split("."))
        paths.append(named.with_suffix(".py"))
        paths += [named / f"{name}.py" for name in re.findall(r"\w+", names) if named.is_dir()]
    return {path for path in paths if path.is_file()}


@cache
def kernel_folder(source: Path) -> Path:
    """Where the kernels of the module in the file `source` are kept."""
    sources, unread = {source}, [source]
    while unread:
        new = _imports(unread.pop()) - sources
        sources |= new
        unread += new
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    return cache_folder() / "kernels" / f"{source.stem}-{digest.hexdigest()[:16]}"


class Locator(caching.UserWideCacheLocator):
    """Tells Numba a kernel's folder."""

    def get_cache_path(self) -> str:
        return str(kernel_folder(Path(self._py_file)))


def load_compiler() -> None:
    """Do now what Numba does before any first kernel, so that forked stages share it."""
    cast(Any, cpu_target).target_context.refresh()


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """In C order. Numba would compile again for arrays that differ only in being writable."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@contextmanager
def _one_at_a_time(lock: Path) -> Iterator[None]:
    """Of processes that need the same kernel, one compiles it and the others wait to load it."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with global_compiler_lock, lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            first_compile.warn()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _quickly(compile_for: Callable[[Any], object], signature: Any) -> object:
    with global_compiler_lock, as_one_program(), collector_paused():
        return compile_for(signature)


# Python maps 16 kB of stack at a time, and unmaps it as soon as it is empty. Numba goes to and fro
# over such an edge some 100,000 times, unless a large frame has first brought a large piece.
_quickly.__code__ = _quickly.__code__.replace(co_stacksize=1 << 16)


def kernel(function: F) -> F:
    """Compile `function` when it is first called, and keep the result if the cache is writable."""
    options: Any = {"nogil": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(error_model="numpy", **options)(function)
    dispatcher.compile = partial(_quickly, dispatcher.compile)
    if Locator.from_function(function, function.__code__.co_filename):
        settings = cast(Any, config)
        usual = settings.CACHE_LOCATOR_CLASSES
        settings.CACHE_LOCATOR_CLASSES = f"{__name__}.Locator"
        dispatcher.enable_caching()
        settings.CACHE_LOCATOR_CLASSES = usual
        lock = kernel_folder(Path(function.__code__.co_filename)) / f"{function.__name__}.lock"
        dispatcher.compile = _one_at_a_time(lock)(dispatcher.compile)
    return dispatcher


def _helper(function: F, forceinline: bool) -> F:
    options: Any = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(error_model="numpy", forceinline=forceinline, **options)(function)
    typed_call = dispatcher.get_call_template
    # Or it would be compiled again for each constant that it is passed.
    dispatcher.get_call_template = lambda kinds, named: typed_call(
        tuple(map(types.unliteral, kinds)), named
    )
    return dispatcher


def helper(function: F) -> F:
    """Compile `function` as a part of the kernels that call it. It cannot allocate arrays."""
    return _helper(function, forceinline=False)


def inlined(function: F) -> F:
    """A helper that is copied into each caller, to keep values in registers or fold constants."""
    return _helper(function, forceinline=True)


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
