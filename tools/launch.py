"""Running the stages as processes on this machine."""

import gc
import math
import uuid
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import msgspec

from ..pipeline.errors import InputError, RunError
from ..pipeline.machine import collector_paused
from ..pipeline.ownership import Output
from ..pipeline.runs import endpoint_in, run_folder
from ..pipeline.supervision.supervisor import Supervisor
from ..pipeline.wire import Fields
from ..stages.assembly.ais_source import check_ais, with_recorded_ais
from ..stages.assembly.settings import Settings
from ..stages.assembly.task import EXTRA_ENDPOINTS, SPARE_STAGES, Task
from ..stages.features.workload import GPU_WORKERS, device_worth_trying, useful_workers
from ..stages.ingest.formats import compression_for, open_source
from ..stages.ingest.recording import Recording
from ..stages.ingest.source import Source
from ..stages.publish.files.contents import HISTORY, STATE
from ..stages.publish.files.folder import check_folder
from ..stages.publish.files.inventory import Inventory
from ..stages.publish.files.recorder import check_recording
from ..stages.publish.history.geojson import tracks_geojson
from ..stages.publish.history.reader import reading
from ..stages.publish.settings import PublishTask
from ..stages.records.commands import OrderName
from ..stages.records.status import Summary
from .notices import progress, say, warn
from .outputs import TRACKS, TRACKS_FILE
from .signals import on_interrupt


def checked_recording(source: Source, settings: Settings | None) -> Recording:
    """With `settings`, it must hold one of their windows."""
    recording = open_source(source)
    recording.require_window(
        settings.for_stream(recording.stream).features.window if settings else 1
    )
    for note in recording.contents.notes:
        say(note)
    return recording


def channels_for_run(recording: Recording, settings: Settings) -> Recording:
    """With those that the settings call for. Where the file has a choice, it says which."""
    recording = recording.with_pol(settings.pol_for(recording.source.pol))
    if len(recording.contents.pols) > 1:
        say(f"{recording.source.location}: {recording.channels.in_words()}.")
    return recording


def check_outputs(task: PublishTask) -> None:
    """A live run that follows another in its folder records under the next free name."""
    check_folder(task)
    follows = task.live and Inventory(task.out).owns(STATE)
    if task.output.record and (task.overwrite or not follows):
        check_recording(task)
    if task.output.geojson:
        if not task.output.history_mb:
            raise InputError("--geojson needs the history, which `history_mb = 0` turns off")
        _tracks_file(task.out).check()


def _tracks_file(folder: Path) -> Output:
    """Each run writes it anew, from all of the folder's history."""
    return Output(folder / TRACKS_FILE, TRACKS, overwrite=True)


def _save_tracks(folder: Path) -> None:
    with reading(folder / HISTORY) as history:
        _tracks_file(folder).write(tracks_geojson(history, -math.inf, math.inf))


def _load_for_forks(names: list[str], live: bool, until_ready: ExitStack) -> None:
    """What several stages need is loaded once, and they share its memory.

    If their kernels have first to be compiled, some of that is begun beside them.
    """
    from ..stages.features.devices import warm_up
    from ..stages.numerics.cached import load_if_cached
    from ..stages.numerics.jit import load_compiler

    load_compiler()
    if len(names) > 1:
        import_module("..stages.detect.stage", __package__)  # retrain and publish use much of it
        if not load_if_cached(warm_up):
            from ..stages.assembly.warming import compiling_ahead

            until_ready.enter_context(compiling_ahead(live))


class Stages:
    """Some of a run's stages under one supervisor, started on entry and gone on exit.

    Only our own commands `fork` their stages, which would inherit the state of a user's program.
    """

    def __init__(
        self, task: Task, names: list[str], pulses: int | None = None, fork: bool = False
    ) -> None:
        self.task, self._names, self.pulses = task, names, pulses
        self._fork = fork
        # The summary as it was written, once the last stage has sent it.
        self.summary_fields: Fields = {}
        self.pulses_in = 0
        self._restarted: dict[str, str] = {}
        self._said: set[str] = set()
        self._until_ready = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder, live = self._make_folder(stack), self.task.source.live
            if self._fork:
                with collector_paused():
                    _load_for_forks(self._names, live, stack.enter_context(self._until_ready))
                    gc.freeze()  # or the next collection would look through all of that
            self.supervisor = Supervisor(
                "seastare.stages",
                self._names,
                self.task,
                folder,
                self._hear,
                live,
                SPARE_STAGES,
                alone=len(self._names) == 1,
                fork=self._fork,
            )
            stack.callback(self.supervisor.close)
            stack.enter_context(on_interrupt(self.supervisor.stop))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def wait_until_ready(self) -> None:
        while not self.supervisor.ready and self.supervisor.running(0.5):
            pass

    def wait(self) -> Summary | None:
        """Until the stream has drained."""
        with progress(Path(self.task.source.location).name, self.pulses) as advance:
            shown = 0
            while self.supervisor.running(0.5):
                advance(self.pulses_in - shown)
                shown = self.pulses_in
        return self.outcome()

    def outcome(self) -> Summary | None:
        """Once the stream has drained: the summary, if publish ran here. A failed part raises."""
        failed = self.summary_fields.pop("failed", {})
        summary = msgspec.convert(self.summary_fields, Summary) if self.summary_fields else None
        restarted = [*self._restarted, *(summary.restarts if summary else ())]
        if "classify" in restarted and not self.task.source.live:
            failed["the classify stage"] = "some classifications are missing, but no detection is"
        if failed:
            raise RunError("; ".join(f"{what} failed: {cause}" for what, cause in failed.items()))
        if summary and summary.header and self.task.settings.output.geojson:
            _save_tracks(self.task.publishing.out)
        return summary

    def _hear(self, kind: str, value: Any) -> None:
        if kind == "notice" and value not in self._said:
            self._said.add(value)
            say(value)
        elif kind == "warning":
            warn(value)
        elif kind == "ready":
            self._until_ready.close()
        elif kind == "progress":
            self.pulses_in = value
        elif kind == "summary":
            self.summary_fields = value
        elif kind == "restart":
            self._restarted[value[0]] = value[1]
            warn(f"Restarting the {value[0]} stage: {value[1]}.")

    def _make_folder(self, stack: ExitStack) -> Path | None:
        """For the sockets, where the task does not say where they are."""
        return None


