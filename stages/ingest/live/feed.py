"""Sending pulses as a live feed."""

import time
import uuid
from collections.abc import Callable, Iterator

import numpy as np
import zmq

from ....pipeline.keys import Keys
from ....pipeline.links import Links
from ....pipeline.wire import Message
from ...records.stream import Block, Stream
from ...records.window import by_bearing
from ..recording import Recording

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


def _pieces(recording: Recording, block_pulses: int) -> Iterator[tuple[Block, Stream]]:
    """A message has one bearing, so a turn of the antenna starts another."""
    for block in recording.blocks(block_pulses):
        yield from by_bearing(block, recording.header_at(block.pulse), recording.turns_in(block))


def send_feed(
    recording: Recording,
    block_pulses: int,
    endpoint: str,
    speed: float | None = 1.0,
    sending: Callable[[Block], object] = lambda block: None,
    keys: Keys | None = None,
) -> int:
    """Serve a recording to one `seastare run`, from when it connects. Returns the pulses dropped.

    With no `speed` it goes as fast as the receiver takes it.
    """
    with Links(uuid.uuid4().hex, keys, live=bool(speed)) as links:
        link = links.bind(zmq.PUSH, endpoint, FEED_DEPTH if speed else 2)
        link.socket.poll(None, zmq.POLLOUT)
        # Opened afresh, since a start time of `now` is when the first pulse goes.
        recording = Recording(recording.source, recording.contents, recording.compression)
        pace = Pace(recording.stream.prf_hz, speed)
        dropped = stop = 0
        try:
            for block, header in _pieces(recording, block_pulses):
                time.sleep(max(pace.wait_s(block), 0))
                sending(block)
                body = {"header": header.as_dict()}
                message = Message("pulses", block.pulse, body, {"samples": block.samples})
                if speed is None:
                    link.send(message)
                elif not link.offer(message):
                    dropped += len(block.samples)
                stop = block.stop
        finally:
            if link.socket.poll(round(1000 * END_WAIT_S), zmq.POLLOUT):
                # Over ipc, ZeroMQ discards what a busy receiver has not read when its peer closes.
                hang_up = link.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
                link.offer(Message("end", stop))
                hang_up.poll(round(1000 * END_WAIT_S))
    return dropped
