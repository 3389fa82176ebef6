"""Ctrl-C and SIGTERM, which mean the same to every command."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

# The exit status of a command that was stopped before it had finished.
INTERRUPTED = 130
_BOTH = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def _handling(
    numbers: tuple[int, ...], handler: Callable[[int, FrameType | None], object]
) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only it may set handlers
        yield
        return
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def terminating_as_interrupt() -> AbstractContextManager[None]:
    """So that SIGTERM too removes half-written files and sends a feed's end marker."""
    return _handling((signal.SIGTERM,), signal.default_int_handler)


def on_interrupt(handle: Callable[[], object]) -> AbstractContextManager[None]:
    """The first Ctrl-C or SIGTERM calls `handle`; a second gives up."""

    def first(*_: object) -> None:
        for number in _BOTH:
            signal.signal(number, signal.default_int_handler)
        handle()

    return _handling(_BOTH, first)
