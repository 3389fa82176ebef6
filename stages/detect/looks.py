"""Sending each confirmed track's range profile to the classify stage."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.wire import Message
from ..features.glance import look_at
from ..task import RadarStage

DEPTH = 256


class LookSender:
    """A replay loses no look. A live run drops those that the classifier has no room for."""

    def __init__(self, stage: RadarStage) -> None:
        self._link, self._live = stage.outbox("classify", DEPTH), stage.task.source.live
        self._begun, self.dropped = False, 0

    def hear(self, pulse: int, shards: list[NDArray[np.complex64]]) -> None:
        """The pulses from `pulse` on, as each worker's cells, before their windows are scored."""

    def send(
        self, pulse: int, header: Any, tracks: list[dict[str, Any]], profile: NDArray[np.float32]
    ) -> None:
        """The first message goes even if empty, so that a misfit model is found at once."""
        tracks = [track for track in tracks if track["state"] != "tentative"]
        looks = [
            look_at(profile, track["cell"]) for track in tracks if track["state"] == "confirmed"
        ]
        if tracks or not self._begun:
            arrays = {"profiles": np.array(looks)} if looks else {}
            self._pass(Message("looks", pulse, {"header": header, "tracks": tracks}, arrays))
        self._begun = True

    def end(self) -> None:
        self._pass(Message("end"))

    def _pass(self, message: Message) -> None:
        if self._live:
            self.dropped += not self._link.offer(message)
        else:
            self._link.send(message)
