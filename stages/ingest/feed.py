"""A live feed of pulses: sending one, and putting a received one in order."""

import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import zmq

from ...pipeline.errors import InputError
from ...pipeline.keys import Keys
from ...pipeline.links import Links
from ...pipeline.stream import Block, Stream
from ...pipeline.wire import MalformedError, Message
from .source import Source

# A paced stream is cut into blocks this long, which adds little to a detection's delay.
PACED_BLOCK_S = 0.032
# A paced feed holds this many blocks for a receiver that has stalled, and then drops like a radar.
FEED_DEPTH = 64
END_WAIT_S = 5.0


def paced_block_pulses(prf_hz: float, speed: float) -> int:
    return min(max(round(PACED_BLOCK_S * prf_hz * max(speed, 1)), 1), 1024)


class Pace:
    """Holds blocks back until their last pulse would have been received."""

    def __init__(self, prf_hz: float, speed: float | None) -> None:
        self._pulses_per_s = prf_hz * speed if speed else np.inf
        self._origin: float | None = None

    def wait_s(self, block: Block) -> float:
        if self._origin is None:
            self._origin = time.monotonic() - block.pulse / self._pulses_per_s
        return self._origin + block.stop / self._pulses_per_s - time.monotonic()


def send_feed(
    blocks: Iterable[Block],
    stream: Stream,
    endpoint: str,
    speed: float | None = 1.0,
    sending: Callable[[Block], object] = lambda block: None,
    keys: Keys | None = None,
) -> int:
    """Serve `blocks` to one `seastare run`, from when it connects. Returns the pulses dropped.

    With no `speed` it goes as fast as the receiver takes it.
    """
    with Links(uuid.uuid4().hex, keys) as links:
        link = links.bind(zmq.PUSH, endpoint, FEED_DEPTH if speed else 2)
        link.socket.poll(None, zmq.POLLOUT)
        link.socket.linger = round(1000 * END_WAIT_S)
        pace, header, dropped, stop = Pace(stream.prf_hz, speed), stream.as_dict(), 0, 0
        try:
            for block in blocks:
                time.sleep(max(pace.wait_s(block), 0))
                sending(block)
                message = Message("pulses", block.pulse, {"header": header}, {"samples": block[1]})
                if speed is None:
                    link.send(message)
                elif not link.offer(message):
                    dropped += len(block.samples)
                stop = block.stop
        finally:
            if link.socket.poll(round(1000 * END_WAIT_S), zmq.POLLOUT):
                link.offer(Message("end", stop))
    return dropped


@dataclass
class Tally:
    """What ingest alone can count. Pulses lost in any other way show as gaps."""

    first: int | None = None
    stop: int = 0
    rejected: int = 0
    duplicates: int = 0

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class Sequencer:
    """Passes on only pulses that move forward and fit the stream's first header."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.stream: Stream | None = None
        self.tally = Tally()
        self.events: list[dict[str, Any]] = []
        self._facts: Any = None
        self._sender, self._offset, self._heard = "", 0, 0.0
        self._complaint: str | None = None

    def accept(self, message: Message) -> Block | None:
        samples, facts = message.arrays.get("samples"), message.body.get("header", {})
        if samples is None or samples.ndim != 2 or samples.dtype != np.complex64:
            raise MalformedError("`samples` must be complex64, pulses by cells")
        if not samples.size or not isinstance(facts, dict):
            raise MalformedError("it has no samples, or its header is not a map")
        fault = self._check(facts | {"cells": samples.shape[1]})
        if message.stream != self._sender and self.tally.first is not None:
            self._rejoin(message)
        self._sender, self._heard = message.stream, time.monotonic()
        block = self._advance(Block(message.pulse + self._offset, samples))
        if block is not None and fault:
            self.tally.rejected += len(block.samples)
            if fault != self._complaint:
                self._note("pulses_rejected", block.pulse, fault)
        self._complaint = fault
        return None if fault else block

    def finish(self, message: Message) -> None:
        """An end marker says where the stream stopped, which shows any last pulses lost."""
        if message.stream == self._sender and self.tally.first is not None:
            self.tally.stop = max(self.tally.stop, message.pulse + self._offset)

    def _check(self, facts: dict[str, Any]) -> str | None:
        if self.stream is None:
            self.stream, self._facts = self._source.stream(facts), facts
        if facts == self._facts:
            return None
        try:
            now = self._source.stream(facts)
        except InputError as error:
            raise MalformedError(str(error)) from None
        if (now.cells, now.prf_hz) == (self.stream.cells, self.stream.prf_hz):
            return None
        return (
            f"the feed changed from {self.stream.cells} cells at {self.stream.prf_hz:g} Hz to"
            f" {now.cells} at {now.prf_hz:g} Hz; restart the run to follow it"
        )

    def _rejoin(self, message: Message) -> None:
        """A restarted source counts afresh, so its pulses go after a gap as long as its silence."""
        assert self.stream is not None
        silence = max(round((time.monotonic() - self._heard) * self.stream.prf_hz), 1)
        self._offset = self.tally.stop + silence - message.pulse
        self._note("source_restarted", self.tally.stop + silence, "the feed has a new stream id")

    def _advance(self, block: Block) -> Block | None:
        tally = self.tally
        if tally.first is None:
            tally.first = tally.stop = block.pulse
        seen = min(max(tally.stop - block.pulse, 0), len(block.samples))
        tally.duplicates += seen
        tally.stop = max(tally.stop, block.stop)
        return (
            Block(block.pulse + seen, block.samples[seen:]) if seen < len(block.samples) else None
        )

    def _note(self, event: str, pulse: int, reason: str) -> None:
        self.events = [*self.events[-15:], {"event": event, "pulse": pulse, "reason": reason}]
