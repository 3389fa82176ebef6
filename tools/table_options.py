"""The options of the commands that read a table."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..pipeline.errors import InputError
from ..stages.assess.table import Table, read_table
from .notices import say
from .outputs import PICTURE, output_for

Parser = argparse.ArgumentParser


def add_table_options(parser: Parser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="delimited text, or the .npz from `seastare features`")
    add(
        "--drop",
        action="extend",
        nargs="+",
        default=[],
        metavar="COL",
        help="names or indices to leave out",
    )
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where it is in doubt")
    add("--json", action="store_true")
    add("--plot", type=Path, metavar="FILE.png", help="or .svg or .pdf")
    add("--overwrite", action="store_true", help="replace an earlier picture of seastare's")


def table_from(
    arguments: argparse.Namespace,
    label: str | None = None,
    target_cells: Sequence[int] | None = None,
) -> Table:
    if plot := arguments.plot:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
        output_for(arguments, "plot", PICTURE)
    table = read_table(arguments.table, label, arguments.drop, target_cells, arguments.decimal)
    for note in table.notes:
        say(f"{arguments.table}: {note}.")
    return table
