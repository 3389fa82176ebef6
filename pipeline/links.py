"""Sockets that carry messages."""

from collections.abc import Callable

import zmq

from .errors import InputError
from .wire import MAX_FRAME_BYTES, Message, decode, encode

# Messages that may wait at each end of a link. ZeroMQ's own 1,000 would queue gigabytes.
DEPTH = 2
LINGER_MS = 500
RECONNECT_MS = 20
PATIENCE_MS = 250


class Link:
    """One socket. `waiting` is called now and then while a send is held up."""

    def __init__(self, socket: zmq.Socket, stream: str, waiting: Callable[[], object]) -> None:
        self.socket, self._stream, self._waiting = socket, stream, waiting

    def send(self, message: Message) -> None:
        """Wait for room: this is the back-pressure."""
        while not self.offer(message):
            self._waiting()
            self.socket.poll(PATIENCE_MS, zmq.POLLOUT)

    def offer(self, message: Message) -> bool:
        """Send only if there is room now."""
        message.stream = self._stream
        try:
            self.socket.send_multipart(encode(message), zmq.NOBLOCK, copy=False)
        except zmq.Again:
            return False
        return True

    @property
    def has_room(self) -> bool:
        return bool(self.socket.poll(0, zmq.POLLOUT))

    def receive(self, timeout_s: float = 0) -> Message | None:
        """Raises MalformedError for frames that are no message."""
        if timeout_s and not self.socket.poll(round(timeout_s * 1000)):
            return None
        try:
            return decode(self.socket.recv_multipart(zmq.NOBLOCK, copy=False))
        except zmq.Again:
            return None


class Links:
    """A process's sockets. Messages sent through them carry the id `stream`."""

    def __init__(self, stream: str = "") -> None:
        self._context, self._stream = zmq.Context(), stream
        self._sockets: list[zmq.Socket] = []
        self.waiting: Callable[[], object] = lambda: None

    def bind(self, kind: int, endpoint: str, depth: int = DEPTH) -> Link:
        return self._open(kind, endpoint, depth, bind=True)

    def connect(self, kind: int, endpoint: str, depth: int = DEPTH) -> Link:
        return self._open(kind, endpoint, depth, bind=False)

    def close(self) -> None:
        self._context.destroy()

    def __enter__(self) -> "Links":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _open(self, kind: int, endpoint: str, depth: int, bind: bool) -> Link:
        socket = self._context.socket(kind)
        self._sockets.append(socket)
        socket.hwm, socket.linger, socket.reconnect_ivl = depth, LINGER_MS, RECONNECT_MS
        socket.maxmsgsize = MAX_FRAME_BYTES
        try:
            (socket.bind if bind else socket.connect)(endpoint)
        except zmq.ZMQError as error:
            raise InputError(
                f"cannot {'listen on' if bind else 'connect to'} {endpoint}:"
                f" {zmq.strerror(error.errno or 0)}."
                " An endpoint looks like tcp://127.0.0.1:5600 or ipc:///tmp/radar"
            ) from None
        if kind == zmq.SUB:
            socket.linger = 0
        return Link(socket, self._stream, lambda: self.waiting())
