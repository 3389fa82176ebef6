import argparse
from pathlib import Path

from ....pipeline.files import replacing
from ...options import add_out_file, refuse_to_overwrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the --out of a finished run")
    add_out_file(parser, "FILE.html", required=False)


def main(arguments: argparse.Namespace) -> None:
    from ...monitor.web.report import report_page

    # The folder's own report is made from its results alone, so replacing it loses nothing.
    out = arguments.out or arguments.folder / "report.html"
    refuse_to_overwrite(out, arguments.overwrite or arguments.out is None)
    page = report_page(arguments.folder)
    with replacing(out) as file:
        file.write(page)
    print(f"Wrote {out}.")
