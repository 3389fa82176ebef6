"""Two ways to run `python -m module name`, with pipes for its standard input and output.

A fork shares the libraries that this process has loaded, which saves each stage a second and half
its memory. A new interpreter is for when a fork is unsafe, and for restarts.
"""

import fcntl
import gc
import os
import runpy
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable
from io import FileIO
from typing import IO, NoReturn

import psutil

from .child import LISTENER

# Each stage is one process on one core; a library's own threads would only compete with the rest.
ONE_THREAD: dict[str, str] = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


def can_fork() -> bool:
    """Another thread might hold a lock that the fork would then wait on for ever."""
    harmless = sum(thread.name == LISTENER for thread in threading.enumerate())
    return sys.platform == "linux" and psutil.Process().num_threads() == 1 + harmless


def _command(module: str, name: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, name]


def new_interpreter(module: str, name: str) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches the supervisor alone."""
    return subprocess.Popen(
        _command(module, name),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=os.environ | ONE_THREAD,
        start_new_session=True,
    )


def _pipe() -> tuple[FileIO, FileIO]:
    """Neither end takes the number of a standard stream that happens to be closed."""
    ends = os.pipe()
    reading, writing = (fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3) for end in ends)
    for end in ends:
        os.close(end)
    return FileIO(reading, "r"), FileIO(writing, "w")


class Fork:
    """Used as the result of `new_interpreter` is. `others` are the pipes of earlier processes."""

    def __init__(self, module: str, name: str, others: Iterable[IO[bytes]]) -> None:
        its_input, self.stdin = _pipe()
        self.stdout, its_output = _pipe()
        self.returncode: int | None = None
        sys.stdout.flush()
        sys.stderr.flush()
        gc.freeze()  # a collection would write to every shared page
        self.pid = os.fork()
        if self.pid == 0:
            _become(module, name, its_input, its_output, [self.stdin, self.stdout, *others])
        its_input.close()
        its_output.close()

    def wait(self) -> int:
        if self.returncode is None:
            self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.returncode

    def kill(self) -> None:
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)


def _become(
    module: str, name: str, stdin: FileIO, stdout: FileIO, not_ours: list[IO[bytes]]
) -> NoReturn:
    try:
        from setproctitle import setproctitle

        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        setproctitle(" ".join(_command(module, name)))
        os.environ.update(ONE_THREAD)
        os.dup2(stdin.fileno(), 0)
        os.dup2(stdout.fileno(), 1)
        for pipe in (stdin, stdout, *not_ours):
            pipe.close()
        runpy.run_module(module, run_name="__main__")
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)  # it must never go on with the supervisor's own work
