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

SCENARIO = "demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", dest="stop_s", type=float, default=90, metavar="S", help="of sea (90)")
    add("--speed", type=float, default=3, metavar="X", help="times real time (3)")
    add_coastline_option(parser)
    add_pipeline_options(parser)


def main(arguments: argparse.Namespace) -> None:
    arguments.hrrp_model = arguments.hrrp_model or "simulator"
    arguments.ship_model = arguments.ship_model or "simulator"
    settings, source = settings_from(arguments), source_from(arguments, SCENARIO)
    with ExitStack() as stack:
        out = Path(arguments.out or stack.enter_context(tempfile.TemporaryDirectory()))
        pipeline = Pipeline(settings, source, out, arguments.overwrite, fork=True)
        say("Simulating five targets on a sea that gets up. No model has seen a sailing ship.")
        with pipeline, Links() as links:
            endpoint = pipeline.task.endpoints["monitor"]
            address = stack.enter_context(
                web_console(endpoint, "127.0.0.1", 0, None, arguments.coastline)
            )
            with terminal_view(endpoint) as show:
                print(f"The console is at {address}", flush=True)
                subscriber = Subscriber(links, endpoint, show)
                while pipeline.supervision.supervisor.running(REFRESH_S * subscriber.ended):
                    subscriber.read(REFRESH_S / 4)
                subscriber.read(REFRESH_S)
        pipeline.outcome()
        detections = read_lines(out, "detections", Detection)
        tracks = read_lines(out, "tracks", TrackReport)
        classes = read_lines(out, "classifications", Classification)
        from ...evaluate.against_truth import truth_report

        print(summary_text(pipeline.summary))
        pulses = pipeline.summary.pulses_in
        print(truth_report(open_source(source), settings, pulses, detections, tracks, classes))
        if sys.stdin.isatty() and sys.stdout.isatty() and not pipeline.summary.interrupted:
            with suppress(KeyboardInterrupt):
                print(f"The console stays at {address} until Ctrl-C.", flush=True)
                threading.Event().wait()
