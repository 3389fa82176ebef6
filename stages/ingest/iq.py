"""Receiver I/Q correction: offsets, unequal gains and phase imbalance."""

import numpy as np
from numpy.typing import NDArray

from ...pipeline.stream import Samples

# The receiver counts as perfect with the weight of this many pulses, which calms the first ones.
PRIOR_PULSES = 32


def _running(values: NDArray[np.float64], carried: NDArray[np.float64]) -> NDArray[np.float64]:
    """Cumulative sums that go on from `carried`, in one order however the pulses are cut up."""
    values[0] += carried
    np.cumsum(values, 0, out=values)
    carried[:] = values[-1]
    return values


class IqCorrection:
    """Each pulse is corrected from the pulses up to it, and all cells alike.

    The errors belong to the receiver, so the contrast between cells is kept. A steady echo moves
    neither estimate: the offset is the median over cells, and the imbalance is that of each cell's
    samples about their own mean.
    """

    def __init__(self, cells: int) -> None:
        self._sums, self._moments, self._pulses = np.zeros((2, cells)), np.zeros(3), 0

    def __call__(self, samples: Samples) -> Samples:
        parts = np.stack([samples.real, samples.imag], 1, dtype=float)
        finite = np.isfinite(parts)
        count = np.arange(self._pulses + 1, self._pulses + len(parts) + 1)[:, None]
        self._pulses += len(parts)
        sound = np.where(finite, parts, 0)
        products = np.sum(sound[:, [0, 1, 0]] * sound[:, [0, 1, 1]], 2)
        means = _running(sound, self._sums) / count[..., None]
        steady = np.sum(means[:, [0, 1, 0]] * means[:, [0, 1, 1]], 2)
        moments = _running(products, self._moments) - count * steady
        moments[:, :2] = np.maximum(moments[:, :2], 0)
        means.sort(2)
        cells = means.shape[2]
        parts -= (means[..., cells // 2, None] + means[..., (cells - 1) // 2, None]) / 2
        prior = PRIOR_PULSES * moments[:, :2].mean(1, keepdims=True) / count + 1e-300
        ii, qq, iq = moments[:, :1] + prior, moments[:, 1:2] + prior, moments[:, 2:]
        gain = np.sqrt(ii / qq)
        skew = iq / (np.sqrt(ii) * np.sqrt(qq))
        out = np.empty(samples.shape, np.complex64)
        out.imag = parts[:, 1] * gain
        with np.errstate(invalid="ignore"):
            out.real = (parts[:, 0] - skew * out.imag) / np.sqrt(1 - skew**2)
        return out
