import argparse
import math
import re
from datetime import datetime
from pathlib import Path

from ....pipeline.ownership import Output
from ...option_types import typed
from ...options import add_out_file
from ...outputs import REPORT


def _moment(text: str) -> datetime | float:
    if re.match(r"(19|2\d)\d\d(-\d\d-|\d{4}T)", text):
        return datetime.fromisoformat(text)
    if not (math.isfinite(seconds := float(text)) and 0 <= seconds < 1e9):
        raise ValueError(text)
    return seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="the --out of a run that is going, finished or killed")
    moment = typed(_moment, "2027-01-31T22:00Z, or 90 for seconds into a run that has no clock")
    for option, name, end in (("--from", "since", "start"), ("--to", "until", "end")):
        described = f"ISO 8601, in UTC unless it says; or seconds (default: the history's {end})"
        add(option, dest=name, type=moment, metavar="TIME", help=described)
    add("--files", action="store_true", help="read the result files, and not the history")
    add_out_file(parser, "FILE.html", required=False)


def main(arguments: argparse.Namespace) -> None:
    from ...monitor.web.report import report_page

    out = Output(arguments.out or arguments.folder / "report.html", REPORT, arguments.overwrite)
    page = report_page(arguments.folder, arguments.since, arguments.until, arguments.files)
    if (
        out.path.is_file()
        and out.path.stat().st_size == len(page)
        and out.path.read_bytes() == page
    ):
        print(f"{out.path} is up to date.")
        return
    out.write(page)
    print(f"Wrote {out.path}.")
