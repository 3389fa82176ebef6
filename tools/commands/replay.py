import argparse

from ...pipeline.errors import InputError
from ..launch import Pipeline, checked_recording, summary_text
from ..options import add_file_options, add_pipeline_options, settings_from, source_from
from ..serve import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a recording, or a simulator scenario")
    parser.add_argument("--speed", type=float, metavar="X", help="pace it at X times real time")
    parser.add_argument("--block", type=int, metavar="N", help="pulses in a message")
    parser.add_argument(
        "--bind", metavar="ENDPOINT", help="only serve it, as a feed for `seastare run`"
    )
    add_pipeline_options(parser)
    add_file_options(parser)


def main(arguments: argparse.Namespace) -> int:
    if (arguments.out is None) == (arguments.bind is None):
        raise InputError(
            "give either --out DIR for the results, or --bind ENDPOINT to serve a feed"
        )
    settings, source = settings_from(arguments), source_from(arguments, arguments.file)
    if arguments.bind:
        serve(checked_recording(source, 1), arguments.bind, source.speed or 1, settings.run.block)
        return 0
    publish = tuple(arguments.publish or ())
    with Pipeline(
        settings, source, arguments.out, arguments.overwrite, publish=publish
    ) as pipeline:
        summary = pipeline.wait()
    print(summary_text(summary))
    return 130 if summary["interrupted"] else 0
