"""Honest probabilities, and the limits beyond which a profile is `unknown`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from ....pipeline.wire import Arrays
from .model import outline, strangeness
from .profiles import Floats

VARIANCE_FLOOR = 0.03
# A profile is unknown at this many times the distance that 99.5% of validation stays within.
MARGINS, QUANTILE = (1.5, 2.0), 0.995


def fit_probabilities(logits: Floats, classes: NDArray[Any], weights: NDArray[Any]) -> Arrays:
    """One sharpness and an offset for each class, from validation.

    The offsets start by undoing the loss's class `weights`, since the costs enter at the decision.
    """
    undone = logits - np.log(weights)

    def loss(fitted: NDArray[Any]) -> float:
        log_probability = special.log_softmax(undone * np.exp(fitted[0]) + fitted[1:], 1)
        return float(2 * fitted @ fitted - log_probability[np.arange(len(classes)), classes].sum())

    fitted = optimize.minimize(loss, np.zeros(1 + logits.shape[1])).x
    sharpness = np.exp(fitted[0])
    return {"sharpness": sharpness, "offsets": fitted[1:] - sharpness * np.log(weights)}


def fit_shape(inputs: Floats, embedding: Floats, classes: NDArray[Any]) -> Arrays:
    """What `strangeness` measures from, given the training profiles."""
    shape: Arrays = {}
    for name, points in (("outline", outline(inputs)), ("embedding", embedding)):
        centres = np.stack([points[classes == each].mean(0) for each in np.unique(classes)])
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((points - centres[classes]).T)))
        floor = VARIANCE_FLOOR * variances.mean() + 1e-12
        whitening = (axes / np.sqrt(variances.clip(0) + floor)).astype(np.float32)
        shape |= {f"{name}_whitening": whitening, f"{name}_centres": centres @ whitening}
    return shape


def fit_limits(inputs: Floats, embedding: Floats, shape: Arrays) -> NDArray[Any]:
    return np.quantile(strangeness(inputs, embedding, shape), QUANTILE, 0) * MARGINS
