"""The loop that every stage runs.

Each stage binds one inbox, named after it, and connects to the inboxes of those it sends to.
A `hello` goes down the chain and comes back as `ready` before any pulse is read. An `end` follows
the last pulse, and the last stage answers with `exit`, so that none leaves with data in flight.
The source repeats each until it is answered, so a stage that was restarted misses neither.
"""

import os
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import zmq

from .lending.loans import Borrower
from .links import DEPTH, Link, Links
from .wire import Body, MalformedError, Message

HEALTH_S = 0.5
# Every stage reports its health to this one.
LAST_STAGE = "publish"
B = TypeVar("B", bound=Body)


class Parent(Protocol):
    """The supervisor, as its stage sees it. `cause` is why the stage was restarted."""

    stopping: bool
    cause: str | None

    def tell(self, kind: str, value: Any = None) -> None: ...


class Wiring(NamedTuple):
    """A stage's place in its run. `endpoints` are where each stage listens, by name."""

    name: str
    endpoints: dict[str, str]
    links: Links
    parent: Parent
    live: bool


class StageLoad(Body):
    """What every stage reports of itself. `delay_s` is from ingest to the end of its own work."""

    topic: ClassVar[str] = "health"

    stage: str
    pid: int
    started: float
    cause: str | None
    busy: bool
    pulses: int
    malformed: int
    pulses_per_s: float
    load: float
    delay_s: float | None = None


class Exit(Body):
    topic: ClassVar[str] = "exit"


class Stage:
    """A subclass names the bodies that it takes, each with its method, in calls to `handle`."""

    def __init__(self, wiring: Wiring) -> None:
        self.name, self.endpoints, self.links, self.parent, self.live = wiring
        self.started = time.time()
        self.finished = False
        self.pulses = 0
        self.malformed = 0
        self._busy = False
        self._thread = threading.current_thread()
        self._pulses_per_s = 0.0
        self._load = 0.0
        self._delay_s: float | None = None
        self._checked = (time.monotonic() - HEALTH_S, time.process_time(), 0)
        self._poller = zmq.Poller()
        self._readers: dict[Any, Callable[[], object]] = {}
        self._handlers: dict[str, tuple[type[Body], Callable[[Any, Message], object]]] = {}
        self._borrower = Borrower()
        self._health = self.outbox(LAST_STAGE)
        self._health.socket.linger = 0
        self.links.waiting = self.report_health
        inbox = self.links.bind(zmq.PULL, self.endpoints[self.name])
        self.watch(inbox.socket, lambda: self._read(inbox))
        self.handle(Exit, self._exit)

    def handle(self, kind: type[B], handler: Callable[[B, Message], object]) -> None:
        """Give each message on the topic of `kind` to `handler`, with its body checked."""
        self._handlers[kind.topic] = kind, handler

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

    def warn(self, text: str) -> None:
        self.parent.tell("warning", text)

    def expect_long_work(self) -> None:
        """Until the next report of health, silence is no sign of a hang."""
        self.parent.tell("busy")
        # A socket is for one thread alone.
        if not self._busy and threading.current_thread() is self._thread:
            self._busy = True
            self._health.offer(Message.of(self._own_load()))

    def note_delay(self, received_s: float) -> float:
        """How long ago ingest received what this stage has just finished with."""
        self._delay_s = round(time.time() - received_s, 5)
        return self._delay_s

    def tick(self) -> float:
        """Do work that no message asked for. Returns the seconds until there may be more."""
        return HEALTH_S

    def health(self, load: StageLoad) -> StageLoad:
        """A subclass adds what only it has to tell."""
        return load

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
        self._pulses_per_s = round((self.pulses - pulses) / (now - then), 1)
        self._load = round((self._checked[1] - cpu_s) / (now - then), 3)
        # In a replay any step may rightly take minutes, as in reading a file.
        self.parent.tell("alive" if self.live else "busy")
        self._health.offer(Message.of(self.health(self._own_load())))

    def _own_load(self) -> StageLoad:
        return StageLoad(
            stage=self.name,
            pid=os.getpid(),
            started=self.started,
            cause=self.parent.cause,
            busy=self._busy,
            pulses=self.pulses,
            malformed=self.malformed,
            pulses_per_s=self._pulses_per_s,
            load=self._load,
            delay_s=self._delay_s,
        )

    def _exit(self, body: Exit, message: Message) -> None:
        self.finished = True

    def _read(self, inbox: Link) -> None:
        try:
            if (message := inbox.receive()) is None:
                return
            self._borrower.take(message)
            if message.topic not in self._handlers:
                raise MalformedError(f"nothing here takes the topic {message.topic}")
            kind, handler = self._handlers[message.topic]
            body = message.read(kind)
        except MalformedError:
            self.malformed += 1
            return
        if message.topic == "hello":
            self.links.stream = message.stream
        handler(body, message)
