"""Sending each confirmed track's range profile, and pulses to image, to the classify stage."""

import numpy as np
from numpy.typing import NDArray

from ...pipeline.stage import Stage
from ...pipeline.wire import Arrays, Message
from ..features.pulse_history import PulseHistory, dwell_pulses
from ..features.range_profile import CUT_CELLS, profile_around
from ..records.messages import Looks, LooksEnd
from ..records.results import TrackReport
from ..records.stream import Samples, Stream, degrees_apart
from ..records.window import Window

# A dwell is megabytes, so fewer messages may wait when they can hold those.
DEPTH, DEPTH_WITH_DWELLS = 256, 32
DWELLS_PER_WINDOW = 4
# The profile of a track that the beam has not been on since its last report.
NO_LOOK = np.full(CUT_CELLS, np.nan, np.float32)


def _is_elsewhere(track: TrackReport, window: Window, header: Stream) -> bool:
    """Whether a living track is outside the window's beam, whose cells then hold other water."""
    if track.state == "ended" or track.bearing_deg is None or window.bearing_deg is None:
        return False
    return degrees_apart(track.bearing_deg, window.bearing_deg) > header.beam_deg / 2


class Passes:
    """Each track's profile from when the beam was last on it, until its next report takes that.

    A report comes once a second, when a scanning beam is seldom on the track.
    """

    def __init__(self) -> None:
        self._reports: dict[int, TrackReport] = {}
        self._held: dict[int, tuple[NDArray[np.float32], int]] = {}

    def looks(
        self,
        window: Window,
        header: Stream,
        tracks: list[TrackReport],
        profile: NDArray[np.float32],
    ) -> list[NDArray[np.float32]]:
        """Call for every window. Returns a row for each confirmed one of its `tracks`."""
        for track in tracks:
            self._reports[track.track] = track
            if track.state == "ended":
                del self._reports[track.track]
                self._held.pop(track.track, None)
        for track in self._reports.values():
            if profile.size and not _is_elsewhere(track, window, header):
                self._held[track.track] = profile, track.cell
        held = [self._held.pop(each.track, None) for each in tracks if each.state == "confirmed"]
        return [profile_around(*each) if each else NO_LOOK for each in held]


class ClassifierFeed:
    """A replay loses no look. A live run drops those that the classifier has no room for."""

    def __init__(self, stage: Stage, with_dwells: bool) -> None:
        self._live = stage.live
        self._link = stage.outbox("classify", DEPTH_WITH_DWELLS if with_dwells else DEPTH)
        self._history = PulseHistory(0)
        self._imaged_until: dict[int, int] = {}
        self._passes = Passes()
        self._begun = False
        self.dropped = 0

    def begin(self, stream: Stream) -> None:
        """Call at the start, and for each new place, so that no image mixes two."""
        self._history = PulseHistory(dwell_pulses(stream.prf_hz))

    def hear(self, pulse: int, shards: list[Samples]) -> None:
        """The pulses from `pulse` on, as each worker's cells, before their windows are scored."""
        self._history.add(pulse, shards)

    def send(
        self,
        window: Window,
        header: Stream,
        tracks: list[TrackReport],
        profile: NDArray[np.float32],
    ) -> None:
        """The first message goes even if empty, so that a misfit model is found at once."""
        tracks = [track for track in tracks if track.state != "tentative"]
        looks = self._passes.looks(window, header, tracks, profile)
        if self._begun and not tracks:
            return
        self._begun = True
        elsewhere = {track.track for track in tracks if _is_elsewhere(track, window, header)}
        arrays = self._dwells(window, [each for each in tracks if each.track not in elsewhere])
        if looks:
            arrays["profiles"] = np.array(looks)
        self._pass(Message.of(Looks(header, tracks), window.pulse, arrays))

    def end(self) -> None:
        self._pass(Message.of(LooksEnd()))

    def _dwells(self, window: Window, tracks: list[TrackReport]) -> Arrays:
        """No two of a track's overlap, and the tracks that have waited longest go first."""
        history, due, stop = self._history, [], window.stop
        start = stop - history.pulses
        is_steady = start >= window.dwell and not window.swept_deg and history.holds(start, stop)
        for track in tracks:
            last = self._imaged_until.get(track.track, 0)
            if track.state == "ended":
                self._imaged_until.pop(track.track, None)
            elif is_steady and stop - last >= history.pulses:
                due.append((last, track.track, track.cell))
        dwells: Arrays = {}
        for _, number, cell in sorted(due)[:DWELLS_PER_WINDOW]:
            self._imaged_until[number] = stop
            dwells[f"dwell{number}"] = history.dwell(stop, cell)
        return dwells

    def _pass(self, message: Message) -> None:
        if not self._live:
            self._link.send(message)
        elif not self._link.offer(message):
            self.dropped += 1
