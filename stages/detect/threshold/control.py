"""The second false-alarm control, run on the stream: what is clutter, and where its tail lies."""

import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...features.extractor import Features
from ...features.layout import FEW_CELLS
from ...model.model import Model
from ...model.tail import CLUSTER, Tail, fit_counts, to_bins
from ..recovery.checkpoint import Calibration
from .change_detection import Change, DriftWatch, RateWatch
from .clutter_record import SCORES, TOTALS, Admitted, ClutterRecord
from .persistence import SEA_CELLS, SEA_SHARE, Persistence, Steadiness, widened

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

# A window waits this long before it counts as clutter: longer than a wave takes to break.
QUARANTINE_S, QUARANTINE_WINDOWS = 8.0, 12
# A suspect cell stays barred for this many quarantines, through a target's fades.
HOLD_QUARANTINES = 4
# The record reaches back until this many false alarms are expected in it, and at least this long.
MEMORY_ALARMS, MEMORY_S = 300.0, 60.0
# With fewer clutter windows than this, the threshold stays as it was.
MIN_WINDOWS = 300
# A rate is watched once this many windows of the record pass it. WATCHED_RATE is always tried.
WATCHED_COUNT, WATCHED_RATE = 20, 1e-2
# Evidence is zero at the model's neutral score. Where the model flatters this clutter, zero moves
# up: to the score that this share of clutter passes, or this far above the cells' median.
HIT_SHARE, HIT_OVER_MEDIAN = 0.05, 1.5
# On simulated seas, this share of the tracker's totals is above zero, with a tail of this scale.
TOTALS_SHARE, TOTALS_SCALE = 0.03, 0.5
# The confirmation level starts this much higher, and halves that margin after so many windows.
EARLY_MARGIN, EARLY_WINDOWS = 4.0, 2000
# Targets too weak to be barred lengthen the measured tail, and must not hide the others.
MAX_RAISE = 1.4
MEASURED_S = 600.0
# From a change of sea until there is clutter to count again, the levels are lifted as the median
# score has been, over this time and at least this many windows.
BRIDGE_S, BRIDGE_WINDOWS = 2.0, 60
# A saved calibration is used until the record has as many windows as it had, or this many.
RESTORED_WINDOWS = 3000


def poisson_interval(count: float, cluster: float = 1.0) -> tuple[float, float]:
    """95% for the mean of a count that comes in groups of `cluster`, by Byar's approximation."""
    groups = count / cluster
    low = groups * (1 - 1 / (9 * groups) - 1.96 / (3 * groups**0.5)) ** 3 if groups else 0
    high = (groups + 1) * (1 - 1 / (9 * (groups + 1)) + 1.96 / (3 * (groups + 1) ** 0.5)) ** 3
    return max(low, 0) * cluster, high * cluster


