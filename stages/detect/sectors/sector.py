"""The clutter on one bearing, and the thresholds that follow from it."""

from bisect import bisect_left
from collections import deque
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...features.bands import carrier_ghz, hz_per_mps
from ...features.extractor import Features
from ...features.layout import guard_cells
from ...model.model import Model
from ...model.strong import is_strong
from ...records.status import RangeZone, SectorStatus, Status
from ...records.stream import Stream
from ..settings import DetectorSettings
from ..threshold.calibration import CalibrationState
from ..threshold.change_detection import Change
from ..threshold.clutter_record import Admitted, Floats, Mask
from ..threshold.control import Decision, FalseAlarmControl
from ..threshold.measured_rate import MeasuredRate
from ..threshold.regional_tails import rate_interval
from ..threshold.regions import DOPPLER_REGIONS, Regions
from ..threshold.surge import USUAL_SHARE, Surge
from ..threshold.timing import Timing

# A strong echo's threshold is at least this far under its score, so that rounding cannot hide it.
STRONG_MARGIN = np.float32(0.01)
# Short windows come one or two to a visit, so each shows more that is new than one of a stare.
# Their sector counts each as a step of this length.
BRIEF_STEP_S = 0.5


class Aim(NamedTuple):
    """A sector's bearing, and its windows' `brevity`: 0 if they are full, 1 down to half, ..."""

    bearing_deg: float | None
    brevity: int = 0


