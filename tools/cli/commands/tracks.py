import argparse

from ....pipeline.config import convert
from ....pipeline.ownership import Output
from ....stages.publish.history.geojson import tracks_geojson
from ....stages.records.stream import Site
from ...monitor.past.spans import span_of
from ...option_types import site_option
from ...options import add_out_file, add_past_options
from ...outputs import TRACKS, TRACKS_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_past_options(parser)
    parser.add_argument(
        "--site", type=site_option, metavar="LAT,LON", help="the radar's, if the run had none"
    )
    add_out_file(parser, "FILE.geojson", required=False)


def main(arguments: argparse.Namespace) -> None:
    out = Output(arguments.out or arguments.folder / TRACKS_FILE, TRACKS, arguments.overwrite)
    out.check()
    limits = arguments.since, arguments.until
    site = arguments.site and convert(arguments.site, Site, "--site")
    with span_of(arguments.folder, *limits, arguments.files) as (history, _, span):
        out.write(tracks_geojson(history, *span, site))
    print(f"Wrote {out.path}.")
