"""The stages' maths, chained in this process with no sockets. The results are a replay's."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..stages.assembly.ais_source import check_ais
from ..stages.assembly.settings import Settings
from ..stages.detect.detector import Detector
from ..stages.features.devices import choose_device
from ..stages.features.worker import Described, FeatureWorker, InFlight
from ..stages.features.workload import device_worth_trying
from ..stages.ingest.antenna.planner import WindowPlanner
from ..stages.ingest.front_end.each_channel import FrontEnds
from ..stages.ingest.recording import Recording
from ..stages.model.model import Model
from ..stages.model.pretrained import starting_model
from ..stages.records.events import AnyEvent
from ..stages.records.results import Detection, TrackReport
from ..stages.records.stream import FrontEndNote, Stream
from ..stages.records.window import columns_of
from ..stages.retrain.job import InlineRetrainer
from .notices import say

Advance = Callable[[int], object]
# The types of a detection, a track's report and an event.
D = TypeVar("D")
T = TypeVar("T")
E = TypeVar("E")


class RunResults(NamedTuple, Generic[D, T, E]):
    """A detection is a `score` over its `cell_threshold`. Both are (windows, cells).

    The other arrays are (windows,). `threshold` would give the same rate in all cells at once.
    Each window is `pulses` long, and its `bearing_deg` is NaN if that is unknown.
    """

    pulse: NDArray[np.int64]
    score: NDArray[np.float32]
    threshold: NDArray[np.float32]
    detections: list[D]
    tracks: list[T]
    events: list[E]
    model: Model
    cell_threshold: NDArray[np.float32]
    pulses: NDArray[np.int64]
    bearing_deg: NDArray[np.float32]


DetectorRun = RunResults[Detection, TrackReport, AnyEvent]


class _Heard(NamedTuple):
    """What a block tells the detector, besides its windows."""

    pulses: range
    header: Stream
    notes: list[FrontEndNote]
    too_fast: list[int]


def stacked(rows: list[Any], shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    return np.array(rows, dtype).reshape(len(rows), *shape)


def describe(
    recording: Recording,
    settings: Settings,
    advance: Advance = lambda pulses: None,
    follow: Callable[[Stream, int], object] = lambda header, pulse: None,
    hear: Callable[[list[FrontEndNote], list[int]], object] = lambda notes, too_fast: None,
) -> Iterator[Described]:
    """Each window's features, after `follow` has its block's header and `hear` its notes."""
    header = recording.stream
    own = settings.for_stream(header)
    recording.require_window(own.features.window)
    planner = WindowPlanner(own.features.window, own.hop_pulses, recording.origin)
    wanted = device_worth_trying(settings.run.device, 1, header.cells, recording.pulses)
    device = choose_device(wanted, settings.features, say)
    front_end = FrontEnds(settings.front_end)
    in_flight: InFlight[_Heard] = InFlight()

    def finished(*, wait: bool = False) -> Iterator[Described]:
        for heard, windows in in_flight.finished(wait=wait):
            follow(heard.header, heard.pulses.start)
            hear(heard.notes, heard.too_fast)
            yield from windows
            advance(len(heard.pulses))

    worker = None
    for block in recording.blocks(settings.run.block):
        before, header = header, recording.header_at(block.pulse)
        if worker is None or before.moves_to(header):
            worker = FeatureWorker(own, header, device, patches=settings.retraining)
        cleaned, notes = front_end.clean(block, header)
        pulses = range(block.pulse, block.stop)
        plan = planner.plan(pulses, header, recording.turns_in(block))
        heard = _Heard(pulses, header, notes, plan.too_fast)
        in_flight.add(heard, worker.begin(cleaned, plan.windows))
        yield from finished()
    yield from finished(wait=True)


def run_detector(
    recording: Recording, settings: Settings, advance: Advance = lambda pulses: None
) -> DetectorRun:
    recording = recording.with_pol(settings.pol_for(recording.source.pol))
    stream = recording.stream
    settings.track.check(stream)
    if settings.ais.log:
        check_ais(settings.ais, recording.source, recording)
    own = settings.for_stream(stream)
    detector = Detector(own, stream, starting_model(own, stream, say), InlineRetrainer(own))
    windows, scores, thresholds, cell_thresholds = [], [], [], []
    for window in describe(recording, settings, advance, detector.follow, detector.hear):
        windows.append(window.window)
        scores.append(detector.step(*window))
        thresholds.append(detector.swath_threshold)
        cell_thresholds.append(detector.cell_thresholds)
    detector.finish()
    findings = detector.take_findings()
    columns = columns_of(windows)
    return RunResults(
        columns["pulse"],
        stacked(scores, (stream.cells,), np.float32),
        stacked(thresholds, (), np.float32),
        findings.detections,
        findings.tracks,
        findings.events,
        detector.model,
        stacked(cell_thresholds, (stream.cells,), np.float32),
        columns["pulses"],
        columns["bearing_deg"],
    )
