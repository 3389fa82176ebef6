"""Starts the stages as processes, and sees that none outlives the run."""

import os
import selectors
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from .errors import InputError, RunError

# Each stage is one process on one core; a library's own threads would only compete with the rest.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


class _Process:
    def __init__(self, module: str, name: str, start: bytes) -> None:
        self.name, self.error, self._partial = name, "", b""
        # In a session of its own, so that Ctrl-C reaches the supervisor alone.
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", module, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | ONE_THREAD,
            start_new_session=True,
        )
        assert self.popen.stdin and self.popen.stdout
        self.stdin, self.stdout = self.popen.stdin, self.popen.stdout
        self.write(start)

    def write(self, line: bytes) -> None:
        with suppress(BrokenPipeError):  # its death is reported when its output closes
            line += b"\n"
            while line:
                line = line[self.stdin.write(line) :]

    def read(self) -> list[Any] | None:
        """The reports that have come, or None once the process has gone."""
        if not (data := self.stdout.read(1 << 16)):
            return None
        *lines, self._partial = (self._partial + data).split(b"\n")
        return [msgspec.json.decode(line) for line in lines]

    def failure(self) -> Exception | None:
        code = self.popen.wait()
        if code == 2 and self.error:
            return InputError(self.error)
        cause = f"killed by {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        return RunError(f"the {self.name} stage failed: {self.error or cause}") if code else None

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self.stdin.close()
        self.stdout.close()


class Supervisor:
    """Runs `python -m module` for each name. The first is the source; the run ends with the last.

    `hear` gets each report's kind and value. `folder` is removed if the supervisor is killed.
    """

    def __init__(
        self,
        module: str,
        names: Sequence[str],
        task: Any,
        folder: Path,
        hear: Callable[[str, Any], object],
    ) -> None:
        self._hear, self._selector = hear, selectors.DefaultSelector()
        self._processes: list[_Process] = []
        self._over = False
        try:
            for name in names:
                start = msgspec.json.encode({"name": name, "task": task, "folder": str(folder)})
                self._processes.append(process := _Process(module, name, start))
                self._selector.register(process.stdout, selectors.EVENT_READ, process)
        except BaseException:
            self.close()
            raise

    def drain(self) -> None:
        """Ask the source to end the stream. What it has sent is still processed."""
        self._processes[0].write(b"stop")

    def running(self, timeout_s: float) -> bool:
        """Wait up to `timeout_s` for news. Raises, naming the stage, if one has failed."""
        for key, _ in () if self._over else self._selector.select(timeout_s):
            process: _Process = key.data
            reports = process.read()
            for kind, value in reports or ():
                if kind == "error":
                    process.error = value
                else:
                    self._hear(kind, value)
            if reports is None:
                self._selector.unregister(process.stdout)
                if failure := process.failure():
                    raise failure
                self._over |= process is self._processes[-1]
        return not self._over

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._selector.close()
