"""The levels that follow from the clutter: for a detection, for evidence and for a track."""

import math
from collections import deque
from enum import Enum, auto
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...model.model import Model
from ...model.tail import BINS, Tail, fit_counts
from ...track.scales import lingering
from .clutter_record import SCORES, TOTALS, ClutterRecord, Floats, Loan, Mask
from .regional_tails import (
    RegionalTails,
    cautious,
    fit_regions,
    regional_levels,
    swath_level,
    zone_excess,
)
from .regions import Regions
from .timing import Timing

# With fewer clutter windows than this, the levels stay as they were.
MIN_WINDOWS = 300
# A saved calibration is used until the record has as many windows as it had, or this many.
RESTORED_WINDOWS = 3000
# In a scan, so many windows set the levels, whether they are borrowed or still in quarantine.
POOLED_WINDOWS = 2000
# Each Doppler region may give this share of the rate, whatever the others' clutter,
LEAST_SHARE = 0.1
# once the record is long enough to expect this many false alarms.
SHARED_ALARMS = 3.0
# Evidence is zero at the model's neutral score, or at the score that this share of clutter passes.
HIT_SHARE = 0.05
# On simulated seas, this share of the tracker's totals is above zero, with a tail of this scale.
TOTALS_SHARE, TOTALS_SCALE = 0.03, 0.5
# The confirmation level starts this much higher, and halves that margin after so many windows.
EARLY_MARGIN, EARLY_WINDOWS = 4.0, 2000
# Targets too weak to be barred lengthen the measured tail, and must not hide the others.
MAX_RAISE = 2.0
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
    """`offsets` (zones, Doppler regions) are how far each threshold stood above that of `tail`."""

    tail: Tail
    totals: Tail | None
    hit_level: float
    offsets: list[list[float]] = []


class Levels(NamedTuple):
    """`thresholds` are (zones, Doppler regions), and `swath` would give the same rate alone."""

    swath: float
    thresholds: NDArray[np.float64]


