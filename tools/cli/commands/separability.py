import argparse

import msgspec
import numpy as np

from ....pipeline.errors import InputError
from ....stages.assess.separability import measure_m
from ...option_types import cells_option, typed
from ...table_options import add_table_options, table_from

MEASURES = ("M", "N2", "LSC", "Density", "DSI")


def _measures(text: str) -> list[str]:
    names = [name.casefold() for name in MEASURES]
    return [MEASURES[names.index(part.strip())] for part in text.casefold().split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    add = parser.add_argument
    add("--label", metavar="COL", help="the classes' column: a name, or an index from 0")
    add("--target-cells", type=cells_option, metavar="CELLS", help="instead, for features")
    add(
        "--measures",
        type=typed(_measures, ",".join(MEASURES)),
        nargs="+",
        metavar="M,N2,..",
        help="(all)",
    )
    components = typed(lambda text: "bic" if text.lower() == "bic" else int(text), "8 or bic")
    add(
        "-k",
        "--k",
        type=components,
        default=1,
        metavar="K",
        help="M: Gaussians a class (1), or bic",
    )


def main(arguments: argparse.Namespace) -> None:
    table = table_from(arguments, arguments.label, arguments.target_cells)
    if table.labels is None:
        raise InputError("say what the classes are: --label COL, or --target-cells for features")
    wanted = [name for names in arguments.measures or [MEASURES] for name in names]
    found: dict[str, float] = {}
    if set(wanted) - {"M"}:
        from ....stages.assess.distances import distance_measures

        found = distance_measures(table.values, table.labels, dsi="DSI" in wanted)
    if "M" in wanted:
        found["M"] = measure_m(table.values, table.labels, arguments.k)
    measures = {name: found[name] for name in wanted}
    names, sizes = np.unique(table.labels, return_counts=True)
    classes = dict(zip(names.tolist(), sizes.tolist(), strict=True))
    rows, columns = table.values.shape
    if arguments.json:
        counts = {"rows": rows, "rows_left_out": table.left_out, "features": columns}
        print(
            msgspec.json.encode(
                measures | counts | {"classes": len(classes), "class_rows": classes}
            ).decode()
        )
    else:
        listing = ", ".join(f"{name} ({count:,})" for name, count in list(classes.items())[:12])
        print(
            f"{rows:,} rows, {columns} features, {len(classes)} classes: {listing}."
            " 0 is separable, 1 is not."
        )
        print("\n".join(f"{name:8}{value:.4f}" for name, value in measures.items()))
    if arguments.plot:
        from ..table_plots import plot_separability

        plot_separability(table, measures, arguments.plot)
