"""Weighing a chip's class by what the track's motion says of its aspect.

A ship seen from the beam looks like a smaller one seen from the bow. For a chip x and a belief b,

    P(class | x, b) ~ P(class | x) sum over bands of P(band | x, class) b(band) / P(band)
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ....pipeline.wire import Arrays
from ..hrrp.aspects import BAND_STARTS_DEG, band_of

Values = NDArray[Any]
BANDS = len(BAND_STARTS_DEG)
# Aspect is learnt only if each class has this many chips in each band.
LEAST_CHIPS = 50
# The logistic regression's inverse penalty, for standardised features.
FREEDOM = 0.03


def fit_aspects(features: Values, classes: Values, aspects_deg: Values) -> Arrays:
    """What `aspect_odds` needs, or nothing if too few chips state an aspect. NaN is none."""
    from sklearn.linear_model import LogisticRegression

    stated = np.isfinite(aspects_deg)
    bands = band_of(aspects_deg[stated], BAND_STARTS_DEG)
    outputs = classes[stated] * BANDS + bands
    if np.bincount(outputs, minlength=(classes.max() + 1) * BANDS).min() < LEAST_CHIPS:
        return {}
    mean, deviation = features.mean(0), features.std(0) + 1e-6
    fitted: Any = LogisticRegression(C=FREEDOM, max_iter=1000)
    fitted.fit((features[stated] - mean) / deviation, outputs)
    weights = fitted.coef_ / deviation
    return {
        "aspect/weights": weights.T,
        "aspect/offsets": fitted.intercept_ - weights @ mean,
        "aspect/shares": np.bincount(bands) / len(bands),
    }


def aspect_odds(features: Values, belief: Values, arrays: Arrays) -> Values:
    """(n, classes): how much better each class fits for that `belief`, a weight for each degree."""
    logits = features @ arrays["aspect/weights"] + arrays["aspect/offsets"]
    by_band = softmax(logits.reshape(len(features), -1, BANDS), 2)
    return by_band @ (np.add.reduceat(belief, BAND_STARTS_DEG) / arrays["aspect/shares"])