class Pipeline(Stages):
    """All the stages of one run, on this machine."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        out: str | Path,
        overwrite: bool = False,
        typed: tuple[OrderName, ...] = (),
        fork: bool = False,
    ) -> None:
        """Bad input is refused here, before any process starts."""
        if not source.live:
            settings = with_recorded_ais(settings, source)
        task = Task(settings, source, 1, str(out), overwrite, typed=typed)
        check_outputs(task.publishing)
        cells = pulses = None
        has_cpu_features = bool(settings.features.plugins)
        if not source.live:
            recording = channels_for_run(checked_recording(source, settings), settings)
            settings.track.check(recording.stream)
            settings.output.check(recording.stream)
            check_ais(settings.ais, source, recording)
            if settings.classify.enabled:
                from ..stages.classify.checks import check_models

                check_models(settings.classify, recording.stream)
            cells, pulses = recording.stream.cells, recording.pulses
            has_cpu_features |= bool(recording.stream.channels)
        else:
            check_ais(settings.ais, source, None)
            compression = compression_for(source)
            if source.raw:
                stream = compression.header(source.raw_stream())
                settings.output.check(stream)
                cells = stream.cells
        workers = useful_workers(settings.run.workers, cells)
        device = device_worth_trying(settings.run.device, workers, cells, pulses)
        if device == "cuda" and not has_cpu_features:
            workers = min(workers, settings.run.workers or GPU_WORKERS)
        task = msgspec.structs.replace(task, workers=workers, device=device)
        super().__init__(task, task.stage_names, pulses, fork)

    def wait(self) -> Summary:
        super().wait()
        return self.summary

    @property
    def summary(self) -> Summary:
        """Once the stream has drained."""
        if not self.summary_fields:
            raise RunError("the run ended without a summary")
        return msgspec.convert(self.summary_fields, Summary)

    def _make_folder(self, stack: ExitStack) -> Path:
        folder, run = Path(stack.enter_context(run_folder())), uuid.uuid4().hex
        endpoints = {name: endpoint_in(folder, name) for name in (*self._names, *EXTRA_ENDPOINTS)}
        self.task = msgspec.structs.replace(self.task, endpoints=endpoints, run=run)
        return folder


def summary_text(summary: Summary) -> str:
    lines = [
        f"{summary.pulses_processed:,} of {summary.pulses_in:,} pulses processed"
        f" ({summary.pulses_dropped:,} dropped, {summary.pulses_rejected:,} rejected)"
        + ("; interrupted." if summary.interrupted else "."),
        f"{summary.detections:,} detections in {summary.windows_tested:,} windows;"
        f" confirmed tracks: {summary.tracks_confirmed:,}.",
    ]
    if summary.measured_pfa_interval:
        low, high = summary.measured_pfa_interval
        lines.append(
            f"Pfa set to {summary.pfa:g}; {summary.measured_pfa:.2g} measured"
            f" (95%: {low:.2g} to {high:.2g}) on the latest {summary.measured_windows:,} windows"
            " that were taken for clutter."
        )
    if ais := summary.ais:
        lines.append(
            f"AIS: {ais.sentences:,} sentences, of which {ais.bad_sentences:,} were bad;"
            f" tracks matched: {ais.tracks_matched:,}; unmatched: {ais.tracks_unmatched:,}."
        )
        if ais.listened_s < ais.still_wait_s and "ais_silent" not in summary.faults:
            lines.append(
                f"It had been heard for {ais.listened_s:.0f} s. A moving track is marked unmatched"
                f" only after {ais.moving_wait_s:g} s, and a slow one after {ais.still_wait_s:g} s."
            )
    if summary.provisional:
        lines.append("The threshold is provisional: it was not calibrated on this clutter.")
    lines += [f"Fault {name}: {reason}." for name, reason in summary.faults.items()]
    return "\n".join(lines)
