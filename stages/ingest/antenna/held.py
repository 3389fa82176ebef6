"""An antenna's bearing, from readings that jitter."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...records.stream import SAME_BEARING_DEG, turn_deg
from ...records.window import Turn

# After a turn, one finer change is taken so many pulses later, to find where the antenna settled.
SETTLING_PULSES = 32
# An array of readings is searched in pieces, the first of this length.
FIRST_PIECE = 128
# A file's readings lose their noise, and any glitch of up to half this many pulses.
MEDIAN_PULSES = 15


class HeldBearing:
    """`bearing_deg` stays as it is until a reading is news."""

    def __init__(self, bearing_deg: float) -> None:
        self.bearing_deg = bearing_deg
        self._settled = math.inf

    def is_news(
        self, pulse: int | NDArray[np.int64], reading_deg: float | NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        jitter_deg = np.where(np.less(pulse, self._settled), SAME_BEARING_DEG, 0.0)
        return np.abs(turn_deg(np.asarray(reading_deg) - self.bearing_deg)) > jitter_deg

    def take(self, pulse: int, reading_deg: float) -> None:
        has_turned = abs(turn_deg(reading_deg - self.bearing_deg)) > SAME_BEARING_DEG
        self._settled = pulse + SETTLING_PULSES if has_turned else math.inf
        self.bearing_deg = reading_deg


def steadied(readings_deg: NDArray[np.float64]) -> NDArray[np.float64]:
    """A running median of a reading for each pulse. Steps and sweeps pass it unchanged."""
    from scipy.ndimage import median_filter

    unwrapped_deg = np.unwrap(readings_deg, period=360)
    return median_filter(unwrapped_deg, MEDIAN_PULSES, mode="nearest")


def turns_of(readings_deg: NDArray[np.float64]) -> Iterator[Turn]:
    """Where a reading for each pulse is news."""
    readings_deg = (readings_deg % 360).round(4) % 360
    held = HeldBearing(float(readings_deg[0]))
    start, length = 1, FIRST_PIECE
    while start < len(readings_deg):
        piece = readings_deg[start : start + length]
        news = held.is_news(np.arange(start, start + len(piece)), piece)
        first = int(news.argmax())
        if news[first]:
            held.take(start + first, float(piece[first]))
            yield Turn(start + first, held.bearing_deg)
            start, length = start + first + 1, FIRST_PIECE
        else:
            start, length = start + length, 2 * length
