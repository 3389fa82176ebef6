"""Messages that arrive once and in order, though their receiver dies or their link is cut.

The sender numbers them and holds each until it is acknowledged. If nothing is acknowledged for a
while, it sends all that it holds again, and the receiver passes over those that it has had.
"""

import time
import uuid
from collections import deque
from itertools import islice

from .errors import RunError
from .links import Link
from .wire import Message

RESEND_S = 1.5
# Past either of these the oldest are given up, so that the sender never waits.
MAX_HELD, MAX_HELD_BYTES = 5000, 64 << 20
# A sender's name, and how many of its messages have come.
Mark = tuple[str, int]


class Sender:
    """One that is not `live` holds nothing and waits for room, and a loss fails the run."""

    def __init__(self, link: Link, live: bool) -> None:
        self._link, self._live, self.name = link, live, uuid.uuid4().hex[:12]
        self._held: deque[Message] = deque()
        self._next = self._sent = self._held_bytes = 0
        self._waiting_since = time.monotonic()

    @property
    def _oldest(self) -> int:
        return self._next - len(self._held)

    def send(self, message: Message) -> None:
        message.body["relay"] = [self.name, self._next, None, 0]
        self._next += 1
        if not self._live:
            self._link.send(message)
            return
        if not self._held:
            self._waiting_since = time.monotonic()
        self._held.append(message)
        self._held_bytes += message.array_bytes
        while len(self._held) > MAX_HELD or self._held_bytes > MAX_HELD_BYTES:
            self._release()
        self.flush()

    def acknowledged(self, mark: Mark) -> None:
        """`mark` is the receiver's."""
        name, count = mark
        while name == self.name and self._held and self._oldest < count:
            self._release()
            self._waiting_since = time.monotonic()

    def flush(self) -> bool:
        """Send what there is room for. Returns whether any is left to send."""
        if self._held and time.monotonic() - self._waiting_since > RESEND_S:
            self._sent, self._waiting_since = 0, time.monotonic()
        self._sent = max(self._sent, self._oldest)
        for message in islice(self._held, self._sent - self._oldest, None):
            message.body["relay"][2:] = self._oldest, self._next
            if not self._link.offer(message):
                return True
            self._sent += 1
        return False

    def _release(self) -> None:
        self._held_bytes -= self._held.popleft().array_bytes


class Receiver:
    """Keep its `mark` with the work that has been done."""

    def __init__(self, mark: Mark | None = None, resumed: bool = False) -> None:
        self._sent_before: int | None = None if resumed else 0
        self.mark: Mark = mark or ("", 0)
        self._only: str | None = None
        self.lost = 0

    @property
    def behind(self) -> bool:
        """Whether messages that a receiver before this one took may yet come again."""
        return self._sent_before is None or self.mark[1] < self._sent_before

    def follow(self, name: str) -> None:
        """Take nothing more from the senders before this one."""
        self._only, self._sent_before = name, 0

    def accept(self, message: Message) -> bool:
        name, number, oldest, sent = message.body["relay"]
        wanted = self.mark[1] if name == self.mark[0] else 0
        if oldest is None and number != wanted:
            raise RunError("results were lost between two stages")
        if self._only not in (None, name) or number != max(wanted, oldest or 0):
            return False
        if self._sent_before is None:
            self._sent_before = sent
        self.lost += number - wanted
        self.mark = name, number + 1
        return True
