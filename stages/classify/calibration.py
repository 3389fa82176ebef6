"""What both classifiers fit to held-out examples, so that a confidence is a probability."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Values = NDArray[Any]


def log_likelihood(logits: Values, classes: Values) -> float:
    """Of the true `classes`, given `logits` (n, classes)."""
    return float(special.log_softmax(logits, 1)[np.arange(len(classes)), classes].sum())


def fit_sharpness(logits: Values, classes: Values, offsets: bool = False) -> tuple[float, Values]:
    """The factor on the logits that makes the true classes likeliest, and an offset for each class.

    A weak prior holds them near 1 and 0, which matters only with few examples.
    """
    from scipy.optimize import minimize

    count = logits.shape[1]
    members = classes[:, None] == np.arange(count)

    def loss_and_slope(fitted: Values) -> tuple[float, Values]:
        sharpened = logits * np.exp(fitted[0])
        calibrated = sharpened + (fitted[1:] if offsets else 0)
        excess = special.softmax(calibrated, 1) - members
        slope = np.r_[(excess * sharpened).sum(), excess.sum(0)][: len(fitted)]
        return float(2 * fitted @ fitted) - log_likelihood(calibrated, classes), 4 * fitted + slope

    fitted = minimize(loss_and_slope, np.zeros(1 + count if offsets else 1), jac=True).x
    return float(np.exp(fitted[0])), fitted[1:] if offsets else np.zeros(count)


def class_means(points: Values, classes: Values) -> Values:
    return np.stack([points[classes == each].mean(0) for each in range(classes.max() + 1)])


def whitening_of(covariance: Values, floor: float, least: float) -> Values:
    """`floor` of the mean variance, and `least`, are added to each, so that no axis is blown up."""
    variances, axes = np.linalg.eigh(np.atleast_2d(covariance))
    return axes / np.sqrt(variances.clip(0) + floor * variances.mean() + least)


def class_numbers(classes: tuple[str, ...], labels: NDArray[np.str_]) -> NDArray[np.intp]:
    """Each label's place among `classes`, in any letter case. One they lack comes after them."""
    index = {name.casefold(): number for number, name in enumerate(classes)}
    return np.array([index.get(name.casefold(), len(classes)) for name in labels.tolist()])


def confusion_of(rows: Values, answered: Values, count: int, classes: int) -> Values:
    """(count, classes + 1), given each example's row. The last column is for `unknown`."""
    pairs = rows * (classes + 1) + answered
    return np.bincount(pairs, minlength=count * (classes + 1)).reshape(count, classes + 1)
