"""All that the detector knows of one place: one site, range axis and carrier."""

from typing import NamedTuple

from msgspec.structs import replace

from ..features.layout import guard_cells
from ..model.model import Model
from ..records.results import TrackReport
from ..records.status import Status
from ..records.stream import Stream
from ..records.window import Window
from ..track.echoes import Echoes
from ..track.plane.tracker import PlaneTracker
from ..track.settings import FAST_SHARE
from ..track.tracker import SavedTracks
from .recovery.checkpoint import CarriedOver
from .sectors.compass import Compass
from .sectors.scan_watch import ScanWatch
from .sectors.sector import Sector
from .settings import DetectorSettings
from .threshold.change_detection import Change
from .threshold.clutter_record import Admitted
from .threshold.control import Decision
from .threshold.measured_rate import MeasuredRate
from .threshold.timing import Timing

# The front end names a fault of the receiver's within this time.
MENDING_S = 8.0


class Stepped(NamedTuple):
    """A window's track `reports`, the step that left quarantine, and any change of sea."""

    reports: list[TrackReport]
    admitted: Admitted | None
    change: Change | None


class Place:
    """The clutter of each of its sectors, and the tracks on all of them."""

    def __init__(
        self, settings: DetectorSettings, stream: Stream, model: Model, pfa: float
    ) -> None:
        window, hop = settings.features.window, settings.hop_pulses
        guard = guard_cells(settings.features, stream.cell_spacing_m)
        self._names = settings.features.names
        self.timing = Timing(window / stream.prf_hz, hop / stream.prf_hz)
        self.compass = Compass(settings, stream, model, pfa)
        self.antenna = ScanWatch()
        self.tracker = PlaneTracker(settings.track, stream, window, hop, guard)
        self._measured = MeasuredRate(self.sector.control.regions, self.timing)
        false_tracks_per_hour = FAST_SHARE * settings.track.false_tracks_per_hour
        false_tracks_per_step = false_tracks_per_hour * self.timing.step_s / 3600
        self._false_track_share = false_tracks_per_step / self.tracker.places
        self.steps = 0

    @property
    def sector(self) -> Sector:
        """That of the latest window."""
        return self.compass.current

    def follow_on(self, earlier: "Place") -> None:
        """Number the tracks on from another place's, and borrow its levels until there are own."""
        self.tracker.restore(earlier.tracker.save()._replace(tracks=[]))
        self.antenna.scanning = earlier.antenna.scanning
        control = self.sector.control
        if not earlier.sector.aim.brevity and (saved := earlier.sector.control.calibration.save()):
            control.calibration.restore(saved, fresh=False)
            control.calibration.sea_changed()
            self.sector.set_pfa(control.pfa)

    def restore(self, tracks: SavedTracks, saved: CarriedOver) -> None:
        """Call before the first window."""
        self.tracker.restore(tracks)
        if saved.calibration:
            self.sector.control.calibration.restore(saved.calibration, saved.fresh)
        self.compass.restore(saved.sectors, saved.fresh)
        self.antenna.scanning = saved.scanning

    def turn_to(self, window: Window) -> bool:
        """Call first for each window. Returns whether a staring beam has been aimed anew."""
        stream, last = self.tracker.stream, self.sector
        time_s, sector = stream.time_s(window.pulse), self.compass.turn_to(window)
        away_s = time_s - sector.seen_s if sector.steps and sector is not last else 0.0
        sector.seen_s = time_s
        return self.antenna.add(time_s, window.bearing_deg, stream.beam_deg, away_s)

    def step(self, window: Window, decision: Decision) -> Stepped:
        """Track, and then learn the clutter from the cells that hold no track."""
        tracker, sector = self.tracker, self.sector
        evidence = sector.control.evidence(decision)
        echoes = Echoes.of(evidence, decision.features, self._names)
        reports = tracker.step(window, echoes, sector.confirmation_level(self._false_track_share))
        admitted, change = sector.learn(
            self.steps, decision, evidence, tracker.totals, tracker.occupied
        )
        if admitted or self.steps < self.timing.quarantine:
            self._measured.add(sector.control.pfa, admitted)
        self.steps += 1
        return Stepped(reports, admitted, change)

    def receiver_mended(self) -> None:
        """The front end has found a fault, which has flooded the latest windows.

        A stare soon outgrows them, but in a scan they may be much of what a sector has.
        """
        if self.antenna.scanning:
            step = self.steps - self.timing.steps(MENDING_S)
            self.compass.discard_since(step, self.sector.seen_s - MENDING_S)

    def add_to(self, status: Status) -> Status:
        """In a scan the thresholds are the latest sector's, and the rates those of them all."""
        if not self.antenna.scanning:
            return self.sector.add_to(status, self.sector.control.measured)
        status = self.sector.add_to(status, self._measured)
        return replace(status, scanning=True, sectors=self.compass.status())
