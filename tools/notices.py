"""Notices and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


def say(text: str) -> None:
    with suppress(OSError):  # a log on a full disk must not end a run
        print(text, file=sys.stderr, flush=True)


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
