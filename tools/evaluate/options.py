"""The options that say what an evaluation measures."""

import argparse
from pathlib import Path

from ..option_types import cells_option, integers_option, numbers_option

SCRS_DB = [-20, -15, -10, -5, 0, 5]
WINDOWS = [128, 256, 512, 1024]


def add_evaluation_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the truth (a simulation's is found by itself)").add_argument
    add("--target-cells", type=cells_option, metavar="CELLS", help="such as 6, or none")
    add(
        "--affected-cells",
        type=cells_option,
        metavar="CELLS",
        help="not clutter either (default: the guard)",
    )
    add("--truth", type=Path, metavar="CSV", help="columns: file, start, stop (seconds), cells")
    add = parser.add_argument_group("what to measure").add_argument
    add(
        "--compare",
        nargs="?",
        const="all",
        metavar="NAMES",
        help="other detectors, with your own as module:object; bare, all that are built in",
    )
    add("--protocol", choices=("held-out", "paper", "both"), help="for those (held-out)")
    add(
        "--sweep-scr",
        nargs="?",
        const=SCRS_DB,
        type=numbers_option,
        metavar="DB,..",
        help="Pd against SCR",
    )
    add(
        "--sweep-window",
        nargs="?",
        const=WINDOWS,
        type=integers_option,
        metavar="N,..",
        help="Pd against window",
    )
    add(
        "--graded",
        nargs="?",
        const=5,
        type=int,
        choices=range(1, 101),
        metavar="TIERS",
        help="grade every recording and SCR by M, in tiers (5)",
    )
    add("--skip", type=float, metavar="S", help="seconds not counted (30, or 0 with --frozen)")
