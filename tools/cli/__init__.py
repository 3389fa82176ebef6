"""The `seastare` command."""

import argparse
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from functools import cache
from types import ModuleType

from ...pipeline.errors import InputError, RunError, describe
from ...pipeline.machine import collector_paused
from ..notices import logging_to_stderr, say
from ..parser import Parser
from ..signals import INTERRUPTED, terminating_as_interrupt
from .streams import forgiving_streams

COMMANDS = {
    "demo": "run the simulator, every stage and the monitor, then compare with the truth",
    "replay": "send a recording through the stages",
    "run": "process a live feed",
    "simulate": "write or serve a simulated sea, with the truth",
    "monitor": "watch a run",
    "report": "write one HTML page for a finished run",
    "tracks": "save a run's tracks as GeoJSON",
    "control": "tell a run to retrain, roll back, or change its Pfa or masks",
    "stage": "run one stage alone, for a pipeline spread over hosts",
    "keys": "make the keys for links between hosts",
    "info": "describe a recording",
    "features": "compute a recording's features",
    "train": "train a detector on recordings of clutter",
    "evaluate": "measure Pd and Pfa against the truth, beside other detectors",
    "regress": "compare replays with golden results",
    "separability": "measure how hard a labelled table is to separate",
    "select": "choose a table's best features, without labels",
    "hrrp": "train, prune, evaluate and use a range-profile classifier",
    "ship": "train, evaluate and use an open-set classifier of ship images",
    "warm": "compile the kernels now, so that no run has to",
    "bench": "measure speed, delay and memory on this machine",
}


@cache
def _command(name: str) -> ModuleType:
    with collector_paused():
        module = importlib.import_module(f".commands.{name}", __package__)
        gc.freeze()  # modules last until the end, so no collection need look through them
    return module


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="seastare", description="Find small targets in sea clutter.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if argv and argv[0] == name:  # only the command that runs is imported
            module = _command(name)
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    arguments = parser.parse_args(argv or ["--help"])
    if arguments.command is None:
        from importlib.metadata import version

        print(f"seastare {version('seastare')}")
        parser.exit()
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    """Every command ends here. docs/files.md lists the exit statuses."""
    # NumPy's BLAS would otherwise start a thread for each core, for no work that needs one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with forgiving_streams() as output, logging_to_stderr(), terminating_as_interrupt():
        try:
            arguments = parse(sys.argv[1:] if argv is None else argv)
            status = arguments.main(arguments) or 0
            output.flush()
            if output.error and not isinstance(output.error, BrokenPipeError):
                raise RunError(f"standard output: {describe(output.error)}")
            return status
        except KeyboardInterrupt:
            # An interrupt inside a library's `exec`, as in any dataclass, leaves CPython set to
            # end by SIGINT in place of our status. The next `exec` clears that.
            exec("")
            return INTERRUPTED
        except (InputError, RunError, OSError, UnicodeEncodeError) as error:
            return _report(error)


def _report(error: Exception) -> int:
    """A refusal is one plain line. A failure is the last entry in the log."""
    ours = isinstance(error, InputError | RunError)
    message = f"seastare: {error if ours else describe(error)}"
    bad_path = isinstance(error, OSError) and error.filename is not None
    if isinstance(error, InputError | UnicodeEncodeError) or bad_path:
        print(message, file=sys.stderr)
        return 2
    say(message, logging.ERROR)
    return 1
