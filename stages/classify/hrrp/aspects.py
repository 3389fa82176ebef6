"""The angle between a hull and the beam, which sets how much of its length a profile shows.

Bow and stern are alike here, and so are port and starboard: 0 is end-on, and 90 is the beam.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The middle of each degree. A belief about the aspect is a weight for each of these.
ASPECTS_DEG = np.arange(90) + 0.5
ANY_ASPECT = np.full(len(ASPECTS_DEG), 1 / len(ASPECTS_DEG))
# The bands narrow towards the beam, where the length that shows changes fastest.
BAND_STARTS_DEG = (0, 35, 55, 68, 77, 84)
# Wind and tide set a hull's heading off its course by about this much.
CRAB_DEG = 7.0
# The chance that the motion misleads, as when a vessel drifts or turns.
MISLEADING = 0.04


def folded_deg(aspect_deg: ArrayLike) -> NDArray[np.float64]:
    return np.abs((np.asarray(aspect_deg, float) + 90) % 180 - 90)


def band_of(aspect_deg: ArrayLike, starts_deg: tuple[int, ...]) -> NDArray[np.intp]:
    return np.searchsorted(starts_deg, folded_deg(aspect_deg), "right") - 1


def belief_from(likelihood: NDArray[Any]) -> NDArray[np.float64]:
    """Weights that sum to 1 along the last axis, and that rule no aspect out."""
    likelihood = likelihood + 1e-30
    return (1 - MISLEADING) * likelihood / likelihood.sum(-1, keepdims=True) + (
        MISLEADING * ANY_ASPECT
    )


def belief_near(aspect_deg: ArrayLike, error_deg: float = 0.0) -> NDArray[np.float64]:
    """(..., ASPECTS_DEG) for a course that far off the beam's direction. NaN is any aspect."""
    middle = folded_deg(aspect_deg)[..., None]
    spread_deg = np.hypot(error_deg, CRAB_DEG)
    mirrored = np.stack([middle, -middle, 180 - middle])
    likelihood = np.exp(-(((ASPECTS_DEG - mirrored) / spread_deg) ** 2) / 2).sum(0)
    return belief_from(np.nan_to_num(likelihood, nan=1.0))
