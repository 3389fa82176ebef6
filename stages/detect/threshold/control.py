"""The second false-alarm control, run on the stream.

Each window's scores go into the clutter record, but for the cells that the screen bars. The
calibration is fitted to the record, and change detection says when the record is out of date.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...features.extractor import Features
from ...features.layout import FEW_CELLS
from ...model.model import Model
from ...model.strong import LEAST_EVIDENCE
from .calibration import Calibration, CalibrationState
from .change_detection import WATCHED_COUNT, WATCHED_RATE, Change, ChangeDetection
from .clutter_record import Admitted, ClutterRecord, Entry, Floats, Loan, Mask
from .crowding import Crowding
from .measured_rate import MEASURED_S, MeasuredRate
from .regions import Regions
from .screening import ClutterScreen
from .strong_echoes import StrongEchoes
from .timing import Timing

# The record reaches back until this many false alarms are expected in it, and at least this long.
MEMORY_ALARMS, MEMORY_S = 300.0, 60.0
# A bearing with a small share of the memory measures its rate over at least this part of the span.
LEAST_SPAN = 0.1
# Where the model flatters this clutter, evidence is zero this far above the cells' median score.
HIT_OVER_MEDIAN = 1.5


class Decision(NamedTuple):
    """One window, with a value for each cell. `regions` are from `Regions.of`."""

    features: Features
    scores: Floats
    usable: Mask
    strong: Mask
    regions: NDArray[np.int8]
    thresholds: Floats
    alarms: Mask

    def only_strong(self) -> "Decision":
        """With every other cell left untested."""
        scores = np.where(self.strong, self.scores, np.float32(-np.inf))
        return self._replace(scores=scores, usable=self.strong, alarms=self.alarms & self.strong)


class FalseAlarmControl:
    """`levels` are the thresholds for `pfa`, which change once a second.

    In a scan, `borrow` gives other bearings' clutter to count with its own.
    """

    def __init__(
        self,
        model: Model,
        regions: Regions,
        timing: Timing,
        guard: int,
        pfa: float,
        share: float = 1.0,
    ) -> None:
        self.regions = regions
        self._names = model.names
        self._timing = timing
        self._guard = guard
        self.record = ClutterRecord(regions, len(self._names), timing.quarantine, share)
        self.borrow: Callable[[], Loan | None] = lambda: None
        self._loan: Loan | None = None
        self.screen = ClutterScreen(self.record, regions, guard, timing)
        self.calibration = Calibration(model, regions, timing, pool=max(guard // 2, 1))
        self.measured = MeasuredRate(regions, timing, MEASURED_S * max(share**0.5, LEAST_SPAN))
        self.strong = StrongEchoes(regions.cells, timing, guard)
        self.crowding = Crowding(timing, guard)
        self._changes = self._new_change_detection()
        self.set_pfa(pfa)

    @property
    def clutter_cells(self) -> Mask:
        return self.record.unbarred()

    def set_pfa(self, pfa: float) -> None:
        """Also call this when the calibration has been restored."""
        self.pfa = pfa
        self.levels = self.calibration.levels(pfa)
        zone = self.regions.zone
        self._hit_levels = self.calibration.hit_levels.astype(np.float32)[zone]
        self._evidence_levels = self.calibration.evidence_levels().astype(np.float32)[zone]
        self._watch()

    def evidence(self, decision: Decision) -> Floats:
        """Log likelihood ratios that clutter seldom makes positive, even under a poor model."""
        scores, usable = decision.scores, decision.usable
        levels = self._evidence_levels
        clutter = scores[usable & self.record.unbarred()]
        if len(clutter) >= FEW_CELLS:
            middle = len(clutter) // 2
            levels = np.maximum(levels, np.partition(clutter, middle)[middle] + HIT_OVER_MEDIAN)
        evidence = np.where(usable, scores - levels, np.float32(-np.inf))
        return np.maximum(evidence, np.float32(LEAST_EVIDENCE), out=evidence, where=decision.strong)

    def observe(
        self, decision: Decision, evidence: Floats, totals: Floats, tracked: Mask
    ) -> tuple[Admitted | None, Change | None]:
        """Take one step, with the tracker's sums and its cells.

        Returns the step that left quarantine, and any change of sea.
        """
        record, screen, calibration = self.record, self.screen, self.calibration
        features, scores, usable, strong, regions, _, alarms = decision
        step = record.steps
        self._loan = None
        screen.observe(evidence, usable & (scores > self._hit_levels), features.doppler_hz)
        sea_is_new = calibration.state is CalibrationState.LIFTED
        change = screen.bar(tracked, self.strong.cells, sea_is_new)
        calibration.observe(scores[usable & ~(screen.steady | strong)])
        clutter = usable & record.unbarred()
        self.crowding.add(evidence[clutter] > 0)
        drift = self._changes.drift.add(step, features.values, clutter)
        change = change or drift
        admitted = record.push(Entry(features.values, scores, totals, regions, usable, alarms))
        self.measured.add(self.pfa, admitted)
        if admitted and not change:
            change = self._changes.count(admitted)
        if change:
            record.forget_before(change.since)
            calibration.sea_changed()
            screen.sea_changed()
            self._changes = self._new_change_detection()
        if step % self._timing.second == 0:
            self.refit()
            screen.each_second()
        return admitted, change

    def change_model(self, model: Model, fitted: range) -> None:
        """`fitted` are the steps whose clutter the model's trees have seen."""
        self.calibration.use_model(model)
        self.record.rescore(model.score, fitted)
        self._loan = None
        self.refit()

    def discard_from(self, step: int) -> None:
        self.record.discard_from(step)
        self._loan = None

    def lend(self, windows: int) -> Loan:
        if self._loan is None:
            self._loan = self.record.lend(windows, self.screen.likely_clutter())
        return self._loan

    def _new_change_detection(self) -> ChangeDetection:
        timing = self._timing
        return ChangeDetection(self._names, timing.second, self._guard, timing.repeats)

    def refit(self) -> None:
        windows = self._timing.repeats * MEMORY_ALARMS / min(self.pfa, 1e-3)
        self.record.trim(windows, round(MEMORY_S / self._timing.step_s))
        self.calibration.fit(self.record, self.screen.likely_clutter(), self.pfa, self.borrow())
        self.set_pfa(self.pfa)

    def _watch(self) -> None:
        calibration, watched = self.calibration, {}
        if calibration.state is CalibrationState.COUNTED:
            commoner = np.full(self.regions.shape, calibration.tail.threshold(WATCHED_RATE))
            watched = {WATCHED_RATE: commoner, self.pfa: self.levels.thresholds}
        windows = calibration.tail.windows
        self._changes.watch(
            {rate: table for rate, table in watched.items() if rate * windows >= WATCHED_COUNT}
        )
