"""All that the detector knows of one place: one bearing, range axis, carrier and site."""

import numpy as np
from msgspec.structs import replace

from ..features.bands import carrier_ghz, hz_per_mps
from ..features.extractor import Features
from ..features.layout import guard_cells
from ..model.model import Model
from ..model.strong import is_strong
from ..records.results import TrackReport
from ..records.status import RangeZone, Status
from ..records.stream import Stream
from ..track.echoes import Echoes
from ..track.settings import FAST_SHARE
from ..track.tracker import Tracker
from .settings import DetectorSettings
from .threshold.calibration import CalibrationState
from .threshold.change_detection import Change
from .threshold.clutter_record import Admitted, Floats, Mask
from .threshold.control import Decision, FalseAlarmControl
from .threshold.regional_tails import rate_interval
from .threshold.regions import DOPPLER_REGIONS, Regions
from .threshold.timing import Timing

# A strong echo's threshold is at least this far under its score, so that rounding cannot hide it.
STRONG_MARGIN = np.float32(0.01)


class Beam:
    """Its clutter, the thresholds that follow from that, and its tracks.

    `threshold` is the one level that would give the set rate over the whole swath.
    """

    def __init__(
        self, settings: DetectorSettings, stream: Stream, model: Model, pfa: float
    ) -> None:
        window, hop = settings.features.window, settings.hop_pulses
        guard = guard_cells(settings.features, stream.cell_spacing_m)
        self._features = settings.features
        self._frozen_model = model if settings.frozen else None
        self.timing = Timing(window / stream.prf_hz, hop / stream.prf_hz)
        regions = Regions(stream.cells, hz_per_mps(carrier_ghz(stream)))
        self.control = FalseAlarmControl(model, regions, self.timing, guard, pfa)
        self.tracker = Tracker(settings.track, stream, window, hop, guard)
        false_tracks_per_hour = FAST_SHARE * settings.track.false_tracks_per_hour
        false_tracks_per_step = false_tracks_per_hour * self.timing.step_s / 3600
        self._false_track_share = false_tracks_per_step / self.tracker.places
        self.steps = 0
        self._set_levels()

    @property
    def provisional(self) -> bool:
        """Whether the threshold has yet to be set on anything but simulated clutter."""
        if self._frozen_model:
            return self._frozen_model.origin == "simulator"
        return self.control.calibration.provisional

    def set_pfa(self, pfa: float) -> None:
        self.control.set_pfa(pfa)
        self._set_levels()

    def change_model(self, model: Model, fitted: range) -> None:
        self.control.change_model(model, fitted)
        self._set_levels()

    def follow_on(self, earlier: "Beam") -> None:
        """Number the tracks on from another place's, and borrow its levels until there are own."""
        self.tracker.restore(earlier.tracker.save()._replace(tracks=[]))
        if saved := earlier.control.calibration.save():
            self.control.calibration.restore(saved, fresh=False)
            self.control.calibration.sea_changed()
            self.set_pfa(self.control.pfa)

    def decide(self, features: Features, scores: Floats, usable: Mask) -> Decision:
        """Test each cell against its region's threshold. A strong echo always passes.

        Call once for each window, before `step`.
        """
        strong = self.control.strong.add(usable & is_strong(features.values, self._features))
        regions = self.control.regions.of(features.doppler_hz)
        thresholds = self._thresholds.take(regions)
        if not self._frozen_model:
            np.minimum(thresholds, scores - STRONG_MARGIN, out=thresholds, where=strong)
        alarms = usable & (scores > thresholds)
        return Decision(features, scores, usable, strong, regions, thresholds, alarms)

    def step(
        self, pulse: int, decision: Decision
    ) -> tuple[list[TrackReport], Admitted | None, Change | None]:
        """Track, and then learn the clutter from the cells that hold no track."""
        tracker, features = self.tracker, decision.features
        evidence = self.control.evidence(decision)
        echoes = Echoes.of(evidence, features, self._features.names)
        level = self._confirmation_level + self.control.crowding.margin
        reports = tracker.step(pulse, echoes, level)
        admitted, change = self.control.observe(
            decision, evidence, tracker.totals, tracker.occupied
        )
        if change or self.steps % self.timing.second == 0:
            self._set_levels()
        self.steps += 1
        return reports, admitted, change

    def add_to(self, status: Status) -> Status:
        """`status`, with the thresholds and the rates that they have given."""
        control, calibration = self.control, self.control.calibration
        tail = self._frozen_model.tail if self._frozen_model else calibration.tail
        is_models = self._frozen_model or calibration.state is CalibrationState.FROM_MODEL
        pfa, measured = control.pfa, control.measured.over_swath()
        recent = control.measured.recently()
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
            range_zones=self._range_zones(),
            suspect_cells=int(control.screen.suspects.sum()),
        )

    def _range_zones(self) -> list[RangeZone]:
        edges = self.control.regions.edges.tolist()
        thresholds = self._thresholds.astype(float).round(4).tolist()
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
            for zone, measured in enumerate(self.control.measured.by_zone())
        ]

    def _set_levels(self) -> None:
        control = self.control
        swath, thresholds = control.levels
        if self._frozen_model:
            swath = self._frozen_model.tail.threshold(control.pfa)
            thresholds = np.full_like(thresholds, swath)
        self.threshold = float(np.float32(swath))
        self._thresholds = thresholds.astype(np.float32)
        self._confirmation_level = control.calibration.confirmation_level(self._false_track_share)
