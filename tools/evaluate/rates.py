"""Rates, with intervals that respect the overlap of windows and the length of a sea spike."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .labels import Labels
from .records import Estimate, Performance, Rate, RocInterval

# Windows are resampled in blocks of this long: more than a wave's period.
BLOCK_S = 10.0
MIN_BLOCKS, RESAMPLES = 8, 1000
ROC_RATES = np.logspace(-5, 0, 21)
Floats = NDArray[np.float32]


def _wilson(hits: float, count: float) -> tuple[float, float]:
    middle, half = hits + 1.92, 1.96 * (hits * (count - hits) / count + 0.96) ** 0.5
    low = max((middle - half) / (count + 3.84), 0) if hits else 0
    return low, min((middle + half) / (count + 3.84), 1)


def blocks_of(time_s: NDArray[Any]) -> NDArray[np.int64]:
    span_s = float(np.ptp(time_s)) + 1e-6 if len(time_s) else 1.0
    return ((time_s - time_s[:1]) / min(BLOCK_S, span_s / MIN_BLOCKS)).astype(np.int64)


@lru_cache(maxsize=8)
def _weights(blocks: int) -> NDArray[np.int64]:
    """How often each block is drawn, in each resample."""
    return np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)


def rate(
    hits: NDArray[Any], counts: NDArray[Any], block: NDArray[np.int64], overlap: float
) -> Rate:
    """Hits over counts, with a 95% interval.

    That is a block bootstrap, widened to the binomial interval for windows that do not overlap,
    since a bootstrap of few hits is too narrow.
    """
    total, count = int(hits.sum()), int(counts.sum())
    if not count:
        return Rate(None, None, hits=0, of=0)
    hits, counts = np.bincount(block, hits), np.bincount(block, counts)
    weights = _weights(int(np.count_nonzero(counts)))
    low, high = np.quantile(
        weights @ hits[counts > 0] / (weights @ counts[counts > 0]), [0.025, 0.975]
    )
    least, most = _wilson(total / overlap, count / overlap)
    interval = float(min(low, least)), float(max(high, most))
    return Rate(total / count, interval, hits=total, of=count)


def _pd_at(
    share: float, clutter: Floats, clutter_block: NDArray, found: Floats, block: NDArray
) -> Estimate:
    """Pd at the level that this very clutter passes at `share`; the level is resampled too."""
    blocks = int(max(block.max(), clutter_block.max())) + 1
    top = np.argsort(-clutter)[: int(20 * share * len(clutter)) + 100]
    sizes, drawn = np.bincount(clutter_block, minlength=blocks), []
    for weights in _weights(blocks)[:300]:
        passed = np.searchsorted(
            weights[clutter_block[top]].cumsum(), share * (weights @ sizes), "right"
        )
        if looks := weights[block].sum():
            drawn.append(weights[block] @ (found > clutter[top[min(passed, len(top) - 1)]]) / looks)
    pd = float(np.mean(found > np.quantile(clutter, 1 - share)))
    low, high = np.quantile(drawn, [0.025, 0.975]).tolist()
    return Estimate(pd, (low, high))


def measure(
    score: Floats,
    threshold: Floats | float,
    labels: Labels,
    counted: NDArray[np.bool_],
    time_s: NDArray[Any],
    overlap: float,
    pfa: float,
) -> Performance:
    """Over the `counted` windows. `score` is (windows, cells), -inf where nothing was tested.

    `threshold` is one level, or has that shape too.
    """
    margin = (score - threshold).astype(np.float32)
    block = np.zeros(len(time_s), np.int64)
    block[counted] = blocks_of(time_s[counted])
    clutter = labels.clutter & counted[:, None] & (score > -np.inf)
    tested = clutter.sum(1)
    window, target = labels.looks.T
    found, looked = labels.best(margin), counted[window]

    def rates_over(level: float) -> tuple[Rate, Rate]:
        alarms = ((margin > level) & clutter).sum(1)
        return (
            rate(alarms, tested, block, overlap),
            rate((found > level) & looked, looked, block[window], overlap),
        )

    points: list[tuple[Rate, Rate]] = []
    pd_at_true_pfa = None
    if looked.any() and clutter.any():
        values, targets = margin[clutter], found[looked]
        rates = ROC_RATES[ROC_RATES * len(values) >= 1]
        points = [rates_over(level) for level in np.quantile(values, 1 - rates)]
        if pfa * len(values) >= 1:
            rows = np.nonzero(clutter)[0]
            pd_at_true_pfa = _pd_at(pfa, values, block[rows], targets, block[window[looked]])
    return Performance(
        *rates_over(0),
        pd_by_target={
            name: float(np.mean(found[own] > 0))
            for index, name in enumerate(labels.targets)
            if (own := looked & (target == index)).any()
        },
        roc=[(alarms.hits / alarms.of, hits.hits / hits.of) for alarms, hits in points],
        roc_intervals=[RocInterval(alarms.interval, hits.interval) for alarms, hits in points],
        pd_at_true_pfa=pd_at_true_pfa,
        from_s=float(time_s[counted][0]) if counted.any() else 0.0,
    )


def rate_text(measured: Estimate | None, form: str) -> str:
    if measured is None or measured.interval is None:
        return "-"
    low, high = measured.interval
    return f"{measured.rate:{form}} ({low:{form}} to {high:{form}})"
