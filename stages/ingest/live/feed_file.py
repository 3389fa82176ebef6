"""A small file for each raw feed: a lock on it, and what its radio is known to have lost."""

import fcntl
import hashlib
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from ....pipeline.files import cache_folder
from .radio_clock import ClockState


def _path(endpoint: str) -> Path:
    name = endpoint.replace("//localhost:", "//127.0.0.1:")
    if name.startswith("ipc://"):
        name = str(Path(name.removeprefix("ipc://")).resolve())
    return cache_folder() / "feeds" / hashlib.sha256(ascii(name).encode()).hexdigest()[:16]


class FeedFile:
    """`claimed` is False if another run holds the feed. Only the holder writes to the file.

    `clock_state` lets a restarted ingest keep the cells where earlier overflows left them.
    A cache that cannot be written is no reason to lose the picture, so its errors pass.
    """

    def __init__(self, endpoint: str) -> None:
        self.claimed = True
        self.clock_state: ClockState | None = None
        self._file: IO[bytes] | None = None
        self._kept: tuple[int, int | None] | None = None
        with suppress(OSError, msgspec.MsgspecError):
            path = _path(endpoint)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b", buffering=0)
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self.claimed = False
            self.clock_state = msgspec.json.decode(path.read_bytes(), type=ClockState | None)

    def keep(self, state: ClockState | None, restarts: int) -> None:
        """Routine stamps, which change no count of lost samples, are not written."""
        version = restarts, state.lost if state else None
        if self._file and self.claimed and version != self._kept:
            self._kept = version
            with suppress(OSError):
                self._file.truncate(0)
                self._file.write(msgspec.json.encode(state))

    def close(self) -> None:
        if self._file:
            self._file.close()
