"""Qualify the detector. Exits 1 if a row fails. docs/qualifying.md gives the protocol."""

import argparse
import sys
from pathlib import Path

import msgspec

from ...pipeline.errors import InputError
from ...pipeline.machine import cores
from ...pipeline.ownership import Kind, Output, head_of
from ..notices import say
from ..outputs import PICTURE
from .bounds import Row
from .report import Result, grid_plot, report_text
from .rows import ROWS
from .table import QUALIFYING_SEED, chosen_rows, qualify

RESULTS = Kind("a qualifying table", lambda path: head_of(path).startswith(b'[\n  {\n    "row": '))


def _qualify_and_report(rows: list[Row], seed: int, jobs: int, out: Path | None) -> list[Result]:
    outputs = []
    if out:
        out.mkdir(parents=True, exist_ok=True)
        outputs = [
            Output(out / "qualify.json", RESULTS, overwrite=True),
            Output(out / "qualify-grid.png", PICTURE, overwrite=True),
        ]
    for output in outputs:
        output.check()
    results = qualify(rows, seed, jobs)
    print(report_text(results))
    if outputs:
        table, picture = outputs
        table.write(msgspec.json.format(msgspec.json.encode(results)) + b"\n")
        if plot := grid_plot(results):
            picture.write(plot)
    return results


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m seastare.tools.qualify", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="rows or groups, such as prf/5khz or ship (all)")
    add("--list", action="store_true", help="name the rows, and run none")
    add("--seed", type=int, default=QUALIFYING_SEED, metavar="N", help="give one while you tune")
    add("--jobs", type=int, default=cores(), metavar="N", help="rows at once (one for each core)")
    add("--out", type=Path, metavar="DIR", help="write qualify.json and qualify-grid.png here")
    arguments = parser.parse_args(words)
    if arguments.seed < 0 or arguments.jobs < 1:
        parser.error("--seed must be 0 or more, and --jobs 1 or more")
    try:
        rows = chosen_rows(ROWS, arguments.rows)
        if arguments.list:
            print("\n".join(row.name for row in rows))
            return 0
        results = _qualify_and_report(rows, arguments.seed, arguments.jobs, arguments.out)
    except (InputError, OSError) as error:
        say(str(error))
        return 2
    return 1 if any(result.failures for result in results) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
