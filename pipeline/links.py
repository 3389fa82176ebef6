"""Sockets that carry messages."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from socket import gethostbyname

import zmq

from .errors import InputError
from .keys import Keys, is_local
from .wire import MAX_FRAME_BYTES, Message, decode, encode

# Messages that may wait at each end of a link. ZeroMQ's own 1,000 would queue gigabytes.
DEPTH = 2
LINGER_MS = 500
RECONNECT_MS = 20
PATIENCE_MS = 250
# A peer that has vanished is probed after this long, and given up after as many probes of a second.
KEEPALIVE_S = 5


class Link:
    """One socket, of those in `links`."""

    def __init__(self, socket: zmq.Socket, links: "Links") -> None:
        self.socket, self._links = socket, links

    def send(self, message: Message) -> None:
        """Wait for room: this is the back-pressure."""
        while not self.offer(message):
            self.waiting()
            self.socket.poll(PATIENCE_MS, zmq.POLLOUT)

    def waiting(self) -> None:
        self._links.waiting()

    def offer(self, message: Message) -> bool:
        """Send only if there is room now."""
        message.stream = self._links.stream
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
    """A process's sockets. Messages sent through them carry the id `stream`.

    With `keys`, every TCP link uses CURVE. Without, none may leave this machine.
    `waiting` is called now and then while a send is held up.
    A `live` link that is cut loses what was in flight and connects afresh, where TCP alone would
    take minutes to try again.
    """

    def __init__(self, stream: str = "", keys: Keys | None = None, live: bool = False) -> None:
        self._context, self._keys, self.stream, self._live = zmq.Context(), keys, stream, live
        self._sockets: list[zmq.Socket] = []
        self.waiting: Callable[[], object] = lambda: None

    def bind(self, kind: int, endpoint: str, depth: int = DEPTH) -> Link:
        socket = self._socket(kind, depth, endpoint)
        if keys := self._keys_for(endpoint):
            keys.serve(socket)
        with _explained("listen on", endpoint):
            socket.bind(_by_address(endpoint))
        return Link(socket, self)

    def connect(self, kind: int, endpoint: str, depth: int = DEPTH, owner: str = "") -> Link:
        """`owner` names the key of whoever listens there."""
        socket = self._socket(kind, depth, endpoint)
        if keys := self._keys_for(endpoint):
            keys.call(socket, owner)
        with _explained("connect to", endpoint):
            socket.connect(endpoint)
        return Link(socket, self)

    def connect_plain(self, kind: int, endpoint: str, depth: int, reconnect_ms: int) -> zmq.Socket:
        """For receiving from a peer that cannot use keys, wherever it is."""
        socket = self._socket(kind, depth, endpoint)
        socket.reconnect_ivl = reconnect_ms
        with _explained("connect to", endpoint):
            socket.connect(endpoint)
        return socket

    def close(self) -> None:
        for socket in self._sockets:
            socket.close()
        if self._keys:
            self._keys.close()
        self._context.destroy(linger=0)

    def __enter__(self) -> "Links":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _socket(self, kind: int, depth: int, endpoint: str) -> zmq.Socket:
        socket = self._context.socket(kind)
        self._sockets.append(socket)
        socket.hwm, socket.reconnect_ivl, socket.maxmsgsize = depth, RECONNECT_MS, MAX_FRAME_BYTES
        socket.linger = 0 if kind in (zmq.SUB, zmq.PULL) else LINGER_MS
        socket.tcp_keepalive, socket.tcp_keepalive_idle = True, KEEPALIVE_S
        socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 1, KEEPALIVE_S
        # Without this, ZeroMQ accepts an IPv6 address to connect to, and never reaches it.
        socket.ipv6 = endpoint.startswith("tcp://") and endpoint.count(":") > 2
        if self._live:
            socket.tcp_maxrt, socket.connect_timeout = 1000 * KEEPALIVE_S, 1000
        return socket

    def _keys_for(self, endpoint: str) -> Keys | None:
        if self._keys is None and not is_local(endpoint):
            raise InputError(
                f"{endpoint} is not on this machine alone, so it needs keys: make them with"
                " `seastare keys DIR`, and give --keys DIR"
            )
        return self._keys if endpoint.startswith("tcp://") else None


def _by_address(endpoint: str) -> str:
    """ZeroMQ can connect to a host's name, but listen only on its address."""
    host, _, port = endpoint.removeprefix("tcp://").rpartition(":")
    named = endpoint.startswith("tcp://") and host[:1].isalpha()
    return f"tcp://{gethostbyname(host)}:{port}" if named else endpoint


@contextmanager
def _explained(action: str, endpoint: str) -> Iterator[None]:
    try:
        yield
    except (zmq.ZMQError, OSError) as error:
        message = f"cannot {action} {endpoint}: {str(error.strerror).split(' (addr')[0]}"
        if error.errno != errno.EADDRINUSE:
            message += ". An endpoint looks like tcp://127.0.0.1:5600 or ipc:///tmp/radar"
        raise InputError(message) from None
