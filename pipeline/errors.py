"""The two ways a command ends badly."""

import os


class InputError(Exception):
    """Bad usage or input. The message names the cause and the fix; commands exit 2."""


class RunError(Exception):
    """A run or a check failed; commands exit 1."""


def require_utf8(name: str) -> None:
    """Results are JSON, which cannot hold a file's name that is in another encoding."""
    try:
        name.encode()
    except UnicodeEncodeError as error:
        raise InputError(describe(error)) from None


def describe(error: BaseException) -> str:
    if isinstance(error, UnicodeEncodeError) and error.encoding == "utf-8":
        line = error.object.split("\n")[error.object.count("\n", 0, error.start)]
        name = os.fsencode(line).decode(errors="backslashreplace")
        return f"{name}: this name is not UTF-8, so results cannot hold it. Rename it"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
