"""Each window's echoes in, the whole picture's tracks out.

`Tracker` follows echoes in range along the beam. While the beam stares, its tracks are the picture.
Once the beam moves, each dwell or sweep is a `Visit` with a `Tracker` of its own, whose tracks are
sightings, and the `Scan` joins those into tracks in the plane.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...records.results import TrackReport
from ...records.stream import Stream, degrees_apart
from ...records.window import Window
from ..birds import is_bird
from ..echoes import Echoes
from ..settings import TrackSettings
from ..track import Track
from ..tracker import SavedTracks, Tracker
from .reports import in_a_scan, in_one_beam
from .scan import Scan
from .sightings import Sighting, first_range_m
from .target import Target
from .visit import Visit

Mask = NDArray[np.bool_]

# A beam rests while it stays within this many beamwidths of one bearing. After this long it is
# staring, and to turn it then is to aim it anew.
RESTS_WITHIN, STARE_S = 0.5, 30.0
# A track's echo may be in any window within this many beamwidths of it.
ECHO_BEAMS = 1.5


class PlaneTracker:
    """`window` and `hop` are the pulses of a staring beam's. A scan's windows may be shorter."""

    def __init__(
        self, settings: TrackSettings, stream: Stream, window: int, hop: int, guard: int
    ) -> None:
        self._settings = settings
        self._pulses = window
        self._overlap = hop / window
        self._guard = guard
        self._beam = Tracker(settings, stream, window, hop, guard)
        self._scales = self._beam.scales
        self._scan: Scan | None = None
        self._visit: Visit | None = None
        self._followed: dict[Sighting, Target] = {}
        self._window = Window(0, window)
        self._rest = self._window
        self._echoes: Echoes | None = None
        self._pruned_s = -math.inf
        self.occupied = self._beam.occupied

    @property
    def stream(self) -> Stream:
        return self._beam.stream

    @stream.setter
    def stream(self, stream: Stream) -> None:
        self._beam.stream = stream

    @property
    def totals(self) -> NDArray[np.float32]:
        """The fast sum at each cell, for the latest window."""
        return self._beam.totals

    @property
    def places(self) -> float:
        return self._beam.places

    @property
    def tracks(self) -> list[Track]:
        """On every bearing."""
        return [each.track for each in self._scan.targets] if self._scan else self._beam.tracks

    @property
    def confirmed(self) -> int:
        return (self._scan or self._beam).confirmed

    def give_head_start(self) -> None:
        self._beam.give_head_start()

    def save(self) -> SavedTracks:
        if not self._scan:
            return self._beam.save()
        return SavedTracks(self._scan.next_id, self.confirmed, self._window.pulse, self.tracks)

    def restore(self, saved: SavedTracks) -> None:
        """Call before the first window."""
        bearing_deg = saved.tracks[0].bearing_deg if saved.tracks else None
        self._window = self._rest = Window(saved.pulse, self._pulses, bearing_deg)
        if not any(track.motion for track in saved.tracks):
            self._beam.restore(saved)
            return
        self._scan = Scan(self._settings, self.stream, self._scales, saved.next_id, saved.confirmed)
        for track in saved.tracks:
            self._scan.restore(track)

    def step(self, window: Window, echoes: Echoes, level: float) -> list[TrackReport]:
        """Take one window; `level` is the fast sum's. `occupied` then marks cells near targets."""
        reports = self._point(window, self._echoes or echoes)
        self._window = window
        self._echoes = echoes
        if self._scan:
            return reports + self._step_scan(self._scan, window, echoes, level)
        reports += self._in_one_beam(self._beam.step(window.pulse, echoes, level))
        self.occupied = self._beam.occupied
        for track in self._beam.tracks:
            track.bearing_deg = window.bearing_deg
        return reports

    def end_masked(self, masked_at: Callable[[float | None], Mask]) -> None:
        """A moving track coasts through a mask. A stationary one would only wander off."""
        for track in self.tracks:
            is_masked = masked_at(track.bearing_deg)[track.nearest_cell(self._scales)]
            if is_masked and track.is_stationary(self._scales):
                track.state = "ended"

    def end_all(self) -> list[TrackReport]:
        if not self._scan:
            return self._in_one_beam(self._beam.end_all())
        for track in self.tracks:
            track.state = "ended"
        return self._report(self._scan)

    @property
    def _now_s(self) -> float:
        return self._window.pulse / self._scales.prf_hz

    def _in_one_beam(self, reports: list[TrackReport]) -> list[TrackReport]:
        return [in_one_beam(each, self._window.bearing_deg, self.stream) for each in reports]

    def _is_in_beam(self, track: Track) -> bool:
        assert track.bearing_deg is not None and self._window.bearing_deg is not None
        apart_deg = degrees_apart(track.bearing_deg, self._window.bearing_deg)
        return apart_deg <= ECHO_BEAMS * self.stream.beam_deg

    def _point(self, window: Window, last_echoes: Echoes) -> list[TrackReport]:
        """Begin to scan when the beam first moves, and to stare again when it has long rested."""
        rest_deg, bearing_deg = self._rest.bearing_deg, window.bearing_deg
        if rest_deg is None or bearing_deg is None:
            self._rest = window
            return self._stare([]) if self._scan else []
        has_stared = (self._window.pulse - self._rest.pulse) / self._scales.prf_hz >= STARE_S
        if degrees_apart(rest_deg, bearing_deg) <= RESTS_WITHIN * self.stream.beam_deg:
            return self._stare(list(self._followed)) if self._scan and has_stared else []
        self._rest = window
        if has_stared:
            return self._stare([])
        return [] if self._scan else self._begin_scan(last_echoes)

    def _begin_scan(self, last_echoes: Echoes) -> list[TrackReport]:
        """The staring beam's confirmed tracks go on in the plane, and its tentative ones end."""
        next_id, confirmed, _, tracks = self._beam.save()
        self._scan = Scan(self._settings, self.stream, self._scales, next_id, confirmed)
        for track in tracks:
            if track.state == "confirmed":
                self._scan.adopt(Sighting.of_stare(track, self._beam, self._window, last_echoes))
        self._beam.tracks = [track for track in tracks if track.state != "confirmed"]
        return self._in_one_beam(self._beam.end_all())

    def _stare(self, followed: list[Sighting]) -> list[TrackReport]:
        """Begin a stare. The tracks of the `followed` sightings go on in it, and the others end."""
        kept = []
        for sighting in followed:
            if self._scan and sighting.track.state == "confirmed":
                target = self._followed[sighting]
                kept.append(target.in_range(sighting))
                self._scan.remove(target)
        reports = self.end_all()
        saved = self.save()._replace(tracks=kept)
        self._beam = self._tracker_for(self._pulses)
        self._beam.restore(saved)
        self._scan = self._visit = None
        self._followed = {}
        return reports

    def _tracker_for(self, pulses: int) -> Tracker:
        hop = max(round(self._overlap * pulses), 1)
        return Tracker(self._settings, self.stream, pulses, hop, self._guard)

    def _step_scan(
        self, scan: Scan, window: Window, echoes: Echoes, level: float
    ) -> list[TrackReport]:
        assert window.bearing_deg is not None
        visit = self._visit
        if visit is None or not visit.goes_on_to(window):
            if visit:
                self._offer(scan, visit, visit.end())
            self._beam = self._tracker_for(window.pulses)
            self._visit = visit = Visit(self._beam, self.stream, window)
        scan.watch(self._now_s, window.bearing_deg, visit.new_s(window))
        over = visit.step(window, echoes, level)
        for sighting, target in self._followed.items():
            scan.give(target, sighting, same_pass=True)
        self._offer(scan, visit, over + visit.lasting())
        if self._now_s - self._pruned_s >= 1:
            self._pruned_s = self._now_s
            for target in scan.prune(self._now_s):
                target.track.state = "ended"
        reports = self._report(scan)
        self._mark_occupied()
        return reports

    def _offer(self, scan: Scan, visit: Visit, sightings: list[Sighting]) -> None:
        """A track follows the sighting that it has taken, for as long as that lasts."""
        followed = self._followed
        if offers := [visit.offer_of(each) for each in sightings if each not in followed]:
            followed |= scan.offer(offers)
        for sighting, target in list(followed.items()):
            track = target.track
            if is_bird(track, self._now_s, self._scales) != track.bird:
                track.bird = not track.bird
                track.reported_s = -math.inf
            if sighting.is_over or sighting is not target.sighting:
                del followed[sighting]

    def _report(self, scan: Scan) -> list[TrackReport]:
        """A line for each change of state, and at least one a second."""
        scales, now_s, reports = self._scales, self._now_s, []
        next_s = now_s + self._beam.scales.step_s
        for target in scan.targets:
            track = target.track
            if track.state != "ended" and next_s - track.reported_s <= 1:
                continue
            polar = target.predict(now_s, first_range_m(self.stream))
            if target.has_left(polar):
                track.state = "ended"
            track.reported_s = now_s
            reports.append(in_a_scan(track, polar, self._window.pulse, self.stream, scales))
            if track.state == "ended":
                scan.remove(target)
                self._followed = {s: t for s, t in self._followed.items() if t is not target}
        return reports

    def _mark_occupied(self) -> None:
        self.occupied = np.zeros(self._scales.cells, bool)
        echoes = [track for track in self.tracks if self._is_in_beam(track)]
        for track in (*echoes, *(sighting.track for sighting in self._followed)):
            self.occupied[self._beam.span(track, None, self._guard)] = True
