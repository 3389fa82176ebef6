import argparse

from ....pipeline.errors import InputError
from ....stages.records.commands import OrderName
from ...launch import Pipeline, summary_text
from ...notices import say
from ...options import add_pipeline_options, settings_from
from ...source_options import add_feed_options, source_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("endpoint", help="where the feed is served, such as tcp://127.0.0.1:5600")
    parser.add_argument(
        "--idle",
        dest="idle_s",
        type=float,
        metavar="S",
        help="end when the feed has been silent this long",
    )
    add_pipeline_options(parser)
    add_feed_options(parser)


def _typed(arguments: argparse.Namespace) -> tuple[OrderName, ...]:
    forms = "", "_cells", "_sector", "_geojson"
    given: dict[OrderName, object] = {
        "pfa": arguments.pfa,
        "masks": any(vars(arguments)[f"mask{form}"] for form in forms),
        "zones": any(vars(arguments)[f"zone{form}"] for form in forms),
    }
    return tuple(name for name, value in given.items() if value)


def main(arguments: argparse.Namespace) -> None:
    if arguments.out is None:
        raise InputError("give --out DIR for the results")
    settings = settings_from(arguments)
    source = source_from(arguments, arguments.endpoint, live=True)
    with Pipeline(
        settings, source, arguments.out, arguments.overwrite, _typed(arguments), fork=True
    ) as pipeline:
        pipeline.wait_until_ready()
        say(
            f"Ready for pulses from {source.location}."
            " `seastare monitor` shows the run; Ctrl-C ends it."
        )
        summary = pipeline.wait()
    print(summary_text(summary))
