"""The stages' maths, chained in this process with no sockets. The results are a replay's."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..stages.assembly.ais_source import check_ais
from ..stages.assembly.settings import Settings
from ..stages.detect.detector import Detector
from ..stages.features.devices import choose_device, device_for
from ..stages.features.worker import Described, FeatureWorker
from ..stages.ingest.front_end.chain import FrontEnd
from ..stages.ingest.recording import Recording
from ..stages.model.model import Model
from ..stages.model.pretrained import starting_model
from ..stages.records.events import AnyEvent
from ..stages.records.results import Detection, TrackReport
from ..stages.records.stream import FrontEndNote, Stream
from ..stages.retrain.job import InlineRetrainer
from .notices import say

Advance = Callable[[int], object]


class DetectorRun(NamedTuple):
    """`score` and `cell_threshold` are (windows, cells). `pulse` and `threshold` are (windows,)."""

    pulse: NDArray[np.int64]
    score: NDArray[np.float32]
    threshold: NDArray[np.float32]
    detections: list[Detection]
    tracks: list[TrackReport]
    events: list[AnyEvent]
    model: Model
    cell_threshold: NDArray[np.float32]


def stacked(rows: list[Any], shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    return np.array(rows, dtype).reshape(len(rows), *shape)


def describe(
    recording: Recording,
    settings: Settings,
    advance: Advance = lambda pulses: None,
    follow: Callable[[Stream, int], object] = lambda header, pulse: None,
    hear: Callable[[list[FrontEndNote]], object] = lambda notes: None,
) -> Iterator[Described]:
    """Each window's features, after `follow` has its block's header and `hear` its notes."""
    header = recording.stream
    recording.require_window(settings.for_stream(header).features.window)
    device = choose_device(settings.run.device, settings.features, say)
    device = device_for(settings.run.device, device, header.cells)
    front_end = FrontEnd(settings.front_end)
    worker = None
    for block in recording.blocks(settings.run.block):
        before, header = header, recording.header_at(block.pulse)
        if worker is None or before.moves_to(header):
            windowing, origin = settings.for_stream(header), recording.origin
            worker = FeatureWorker(
                windowing, header, device, origin=origin, patches=settings.retraining
            )
        follow(header, block.pulse)
        cleaned, notes = front_end.clean(block, header)
        hear(notes)
        yield from worker.push(cleaned)
        advance(len(block.samples))


def run_detector(
    recording: Recording, settings: Settings, advance: Advance = lambda pulses: None
) -> DetectorRun:
    stream = recording.stream
    settings.track.check(stream)
    if settings.ais.log:
        check_ais(settings.ais, recording.source, recording)
    own = settings.for_stream(stream)
    detector = Detector(own, stream, starting_model(own, stream, say), InlineRetrainer(own))
    pulses, scores, thresholds, cell_thresholds = [], [], [], []
    for window in describe(recording, settings, advance, detector.follow, detector.hear):
        pulses.append(window.pulse)
        scores.append(detector.step(*window))
        thresholds.append(detector.swath_threshold)
        cell_thresholds.append(detector.cell_thresholds)
    detector.finish()
    findings = detector.take_findings()
    return DetectorRun(
        stacked(pulses, (), np.int64),
        stacked(scores, (stream.cells,), np.float32),
        stacked(thresholds, (), np.float32),
        findings.detections,
        findings.tracks,
        findings.events,
        detector.model,
        stacked(cell_thresholds, (stream.cells,), np.float32),
    )
