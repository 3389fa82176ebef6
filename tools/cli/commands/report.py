import argparse

from ....pipeline.ownership import Output
from ...options import add_coastline_option, add_out_file, add_past_options
from ...outputs import REPORT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_past_options(parser)
    add_coastline_option(parser)
    add_out_file(parser, "FILE.html", required=False)


def main(arguments: argparse.Namespace) -> None:
    from ...monitor.web.report import report_page

    out = Output(arguments.out or arguments.folder / "report.html", REPORT, arguments.overwrite)
    page = report_page(
        arguments.folder, arguments.since, arguments.until, arguments.files, arguments.coastline
    )
    if (
        out.path.is_file()
        and out.path.stat().st_size == len(page)
        and out.path.read_bytes() == page
    ):
        print(f"{out.path} is up to date.")
        return
    out.write(page)
    print(f"Wrote {out.path}.")
