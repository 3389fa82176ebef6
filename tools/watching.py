"""Subscribing to a run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import zmq

from ..pipeline.links import Links
from ..pipeline.wire import MalformedError, Message

TOPICS = ("state", "status", "health", "detections", "tracks", "classifications", "events", "end")
REFRESH_S = 0.2
# Where the output is no terminal, the view is printed this often.
PLAIN_REFRESH_S = 10.0


class Subscriber:
    """`take` gets each message. The range strip is made only for those who want `pictures`."""

    def __init__(
        self, links: Links, endpoint: str, take: Callable[[Message], object], pictures: bool = True
    ) -> None:
        self._link, self._take = links.connect(zmq.SUB, endpoint, 1000, "publish"), take
        for topic in (*TOPICS, *["strip"] * pictures)[::-1]:  # the state last, so nothing is missed
            self._link.socket.subscribe(topic)
        self.ended = False

    def read(self, timeout_s: float) -> bool:
        """Take what comes within that time. Returns whether anything did."""
        deadline, heard = time.monotonic() + timeout_s, False
        while not self.ended and (left_s := deadline - time.monotonic()) > 0:
            with suppress(MalformedError):
                if message := self._link.receive(left_s):
                    self._take(message)
                    self.ended, heard = message.topic == "end", True
        return heard


@contextmanager
def terminal_view() -> Iterator[Callable[[Message], None]]:
    """Yields the function that feeds it."""
    from rich.console import Console
    from rich.live import Live

    from .terminal import TerminalView

    console = Console()
    view, printed = TerminalView(console), time.monotonic()

    def take(message: Message) -> None:
        nonlocal printed
        view.take(message)
        if not console.is_terminal and time.monotonic() - printed > PLAIN_REFRESH_S:
            printed = time.monotonic()
            console.print(view, "")

    # It redraws by the clock, so that silence shows too.
    with Live(view, console=console, refresh_per_second=1 / REFRESH_S):
        yield take
    console.line(not console.is_terminal)
