"""Plain TCP and UDP sockets for equipment that does not speak ZeroMQ. None of them ever waits."""

import socket
from contextlib import suppress

from ....pipeline.addresses import host_and_port
from ....pipeline.errors import InputError, describe

MAX_CLIENTS = 64


class Outlet:
    """`udp://host:port` sends datagrams there. `tcp://host:port` listens for clients."""

    def __init__(self, url: str) -> None:
        scheme, _, address = url.partition("://")
        if scheme not in ("tcp", "udp"):
            raise InputError(f"{url!r} is not like udp://127.0.0.1:10110 or tcp://127.0.0.1:10110")
        self._tcp, self._clients = scheme == "tcp", list[socket.socket]()
        try:
            family, *_, self._address = socket.getaddrinfo(*host_and_port(address))[0]
            if self._tcp:
                self._socket = socket.create_server(self._address, family=family)
            else:
                self._socket = socket.socket(family, socket.SOCK_DGRAM)
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
        except OSError as error:
            raise InputError(f"{url}: {describe(error)}") from None
        self._socket.setblocking(False)
        self.lost = 0

    def send(self, data: bytes) -> None:
        if not self._tcp:
            try:
                self._socket.sendto(data, self._address)
            except OSError:
                self.lost += 1
            return
        with suppress(OSError):
            while len(self._clients) < MAX_CLIENTS:
                self._clients.append(self._socket.accept()[0])
                self._clients[-1].setblocking(False)
        self._clients = [client for client in self._clients if self._served(client, data)]

    def _served(self, client: socket.socket, data: bytes) -> bool:
        """A client that has stopped reading is cut off; it can connect again."""
        with suppress(OSError):
            if client.send(data) == len(data):
                return True
        client.close()
        self.lost += 1
        return False
