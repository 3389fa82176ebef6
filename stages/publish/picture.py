"""The state of a run as a subscriber needs it, kept so that one who joins late can be told."""

import math
from collections import deque
from collections.abc import Iterable
from functools import reduce
from typing import TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from ...pipeline.wire import Arrays, Message
from ..records.events import AnyEvent, ModelEvent
from ..records.published import RunState, Strip
from ..records.results import (
    Classification,
    ClassifierName,
    Cue,
    Detection,
    TrackReport,
    shown_answers,
)
from ..records.status import Health, Status
from ..records.vessels import VESSEL_KEPT_S, Vessel

RECENT = 50
STRIP_BINS, STRIP_WINDOWS = 4096, 16
# With so few cells to a bin, comparing whole arrays is quicker than a pass for each bin.
FEW_TO_A_BIN = 16
T = TypeVar("T", bound=np.generic)


def strip_of(scores: NDArray[T], bins: int = STRIP_BINS) -> NDArray[T]:
    """The highest score in each of at most `bins` along the last axis: one cell stays visible."""
    cells = scores.shape[-1]
    if cells <= bins:
        return scores
    if cells % bins == 0 and cells <= FEW_TO_A_BIN * bins:
        return reduce(np.maximum, (scores[..., n :: cells // bins] for n in range(cells // bins)))
    return np.maximum.reduceat(scores, np.arange(bins) * cells // bins, -1)


def margins_of(windows: Arrays, threshold: float, status: Status) -> NDArray[np.float32]:
    """Each score less the threshold that applied to it; -inf where a cell was not tested."""
    margins = windows["score"] - windows.get("threshold", np.float32(threshold))
    for near, far in status.masks:
        margins[:, max(math.floor(near + 0.5), 0) : max(math.ceil(far + 0.5), 0)] = -np.inf
    return margins


def strip_message(results: Message, threshold: float, margins: NDArray[np.float32]) -> Message:
    windows = results.arrays
    pictures = {"score": windows["score"], "amplitude": windows["amplitude"], "margin": margins}
    arrays = {name: strip_of(rows[-STRIP_WINDOWS:]) for name, rows in pictures.items()}
    arrays["pulse"] = windows["pulse"][-STRIP_WINDOWS:]
    if "bearing_deg" in windows:
        arrays["bearing_deg"] = windows["bearing_deg"][-STRIP_WINDOWS:]
    return Message.of(Strip(threshold), results.pulse, arrays)


def cues_of(tracks: list[TrackReport]) -> list[Cue]:
    return [
        Cue(track.track, track.time_s, track.utc, track.range_m, track.bearing_deg)
        for track in tracks
        if track.state == "confirmed"
    ]


class Picture:
    """Built from published records, by the publisher and by each monitor alike."""

    def __init__(self) -> None:
        self.status = Status()
        self.health: dict[str, Health] = {}
        self.tracks: dict[int, TrackReport] = {}
        self.classifications: dict[tuple[int, ClassifierName], Classification] = {}
        self.vessels: dict[int, Vessel] = {}
        self.detections: deque[Detection] = deque(maxlen=RECENT)
        # The model's events are kept apart, so that a spate of others cannot push them out.
        self._model_events: deque[AnyEvent] = deque(maxlen=RECENT)
        self._other_events: deque[AnyEvent] = deque(maxlen=RECENT)

    @classmethod
    def of(cls, state: RunState) -> "Picture":
        picture = cls()
        picture.status = state.status
        picture.health = state.health
        picture.add_tracks(state.tracks)
        picture.add_classifications(state.classifications)
        picture.detections.extend(state.detections)
        picture.add_events(state.events)
        return picture

    @property
    def events(self) -> list[AnyEvent]:
        return sorted((*self._model_events, *self._other_events), key=lambda event: event.time_s)

    def answers(self, track: int) -> list[Classification]:
        """The latest that are for an operator."""
        keys = ((track, classifier) for classifier in get_args(ClassifierName))
        latest = [self.classifications[key] for key in keys if key in self.classifications]
        return shown_answers(latest)

    def add_events(self, events: Iterable[AnyEvent]) -> None:
        for event in events:
            kept = self._model_events if isinstance(event, ModelEvent) else self._other_events
            kept.append(event)

    def add_classifications(self, classifications: Iterable[Classification]) -> None:
        for each in classifications:
            if each.track in self.tracks:
                self.classifications[each.track, each.classifier] = each

    def add_vessels(self, vessels: Iterable[Vessel]) -> None:
        """They are kept in the order in which they were last heard."""
        for vessel in vessels:
            self.vessels.pop(vessel.mmsi, None)
            self.vessels[vessel.mmsi] = vessel
        since_s = self.status.time_s - VESSEL_KEPT_S
        while (oldest := next(iter(self.vessels.values()), None)) and oldest.time_s < since_s:
            del self.vessels[oldest.mmsi]

    def add_tracks(self, reports: Iterable[TrackReport]) -> None:
        for report in reports:
            self.tracks[report.track] = report
            if report.state == "ended":
                del self.tracks[report.track]
                for classifier in get_args(ClassifierName):
                    self.classifications.pop((report.track, classifier), None)

    def state(self, run: str, commands: str) -> RunState:
        return RunState(
            run=run,
            commands=commands,
            header=self.status.header,
            status=self.status,
            health=self.health,
            tracks=list(self.tracks.values()),
            classifications=list(self.classifications.values()),
            detections=list(self.detections),
            events=self.events,
            vessels=list(self.vessels.values()),
        )
