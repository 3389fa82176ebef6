"""All that the detector knows of one place: one bearing, range axis, carrier and site."""

import numpy as np

from ..features.extractor import Features
from ..features.layout import guard_cells
from ..model.model import Model
from ..model.tail import Tail
from ..records.results import TrackReport
from ..records.stream import Stream
from ..track.plots import Echoes
from ..track.tracker import Tracker
from .settings import DetectorSettings
from .threshold.change_detection import Change
from .threshold.clutter_record import Admitted, Floats, Mask
from .threshold.control import FalseAlarmControl, ScoredWindow
from .threshold.timing import Timing


class Beam:
    """Its clutter, the `threshold` that follows from that, and its tracks."""

    def __init__(
        self, settings: DetectorSettings, stream: Stream, model: Model, pfa: float
    ) -> None:
        window, hop = settings.features.window, settings.hop_pulses
        guard = guard_cells(settings.features, stream.cell_spacing_m)
        self._frozen_model = model if settings.frozen else None
        self.timing = Timing(window / stream.prf_hz, hop / stream.prf_hz)
        self.control = FalseAlarmControl(model, stream.cells, self.timing, guard, pfa)
        self.tracker = Tracker(settings.track, stream, window, hop, guard)
        false_tracks_per_step = settings.track.false_tracks_per_hour * self.timing.step_s / 3600
        self._false_track_share = false_tracks_per_step / self.tracker.places
        self.steps = 0
        self.set_levels()

    @property
    def tail(self) -> Tail:
        return self._frozen_model.tail if self._frozen_model else self.control.calibration.tail

    @property
    def provisional(self) -> bool:
        """Whether the threshold has yet to be set on anything but simulated clutter."""
        if self._frozen_model:
            return self._frozen_model.origin == "simulator"
        return self.control.calibration.provisional

    def set_levels(self) -> None:
        calibration = self.control.calibration
        lift = 0.0 if self._frozen_model else calibration.lift
        self.threshold = float(np.float32(self.tail.threshold(self.control.pfa) + lift))
        self._confirmation_level = calibration.confirmation_level(self._false_track_share)

    def follow_on(self, earlier: "Beam") -> None:
        """Number the tracks on from another place's, and borrow its levels until there are own."""
        self.tracker.restore(earlier.tracker.save()._replace(tracks=[]))
        if saved := earlier.control.calibration.save():
            self.control.calibration.restore(saved, fresh=False)
            self.control.calibration.sea_changed()
            self.set_levels()

    def step(
        self, pulse: int, features: Features, scores: Floats, usable: Mask, alarms: Mask
    ) -> tuple[list[TrackReport], Admitted | None, Change | None]:
        """Track, and then learn the clutter from the cells that hold no track."""
        tracker = self.tracker
        evidence = self.control.evidence(scores, usable)
        echoes = Echoes(evidence, features.doppler_hz, features.log_power)
        reports = tracker.step(pulse, echoes, self._confirmation_level)
        admitted, change = self.control.observe(
            ScoredWindow(
                features, scores, usable, alarms, evidence, tracker.totals, tracker.occupied
            )
        )
        if self.steps % self.timing.second == 0:
            self.set_levels()
        self.steps += 1
        return reports, admitted, change
