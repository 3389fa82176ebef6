"""The loop that every stage runs.

Each stage binds one inbox, named after it, and connects to the inboxes of those it sends to.
A `hello` goes down the chain and comes back as `ready` before any pulse is read. An `end` follows
the last pulse, and the last stage answers with `exit`, so that none leaves with data in flight.
The source repeats each until it is answered, so a stage that was restarted misses neither.
"""

import os
import time
from collections.abc import Callable
from typing import Any, Protocol

import zmq

from .links import DEPTH, Link, Links
from .wire import MalformedError, Message

HEALTH_S = 0.5
# Every stage reports its health to this one.
LAST_STAGE = "publish"


class Parent(Protocol):
    """The supervisor, as its stage sees it. `cause` is why the stage was restarted."""

    stopping: bool
    cause: str | None

    def tell(self, kind: str, value: Any = None) -> None: ...


class Stage:
    """Subclasses handle a topic in a method named `on_<topic>`."""

    # "busy" where any step may rightly take minutes, as in reading a file.
    pace = "alive"

    def __init__(self, name: str, endpoints: dict[str, str], links: Links, parent: Parent) -> None:
        self.name, self.endpoints, self.links, self.parent = name, endpoints, links, parent
        self.finished = False
        self.pulses = self.malformed = 0
        self._poller = zmq.Poller()
        self._readers: dict[Any, Callable[[], object]] = {}
        self._health = self.outbox(LAST_STAGE)
        self._health.socket.linger = 0
        self._checked = (time.monotonic() - HEALTH_S, time.process_time(), 0)
        self.started, self._busy = time.time(), False
        self._rates = {"pulses_per_s": 0.0, "load": 0.0}
        links.waiting = self.report_health
        inbox = links.bind(zmq.PULL, endpoints[name])
        self.watch(inbox.socket, lambda: self._read(inbox))

    def outbox(self, name: str, depth: int = DEPTH, owner: str | None = None) -> Link:
        return self.links.connect(zmq.PUSH, self.endpoints[name], depth, owner or name)

    def watch(self, socket: Any, read: Callable[[], object]) -> None:
        """Call `read` whenever a ZeroMQ socket or a file descriptor has input."""
        self._readers[socket] = read
        self._poller.register(socket, zmq.POLLIN)

    def unwatch(self, socket: Any) -> None:
        del self._readers[socket]
        self._poller.unregister(socket)

    def say(self, text: str) -> None:
        self.parent.tell("notice", text)

    def expect_long_work(self) -> None:
        """Until the next report of health, silence is no sign of a hang."""
        self.parent.tell("busy")
        if not self._busy:
            self._busy = True
            self._send_health()

    def note_delay(self, received_s: float) -> float:
        """How long ago ingest received what this stage has just finished with."""
        self._rates["delay_s"] = delay_s = round(time.time() - received_s, 5)
        return delay_s

    def tick(self) -> float:
        """Do work that no message asked for. Returns the seconds until there may be more."""
        return HEALTH_S

    def health(self) -> dict[str, Any]:
        return {}

    def on_exit(self, message: Message) -> None:
        self.finished = True

    def close(self) -> None:
        pass

    def run(self) -> None:
        try:
            while not self.finished:
                self.report_health()
                wait_s = min(self.tick(), HEALTH_S / 2)
                for socket, _ in self._poller.poll(round(1000 * max(wait_s, 0))):
                    if socket in self._readers and not self.finished:
                        self._readers[socket]()
        finally:
            self.close()

    def report_health(self) -> None:
        now, (then, cpu_s, pulses) = time.monotonic(), self._checked
        if now - then < HEALTH_S:
            return
        self._checked = (now, time.process_time(), self.pulses)
        self._busy = False
        self._rates |= {
            "pulses_per_s": round((self.pulses - pulses) / (now - then), 1),
            "load": round((self._checked[1] - cpu_s) / (now - then), 3),
        }
        self.parent.tell(self.pace)
        self._send_health(self.health())

    def _send_health(self, more: dict[str, Any] | None = None) -> None:
        body = {
            "stage": self.name,
            "pid": os.getpid(),
            "started": self.started,
            "cause": self.parent.cause,
            "busy": self._busy,
            "pulses": self.pulses,
            "malformed": self.malformed,
        }
        self._health.offer(Message("health", body=body | self._rates | (more or {})))

    def _read(self, inbox: Link) -> None:
        try:
            message = inbox.receive()
        except MalformedError:
            self.malformed += 1
            return
        if message is not None:
            if message.topic == "hello":
                self.links.stream = message.stream
            if handle := getattr(self, f"on_{message.topic}", None):
                handle(message)
            else:
                self.malformed += 1
