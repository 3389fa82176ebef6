"""What this machine gives a process."""

import ctypes
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# This leaves a process a tenth of a busy core, so that it is never starved.
LOW_PRIORITY = 10


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def release_free_memory() -> None:
    """The GNU C library keeps what has been freed, unless it is asked to give it back."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For importing or compiling, which make so many objects that collecting among them is slow."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def give_way() -> None:
    """From now on, let other processes have the cores first."""
    os.nice(LOW_PRIORITY)
    # Linux may share the cores equally between sessions, and weigh niceness only within each.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(LOW_PRIORITY))
