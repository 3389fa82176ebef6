"""Channels that have died, or that show only noise."""

import numpy as np

from ..features.extractor import Features
from ..features.polarimetry.extractor import ChannelValues
from ..features.polarimetry.matrices import CHANNELS
from ..records.stream import Pol

# A channel is at fault if it has been so in this share of the cells, in this many windows running.
CELL_SHARE, WINDOWS = 0.9, 8
_FAULTS = {
    "dead_channel": (-1, "no signal, or a copy of another channel, in {}, which is left out"),
    "noise_channel": (0, "no sea in {}, so only a strong echo there counts: is it connected?"),
}


class ChannelFaults:
    def __init__(self, channels: tuple[Pol, ...]) -> None:
        self._channels = np.array(channels)
        self._running = {fault: np.zeros(len(channels), int) for fault in _FAULTS}

    def observe(self, features: Features) -> dict[str, str]:
        """Take a `ChannelExtractor`'s features. Returns the faults that stand, with reasons."""
        in_use = ChannelValues.of(features.values).polarimetric[features.live, :, CHANNELS]
        found = {}
        for fault, (grade, reason) in _FAULTS.items():
            is_so = np.count_nonzero(in_use == grade, 0) > CELL_SHARE * len(in_use)
            running = self._running[fault] = np.where(is_so, self._running[fault] + 1, 0)
            if (running >= WINDOWS).any():
                found[fault] = reason.format(", ".join(self._channels[running >= WINDOWS]))
        return found
