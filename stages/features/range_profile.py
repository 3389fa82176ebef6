"""A range profile of the whole swath, and a track's part of it."""

import numpy as np
from numpy.typing import NDArray

from ..records.stream import Samples

# Long enough to average the speckle of the sea, and short enough that a boat stays in its cells.
PROFILE_PULSES = 64
CUT_CELLS = 1024


def profiled_pulses(pulses: int) -> range:
    """Those that a profile takes from a window of so many."""
    return range(pulses)[max(pulses - PROFILE_PULSES, 0) // 2 :][:PROFILE_PULSES]


def range_profile(window: Samples) -> NDArray[np.float32]:
    """Each cell's RMS amplitude over the middle of the window; 0 where it is not finite."""
    rows = profiled_pulses(len(window))
    middle = window[rows.start : rows.stop]
    amplitude = np.sqrt(np.mean(np.square(np.abs(middle), dtype=float), 0)).astype(np.float32)
    return np.where(np.isfinite(amplitude), amplitude, np.float32(0))


def profile_around(profile: NDArray[np.float32], cell: int) -> NDArray[np.float32]:
    """CUT_CELLS around `cell`. Beyond the swath's ends is its own level of clutter."""
    index = np.arange(CUT_CELLS) + cell - CUT_CELLS // 2
    inside = (index >= 0) & (index < len(profile))
    look = profile[index.clip(0, len(profile) - 1)]
    return np.where(inside, look, np.quantile(look[inside], 0.3).astype(np.float32))
