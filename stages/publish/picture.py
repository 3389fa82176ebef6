"""The state of a run as a subscriber needs it, kept so that one who joins late can be told."""

from collections import deque
from collections.abc import Iterable
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from ...pipeline.wire import Arrays, Message
from ..records.events import AnyEvent, ModelEvent
from ..records.published import RunState, Strip
from ..records.results import Classification, ClassifierName, Cue, Detection, TrackReport
from ..records.status import Health, Status

RECENT = 50
STRIP_BINS, STRIP_WINDOWS = 4096, 16


def strip_of(scores: NDArray[np.float32], bins: int = STRIP_BINS) -> NDArray[np.float32]:
    """The highest score in each of at most `bins` along the last axis: one cell stays visible."""
    cells = scores.shape[-1]
    if cells <= bins:
        return scores
    return np.maximum.reduceat(scores, np.arange(bins) * cells // bins, -1)


def strip_message(pulse: int, threshold: float, windows: Arrays) -> Message:
    arrays = {name: rows[-STRIP_WINDOWS:] for name, rows in windows.items()}
    arrays |= {name: strip_of(rows) for name, rows in arrays.items() if name != "pulse"}
    return Message.of(Strip(threshold), pulse, arrays)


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
        """Each classifier's latest, the range profile's first."""
        keys = ((track, classifier) for classifier in get_args(ClassifierName))
        return [self.classifications[key] for key in keys if key in self.classifications]

    def add_events(self, events: Iterable[AnyEvent]) -> None:
        for event in events:
            kept = self._model_events if isinstance(event, ModelEvent) else self._other_events
            kept.append(event)

    def add_classifications(self, classifications: Iterable[Classification]) -> None:
        for each in classifications:
            if each.track in self.tracks:
                self.classifications[each.track, each.classifier] = each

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
        )
