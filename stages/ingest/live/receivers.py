"""The receiving end of a live feed. Each kind hands on `pulses` and `end` messages."""

from collections.abc import Callable, Iterable
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from ....pipeline.stage import Stage
from ....pipeline.wire import MalformedError, Message
from ...records.stream import Block
from ..source import Source
from .gnuradio import Aligner

# Messages that may wait unread: as many as fit in FEED_BYTES, within these bounds. Over ipc, ZeroMQ
# discards a source's last messages if it closes while there is no room for them.
FEED_BYTES, FEED_DEPTHS = 128 << 20, (16, 4096)
# Messages read at a time, so that junk cannot crowd out pulses.
BATCH = 64
# A source's last messages must be read before a new connection can add to them.
RAW_RECONNECT_MS = 200
Take = Callable[[Message], object]
Complain = Callable[[str], object]


class NativeReceiver:
    def __init__(self, stage: Stage, source: Source, take: Take, complain: Complain) -> None:
        self._stage, self._take, self._complain = stage, take, complain
        self._link = stage.links.connect(zmq.PULL, source.location, FEED_DEPTHS[1], owner="radar")
        self._largest = 0
        stage.watch(self._link.socket, self._read)

    def close(self) -> None:
        self._stage.unwatch(self._link.socket)
        self._link.socket.close()

    def _read(self) -> None:
        for _ in range(BATCH):
            try:
                if message := self._link.receive():
                    self._fit_depth(sum(array.nbytes for array in message.arrays.values()))
                    self._take(message)
                return
            except MalformedError as error:
                self._complain(f"{error}. For bare samples, give --raw")

    def _fit_depth(self, size: int) -> None:
        if size > self._largest:
            self._largest, (fewest, most) = size, FEED_DEPTHS
            self._link.socket.rcvhwm = min(max(FEED_BYTES // size, fewest), most)


class RawReceiver:
    """Connects as both SUB and PULL, and keeps whichever the sink answers."""

    def __init__(
        self, stage: Stage, source: Source, take: Take, complain: Complain, resumed: bool
    ) -> None:
        self._stage, self._take, self._complain, self._cells = (
            stage,
            take,
            complain,
            source.raw_stream().cells,
        )
        self._aligner: Aligner | None = None
        self._resumed = resumed
        self._watched: list[Any] = []
        for kind in (zmq.SUB, zmq.PULL):
            # GNU Radio's sinks cannot use keys.
            socket = stage.links.connect_plain(kind, source.location, 1000, RAW_RECONNECT_MS)
            if kind == zmq.SUB:
                socket.subscribe(b"")
            self._watch(socket, lambda socket=socket: self._read(socket))

    def close(self) -> None:
        for socket in self._watched:
            self._stage.unwatch(socket)
        if self._aligner:
            self._hand_on(self._aligner, self._aligner.flush())

    def _watch(self, socket: Any, read: Callable[[], object]) -> None:
        self._watched.append(socket)
        self._stage.watch(socket, read)

    def _keep(self, socket: Any) -> Aligner:
        [other] = [each for each in self._watched if each is not socket]
        self._watched.remove(other)
        self._stage.unwatch(other)
        other.close(0)
        monitor = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._watch(monitor, lambda: self._disconnected(socket, monitor))
        aligner = Aligner(self._cells, lossy=socket.type == zmq.SUB)
        if self._resumed:
            aligner.disconnected()
        return aligner

    def _disconnected(self, socket: Any, monitor: Any) -> None:
        assert self._aligner is not None
        recv_monitor_message(monitor)
        while socket.poll(0):
            self._read(socket)
        self._aligner.disconnected()

    def _read(self, socket: Any) -> None:
        if not socket.poll(0):
            return
        data = socket.recv_multipart(copy=False)[-1].buffer  # a key may lead
        self._aligner = aligner = self._aligner or self._keep(socket)
        self._hand_on(aligner, aligner.push(data))
        if aligner.malformed:
            aligner.malformed = 0
            self._complain("its tags cannot be read")

    def _hand_on(self, aligner: Aligner, blocks: Iterable[Block]) -> None:
        for pulse, samples in blocks:
            body, aligner.events = {"events": aligner.events}, []
            sender = f"{self._stage.started}-{aligner.restarts}"
            self._take(Message("pulses", pulse, body, {"samples": samples}, sender))
