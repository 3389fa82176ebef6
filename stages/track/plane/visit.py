"""One dwell or sweep of a scanning beam: its own tracker in range, and the sightings it gives."""

from ...records.stream import SAME_BEARING_DEG, Stream
from ...records.window import Window
from ..echoes import Echoes
from ..track import Track
from ..tracker import Tracker
from .scan import Offer
from .sightings import Sighting

# The fast sum at which a sighting begins. Clutter gives many, which the candidates sort out.
SIGHTING_LEVEL = 1.0
# An echo that has been seen for this long is no burst of the sea's, so the beam's own sums may
# confirm it, and a track may take it before it is over.
LASTING_S = 1.0
# In a very slow sweep, a track waits this long at most for the beam to pass.
LONGEST_WAIT_S = 8.0


class Visit:
    """`sightings` are those still open, by the id of their track in range."""

    def __init__(self, tracker: Tracker, stream: Stream, window: Window) -> None:
        self.tracker = tracker
        self._stream = stream
        self._first = self._latest = window
        self._earlier: tuple[Window, Echoes] | None = None
        self.sightings: dict[int, Sighting] = {}

    def goes_on_to(self, window: Window) -> bool:
        """A window of quite another length needs a tracker with its own scales."""
        first = self._first
        return window.dwell == first.dwell and 2 / 3 < window.pulses / first.pulses < 3 / 2

    def new_s(self, window: Window) -> float:
        """The time that `window` adds to the visit. Call before `step`."""
        pulses = window.pulses if window is self._first else window.stop - self._latest.stop
        return pulses / self._stream.prf_hz

    def step(self, window: Window, echoes: Echoes, level: float) -> list[Sighting]:
        """Take one window. Returns the sightings that it ends."""
        tracker = self.tracker
        self._latest = window
        tracker.follow(window.pulse, echoes, level, min(SIGHTING_LEVEL, level))
        over = []
        for track in list(tracker.tracks):
            plot, sighting = tracker.plots.get(track.id), self.sightings.get(track.id)
            is_passed = sighting and sighting.is_passed(window, plot, echoes)
            if sighting and plot is None:
                sighting.read(window, echoes)
            if is_passed:
                tracker.drop(track)
                if plot and plot.evidence * tracker.scales.weight >= SIGHTING_LEVEL:
                    self._open(tracker.begin(plot), None).add(window, plot, echoes)
            elif plot is not None:
                (sighting or self._open(track, self._earlier)).add(window, plot, echoes)
            if track.state == "ended" and track.id in self.sightings:
                over.append(self.sightings.pop(track.id))
        tracker.tracks = [track for track in tracker.tracks if track.state != "ended"]
        self._earlier = window, echoes
        return self._closed(over)

    def _open(self, track: Track, earlier: tuple[Window, Echoes] | None) -> Sighting:
        """The `earlier` window may hold the beam's first slope."""
        sighting = Sighting(self._first.dwell, track, self.tracker.scales, self._stream)
        if earlier:
            sighting.read(*earlier)
        self.sightings[track.id] = sighting
        return sighting

    def end(self) -> list[Sighting]:
        return self._closed(list(self.sightings.values()))

    def lasting(self) -> list[Sighting]:
        """Those that need not wait for their end. A swept one has no good bearing until then."""
        return [
            each
            for each in self.sightings.values()
            if self._has_lasted(each) and (not each.is_swept or each.tally.seen_s >= LONGEST_WAIT_S)
        ]

    def offer_of(self, sighting: Sighting) -> Offer:
        is_sure = sighting.track.confirmation is not None and self._has_lasted(sighting)
        return Offer(sighting, self._dwell_s, is_sure)

    def _has_lasted(self, sighting: Sighting) -> bool:
        """In a quick sweep, an echo lasts only by being wide, as a ship's sidelobes are."""
        return sighting.tally.seen_s >= LASTING_S and self._dwell_s >= LASTING_S

    @property
    def _dwell_s(self) -> float:
        """For how long the beam has been on any one point."""
        window = self._latest
        pulses = window.stop - self._first.pulse
        if abs(window.swept_deg) > SAME_BEARING_DEG:
            pulses = window.pulses * self._stream.beam_deg / abs(window.swept_deg)
        return pulses / self._stream.prf_hz

    @staticmethod
    def _closed(sightings: list[Sighting]) -> list[Sighting]:
        for sighting in sightings:
            sighting.is_over = True
        return sightings
