"""Commands run in the test's own process, where starting Python would be most of their cost.

A replay or a run that is not refused is quicker through `support.seastare`. Its stages are then
forks, whereas from this process, which has threads, each would be a new interpreter.
"""

import io
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

from seastare.tools.cli import main


def command(*words, code=0):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
        status = main([*map(str, words)])
    assert status == code, errors.getvalue()
    return SimpleNamespace(stdout=out.getvalue(), stderr=errors.getvalue())


def refused(*words):
    """The one message of a command that exits 2."""
    lines = command(*words, code=2).stderr.splitlines()
    [message] = [line for line in lines if "Compiling" not in line]
    return message
