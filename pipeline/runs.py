"""A private folder for each run's sockets, by which a monitor finds the runs on this machine."""

import os
import tempfile
import time
from pathlib import Path

from .errors import InputError

_PREFIX = "seastare-"
FIND_S = 5.0
# A socket's path may have 103 bytes on macOS, and 107 on Linux. A run's own part takes up to 39.
_MAX_PARENT_BYTES = 64


def _parent_folder() -> Path:
    """The temporary folder, or /tmp if sockets cannot be named in that one."""
    folder = tempfile.gettempdir()
    fits = len(os.fsencode(folder)) <= _MAX_PARENT_BYTES and folder.isprintable()
    return Path(folder if fits else "/tmp")


def run_folder() -> tempfile.TemporaryDirectory[str]:
    """Only its owner can enter it, so only they can reach the sockets."""
    return tempfile.TemporaryDirectory(
        prefix=f"{_PREFIX}{os.getpid()}-", dir=_parent_folder(), ignore_cleanup_errors=True
    )


def endpoint_in(folder: Path, name: str) -> str:
    return f"ipc://{folder / name}"


def _is_live(folder: Path) -> bool:
    try:
        os.kill(int(folder.name.split("-")[1]), 0)
        return folder.stat().st_uid == os.getuid()
    except (OSError, ValueError):
        return False


def local_endpoint(name: str) -> str | None:
    """The endpoint `name` of this user's one run, if there is one."""
    folders = _parent_folder().glob(f"{_PREFIX}[0-9]*-*")
    endpoints = sorted(endpoint_in(folder, name) for folder in folders if _is_live(folder))
    if len(endpoints) > 1:
        raise InputError(f"several runs are going; name one of: {' '.join(endpoints)}")
    return endpoints[0] if endpoints else None


def wait_for_endpoint(name: str) -> str:
    """For a run that may be just starting."""
    for _ in range(round(FIND_S / 0.05)):
        if endpoint := local_endpoint(name):
            return endpoint
        time.sleep(0.05)
    raise InputError("no run is going on this machine; start one, or name an endpoint")


def _folder_of(endpoint: str) -> Path:
    return Path(endpoint.removeprefix("ipc://")).parent


def is_in_run_folder(endpoint: str) -> bool:
    name = _folder_of(endpoint).name
    return name.startswith(_PREFIX) and name[len(_PREFIX) :][:1].isdigit()


def has_gone(endpoint: str) -> bool:
    """Whether `endpoint` was in the folder of a run that is over."""
    return is_in_run_folder(endpoint) and not _is_live(_folder_of(endpoint))
