"""Orders typed at the terminal view."""

import os
import select
import shlex
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...pipeline.errors import InputError, RunError
from ...pipeline.wire import Fields
from ..parser import Parser
from .orders import add_orders, order_from

HINT = (
    "orders: pfa 1e-4 | add-zone 2700-2900 | remove-zone | add-mask | remove-mask | ack | retrain"
)


def parse_order(line: str) -> Fields:
    """As for `seastare control`; a bare range is in metres."""
    try:
        order, *words = shlex.split(line)
    except ValueError as error:
        raise InputError(str(error)) from None
    order = order.lower()
    if {"-h", "--help"} & {order, *words}:
        raise InputError(HINT)
    if order in ("mask", "zone") and words and not words[0].startswith("-"):
        words = [each for word in words for each in (f"--{order}", word)]
    add_orders(parser := Parser(prog="seastare control"))
    return order_from(parser.parse_args([order, *words]))


class Prompt:
    """`typed` is the line so far, and `answer` the reply to the last."""

    def __init__(self, send: Callable[[Fields], str]) -> None:
        self._send, self.typed, self.answer = send, "", HINT

    @contextmanager
    def listening(self) -> Iterator[None]:
        descriptor, stop = sys.stdin.fileno(), threading.Event()
        usual = termios.tcgetattr(descriptor)
        tty.setcbreak(descriptor)
        threading.Thread(target=self._read, args=(descriptor, stop), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, usual)

    def _read(self, descriptor: int, stop: threading.Event) -> None:
        while not stop.is_set():
            if select.select([descriptor], [], [], 0.1)[0]:
                if not (keys := os.read(descriptor, 256).decode(errors="ignore")):
                    return
                for key in keys.split("\x1b")[0]:
                    self._press(key)

    def _press(self, key: str) -> None:
        if key in "\b\x7f":
            self.typed = self.typed[:-1]
        elif key.isprintable():
            self.typed += key
        elif key in "\r\n" and self.typed.strip():
            line, self.typed, self.answer = self.typed, "", "waiting for the run"
            try:
                self.answer = self._send(parse_order(line))
            except (InputError, RunError) as error:
                self.answer = str(error)
