"""Starting one stage, with only the settings that are its own."""

import uuid

import msgspec

from ...pipeline.errors import InputError
from ...pipeline.keys import Keys
from ...pipeline.links import Links
from ...pipeline.machine import release_free_memory
from ...pipeline.stage import Parent, Stage, Wiring
from ..ingest.formats import recorded_run
from .task import Task


def run_stage(name: str, task: Task, parent: Parent) -> None:
    """Until its stream has drained. Each process imports only what its own stage needs."""
    folder, live = task.settings.run.keys, task.source.live
    keys = Keys(folder, name) if folder else None
    with Links(task.run or uuid.uuid4().hex, keys, live) as links:
        stage = make_stage(Wiring(name, task.endpoints, links, parent, live), task)
        release_free_memory()
        stage.run()


def make_stage(wiring: Wiring, task: Task) -> Stage:
    match wiring.name.split("-")[0]:
        case "ingest":
            return _ingest(wiring, task)
        case "features":
            return _features(wiring, task)
        case "detect":
            return _detect(wiring, task)
        case "retrain":
            from ..retrain.stage import RetrainStage

            return RetrainStage(wiring, task.settings)
        case "classify":
            from ..classify.stage import ClassifyStage

            return ClassifyStage(wiring, task.settings.classify)
        case _:
            from ..publish.stage import PublishStage

            return PublishStage(wiring, task.publishing)


def _ingest(wiring: Wiring, task: Task) -> Stage:
    from ..ingest.stage import IngestTask

    settings = task.settings
    pol = settings.pol_for(task.source.pol)
    hears_ais = bool(settings.ais.source) and not settings.ais.log
    own = IngestTask(
        source=msgspec.structs.replace(task.source, needs_clock=hears_ais, pol=pol),
        windowing=settings,
        front_end=settings.front_end,
        workers=task.worker_names,
        wanted_workers=settings.run.workers,
        block_pulses=settings.run.block,
        queue_s=settings.run.queue_s,
        records=bool(settings.output.record),
        keeps_clips=bool(settings.output.history_mb and settings.output.clips_mb),
    )
    if wiring.live:
        from ..ingest.live.stage import LiveStage

        return LiveStage(wiring, own)
    from ..ingest.replay import ReplayStage

    return ReplayStage(wiring, own)


def _features(wiring: Wiring, task: Task) -> Stage:
    from ..features.stage import FeaturesStage, FeaturesTask

    settings = task.settings
    # Other blocks and hops, or images, could make each message many times larger.
    is_small = not (settings.run.block or settings.hop or settings.classify.wants_images)
    own = FeaturesTask(
        windowing=settings,
        device=task.device or settings.run.device,
        patches=settings.retraining,
        range_profiles=settings.classify.enabled,
        forms_images=settings.classify.forms_images,
        runs_ahead=settings.retraining and is_small and not wiring.live,
    )
    return FeaturesStage(wiring, own)


def _detect(wiring: Wiring, task: Task) -> Stage:
    from ..detect.recovery.journal import Entry
    from ..detect.stage import DetectStage, DetectTask

    settings, location, journal = task.settings, task.source.location, None
    if task.source.as_run:
        try:
            journal = msgspec.convert(recorded_run(location)["journal"], list[Entry])
        except msgspec.ValidationError as error:
            raise InputError(f"{location}: its journal is damaged ({error})") from None
    own = DetectTask(
        settings=settings,
        workers=task.workers,
        retrains="retrain" in task.stage_names,
        classifies=settings.classify.enabled,
        sends_dwells=settings.classify.wants_images,
        keeps_journal=bool(settings.output.record),
        typed=task.typed,
        journal=journal,
    )
    return DetectStage(wiring, own)
