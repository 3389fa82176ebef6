import argparse
from pathlib import Path

import msgspec

from ....pipeline.errors import InputError
from ....stages.assess.table import Table
from ....stages.tables.delimited import folded
from ...notices import say
from ...table_options import add_table_options, table_from
from ...tables import text_table

# The neighbour search grows as rows squared.
MAX_ROWS = 500_000
# Classes written as numbers would be ranked as the best feature.
LABEL_NAMES = {"class", "classes", "label", "labels", "target"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    add = parser.add_argument
    add("--keep", type=int, required=True, metavar="K", help="how many features to select")
    add("--neighbours", type=int, default=16, metavar="N", help="of each row in the graph (16)")
    add("--components", type=int, default=25, metavar="N", help="eigenvectors to regress (25)")


def _without_labels(table: Table, path: Path) -> Table:
    kept = []
    for index, name in enumerate(table.names):
        if folded(name) in LABEL_NAMES:
            say(f"{path}: column {name} is left out: it is named as a label.")
        else:
            kept.append(index)
    if not kept:
        raise InputError(f"{path}: no column of numbers is left")
    if len(kept) == len(table.names):
        return table
    return table._replace(
        values=table.values[:, kept],
        names=[table.names[index] for index in kept],
        columns=[table.columns[index] for index in kept],
    )


def main(arguments: argparse.Namespace) -> None:
    table = _without_labels(table_from(arguments), arguments.table)
    keep = arguments.keep
    rows, columns = table.values.shape
    if not 1 <= keep <= columns or min(arguments.neighbours, arguments.components) < 1:
        raise InputError(
            f"--keep must be from 1 to {columns}, and --neighbours and --components 1 or more"
        )
    if rows > MAX_ROWS:
        raise InputError(
            f"{arguments.table} has {rows:,} rows, and the limit is {MAX_ROWS:,}: take a sample"
        )
    from ....stages.assess.ufser import UFSER

    selector = UFSER(keep, n_neighbors=arguments.neighbours, n_components=arguments.components)
    order = selector.fit(table.values).ranking_
    names = [table.names[k] for k in order]
    scores = selector.scores_[order].tolist()
    result = {
        "selected": [table.columns[k] for k in order[:keep]],
        "names": names[:keep],
        "scores": scores[:keep],
    }
    if arguments.json:
        print(
            msgspec.json.encode(result | {"rows": rows, "rows_left_out": table.left_out}).decode()
        )
    else:
        lines = [
            [column, name, f"{score:.4f}"]
            for column, name, score in zip(*result.values(), strict=True)
        ]
        print(
            text_table(
                f"The best {keep} of {columns} features, on {rows:,} rows",
                ["column", "name", "score"],
                lines,
            )
        )
    if arguments.plot:
        from ..table_plots import plot_selection

        plot_selection(names, scores, keep, arguments.plot)
