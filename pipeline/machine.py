"""What this machine gives a process."""

import os
from contextlib import suppress
from pathlib import Path

# This leaves a process a tenth of a busy core, so that it is never starved.
LOW_PRIORITY = 10


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def give_way() -> None:
    """From now on, let other processes have the cores first."""
    os.nice(LOW_PRIORITY)
    # Linux may share the cores equally between sessions, and weigh niceness only within each.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(LOW_PRIORITY))
