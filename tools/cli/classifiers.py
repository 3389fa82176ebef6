"""What the commands of both classifiers share."""

import argparse
import csv
import io
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, get_args

from ...pipeline.errors import InputError
from ...pipeline.ownership import Output
from ...stages.classify.settings import Hulls
from ...stages.tables.delimited import as_text
from ..notices import say


def add_hulls(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hulls",
        choices=get_args(Hulls),
        default="plain",
        help="plain: one design a class, near bow or stern; varied: many, at all aspects;"
        " unseen: others, that no bundled model has trained on (plain)",
    )


def note_training(trained_on: str) -> None:
    if trained_on == "simulator":
        say("This model was trained on simulated vessels.")


def needing_torch(module: str) -> Any:
    """One of this package's modules that the base install cannot import."""
    try:
        return import_module(f"...{module}", __package__)
    except ImportError as error:
        raise InputError(f"this needs the extra `train` ({error})") from None


def write_answers(out: Output, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(heading)
    writer.writerows([as_text(str(value)) for value in row] for row in rows)
    out.write(text.getvalue().encode(errors="backslashreplace"))