class Calibration:
    """`provisional` holds until the levels have been set on this radar's own, recent clutter.

    The tracker gives one total to each `pool` of fine cells, so those count as one window.
    """

    def __init__(self, model: Model, regions: Regions, timing: Timing, pool: int = 1) -> None:
        self._regions = regions
        self._pool = pool
        self._totals_scale = TOTALS_SCALE * lingering(timing.window_s, regions.hz_per_mps)
        self._repeats = timing.repeats
        self._latest_scores: deque[Floats] = deque(maxlen=timing.steps(LIFT_S))
        self._totals: Tail | None = None
        self.use_model(model)
        self.provisional = True

    def use_model(self, model: Model) -> None:
        self._model = model
        self.state = CalibrationState.FROM_MODEL
        self.provisional = model.origin != "stream"
        self.tail = model.tail
        self._offsets = np.zeros(self._regions.shape)
        self._tails: RegionalTails | None = None
        self.hit_levels = np.full(self._regions.zones, model.neutral)
        self.lift = 0.0

    def save(self) -> SavedCalibration | None:
        """None where the model holds all that is known."""
        if self.provisional and self.tail is self._model.tail:
            return None
        hit_level = float(self.hit_levels.max())
        return SavedCalibration(self.tail, self._totals, hit_level, self._offsets.tolist())

    def restore(self, saved: SavedCalibration, fresh: bool) -> None:
        self.state = CalibrationState.RESTORED
        self.provisional = not fresh
        self.tail = saved.tail
        self._totals = saved.totals
        self.hit_levels[:] = saved.hit_level
        if list(map(len, saved.offsets)) == list(map(len, self._offsets)):
            self._offsets = np.array(saved.offsets)

    def sea_changed(self) -> None:
        self.state = CalibrationState.LIFTED
        self._tails = None
        self._totals = None
        self._offsets = np.maximum(self._offsets, 0)

    def rest(self) -> None:
        """Free the largest tables while the beam is elsewhere. The next `fit` makes them again."""
        self._tails = None

    def observe(self, scores: Floats) -> None:
        self._latest_scores.append(scores)

    def fit(
        self, record: ClutterRecord, likely_clutter: Mask, pfa: float, loan: Loan | None = None
    ) -> None:
        """While the record is young, the windows of `likely_clutter` count without waiting."""
        histograms, windows = record.histograms, record.windows
        if record.is_young:
            histograms, windows = record.with_waiting(likely_clutter)
        if loan is not None:
            histograms, windows = loan.added_to(histograms), windows + loan.windows
        if loan is not None and windows >= POOLED_WINDOWS * self._repeats:
            totals = record.histograms.whole[TOTALS] + np.bincount(loan.totals, minlength=BINS)
            self._fit_whole(histograms.whole[SCORES], totals)
        elif record.windows >= self._windows_needed * self._repeats:
            self._fit_whole(*record.histograms.whole)
        self._tails = None
        if windows >= self._windows_needed * self._repeats:
            scale = self._model.tail.scale
            self._tails = fit_regions(histograms.regional, pfa, scale, self._repeats)
        self._set_lift()
        if self.state is CalibrationState.COUNTED:
            self.hit_levels = self._fitted_hit_levels()
            self._offsets = self.levels(pfa).thresholds - self.tail.threshold(pfa)

    def evidence_levels(self) -> NDArray[np.float64]:
        """Each zone's score of zero evidence: `hit_levels`, unless the sea is new."""
        if self.state is CalibrationState.COUNTED:
            return self.hit_levels
        return np.maximum(self.hit_levels + self.lift, self._fitted_hit_levels())

    def levels(self, pfa: float) -> Levels:
        """Until the levels are counted, the windows in quarantine can only raise them."""
        swath = self.tail.threshold(pfa) + self.lift
        earlier = Levels(swath, swath + self._offsets)
        if self._tails is None:
            return earlier
        windows = int(self._tails.windows_before[-1]) / self._repeats
        least_share = LEAST_SHARE if pfa * windows >= SHARED_ALARMS else 0.0
        rate = cautious(pfa, windows)
        zone_rates = rate / zone_excess(self._tails, rate, self._repeats)
        thresholds = regional_levels(self._tails, zone_rates, least_share, self._model.neutral)
        swath = swath_level(self._tails, rate)
        if self.state is CalibrationState.COUNTED:
            return Levels(swath, thresholds)
        return Levels(max(swath, earlier.swath), np.maximum(thresholds, earlier.thresholds))

    def confirmation_level(self, rate: float) -> float:
        """The tracker's total that at most a share `rate` of clutter windows reaches."""
        level = self._totals_scale * math.log(TOTALS_SHARE / min(rate, TOTALS_SHARE / 10))
        if self._totals is None:
            return level + EARLY_MARGIN
        margin = EARLY_MARGIN * EARLY_WINDOWS / (EARLY_WINDOWS + self._totals.windows)
        return min(max(level, self._totals.threshold(rate)), MAX_RAISE * level) + margin

    def _fitted_hit_levels(self) -> NDArray[np.float64]:
        if self._tails is None:
            return self.hit_levels
        neutral = self._model.neutral
        return np.maximum(regional_levels(self._tails, HIT_SHARE, 0.0, neutral)[:, 0], neutral)

    def _fit_whole(self, scores: NDArray[np.int64], totals: NDArray[np.int64]) -> None:
        self.state = CalibrationState.COUNTED
        self.provisional = False
        self.tail = fit_counts(scores, self._model.tail.scale, self._repeats)
        if totals.sum() >= MIN_WINDOWS:
            self._totals = fit_counts(totals, self._totals_scale, self._repeats * self._pool)

    def _set_lift(self) -> None:
        self.lift = 0.0
        if self.state is CalibrationState.LIFTED and self._latest_scores:
            scores = np.concatenate(self._latest_scores)
            if len(scores) >= LIFT_WINDOWS:
                self.lift = max(float(np.median(scores)) - self.tail.threshold(0.5), 0)

    @property
    def _windows_needed(self) -> float:
        if self.state is CalibrationState.RESTORED:
            return max(min(self.tail.windows, RESTORED_WINDOWS), MIN_WINDOWS)
        return MIN_WINDOWS
