"""More clutter from a short recording: its windows again, as if they rode other waves.

Each copy meets the search for lines at other speeds and sweeps, so its features are new. The trees
then learn what this sea is like, where from the recording alone they would learn its few spikes.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ..features.bands import hz_per_mps
from ..model.examples import Patch

# Copies are made until there are about this many windows that do not overlap.
WINDOWS, MOST_COPIES = 1500, 12
# The standard deviations of the speed and the acceleration that a copy is given.
SPEED_MPS, ACCELERATION_MPS2 = 0.16, 0.4


def copies_for(windows: float) -> int:
    """How often to use each window, the recorded one included."""
    return int(np.clip(WINDOWS // max(windows, 1), 1, MOST_COPIES))


def with_copies(
    patches: Iterable[Patch], copies: int, prf_hz: float, rf_ghz: float, rng: np.random.Generator
) -> Iterator[Patch]:
    """Each patch, and then its copies. All of a copy's cells and channels move alike."""
    for patch in patches:
        yield patch
        samples = patch.samples
        time_s = (np.arange(len(samples)) - len(samples) / 2) / prf_hz
        for _ in range(copies - 1):
            speed_mps, acceleration_mps2 = rng.normal(0, (SPEED_MPS, ACCELERATION_MPS2))
            path_m = speed_mps * time_s + acceleration_mps2 * time_s**2 / 2
            turn = np.exp(2j * np.pi * hz_per_mps(rf_ghz) * path_m).astype(np.complex64)
            yield patch._replace(samples=np.einsum("p,p...->p...", turn, samples))
