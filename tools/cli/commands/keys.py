import argparse
import re
from pathlib import Path

from ....pipeline.errors import InputError
from ....pipeline.keys import make_keys
from ....stages.features.workload import MAX_DEFAULT_WORKERS

NAMES = ["radar", "ingest", "detect", "retrain", "classify", "publish", "operator"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="default: every stage, `radar` and `operator`")


def main(arguments: argparse.Namespace) -> None:
    names = arguments.names or [*NAMES, *(f"features-{n}" for n in range(MAX_DEFAULT_WORKERS))]
    if bad := [name for name in names if not re.fullmatch(r"[\w-]+", name)]:
        raise InputError(f"{bad[0]!r} cannot name a key: use letters, digits and hyphens")
    made = make_keys(arguments.folder, names)
    print(
        f"Made {len(made)} keys in {arguments.folder}, and kept {len(names) - len(made)}."
        " Give every host all the .key files, and only its own stages' .key_secret files."
    )
