"""The radar's own error in range and bearing, which all its tracks share."""

from collections import OrderedDict

import numpy as np

from .likelihood import Offset

# What is ordinary in a radar that was sited with a compass and a chart.
RANGE_SD_M, BEARING_SD_DEG = 35.0, 1.5
# So many of the latest vessels are remembered.
VESSELS = 50


class Bias:
    """Each matched vessel is one measurement of it, however long it is followed."""

    def __init__(self) -> None:
        self._offsets: OrderedDict[int, Offset] = OrderedDict()
        self.estimate = Offset(0.0, 0.0, RANGE_SD_M**2, BEARING_SD_DEG**2)

    def update(self, offsets: dict[int, Offset]) -> None:
        """`offsets` are by MMSI."""
        for mmsi, offset in offsets.items():
            self._offsets.pop(mmsi, None)
            self._offsets[mmsi] = offset
        while len(self._offsets) > VESSELS:
            self._offsets.popitem(last=False)
        prior = Offset(0.0, 0.0, RANGE_SD_M**2, BEARING_SD_DEG**2)
        table = np.array([prior, *self._offsets.values()])
        errors, precisions = table[:, :2], 1 / table[:, 2:]
        variance = 1 / precisions.sum(0)
        mean = variance * (errors * precisions).sum(0)
        self.estimate = Offset(*mean.tolist(), *variance.tolist())
