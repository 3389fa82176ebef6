"""A track's class from all the looks at it, and how long a track is remembered."""

import math
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..records.results import TrackReport

H = TypeVar("H")
# A living track is reported every second. Live, the report that ends one can be dropped.
FORGET_S = 60.0
# One look can rule a class out no further than this.
LEAST_PROBABILITY = 1e-6


class Fusion:
    """The means of the looks' log-probabilities, and of a `score` that says how familiar each was.

    Looks at one vessel share their errors, so they count as at most `independent`. Past
    `remembered` looks the older ones fade, so that a track that changes hands is named anew.
    """

    def __init__(self, independent: float = 1.0, remembered: float = math.inf) -> None:
        self._independent = independent
        self._remembered = remembered
        self._log_probability: NDArray[np.floating] | float = 0.0
        self.score = 0.0
        self.looks = 0

    def add(self, probability: NDArray[np.floating], score: float) -> NDArray[np.floating]:
        """Take one look. Returns each class's probability from all so far."""
        self.looks += 1
        share = 1 / min(self.looks, self._remembered)
        log_probability = np.log(probability + LEAST_PROBABILITY)
        self._log_probability += share * (log_probability - self._log_probability)
        self.score += share * (score - self.score)
        return softmax(self._log_probability * min(self.looks, self._independent))


class Histories(Generic[H]):
    """One history for each living track. `closed` is told of each as its track ends."""

    def __init__(
        self, new: Callable[[], H], closed: Callable[[int, H], object] = lambda track, history: None
    ) -> None:
        self._new = new
        self._closed = closed
        self._heard_s: dict[int, float] = {}
        self.by_track: dict[int, H] = {}

    def follow(self, reports: list[TrackReport]) -> None:
        """Take one window's reports."""
        for report in reports:
            self._heard_s[report.track] = -math.inf if report.state == "ended" else report.time_s
            if report.track not in self.by_track:
                self.by_track[report.track] = self._new()
        if reports:
            self.close_before(reports[0].time_s - FORGET_S)

    def close_before(self, time_s: float) -> None:
        for track in [track for track, heard_s in self._heard_s.items() if heard_s < time_s]:
            del self._heard_s[track]
            self._closed(track, self.by_track.pop(track))
