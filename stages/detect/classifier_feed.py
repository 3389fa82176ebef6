"""Sending each confirmed track's range profile, and pulses to image, to the classify stage."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.wire import Message
from ..assembly.task import RadarStage
from ..features.dwell import Recent, dwell_pulses
from ..features.range_profile import profile_around
from ..records.stream import Samples, Stream

# A dwell is megabytes, so fewer messages may wait when they can hold those.
DEPTH, DEPTH_WITH_DWELLS = 256, 32
DWELLS_PER_WINDOW = 4


class ClassifierFeed:
    """A replay loses no look. A live run drops those that the classifier has no room for."""

    def __init__(self, stage: RadarStage) -> None:
        settings, self._live = stage.task.settings, stage.task.source.live
        depth = DEPTH_WITH_DWELLS if settings.classify.wants_images else DEPTH
        self._link, self._window = stage.outbox("classify", depth), settings.features.window
        # The first window tells the PRF, and until then this much is everything.
        self._recent = Recent(self._window + settings.hop_pulses)
        self._imaged: dict[int, int] = {}
        self._begun, self.dropped = False, 0

    def hear(self, pulse: int, shards: list[Samples]) -> None:
        """The pulses from `pulse` on, as each worker's cells, before their windows are scored."""
        self._recent.add(pulse, shards)

    def send(
        self, pulse: int, header: Any, tracks: list[dict[str, Any]], profile: NDArray[np.float32]
    ) -> None:
        """The first message goes even if empty, so that a misfit model is found at once."""
        if not self._begun:
            self._recent.pulses = dwell_pulses(msgspec.convert(header, Stream).prf_hz)
        tracks = [track for track in tracks if track["state"] != "tentative"]
        looks = [
            profile_around(profile, track["cell"])
            for track in tracks
            if track["state"] == "confirmed"
        ]
        if tracks or not self._begun:
            arrays: dict[str, Any] = {"profiles": np.array(looks)} if looks else {}
            arrays |= self._dwells(pulse + self._window, tracks)
            self._pass(Message("looks", pulse, {"header": header, "tracks": tracks}, arrays))
        self._begun = True

    def end(self) -> None:
        self._pass(Message("end"))

    def _dwells(self, stop: int, tracks: list[dict[str, Any]]) -> dict[str, Samples]:
        """No two of a track's overlap, and the tracks that have waited longest go first."""
        due = []
        for track in tracks:
            last = self._imaged.get(track["track"], 0)
            if track["state"] == "ended":
                self._imaged.pop(track["track"], None)
            elif self._recent.holds(stop) and stop - last >= self._recent.pulses:
                due.append((last, track["track"], track["cell"]))
        chosen = sorted(due)[:DWELLS_PER_WINDOW]
        self._imaged |= {track: stop for _, track, _ in chosen}
        return {f"dwell{track}": self._recent.cut(stop, cell) for _, track, cell in chosen}

    def _pass(self, message: Message) -> None:
        if self._live:
            self.dropped += not self._link.offer(message)
        else:
            self._link.send(message)
