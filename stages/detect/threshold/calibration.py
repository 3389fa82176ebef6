"""The levels that follow from the clutter: for a detection, for evidence and for a track."""

import math
from collections import deque
from enum import Enum, auto

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...model.model import Model
from ...model.tail import Tail, fit_counts
from .clutter_record import SCORES, TOTALS, ClutterRecord
from .timing import Timing

# With fewer clutter windows than this, the levels stay as they were.
MIN_WINDOWS = 300
# A saved calibration is used until the record has as many windows as it had, or this many.
RESTORED_WINDOWS = 3000
# Evidence is zero at the model's neutral score, or at the score that this share of clutter passes.
HIT_SHARE = 0.05
# On simulated seas, this share of the tracker's totals is above zero, with a tail of this scale.
TOTALS_SHARE, TOTALS_SCALE = 0.03, 0.5
# The confirmation level starts this much higher, and halves that margin after so many windows.
EARLY_MARGIN, EARLY_WINDOWS = 4.0, 2000
# Targets too weak to be barred lengthen the measured tail, and must not hide the others.
MAX_RAISE = 1.4
# The median score that lifts the levels is taken over this time, and at least this many windows.
LIFT_S, LIFT_WINDOWS = 2.0, 60


class CalibrationState(Enum):
    # The levels are those that came with the model.
    FROM_MODEL = auto()
    # They were saved by an earlier detector at this place.
    RESTORED = auto()
    # They are fitted, each second, to the clutter record.
    COUNTED = auto()
    # They belong to another sea, and are lifted as the median score has been.
    LIFTED = auto()


class SavedCalibration(msgspec.Struct, frozen=True):
    tail: Tail
    totals: Tail | None
    hit_level: float


class Calibration:
    """`provisional` holds until the levels have been set on this radar's own, recent clutter."""

    def __init__(self, model: Model, timing: Timing) -> None:
        self._repeats = timing.repeats
        self._latest_scores: deque[NDArray[np.float32]] = deque(maxlen=timing.steps(LIFT_S))
        self._totals: Tail | None = None
        self.use_model(model)
        self.provisional = True

    def use_model(self, model: Model) -> None:
        self._model = model
        self.state = CalibrationState.FROM_MODEL
        self.provisional = model.origin != "stream"
        self.tail = model.tail
        self.hit_level = model.neutral
        self.lift = 0.0

    def save(self) -> SavedCalibration | None:
        """None where the model holds all that is known."""
        if self.provisional and self.tail is self._model.tail:
            return None
        return SavedCalibration(self.tail, self._totals, self.hit_level)

    def restore(self, saved: SavedCalibration, fresh: bool) -> None:
        self.state = CalibrationState.RESTORED
        self.provisional = not fresh
        self.tail = saved.tail
        self._totals = saved.totals
        self.hit_level = saved.hit_level

    def sea_changed(self) -> None:
        self.state = CalibrationState.LIFTED

    def observe(self, scores: NDArray[np.float32]) -> None:
        self._latest_scores.append(scores)

    def fit(self, record: ClutterRecord) -> bool:
        """Returns whether the record held enough."""
        if record.windows < self._windows_needed * self._repeats:
            return False
        self.state = CalibrationState.COUNTED
        self.provisional = False
        self.tail = fit_counts(record.counts[SCORES], self._model.tail.scale, self._repeats)
        self._totals = fit_counts(record.counts[TOTALS], TOTALS_SCALE, self._repeats)
        self.hit_level = max(self._model.neutral, self.tail.threshold(HIT_SHARE))
        return True

    def set_lift(self) -> None:
        self.lift = 0.0
        if self.state is CalibrationState.LIFTED:
            scores = np.concatenate(self._latest_scores)
            if len(scores) >= LIFT_WINDOWS:
                self.lift = max(float(np.median(scores)) - self.tail.threshold(0.5), 0)

    def confirmation_level(self, rate: float) -> float:
        """The tracker's total that at most a share `rate` of clutter windows reaches."""
        level = TOTALS_SCALE * math.log(TOTALS_SHARE / min(rate, TOTALS_SHARE / 10))
        if self._totals is None:
            return level + EARLY_MARGIN
        margin = EARLY_MARGIN * EARLY_WINDOWS / (EARLY_WINDOWS + self._totals.windows)
        return min(max(level, self._totals.threshold(rate)), MAX_RAISE * level) + margin

    @property
    def _windows_needed(self) -> float:
        if self.state is CalibrationState.RESTORED:
            return max(min(self.tail.windows, RESTORED_WINDOWS), MIN_WINDOWS)
        return MIN_WINDOWS
