import argparse
from pathlib import Path

import msgspec

from ....pipeline.errors import InputError
from ....stages.assembly.settings import load_settings
from ....stages.assembly.task import EXTRA_ENDPOINTS, Task
from ....stages.publish.files.folder import check_folder
from ...launch import Stages, summary_text
from ...notices import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", help="ingest, features-0, features-1, ..., detect, retrain, classify or publish"
    )
    parser.add_argument("--config", required=True, metavar="FILE", help="with a [network] table")
    parser.add_argument("--overwrite", action="store_true", help="publish: replace earlier results")


def _task(config: str, overwrite: bool) -> Task:
    settings = load_settings(config)
    if (network := settings.network) is None:
        raise InputError(f"{config} has no [network] table; configs/hosts/site.toml shows one")
    workers = max(sum(name.startswith("features-") for name in network.endpoints), 1)
    settings = msgspec.structs.replace(
        settings, run=msgspec.structs.replace(settings.run, workers=workers)
    )
    out = str(Path(config).parent / network.out)
    source = msgspec.structs.replace(network.source, live="://" in network.source.location)
    task = Task(settings, source, workers, out, overwrite, network.endpoints)
    needed, given = {*task.stage_names, *EXTRA_ENDPOINTS}, set(network.endpoints)
    for fault, names in (
        ("lacks", needed - given),
        ("has the unknown", given - needed - {"retrain", "classify"}),
    ):
        if names:
            raise InputError(f"{config}: [network.endpoints] {fault} {', '.join(sorted(names))}")
    return task


def main(arguments: argparse.Namespace) -> None:
    task, name = _task(arguments.config, arguments.overwrite), arguments.name
    if name not in task.stage_names:
        raise InputError(
            f"{arguments.config} has no stage {name}; it has {', '.join(task.stage_names)}"
        )
    if name == "publish":
        check_folder(task.publishing)
    with Stages(task, [name], fork=True) as stage:
        if summary := stage.wait():
            say(summary_text(summary))
