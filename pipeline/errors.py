"""The two ways a command ends badly."""


class InputError(Exception):
    """Bad usage or input. The message names the cause and the fix; commands exit 2."""


class RunError(Exception):
    """A run or a check failed; commands exit 1."""


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
