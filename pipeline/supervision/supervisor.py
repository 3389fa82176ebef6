"""Starts the stages as processes, restarts those that die or hang, and outlives them all."""

import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import psutil

from ..errors import InputError, RunError, describe
from .child import Start
from .spawn import Fork, can_fork, new_interpreter

# A stage has hung when it has been silent this long: if it is stopped; if it is in its loop; and if
# it is starting or has said that it is busy, as when it compiles or trains.
STOPPED_S, SILENT_S, BUSY_S = 2.0, 15.0, 900.0
# The waits before each restart in a row. A stage that lasts HEALTHY_S starts from the first again.
BACK_OFF_S, HEALTHY_S = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 30.0), 10.0
# Where the run is to end by itself, it gives up on a stage that fails this often in a row.
MAX_FAILURES = 5
# A stage that runs alone, and is told to stop, waits this long for its stream's end to reach it.
DRAIN_S = 10.0
# It tries a port that is in use for this long, since its predecessor may still be draining.
PORT_WAIT_S, PORT_RETRY_S = 20.0, 0.5
# A stage that gets SIGTERM is killed after this long, unless its supervisor is told to stop too.
TERMINATED_S = 1.0
_TICK_S = 0.25


class _Process:
    def __init__(self, popen: subprocess.Popen[bytes] | Fork, start: bytes) -> None:
        self.error, self._partial = "", b""
        self.started, self.silent_s, self.busy = time.monotonic(), 0.0, True
        self.port_in_use = False
        self.terminated: float | None = None
        self.popen = popen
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
        self.silent_s = 0
        *lines, self._partial = (self._partial + data).split(b"\n")
        return [msgspec.json.decode(line) for line in lines]

    def watch(self, passed_s: float, draining: bool) -> None:
        """Kill it if it has hung, or if it alone was told to stop."""
        self.silent_s += passed_s
        if self.terminated and time.monotonic() - self.terminated > TERMINATED_S and not draining:
            self.error = "killed by SIGTERM"
            self.popen.kill()
        elif self.silent_s > (BUSY_S if self.busy else SILENT_S) or (
            self.silent_s > STOPPED_S and self._stopped()
        ):
            self.error = f"it hung, with no sign of life for {self.silent_s:.0f} s"
            self.popen.kill()

    def _stopped(self) -> bool:
        return psutil.Process(self.popen.pid).status() == psutil.STATUS_STOPPED

    def cause(self) -> str:
        code = self.popen.wait()
        return self.error or (
            f"killed by {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        )

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self.stdin.close()
        self.stdout.close()


@dataclass
class _Post:
    """A stage, through all the processes that serve as it. `due` is when the next one starts."""

    name: str
    process: _Process | None = None
    due: float | None = 0.0
    cause: str | None = None
    failures: int = 0
    began: bool = False
    waiting_for_port_since: float | None = None


class Supervisor:
    """Runs `python -m module` for each name. The first is the source; the run ends with the last.

    `hear` gets each report's kind and value. `folder` is removed if the supervisor is killed.
    The run can do without the `spare` stages for a while, so they are always restarted. The others
    are restarted only in a `live` run, once they have got through their first start.
    A stage is `alone` if the rest of its run is under other supervisors. With `fork`, the first
    processes are forks of this one where that is safe.
    """

    def __init__(
        self,
        module: str,
        names: Sequence[str],
        task: Any,
        folder: Path | None,
        hear: Callable[[str, Any], object],
        live: bool = False,
        spare: Collection[str] = (),
        alone: bool = False,
        fork: bool = False,
    ) -> None:
        self._module, self._task, self._folder = module, task, str(folder or "")
        self._alone = alone
        self._drain_left_s: float | None = None
        self._hear, self._live, self._spare = hear, live, spare
        self._selector, self._posts = selectors.DefaultSelector(), [_Post(name) for name in names]
        self.ready = self._over = self._draining = self._summed_up = False
        self._watched = time.monotonic()
        try:
            self._start_due(fork and can_fork())
        except BaseException:
            self.close()
            raise

    def stop(self) -> None:
        """End the run. The source ends its stream, and what it has sent is still processed."""
        self._drain()
        if self._alone:
            self._drain_left_s = DRAIN_S

    def _drain(self) -> None:
        self._draining = True
        if source := self._posts[0].process:
            source.write(b"stop")

    def running(self, timeout_s: float) -> bool:
        """Wait up to `timeout_s` for news. Raises, naming the stage, if the run has failed."""
        for key, _ in () if self._over else self._selector.select(min(timeout_s, _TICK_S)):
            self._read(key.data)
        # A pause of the whole machine, or of the supervisor, is no stage's silence.
        now, then = time.monotonic(), self._watched
        self._watched = now
        passed_s = min(now - then, 2 * _TICK_S)
        for post in self._posts if not self._over else ():
            if post.process:
                post.process.watch(passed_s, self._draining)
            self._watch_drain(post, passed_s)
        self._start_due()
        return not self._over

    def close(self) -> None:
        for post in self._posts:
            if post.process:
                post.process.kill()
        self._selector.close()

    def _watch_drain(self, post: _Post, passed_s: float) -> None:
        """Long work, such as writing a recording's annotations, is not cut short."""
        working = post.process and post.process.busy and post.began
        if self._drain_left_s is None or working:
            return
        self._drain_left_s -= passed_s
        if self._drain_left_s < 0:
            raise RunError(
                f"the {post.name} stage stopped without draining, as its stream had not ended"
                f" after {DRAIN_S:g} s. To end a run, stop `ingest` first or all its stages at once"
            )

    def _start_due(self, fork: bool = False) -> None:
        for post in self._posts:
            if post.due is not None and post.due <= time.monotonic() and not self._over:
                try:
                    start = msgspec.json.encode(
                        Start(post.name, self._task, self._folder, post.cause)
                    )
                except UnicodeEncodeError as error:
                    raise InputError(describe(error)) from None
                post.process = _Process(self._spawn(post.name, fork), start)
                post.due = None
                self._selector.register(post.process.stdout, selectors.EVENT_READ, post)
                if self._draining:
                    self._drain()

    def _spawn(self, name: str, fork: bool) -> subprocess.Popen[bytes] | Fork:
        if not fork:
            return new_interpreter(self._module, name)
        started = [post.process for post in self._posts if post.process]
        pipes = [pipe for process in started for pipe in (process.stdin, process.stdout)]
        return Fork(self._module, name, pipes)

    def _read(self, post: _Post) -> None:
        process = post.process
        assert process is not None
        reports = process.read()
        for kind, value in reports or ():
            if kind == "error":
                process.error = value
            elif kind == "port_in_use":
                process.port_in_use = True
            elif kind == "terminated":
                process.terminated = time.monotonic()
            elif kind in ("alive", "busy"):
                process.busy = kind == "busy"
                post.began |= kind == "alive"
                post.waiting_for_port_since = None
            elif kind == "drained":
                self._drain()  # a source that is restarted now must not wait for more
            else:
                self.ready |= kind == "ready"
                self._summed_up |= kind == "summary"
                self._hear(kind, value)
        if reports is None:
            self._selector.unregister(process.stdout)
            cause, post.process = process.cause(), None
            process.kill()
            if process.port_in_use and self._alone:
                self._wait_for_port(post, cause)
            elif process.popen.returncode and not self._summed_up:
                self._failed(post, process, cause)
            else:
                self._over |= post is self._posts[-1]

    def _wait_for_port(self, post: _Post, cause: str) -> None:
        """It fails as a run does, and not as bad input does, so a service manager tries again."""
        now = time.monotonic()
        if post.waiting_for_port_since is None:
            post.waiting_for_port_since = now
            self._hear("warning", f"Trying again for {PORT_WAIT_S:g} s: {cause}")
        if now - post.waiting_for_port_since > PORT_WAIT_S:
            raise RunError(f"the {post.name} stage failed: {cause}")
        post.due = now + PORT_RETRY_S

    def _failed(self, post: _Post, process: _Process, cause: str) -> None:
        if process.popen.returncode == 2 and process.error and post.cause is None:
            raise InputError(cause)
        now = time.monotonic()
        post.failures = post.failures + 1 if now - process.started < HEALTHY_S else 1
        restartable = post.name in self._spare or (self._live and post.began)
        patient = self._live and (not self._draining or post.name in self._spare)
        if not restartable or (post.failures >= MAX_FAILURES and not patient):
            raise RunError(f"the {post.name} stage failed: {cause}")
        post.cause, post.due = cause, now + BACK_OFF_S[min(post.failures, len(BACK_OFF_S)) - 1]
        self._hear("restart", [post.name, cause])
