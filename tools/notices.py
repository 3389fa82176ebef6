"""Notices and progress bars, on standard error. Notices go through the logger `seastare`."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

log = logging.getLogger("seastare")


def say(text: str, level: int = logging.INFO) -> None:
    """A program that has not set up `logging` still sees every notice, as plain text."""
    for line in text.splitlines():
        if log.hasHandlers():
            log.log(level, line)
        elif level >= log.level:
            with suppress(OSError):  # a log on a full disk must not end a run
                print(line, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    """For something that has gone wrong, while the command goes on."""
    say(text, logging.WARNING)


class _StandardError(logging.Handler):
    """Looks `sys.stderr` up each time, since a progress bar puts its own there."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """For a command. A terminal gets plain text; a file or a pipe gets the UTC and level too."""
    handler, level = _StandardError(), log.level
    if not sys.stderr.isatty():
        form = "%(asctime)s.%(msecs)03dZ %(levelname)s %(message)s"
        formatter = logging.Formatter(form, "%Y-%m-%dT%H:%M:%S")
        formatter.converter = time.gmtime
        handler.setFormatter(formatter)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # a library may have given the root logger a handler of its own
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True


@contextmanager
def progress(label: str, total: float | None) -> Iterator[Callable[[float], object]]:
    """Yields a function that advances the bar. There is a bar only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
