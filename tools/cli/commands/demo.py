import argparse
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from ....pipeline.links import Links
from ....stages.ingest.formats import open_source
from ....stages.publish.files.results import read_lines
from ....stages.records.results import Classification, Detection, TrackReport
from ...launch import Pipeline, summary_text
from ...monitor.subscriber import REFRESH_S, Subscriber, terminal_view
from ...monitor.web.server import web_console
from ...notices import say
from ...options import add_coastline_option, add_pipeline_options, settings_from
from ...source_options import source_from
from .. import harbour_demo

# The scenario that each demo simulates, and its seconds of sea.
DEMOS = {"beam": ("demo", 90.0), "harbour": ("harbour", 180.0)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "scene",
        nargs="?",
        choices=DEMOS,
        default="beam",
        help="one staring beam (the default), or a scanned harbour approach with AIS",
    )
    add("--seconds", dest="stop_s", type=float, metavar="S", help="of sea (90; harbour: 180)")
    add("--speed", type=float, default=3, metavar="X", help="times real time (3)")
    add_coastline_option(parser)
    add_pipeline_options(parser)


def main(arguments: argparse.Namespace) -> None:
    scenario, seconds = DEMOS[arguments.scene]
    if arguments.stop_s is None:
        arguments.stop_s = seconds
    is_harbour = arguments.scene == "harbour"
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        story = harbour_demo.prepare(arguments, scratch) if is_harbour else _prepare_beam(arguments)
        settings, source = settings_from(arguments), source_from(arguments, scenario)
        out = Path(arguments.out or scratch / "results")
        pipeline = Pipeline(settings, source, out, arguments.overwrite, fork=True)
        say(story)
        with pipeline, Links() as links:
            endpoint = pipeline.task.endpoints["monitor"]
            address = stack.enter_context(
                web_console(endpoint, "127.0.0.1", 0, None, arguments.coastline)
            )
            with terminal_view(endpoint) as show:
                print(f"The console is at {address}", flush=True)
                subscriber = Subscriber(links, endpoint, show)
                while pipeline.supervisor.running(REFRESH_S * subscriber.ended):
                    subscriber.read(REFRESH_S / 4)
                subscriber.read(REFRESH_S)
        pipeline.outcome()
        print(summary_text(pipeline.summary))
        print(harbour_demo.report(out) if is_harbour else _beam_report(pipeline, out))
        if sys.stdin.isatty() and sys.stdout.isatty() and not pipeline.summary.interrupted:
            with suppress(KeyboardInterrupt):
                print(f"The console stays at {address} until Ctrl-C.", flush=True)
                threading.Event().wait()


def _prepare_beam(arguments: argparse.Namespace) -> str:
    """Fill in the options that were not given. Returns what is about to be shown."""
    arguments.hrrp_model = arguments.hrrp_model or "simulator"
    arguments.ship_model = arguments.ship_model or "simulator"
    return "Simulating five targets on a sea that gets up. No model has seen a sailing ship."


def _beam_report(pipeline: Pipeline, out: Path) -> str:
    from ...evaluate.against_truth import truth_report

    return truth_report(
        open_source(pipeline.task.source),
        pipeline.task.settings,
        pipeline.summary.pulses_in,
        read_lines(out, "detections", Detection),
        read_lines(out, "tracks", TrackReport),
        read_lines(out, "classifications", Classification),
    )
