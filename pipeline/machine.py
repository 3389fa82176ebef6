"""What this machine gives a process."""

import ctypes
import os
from contextlib import suppress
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


def give_way() -> None:
    """From now on, let other processes have the cores first."""
    os.nice(LOW_PRIORITY)
    # Linux may share the cores equally between sessions, and weigh niceness only within each.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(LOW_PRIORITY))
