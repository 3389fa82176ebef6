"""The second false-alarm control, run on the stream.

Each window's scores go into the clutter record, but for the cells that the screen bars. The
calibration is fitted to the record, and change detection says when the record is out of date.
"""

from typing import NamedTuple

import numpy as np

from ...features.extractor import Features
from ...features.layout import FEW_CELLS
from ...model.model import Model
from .calibration import Calibration, CalibrationState
from .change_detection import Change, ChangeDetection
from .clutter_record import Admitted, ClutterRecord, Floats, Mask
from .measured_rate import MeasuredRate
from .screening import ClutterScreen
from .timing import Timing

# The record reaches back until this many false alarms are expected in it, and at least this long.
MEMORY_ALARMS, MEMORY_S = 300.0, 60.0
# Where the model flatters this clutter, evidence is zero this far above the cells' median score.
HIT_OVER_MEDIAN = 1.5


class ScoredWindow(NamedTuple):
    """One value for each cell. `totals` are the tracker's sums, and `tracked` its cells."""

    features: Features
    scores: Floats
    usable: Mask
    alarms: Mask
    evidence: Floats
    totals: Floats
    tracked: Mask


class FalseAlarmControl:
    def __init__(self, model: Model, cells: int, timing: Timing, guard: int, pfa: float) -> None:
        self.pfa = pfa
        self._names = model.features.names
        self._timing = timing
        self._guard = guard
        self._record = ClutterRecord(cells, len(self._names), timing.quarantine)
        self.screen = ClutterScreen(self._record, cells, guard, timing)
        self.calibration = Calibration(model, timing)
        self.measured = MeasuredRate(timing)
        self._changes = self._new_change_detection()

    @property
    def clutter_cells(self) -> Mask:
        return self._record.unbarred()

    def evidence(self, scores: Floats, usable: Mask) -> Floats:
        """Log likelihood ratios that clutter seldom makes positive, even under a poor model."""
        level = self.calibration.hit_level + self.calibration.lift
        clutter = scores[usable & self._record.unbarred()]
        if len(clutter) >= FEW_CELLS:
            middle = len(clutter) // 2
            level = max(level, float(np.partition(clutter, middle)[middle]) + HIT_OVER_MEDIAN)
        return np.where(usable, scores - level, np.float32(-np.inf))

    def observe(self, window: ScoredWindow) -> tuple[Admitted | None, Change | None]:
        """Take one step. Returns the step that left quarantine, and any change of sea."""
        record, screen, calibration = self._record, self.screen, self.calibration
        step, values, usable = record.steps, window.features.values, window.usable
        hits = usable & (window.scores > calibration.hit_level)
        screen.observe(window.evidence, hits, window.features.doppler_hz)
        change = screen.bar(window.tracked, calibration.state is CalibrationState.LIFTED)
        calibration.observe(window.scores[usable & ~screen.steady])
        drift = self._changes.drift.add(step, values[usable & record.unbarred()])
        change = change or drift
        admitted = record.push(values, window.scores, window.totals, usable, window.alarms)
        if admitted and not change:
            self.measured.add(admitted.alarms, len(admitted.bins))
            change = self._changes.count(admitted)
        if change:
            record.forget_before(change.since)
            calibration.sea_changed()
            screen.sea_changed()
            self._changes = self._new_change_detection()
        if step % self._timing.second == 0:
            self._refit()
            calibration.set_lift()
            screen.each_second()
        return admitted, change

    def change_model(self, model: Model, fitted: range) -> None:
        """`fitted` are the steps whose clutter the model's trees have seen."""
        self.calibration.use_model(model)
        self._record.rescore(model.score, fitted)
        self._refit()

    def _new_change_detection(self) -> ChangeDetection:
        timing = self._timing
        return ChangeDetection(self._names, timing.second, self._guard, timing.repeats)

    def _refit(self) -> None:
        windows = self._timing.repeats * MEMORY_ALARMS / min(self.pfa, 1e-3)
        self._record.trim(windows, round(MEMORY_S / self._timing.step_s))
        counted = self.calibration.fit(self._record)
        self._changes.watch(self.calibration.tail if counted else None, self.pfa)
