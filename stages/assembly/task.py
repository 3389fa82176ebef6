"""A whole run, as its supervisor hands it to each stage's process."""

from pathlib import Path

import msgspec

from ..ingest.formats import files_of
from ..ingest.source import Source
from ..publish.settings import PublishTask
from ..records.commands import OrderName
from .settings import Settings

# Sockets besides the stages' own inboxes.
EXTRA_ENDPOINTS = ("verdicts", "monitor", "commands")
# Detection goes on while these are away.
SPARE_STAGES = ("retrain", "classify")


class Task(msgspec.Struct, frozen=True):
    settings: Settings
    source: Source
    workers: int
    out: str
    overwrite: bool = False
    endpoints: dict[str, str] = msgspec.field(default_factory=dict)
    # The same for every process of a run on one machine; empty where its stages run alone.
    run: str = ""
    # Orders that were given on the command line, and so beat those that an earlier run saved.
    typed: tuple[OrderName, ...] = ()
    # In place of the setting, where the launcher has found that a GPU would not help.
    device: str | None = None

    @property
    def worker_names(self) -> list[str]:
        return [f"features-{index}" for index in range(self.workers)]

    @property
    def stage_names(self) -> list[str]:
        names = ["ingest", *self.worker_names, "detect"]
        if self.settings.retraining and not self.source.as_run:
            names.append("retrain")
        if self.settings.classify.enabled:
            names.append("classify")
        return [*names, "publish"]

    @property
    def publishing(self) -> PublishTask:
        settings, source = self.settings, self.source
        models = (settings.model, settings.classify.hrrp_model, settings.classify.ship_model)
        recording = [] if source.live else files_of(source.location)
        logs = [Path(settings.ais.log)] if settings.ais.log else []
        return PublishTask(
            output=settings.output,
            out=Path(self.out),
            overwrite=self.overwrite,
            live=source.live,
            scores=settings.run.scores,
            run=self.run,
            stages=self.stage_names,
            source=source.location,
            inputs=[*recording, *logs, *(Path(model) for model in models if model)],
            settings=msgspec.to_builtins(settings),
            has_ais=bool(settings.ais.source),
        )
