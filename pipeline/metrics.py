"""Delays, kept in constant memory."""

import math

import numpy as np

_SHORTEST_S, _BINS_PER_DECADE, _DECADES = 1e-4, 50, 8


class Delays:
    """A histogram with bins 5% wide."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS_PER_DECADE * _DECADES, np.int64)
        self.latest_s: float | None = None

    def add(self, seconds: float) -> None:
        self.latest_s = seconds
        index = _BINS_PER_DECADE * math.log10(max(seconds / _SHORTEST_S, 1))
        self._counts[min(int(index), len(self._counts) - 1)] += 1

    def quantile_s(self, share: float) -> float | None:
        """The upper edge of the bin that holds the quantile."""
        if self.latest_s is None:
            return None
        index = int(np.searchsorted(self._counts.cumsum(), share * self._counts.sum()))
        return round(_SHORTEST_S * 10 ** ((index + 1) / _BINS_PER_DECADE), 5)
