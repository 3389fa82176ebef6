"""How often clutter scores above a level: counted where it can be, and fitted beyond.

A score is a log likelihood ratio plus a constant, so its clutter tail is close to exponential.
"""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import helper, kernel

BINS, BIN_WIDTH = 6400, 0.01
LOWEST = -BINS * BIN_WIDTH / 2
# A tail is kept as its scores at these rates.
RATES = np.logspace(-0.25, -9, 71)
_RARITY = -np.log(RATES)
# A rate is counted if this many windows should pass it,
COUNTABLE = 40.0
# and the exponential is fitted to at most this many, none from below this share of the clutter.
FITTED, TAIL_SHARE = 300.0, 0.03
# An expected slope counts for as much as this many windows.
PRIOR_WINDOWS = 150.0
# Overlapping windows and neighbouring cells pass together, in groups of about this size.
CLUSTER = 2.0


class Tail(msgspec.Struct, frozen=True):
    """`scores` at `RATES`, from `windows` of clutter. `scale` is the rise for a factor e."""

    scores: tuple[float, ...]
    windows: float
    scale: float

    def threshold(self, rate: float) -> float:
        """The score that a share `rate` of clutter exceeds."""
        return float(np.interp(-math.log(rate), _RARITY, self.scores))

    def interval(self, rate: float) -> tuple[float, float]:
        """A 95% interval for the true rate at `threshold(rate)`, if the sea stays as it was."""
        expected = self.windows * rate
        anchor, fitted = _counts_used.py_func(self.windows)  # pyright: ignore
        beyond = math.log(max(anchor / expected, 1))
        variance = 1 / max(expected, anchor) + beyond**2 / (fitted + PRIOR_WINDOWS)
        factor = math.exp(1.96 * math.sqrt(CLUSTER * variance))
        return rate / factor, min(rate * factor, 1.0)


def to_bins(scores: NDArray[np.float32]) -> NDArray[np.int16]:
    return np.minimum(np.maximum((scores - LOWEST) / BIN_WIDTH, 0), BINS - 1).astype(np.int16)


@helper
def _counts_used(windows: float) -> tuple[float, float]:
    """How many windows lie above the anchor of the fit, and how many set its slope."""
    few = min(3.0, windows / 2)
    return max(min(COUNTABLE, TAIL_SHARE * windows), few), max(
        min(FITTED, TAIL_SHARE * windows), few
    )


@helper
def _level(counts: NDArray, above: NDArray, count: float) -> float:
    """The score with `count` windows above it; `above` sums `counts` from the top bin down."""
    low, high = 0, BINS - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if above[middle] < count else (low, middle)
    return LOWEST + BIN_WIDTH * (BINS - 1 - low + (above[low] - count) / counts[BINS - 1 - low])


@kernel
def _fit(
    counts: NDArray[np.int64], rates: NDArray, prior_scale: float
) -> tuple[NDArray, int, float]:
    above = np.cumsum(counts[::-1])
    windows = above[-1]
    anchor, fitted = _counts_used(windows)
    base, excess = _level(counts, above, fitted), 0.0
    for index in range(int((base - LOWEST) / BIN_WIDTH) + 1, BINS):
        excess += counts[index] * (LOWEST + (index + 0.5) * BIN_WIDTH - base)
    scale = (excess + PRIOR_WINDOWS * prior_scale) / (fitted + PRIOR_WINDOWS)
    scores = np.empty(len(rates))
    for index, rate in enumerate(rates):
        count = rate * windows
        scores[index] = _level(counts, above, max(count, anchor))
        scores[index] += scale * np.log(max(anchor / count, 1.0))
    return scores, windows, scale


def fit_counts(counts: NDArray[np.int64], prior_scale: float, repeats: float = 1.0) -> Tail:
    """The tail of a histogram of `to_bins`, in which each window was counted `repeats` times."""
    scores, windows, scale = _fit(counts, RATES, float(prior_scale))
    return Tail(tuple(scores.tolist()), windows / repeats, scale)


def fit_tail(clutter_scores: NDArray[np.float32], repeats: float = 1.0) -> Tail:
    """Pass scores of clutter that the model was not fitted on: trees flatter their training set."""
    return fit_counts(np.bincount(to_bins(clutter_scores).ravel(), minlength=BINS), 1.0, repeats)