class FalseAlarmControl:
    def __init__(self, model: Model, cells: int, step_s: float, guard: int, pfa: float) -> None:
        self.pfa, self._model, self._guard, self._step_s = pfa, model, guard, step_s
        window_s = model.features.window / model.prf_hz
        self.quarantine = math.ceil(max(QUARANTINE_S, QUARANTINE_WINDOWS * window_s) / step_s)
        self.quarantine = max(self.quarantine, QUARANTINE_WINDOWS)
        # `CLUSTER` allows for windows that overlap by half. Any more only repeats the same clutter.
        self._repeats = max(round(window_s / step_s / 2, 3), 1)
        self.second = max(round(1 / step_s), 1)
        self._record = ClutterRecord(cells, len(model.features.names), self.quarantine)
        self._persistence = Persistence(cells, self.quarantine, guard)
        self.tail, self.calibrated = model.tail, False
        self._totals: Tail | None = None
        self._hit_level, self._least = model.neutral, MIN_WINDOWS
        self._watched: dict[float, int] = {}
        self._measured: deque[tuple[int, int]] = deque(maxlen=math.ceil(MEASURED_S / step_s))
        self._alarms = self._windows = self._amnesty_until = 0
        self._latest: deque[Floats] = deque(maxlen=math.ceil(BRIDGE_S / step_s))
        self._bridging, self.lift = False, 0.0
        self._barred_before = self._unforgiven = np.zeros(cells, bool)
        self._barred = deque([self._barred_before], maxlen=2 * self.quarantine // self.second)
        self.suspects = np.zeros(cells, bool)
        self._steadiness, self.steady = Steadiness(cells, step_s), np.zeros(cells, bool)
        self._reset_watches()

    @property
    def clutter_cells(self) -> Mask:
        return self._record.unbarred()

    def calibration(self) -> Calibration | None:
        known = self.calibrated or self._least > MIN_WINDOWS
        return Calibration(self.tail, self._totals, self._hit_level) if known else None

    def restore(self, saved: Calibration, fresh: bool) -> None:
        self.tail, self._totals, self._hit_level = saved.tail, saved.totals, saved.hit_level
        self.calibrated = fresh
        self._least = max(min(saved.tail.windows, RESTORED_WINDOWS), MIN_WINDOWS + 1)

    def evidence(self, scores: Floats, usable: Mask) -> Floats:
        """Log likelihood ratios that clutter seldom makes positive, even under a poor model."""
        level, clear = self._hit_level + self.lift, scores[usable & self._record.unbarred()]
        if len(clear) >= FEW_CELLS:
            middle = len(clear) // 2
            level = max(level, float(np.partition(clear, middle)[middle]) + HIT_OVER_MEDIAN)
        return np.where(usable, scores - level, np.float32(-np.inf))

    def confirmation_level(self, rate: float) -> float:
        """The tracker's total that at most a share `rate` of clutter windows reaches."""
        level = TOTALS_SCALE * math.log(TOTALS_SHARE / min(rate, TOTALS_SHARE / 10))
        if self._totals is None:
            return level + EARLY_MARGIN
        margin = EARLY_MARGIN * EARLY_WINDOWS / (EARLY_WINDOWS + self._totals.windows)
        return min(max(level, self._totals.threshold(rate)), MAX_RAISE * level) + margin

    def observe(
        self,
        features: Features,
        scores: Floats,
        usable: Mask,
        alarms: Mask,
        evidence: Floats,
        totals: Floats,
        tracked: Mask,
    ) -> tuple[Admitted | None, Change | None]:
        """Take one step. Returns the step that left quarantine, and any change of sea."""
        record, step, change = self._record, self._record.steps, None
        self.suspects = self._persistence.add(evidence > 0)
        self.steady = self._steadiness.add(usable & (scores > self._hit_level), features.doppler_hz)
        if step >= self._amnesty_until:
            record.bar(widened(self.suspects, self._guard), HOLD_QUARANTINES * self.quarantine)
            record.bar(tracked)
            if self._persistence.is_sea(self.suspects & ~self.steady):
                reason = "a quarter of the cells turned suspect together"
                change = Change("suspect_cells", reason, step - self.quarantine // 2)
                self._grant_amnesty(np.zeros_like(usable))
            elif self._bridging and self._newly_barred():
                self._grant_amnesty(widened(self._barred_before, self._guard))
        else:
            record.bar((tracked | widened(self.suspects, self._guard)) & self._unforgiven)
        self._latest.append(scores[usable & ~self.steady])
        if self.steady.any():
            record.bar(widened(self.steady, self._guard))
        drift = self._drift.add(step, features.values[usable & record.unbarred()])
        admitted = record.push(features.values, scores, totals, usable, alarms)
        change = change or drift or (admitted and self._count(admitted))
        if change:
            record.forget_before(change.since)
            self._least, self._bridging = MIN_WINDOWS, True
            self._barred_before = self._barred[0]
            self._reset_watches()
        if step % self.second == 0:
            self._refit()
            self.lift = self._bridge()
            self._barred.append(~record.unbarred())
        return admitted, change

    def change_model(self, model: Model, fitted: range) -> None:
        self._model, self.tail, self.calibrated = model, model.tail, model.origin == "stream"
        self._hit_level, self._least = model.neutral, MIN_WINDOWS
        self._bridging, self.lift = False, 0.0
        self._record.rescore(model.score, fitted)
        self._refit()

    def status(self) -> dict[str, Any]:
        """The false-alarm rate over the last ten minutes of cells that counted as clutter."""
        windows = self._windows or math.nan
        low, high = poisson_interval(self._alarms, CLUSTER * self._repeats)
        return {
            "measured_pfa": self._alarms / windows if self._windows else None,
            "measured_pfa_interval": [low / windows, high / windows] if self._windows else None,
            "measured_windows": self._windows,
            "suspect_cells": int(self.suspects.sum()),
        }

    def _newly_barred(self) -> bool:
        """Whether a change of sea has brought too many suspects to be targets. They would keep
        the very clutter that made them from ever being counted."""
        new = ~self._record.unbarred() & ~self._barred_before
        return bool(np.count_nonzero(new) >= max(SEA_SHARE * len(new), SEA_CELLS))

    def _grant_amnesty(self, unforgiven: Mask) -> None:
        """For a while, only the `unforgiven` cells can be barred."""
        self._amnesty_until = self._record.steps + 3 * self.quarantine
        self._unforgiven = unforgiven
        self._record.unbar_all()

    def _bridge(self) -> float:
        if not self._bridging or len(scores := np.concatenate(self._latest)) < BRIDGE_WINDOWS:
            return 0.0
        return max(float(np.median(scores)) - self.tail.threshold(0.5), 0)

    def _reset_watches(self) -> None:
        self._rates: dict[float, RateWatch] = {}
        self._watched = {}
        self._drift = DriftWatch(self._model.features.names, self.second, self._guard)

    def _count(self, admitted: Admitted) -> Change | None:
        if len(self._measured) == self._measured.maxlen:
            alarms, windows = self._measured[0]
            self._alarms, self._windows = self._alarms - alarms, self._windows - windows
        windows = len(admitted.bins)
        self._measured.append((admitted.alarms, windows))
        self._alarms, self._windows = self._alarms + admitted.alarms, self._windows + windows
        for rate, level in self._watched.items():
            passed = int(np.count_nonzero(admitted.bins >= level))
            watch = self._rates.setdefault(rate, RateWatch())
            if change := watch.add(admitted.step, passed, windows, rate, self._repeats):
                return change
        return None

    def _refit(self) -> None:
        record, model = self._record, self._model
        record.trim(
            self._repeats * MEMORY_ALARMS / min(self.pfa, 1e-3), round(MEMORY_S / self._step_s)
        )
        self._watched = {}
        if record.windows < self._least * self._repeats:
            return
        self.tail, self.calibrated = (
            fit_counts(record.counts[SCORES], model.tail.scale, self._repeats),
            True,
        )
        self._bridging = False
        self._totals = fit_counts(record.counts[TOTALS], TOTALS_SCALE, self._repeats)
        self._hit_level = max(model.neutral, self.tail.threshold(HIT_SHARE))
        for rate in (self.pfa, WATCHED_RATE):
            if rate * self.tail.windows >= WATCHED_COUNT:
                self._watched[rate] = int(to_bins(np.array(self.tail.threshold(rate))))
