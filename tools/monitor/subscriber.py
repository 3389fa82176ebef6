"""Subscribing to a run."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

import zmq

from ...pipeline.errors import InputError
from ...pipeline.keys import Keys
from ...pipeline.links import Links
from ...pipeline.wire import Fields, MalformedError, Message
from .orders import send_order
from .overview import Overview

TOPICS = (
    "state",
    "status",
    "health",
    "detections",
    "tracks",
    "classifications",
    "vessels",
    "events",
    "end",
)
REFRESH_S = 0.2
# Where the output is no terminal, the view is printed this often.
PLAIN_REFRESH_S = 10.0


class Subscriber:
    """`take` gets each message. The range strip is made only for those who want `pictures`."""

    def __init__(
        self, links: Links, endpoint: str, take: Callable[[Message], object], pictures: bool = True
    ) -> None:
        self._link, self._take = links.connect(zmq.SUB, endpoint, 1000, "publish"), take
        self._extra: set[str] = set()
        topics = (*TOPICS, "strip") if pictures else TOPICS
        for topic in reversed(topics):  # the state last, so nothing is missed
            self._link.socket.subscribe(topic)
        self._has_state = False
        self.ended = False

    def want(self, topics: set[str], again: set[str] | None = None) -> None:
        """These topics besides the usual. Asking `again` for a cell brings its past once more."""
        for topic in (self._extra - topics) | (self._extra & (again or set())):
            self._link.socket.unsubscribe(topic)
        for topic in (topics - self._extra) | (topics & (again or set())):
            self._link.socket.subscribe(topic)
        self._extra = topics

    def read(self, timeout_s: float) -> bool:
        """Take what comes within that time. Returns whether anything did."""
        deadline, heard = time.monotonic() + timeout_s, False
        while not self.ended and (left_s := deadline - time.monotonic()) > 0:
            heard |= self._one(left_s)
        return heard

    def drain(self, most: int = 2000) -> None:
        """Take what has come, without waiting."""
        for _ in range(most):
            if not self._one(0):
                return

    def close(self) -> None:
        self._link.socket.close()

    def _one(self, timeout_s: float) -> bool:
        with suppress(MalformedError):
            if message := self._link.receive(timeout_s):
                self._has_state |= message.topic == "state"
                self.ended = message.topic == "end"
                if self._has_state or self.ended:  # the state sums up what slipped out before it
                    self._take(message)
                return True
        return False


def order_sender(overview: Overview, keys: Keys | None) -> Callable[[Fields], str]:
    """Sends orders to whichever run `overview` is then showing."""

    def send(order: Fields) -> str:
        if overview.commands is None or not overview.is_going:
            raise InputError("no run is going")
        return send_order(order, overview.commands, keys)

    return send


@contextmanager
def terminal_view(endpoint: str, keys: Keys | None = None) -> Iterator[Callable[[Message], None]]:
    """Yields the function that feeds it."""
    from rich.console import Console
    from rich.live import Live

    from .prompt import Prompt
    from .terminal import TerminalView

    console = Console()
    view, printed = TerminalView(console), time.monotonic()
    view.overview.expect(endpoint)
    with suppress(OSError):  # a job in the background must leave the keyboard alone
        if console.is_terminal and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp():
            view.prompt = Prompt(order_sender(view.overview, keys))

    def take(message: Message) -> None:
        nonlocal printed
        view.take(message)
        if not console.is_terminal and time.monotonic() - printed > PLAIN_REFRESH_S:
            printed = time.monotonic()
            console.print(view, "")

    # It redraws by the clock, so that silence shows too.
    with (
        view.prompt.listening() if view.prompt else nullcontext(),
        Live(view, console=console, refresh_per_second=1 / REFRESH_S),
    ):
        yield take
    console.line(not console.is_terminal)
