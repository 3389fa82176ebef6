"""Honest probabilities, and the limits beyond which a profile is `unknown`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....pipeline.wire import Arrays
from ..calibration import class_means, fit_sharpness, log_likelihood, whitening_of
from .model import INDEPENDENT_LOOKS, outline, strangeness
from .profiles import Floats

VARIANCE_FLOOR = 0.03
# A profile is unknown at this many times the distance that 99.5% of validation stays within.
MARGINS, QUANTILE = (1.5, 2.0), 0.995
LEAST_VESSELS = 30


def fit_probabilities(logits: Floats, classes: NDArray[Any], weights: NDArray[Any]) -> Arrays:
    """One sharpness and an offset for each class, from validation.

    The offsets start by undoing the loss's class `weights`, since the costs enter at the decision.
    """
    sharpness, offsets = fit_sharpness(logits - np.log(weights), classes, offsets=True)
    return {"sharpness": np.asarray(sharpness), "offsets": offsets - sharpness * np.log(weights)}


def fit_independent_looks(
    probability: NDArray[Any], classes: NDArray[Any], groups: NDArray[Any] | None
) -> float:
    """How many independent looks a vessel's are worth, by held-out vessels that have several."""
    if groups is None:
        return INDEPENDENT_LOOKS
    pairs = np.column_stack([np.unique(groups, return_inverse=True)[1], classes])
    vessels, vessel, looks = np.unique(pairs, return_inverse=True, return_counts=True, axis=0)
    several = looks > 1
    if several.sum() < LEAST_VESSELS:
        return INDEPENDENT_LOOKS
    sums = np.zeros((len(vessels), probability.shape[1]))
    np.add.at(sums, vessel, np.log(probability + 1e-6))
    means = (sums / looks[:, None])[several]
    trials = np.linspace(1, INDEPENDENT_LOOKS, 21).tolist()
    return max(trials, key=lambda count: log_likelihood(count * means, vessels[several, 1]))


def fit_shape(inputs: Floats, embedding: Floats, classes: NDArray[Any]) -> Arrays:
    """What `strangeness` measures from, given the training profiles."""
    shape: Arrays = {}
    for name, points in (("outline", outline(inputs)), ("embedding", embedding)):
        centres = class_means(points, classes)
        covariance = np.cov((points - centres[classes]).T)
        whitening = whitening_of(covariance, VARIANCE_FLOOR, 1e-12).astype(np.float32)
        shape |= {f"{name}_whitening": whitening, f"{name}_centres": centres @ whitening}
    return shape


def fit_limits(inputs: Floats, embedding: Floats, shape: Arrays) -> NDArray[Any]:
    return np.quantile(strangeness(inputs, embedding, shape), QUANTILE, 0) * MARGINS