class Sector:
    """It counts its own steps, but takes and gives those of its place.

    `share` is the part of a staring beam's memory that it may use.
    """

    def __init__(
        self,
        settings: DetectorSettings,
        stream: Stream,
        model: Model,
        pfa: float,
        aim: Aim,
        surge: Surge,
        share: float = 1.0,
    ) -> None:
        self.aim, self.model = aim, model
        self._surge = surge
        self._features, self._frozen = settings.features, settings.frozen
        window_s = settings.features.window / stream.prf_hz
        timing = Timing(window_s, settings.hop_pulses / stream.prf_hz)
        if aim.brevity:
            timing = Timing(window_s / 2 ** (aim.brevity - 0.5), max(BRIEF_STEP_S, timing.step_s))
        self._second = timing.second
        regions = Regions(stream.cells, hz_per_mps(carrier_ghz(stream)))
        guard = guard_cells(settings.features, stream.cell_spacing_m)
        self.control = FalseAlarmControl(model, regions, timing, guard, pfa, share)
        self._place_steps: deque[int] = deque(maxlen=self.control.record.capacity + 1)
        self.steps = 0
        self.seen_s = 0.0
        self.changed_s: float | None = None
        self._status: SectorStatus | None = None
        self.set_levels()

    @property
    def threshold(self) -> float:
        """The one level that would give the set rate over the whole swath."""
        return float(self._swath_level + self._lift)

    @property
    def _lift(self) -> np.float32:
        return np.float32(0 if self._usual_level is None else self._surge.lift)

    @property
    def provisional(self) -> bool:
        """Whether the threshold has yet to be set on anything but simulated clutter."""
        if self._frozen:
            return self.model.origin == "simulator"
        return self.control.calibration.provisional

    def set_pfa(self, pfa: float) -> None:
        self.control.set_pfa(pfa)
        self.set_levels()

    def change_model(self, model: Model, fitted: range) -> None:
        self.model = model
        own = range(self._own_step(fitted.start), self._own_step(fitted.stop))
        self.control.change_model(model, own)
        self.set_levels()

    def discard_from(self, step: int) -> None:
        self.control.discard_from(self._own_step(step))

    def refit(self) -> None:
        self.control.refit()
        self.set_levels()

    def decide(self, features: Features, scores: Floats, usable: Mask) -> Decision:
        """Test each cell against its region's threshold. A strong echo always passes.

        Call once for each window, before `learn`.
        """
        strong = self.control.strong.add(usable & is_strong(features.values, self._features))
        regions = self.control.regions.of(features.doppler_hz)
        thresholds = (self._thresholds + self._lift).take(regions)
        if not self._frozen:
            np.minimum(thresholds, scores - STRONG_MARGIN, out=thresholds, where=strong)
        alarms = usable & (scores > thresholds)
        return Decision(features, scores, usable, strong, regions, thresholds, alarms)

    def learn(
        self, step: int, decision: Decision, evidence: Floats, totals: Floats, tracked: Mask
    ) -> tuple[Admitted | None, Change | None]:
        """As `FalseAlarmControl.observe`."""
        self._place_steps.append(step)
        admitted, change = self.control.observe(decision, evidence, totals, tracked)
        self._watch_for_surge(decision)
        if change or self.steps % self._second == 0:
            self.set_levels()
        self.steps += 1
        self._status = None
        if admitted:
            admitted = admitted._replace(step=self._place_step(admitted.step))
        if change:
            self.changed_s = self.seen_s
            change = change._replace(since=self._place_step(change.since))
        return admitted, change

    def set_levels(self) -> None:
        """Take up the control's latest."""
        control = self.control
        swath, thresholds = control.levels
        if self._frozen:
            swath = self.model.tail.threshold(control.pfa)
            thresholds = np.full_like(thresholds, swath)
        is_counted = control.calibration.state is CalibrationState.COUNTED and not self._frozen
        self._usual_level = control.calibration.tail.threshold(USUAL_SHARE) if is_counted else None
        self._swath_level = np.float32(swath)
        self._thresholds = thresholds.astype(np.float32)
        self._confirmation_levels: dict[float, float] = {}

    def confirmation_level(self, rate: float) -> float:
        """The tracker's total that at most a share `rate` of its clutter windows reaches."""
        if rate not in self._confirmation_levels:
            self._confirmation_levels[rate] = self.control.calibration.confirmation_level(rate)
        return self._confirmation_levels[rate] + self.control.crowding.margin

    def status(self, width_deg: float) -> SectorStatus:
        if self._status is None:
            measured = self.control.measured.over_swath()
            self._status = SectorStatus(
                bearing_deg=round(self.aim.bearing_deg or 0.0, 2),
                width_deg=width_deg,
                short_windows=bool(self.aim.brevity),
                seen_s=self.seen_s,
                threshold=round(self.threshold, 4),
                provisional=self.provisional,
                measured_pfa=measured.pfa,
                measured_pfa_interval=measured.interval,
                measured_windows=measured.windows,
            )
        return self._status

    def add_to(self, status: Status, rate: MeasuredRate) -> Status:
        """`status`, with its thresholds, and the measured `rate`."""
        control, calibration = self.control, self.control.calibration
        tail = self.model.tail if self._frozen else calibration.tail
        is_models = self._frozen or calibration.state is CalibrationState.FROM_MODEL
        pfa, measured, recent = control.pfa, rate.over_swath(), rate.recently()
        return replace(
            status,
            pfa=pfa,
            pfa_interval=tail.interval(pfa) if is_models else rate_interval(pfa, tail.windows),
            threshold=round(self.threshold, 4),
            threshold_windows=round(tail.windows),
            provisional=self.provisional,
            measured_pfa=measured.pfa,
            measured_pfa_interval=measured.interval,
            measured_windows=measured.windows,
            measured_span_s=measured.span_s,
            measured_set_pfa=measured.set_pfa,
            left_out_share=measured.left_out_share,
            recent_span_s=recent.span_s,
            recent_pfa=recent.pfa,
            recent_pfa_interval=recent.interval,
            recent_set_pfa=recent.set_pfa,
            range_zones=self._range_zones(rate),
            suspect_cells=int(control.screen.suspects.sum()),
        )

    def _watch_for_surge(self, decision: Decision) -> None:
        """Only levels that are counted on this sea can tell that it has got worse."""
        if self._usual_level is None:
            self._surge.add(decision.scores[:0])
            return
        clutter = decision.usable & self.control.clutter_cells
        self._surge.add(decision.scores[clutter] - np.float32(self._usual_level))

    def _range_zones(self, rate: MeasuredRate) -> list[RangeZone]:
        edges = self.control.regions.edges.tolist()
        thresholds = (self._thresholds + self._lift).astype(float).round(4).tolist()
        return [
            RangeZone(
                first_cell=edges[zone],
                last_cell=edges[zone + 1] - 1,
                thresholds=dict(zip(DOPPLER_REGIONS, thresholds[zone], strict=True)),
                measured_pfa=measured.pfa,
                measured_pfa_interval=measured.interval,
                measured_windows=measured.windows,
                measured_set_pfa=measured.set_pfa,
                left_out_share=measured.left_out_share,
            )
            for zone, measured in enumerate(rate.by_zone())
        ]

    def _own_step(self, step: int) -> int:
        """Its first since that step of its place."""
        return self.steps - len(self._place_steps) + bisect_left(self._place_steps, step)

    def _place_step(self, step: int) -> int:
        back = min(max(self.steps - step, 1), len(self._place_steps))
        return self._place_steps[-back]
