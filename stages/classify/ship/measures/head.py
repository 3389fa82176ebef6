"""Naming a radar chip by its plain measures, with kernel ridge regression."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from .....pipeline.wire import Arrays
from ...calibration import fit_sharpness, log_likelihood
from .chip import Image, level_of, measure, row_spacing_of

Values = NDArray[Any]
# The fit's time goes as the cube of this. With more chips, the network is the better classifier.
MAX_CHIPS = 1500
# Cross-validation chooses among these.
KERNEL_RATES, RIDGES = (0.25, 0.5, 1.0), (0.03, 0.1, 0.3, 1.0)
# About the factor from the regression's outputs to logits.
SHARPNESS = 5.0
# No single measure counts for more than this many standard deviations.
MAX_DEVIATIONS = 5.0
# A background this far outside the training chips' is in other units.
OTHER_UNITS_DB = 6.0
# Chips whose peaks are this alike were each scaled to their own.
SCALED_DB = 0.1
# The network's share of the answer, in order of preference. A later one must do better on the
# held-out chips by this much log-likelihood, since a few dozen of them can favour any by chance.
NETWORK_SHARES, CLEARLY_BETTER = (0.0, 1.0, 0.5), 4.0


class MeasuredHead(NamedTuple):
    """`levels_db` has the training chips' background and peak, as columns."""

    levels_db: Values
    row_spacing: Values
    mean: Values
    deviation: Values
    points: Values
    rate: Values
    weights: Values
    offsets: Values

    @classmethod
    def stored_in(cls, arrays: Arrays) -> "MeasuredHead | None":
        if "measured/points" not in arrays:
            return None
        return cls._make(arrays[f"measured/{name}"] for name in cls._fields)

    def as_arrays(self) -> Arrays:
        return {f"measured/{name}": value for name, value in self._asdict().items()}

    def logits(self, amplitudes: Image) -> Values:
        values = measure(
            amplitudes * 10 ** (self._gain_db(amplitudes) / 20), float(self.row_spacing)
        )
        point = _standardised(values[None], self.mean, self.deviation)
        return np.exp(-self.rate * _distances(point, self.points))[0] @ self.weights + self.offsets

    def _gain_db(self, amplitudes: Image) -> float:
        """What brings a chip that is in other units to the training chips'."""
        level = level_of(amplitudes)
        backgrounds_db, peaks_db = self.levels_db.T
        if np.ptp(peaks_db) < SCALED_DB:
            return peaks_db[0] - level.peak_db
        lowest_db, highest_db = backgrounds_db.min(), backgrounds_db.max()
        if lowest_db - OTHER_UNITS_DB <= level.background_db <= highest_db + OTHER_UNITS_DB:
            return 0.0
        return float(np.median(backgrounds_db)) - level.background_db


def _standardised(values: Values, mean: Values, deviation: Values) -> Values:
    return ((values - mean) / deviation).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


def _distances(points: Values, others: Values) -> Values:
    return cdist(points, others, "sqeuclidean") / points.shape[1]


def _held_out(inverse: Values, targets: Values, folds: Values) -> Values:
    """What a fit without each chip's fold would give for it, from the one fit on all."""
    weights = inverse @ targets
    found = targets.copy()
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        found[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
    return found


def fit_measured(
    amplitudes: Callable[[int], Image], classes: Values, folds: Values
) -> tuple[MeasuredHead, Values]:
    """The head, and each chip's logits when its fold is held out."""
    row_spacing = row_spacing_of(map(amplitudes, range(len(classes))))
    chips = map(amplitudes, range(len(classes)))
    rows = [(level_of(chip), measure(chip, row_spacing)) for chip in chips]
    levels_db, values = map(np.array, zip(*rows, strict=True))
    mean, deviation = values.mean(0), values.std(0) + 1e-3
    points = _standardised(values, mean, deviation)
    distances = _distances(points, points)
    members = np.eye(classes.max() + 1)[classes]
    shares = members.mean(0)
    targets = members - shares

    def inverse_for(rate: float, ridge: float) -> Values:
        return np.linalg.inv(np.exp(-rate * distances) + ridge * np.eye(len(points)))

    tried = {
        pair: _held_out(inverse_for(*pair), targets, folds)
        for pair in product(KERNEL_RATES, RIDGES)
    }
    rate, ridge = min(tried, key=lambda pair: np.square(tried[pair] - targets).sum())
    outputs = tried[rate, ridge] + shares
    sharpness = SHARPNESS * fit_sharpness(SHARPNESS * outputs, classes)[0]
    weights = sharpness * inverse_for(rate, ridge) @ targets
    head = MeasuredHead(
        levels_db,
        np.asarray(row_spacing),
        mean,
        deviation,
        points,
        np.asarray(rate),
        weights,
        sharpness * shares,
    )
    return head, sharpness * outputs


def pooled(network: Values, measured: Values, network_share: float) -> Values:
    """Logits from both."""
    return network_share * network + (1 - network_share) * measured


def choose_network_share(network: Values, measured: Values, classes: Values) -> float:
    """From both classifiers' calibrated logits for the held-out chips."""
    fits = [log_likelihood(pooled(network, measured, each), classes) for each in NETWORK_SHARES]
    good = np.array(fits) > max(fits) - CLEARLY_BETTER
    return NETWORK_SHARES[int(good.argmax())]
