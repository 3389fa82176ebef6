"""Network addresses as users type them."""

from urllib.parse import urlsplit

from .errors import InputError


def host_and_port(address: str) -> tuple[str, int]:
    """From `host:port`; a bare port is on this machine only."""
    try:
        parts = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        if parts.port:
            return parts.hostname or "127.0.0.1", parts.port
    except ValueError:
        pass
    raise InputError(f"{address!r} is not a port, or a host and port such as 127.0.0.1:10110")
