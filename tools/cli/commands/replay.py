import argparse

from msgspec.structs import replace

from ....pipeline.config import convert
from ....pipeline.errors import InputError
from ....stages.assembly.settings import Settings
from ....stages.ingest.formats import recorded_run
from ...launch import Pipeline, channels_for_run, checked_recording, summary_text
from ...options import add_pipeline_options, keys_from, settings_from
from ...signals import INTERRUPTED
from ...source_options import add_file_options, source_from
from ..serve import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a recording, or a simulator scenario")
    parser.add_argument("--speed", type=float, metavar="X", help="pace it at X times real time")
    parser.add_argument("--block", type=int, metavar="N", help="pulses in a message")
    parser.add_argument("--first-pulse", type=int, metavar="N", help="number the pulses from N")
    parser.add_argument(
        "--bind", metavar="ENDPOINT", help="only serve it, as a feed for `seastare run`"
    )
    parser.add_argument(
        "--as-run",
        action="store_true",
        help="repeat a recorded run: its settings, commands and models",
    )
    add_pipeline_options(parser)
    add_file_options(parser)


def _as_run(arguments: argparse.Namespace, given: Settings) -> Settings:
    """The recorded run's settings, but for where the results go."""
    from ....stages.detect.recovery.journal import Entry, Playback
    from ....stages.model.model import plugin_mismatches

    local = {"run": given.run, "output": given.output, "classify": given.classify, "network": None}
    plugins = given.features.plugins
    usual = replace(Settings(), features=replace(Settings().features, plugins=plugins), **local)
    if given != usual or arguments.start_s or arguments.first_pulse:
        raise InputError(
            "--as-run takes the detector's options from the recording, and starts at its start"
        )
    run = recorded_run(arguments.file)
    # A run that does not mention the front end was made without one.
    recorded = convert({"front_end": False} | run["settings"], Settings, arguments.file)
    journal = convert(run["journal"], list[Entry], f"{arguments.file}: its journal")
    model = Playback(journal).model
    if faults := plugin_mismatches(model.features.plugins, plugins):
        raise InputError(f"{arguments.file}: {faults[0]}")
    features = replace(recorded.features, plugins=plugins)  # a recording imports nothing
    return replace(recorded, model=None, features=features, **local).for_model(model)


def pipeline_for(arguments: argparse.Namespace) -> Pipeline:
    settings, source = settings_from(arguments), source_from(arguments, arguments.file)
    settings = _as_run(arguments, settings) if source.as_run else settings
    return Pipeline(settings, source, arguments.out, arguments.overwrite, fork=True)


def main(arguments: argparse.Namespace) -> int:
    if (arguments.out is None) == (arguments.bind is None):
        raise InputError(
            "give either --out DIR for the results, or --bind ENDPOINT to serve a feed"
        )
    if arguments.bind:
        source = source_from(arguments, arguments.file)
        recording, keys = checked_recording(source, None), keys_from(arguments, "radar")
        settings = settings_from(arguments)
        recording = channels_for_run(recording, settings)
        serve(recording, arguments.bind, source.speed or 1, keys, settings.run.block)
        return 0
    with pipeline_for(arguments) as pipeline:
        summary = pipeline.wait()
    print(summary_text(summary))
    return INTERRUPTED if summary.interrupted else 0
