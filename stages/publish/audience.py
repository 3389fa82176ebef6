"""The subscribers, who may miss messages, and what they are looking at."""

import re
from collections.abc import Callable
from functools import partial

import zmq

from ...pipeline.stage import Stage
from ...pipeline.wire import Message

# Messages held for each subscriber. One that falls further behind loses messages, and slows nobody.
SUBSCRIBER_DEPTH = 1000
# Of the cells and of the tracks, at most this many are looked at closely at once.
MAX_WATCHED = 16


class Audience:
    """`changed` gets each new subscription's prefix, or None when the last one to a prefix goes."""

    def __init__(
        self, stage: Stage, endpoints: list[str], changed: Callable[[bytes | None], object]
    ) -> None:
        self._outlets = [stage.links.bind(zmq.XPUB, each, SUBSCRIBER_DEPTH) for each in endpoints]
        self._wanted: set[tuple[int, bytes]] = set()
        self._changed = changed
        for index, outlet in enumerate(self._outlets):
            outlet.socket.xpub_verbose = True
            stage.watch(outlet.socket, partial(self._subscription, index))

    def wants(self, topic: str) -> bool:
        return any(topic.encode().startswith(prefix) for _, prefix in self._wanted)

    def watched(self, kind: str) -> list[int]:
        """The numbers N of the topics `kind`/N/ that are subscribed to."""
        numbers = {number_in(prefix, kind) for _, prefix in self._wanted}
        return sorted(number for number in numbers if number is not None)[:MAX_WATCHED]

    def send(self, message: Message) -> None:
        for outlet in self._outlets if self._wanted else ():
            outlet.offer(message)

    def _subscription(self, index: int) -> None:
        frame = self._outlets[index].socket.recv()
        if frame[:1] == b"\1":
            self._wanted.add((index, frame[1:]))
            self._changed(frame[1:])
        elif frame[:1] == b"\0":
            self._wanted.discard((index, frame[1:]))
            self._changed(None)


def number_in(topic: bytes | None, kind: str) -> int | None:
    found = re.fullmatch(kind.encode() + rb"/(\d{1,12})/", topic or b"")
    return int(found[1]) if found else None
