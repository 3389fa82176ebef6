"""What the tracker is given of each window."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..features.extractor import Features

Floats = NDArray[np.float32]

# Natural logarithms of power, for each decibel.
NEPERS_PER_DB = 0.2303
# A cell is loud if its mean amplitude is this many times that of its references.
LOUD = 3.5
# A line is judged for wingbeats only if its log power is this far over the references' spectrum.
# In a weaker one, noise would pass for them.
CLEAR_LINE = 7.5
# A rigid echo's steadiness, and its log height over the spectrum beside it, are above these values.
# With each goes the change that is worth one nat of evidence.
RIGID_STEADINESS, STEADINESS_A_NAT = 0.77, 0.1
RIGID_HEIGHT, HEIGHT_A_NAT = 5.4, 1.0
MOST_FLUTTER = 2.0


class Echoes(NamedTuple):
    """One window of every cell. `evidence` is a log likelihood ratio, target over clutter.

    The next three describe the cell's most coherent line. `flutter` is the evidence that wings beat
    in it: negative for a rigid echo, and zero where it cannot be judged.
    """

    evidence: Floats
    doppler_hz: Floats
    log_power: Floats
    flutter: Floats
    loud: NDArray[np.bool_]

    @classmethod
    def of(cls, evidence: Floats, features: Features, names: tuple[str, ...]) -> Self:
        flutter = np.zeros(len(evidence), np.float32)
        if "fast_gain" in names and len(hits := (evidence > 0).nonzero()[0]):
            flutter[hits] = _flutter(features.values[hits], names)
        loud = (features.values[:, names.index("RAA")] > LOUD) & (evidence > -np.inf)
        return cls(evidence, features.doppler_hz.copy(), features.log_power.copy(), flutter, loud)


@cache
def _line_columns(names: tuple[str, ...]) -> NDArray[np.intp]:
    measures = "gain", "steadiness", "over_low_side", "over_references"
    lines = "fast", "slow"
    return np.array([[names.index(f"{line}_{each}") for each in measures] for line in lines])


def _flutter(values: Floats, names: tuple[str, ...]) -> Floats:
    """Wings make a line uneven within the window, and spread its power to either side."""
    fast, slow = values.T[_line_columns(names)]
    _, steadiness, height, over_references = np.where(fast[0] > slow[0], fast, slow)
    uneven = (RIGID_STEADINESS - steadiness) / STEADINESS_A_NAT
    spread = (RIGID_HEIGHT - height) / HEIGHT_A_NAT
    return (uneven + spread).clip(-MOST_FLUTTER, MOST_FLUTTER) * (over_references > CLEAR_LINE)
