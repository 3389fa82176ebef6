"""A stage process's side of the supervisor: JSON lines on its standard input and output."""

import ctypes
import errno
import os
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

import msgspec

from ..errors import InputError, RunError, describe

_SET_PARENT_DEATH_SIGNAL = 1
# The name of the thread that waits on the supervisor. It takes no lock that anything else needs.
LISTENER = "supervisor-listener"


class Start(msgspec.Struct):
    """`folder` is removed if the supervisor dies. `cause` is why the stage was restarted."""

    name: str
    task: Any
    folder: str
    cause: str | None


class Child:
    """The first line in is the task. Any later one says that the run is stopping.

    The input closes when the run is over or the supervisor has died, and the process then exits.
    """

    def __init__(self) -> None:
        if sys.platform == "linux":  # a stage that is stopped must wake, to see its input close
            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGCONT))
        self._out = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)  # a library that prints must not break the protocol
        self._in = os.fdopen(os.dup(0), "rb")
        start = msgspec.json.decode(self._in.readline(), type=Start)
        self.name, self.task, self.folder = start.name, start.task, start.folder
        self.cause: str | None = start.cause
        self.stopping = False
        # A service manager may signal a whole run at once. The supervisor then drains it.
        signal.signal(signal.SIGTERM, lambda *_: self.tell("terminated"))
        threading.Thread(target=self._listen, name=LISTENER, daemon=True).start()

    def tell(self, kind: str, value: Any = None) -> None:
        try:
            self._out.write(msgspec.json.encode([kind, value]) + b"\n")
        except BrokenPipeError:
            self._leave()

    def run(self, main: Callable[[], object]) -> None:
        code = 0
        try:
            main()
        except (InputError, RunError) as error:
            if getattr(error.__context__, "errno", None) == errno.EADDRINUSE:
                self.tell("port_in_use")
            self.tell("error", str(error))
            code = 2 if isinstance(error, InputError) else 1
        except Exception as error:
            if not isinstance(error, OSError):
                traceback.print_exc()
            self.tell("error", describe(error))
            code = 1
        sys.stderr.flush()
        os._exit(code)  # tearing down Numba and XGBoost would take longer than a short replay

    def _listen(self) -> None:
        while self._in.read(1):
            self.stopping = True
        self._leave()

    def _leave(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(0)
