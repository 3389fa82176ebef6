"""The `seastare` command."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from ...pipeline.errors import InputError, RunError, describe
from ..parser import Parser

COMMANDS = {
    "demo": "run the simulator, every stage and the monitor, then compare with the truth",
    "replay": "send a recording through the stages",
    "run": "process a live feed",
    "simulate": "write or serve a simulated sea, with the truth",
    "monitor": "watch a run",
    "report": "write one HTML page for a finished run",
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
    "bench": "measure speed, delay and memory on this machine",
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="seastare", description="Find small targets in sea clutter.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if argv and argv[0] == name:  # only the command that runs is imported
            module = importlib.import_module(f".commands.{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    arguments = parser.parse_args(argv or ["--help"])
    if arguments.command is None:
        from importlib.metadata import version

        print(f"seastare {version('seastare')}")
        parser.exit()
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    # NumPy's BLAS would otherwise start a thread for each core, for no work that needs one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a user's names, on a terminal that lacks them
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        return arguments.main(arguments) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, RunError, OSError) as error:
        message = describe(error) if isinstance(error, OSError) else error
        print(f"seastare: {message}", file=sys.stderr)
        bad_path = isinstance(error, OSError) and error.filename is not None
        return 2 if isinstance(error, InputError) or bad_path else 1
