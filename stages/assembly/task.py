"""What every stage of a run is told."""

from importlib import import_module

import msgspec

from ...pipeline.keys import Keys
from ...pipeline.links import Links
from ...pipeline.machine import cores
from ...pipeline.stage import Parent, Stage
from ..features.layout import FEW_CELLS
from ..ingest.source import Source
from .settings import Settings

# A shard narrower than this spends too much on the cells that it shares with its neighbours.
CELLS_PER_WORKER = 256
MAX_DEFAULT_WORKERS = 16
# Sockets besides the stages' own inboxes.
EXTRA_ENDPOINTS = ("verdicts", "monitor", "commands")
# Detection goes on while these are away.
SPARE_STAGES = ("retrain", "classify")


def useful_workers(settings: Settings, cells: int | None) -> int:
    """`cells` is None for a live feed that has yet to say."""
    if cells is not None and cells < FEW_CELLS:
        return 1
    if settings.run.workers:
        return min(settings.run.workers, cells or settings.run.workers)
    wanted = -(-cells // CELLS_PER_WORKER) if cells else MAX_DEFAULT_WORKERS
    # Beyond two cores, one is left to the other stages.
    return min(wanted, max(cores() - 1, min(cores(), 2)), MAX_DEFAULT_WORKERS)


class Task(msgspec.Struct, frozen=True):
    settings: Settings
    source: Source
    workers: int
    out: str
    overwrite: bool = False
    stream_id: str = ""
    endpoints: dict[str, str] = msgspec.field(default_factory=dict)
    # The same for every process of a run on one machine; empty where its stages run alone.
    run: str = ""

    @property
    def worker_names(self) -> list[str]:
        return [f"features-{index}" for index in range(self.workers)]

    @property
    def stage_names(self) -> list[str]:
        retrain = ["retrain"] * (self.settings.retraining and not self.source.as_run)
        classify = ["classify"] * self.settings.classify.enabled
        return ["ingest", *self.worker_names, "detect", *retrain, *classify, "publish"]


class RadarStage(Stage):
    def __init__(self, name: str, task: Task, links: Links, parent: Parent) -> None:
        super().__init__(name, task.endpoints, links, parent)
        self.task = task
        if not task.source.live:
            self.pace = "busy"

    def announce_compiling(self) -> None:
        from ..numerics.jit import first_compile

        first_compile.say, first_compile.warn = self.say, self.expect_long_work


def run_stage(name: str, task: Task, parent: Parent) -> None:
    """Until its stream has drained. Each process imports only what its own stage needs."""
    package, folder = name.split("-")[0], task.settings.run.keys
    title = package.title() if package != "ingest" else "Live" if task.source.live else "Replay"
    stage = getattr(import_module(f"..{package}.stage", __package__), f"{title}Stage")
    with Links(task.stream_id, Keys(folder, name) if folder else None, task.source.live) as links:
        stage(name, task, links, parent).run()
