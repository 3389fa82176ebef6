"""The two ways a command ends badly."""


class InputError(Exception):
    """Bad usage or input. The message names the cause and the fix; commands exit 2."""


class RunError(Exception):
    """A run or a check failed; commands exit 1."""
