"""ZeroMQ CURVE keys. Every public key in the folder is allowed; a host needs only its secrets."""

import ipaddress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import zmq
import zmq.auth

from .errors import InputError


def is_local(endpoint: str) -> bool:
    """Whether nothing sent there can leave this machine."""
    if not endpoint.startswith("tcp://"):
        return endpoint.startswith(("ipc://", "inproc://")) or "://" not in endpoint
    try:
        host = urlsplit(endpoint).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def make_keys(folder: Path, names: list[str]) -> list[str]:
    """Returns the names that were made. A key is kept if either of its files exists."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    taken = {path.name for path in folder.iterdir()}
    wanted = dict.fromkeys(names)
    made = [name for name in wanted if not taken & {f"{name}.key", f"{name}.key_secret"}]
    for name in made:
        (folder / f"{name}.key_secret").touch(0o600, exist_ok=False)
        zmq.auth.create_certificates(folder, name)
    return made


class Keys:
    """The keys as seen by `name`, whose secret key must be in the folder."""

    def __init__(self, folder: str | Path, name: str) -> None:
        self._folder = Path(folder)
        self._public, self._secret = self._load(f"{name}.key_secret")
        self._authenticator: Any = None

    def serve(self, socket: zmq.Socket) -> None:
        if self._authenticator is None:
            from zmq.auth.thread import ThreadAuthenticator

            self._authenticator = ThreadAuthenticator(socket.context)
            self._authenticator.start()
            self._authenticator.configure_curve(location=self._folder)
        socket.curve_publickey, socket.curve_secretkey = self._public, self._secret
        socket.curve_server = True

    def call(self, socket: zmq.Socket, owner: str) -> None:
        """Talk only to the holder of `owner`'s key."""
        socket.curve_publickey, socket.curve_secretkey = self._public, self._secret
        socket.curve_serverkey = self._load(f"{owner}.key")[0]

    def close(self) -> None:
        if self._authenticator is not None:
            self._authenticator.stop()

    def _load(self, name: str) -> tuple[bytes, Any]:
        try:
            return zmq.auth.load_certificate(self._folder / name)
        except (OSError, ValueError):
            raise InputError(
                f"{self._folder / name}: no such key; `seastare keys` makes them"
            ) from None
