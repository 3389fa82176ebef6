"""Standard output and error whose failure does not cut a command short."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast


class ForgivingStream:
    """After an error, as when `| head` has read enough, it keeps `error` and discards the text.

    So the command still writes its files, and its exit status is its own.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        with self._forgiving():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._forgiving():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = error


def output_has_failed() -> bool:
    """For a command that does nothing but print, and so has no reason to go on."""
    return isinstance(sys.stdout, ForgivingStream) and sys.stdout.error is not None


@contextmanager
def forgiving_streams() -> Iterator[ForgivingStream]:
    """Yields standard output."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a user's names, on a terminal that lacks them
    # A stream is None if the command was started with it closed.
    output, errors = (ForgivingStream(each or io.StringIO()) for each in (sys.stdout, sys.stderr))
    try:
        with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
            yield output
    finally:
        for stream in (output, errors):
            stream.flush()
            if stream.error:  # or Python would try its unwritten text again, and exit 120
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
