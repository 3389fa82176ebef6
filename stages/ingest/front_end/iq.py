"""Receiver I/Q correction: offsets, unequal gains and phase imbalance."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import kernel
from ...records.stream import Samples

# The receiver counts as perfect with the weight of this many pulses, which calms the first ones.
PRIOR_PULSES = 32
# The estimates are renewed at every pulse at first, and then this often.
RENEW_PULSES = 64


@kernel
def _estimate(sums: NDArray[np.float64], count: int, out: NDArray[np.float64]) -> None:
    """The offsets of I and Q, Q's gain, and I's share of Q, from sums (5, cells) over pulses."""
    i, q = sums[0] / count, sums[1] / count
    ii, qq = (max((sums[2] / count - i * i).sum(), 0.0), max((sums[3] / count - q * q).sum(), 0.0))
    prior = PRIOR_PULSES * (ii + qq) / (2 * count) + 1e-150
    out[0], out[1] = np.median(i), np.median(q)
    out[2] = np.sqrt((ii + prior) / (qq + prior))
    out[3] = (sums[4] / count - i * q).sum() / np.sqrt((ii + prior) * (qq + prior))


@kernel
def _correct(samples: Samples, before: int, sums: NDArray, errors: NDArray) -> None:
    for pulse, row in enumerate(samples):
        for cell, value in enumerate(row):
            i, q = np.float64(value.real), np.float64(value.imag)
            if np.isfinite(i + q):
                for moment, term in enumerate((i, q, i * i, q * q, i * q)):
                    sums[moment, cell] += term
        count = before + pulse + 1
        if count < RENEW_PULSES or count % RENEW_PULSES == 0:
            _estimate(sums, count, errors)
        stretch = 1 / np.sqrt(1 - errors[3] ** 2)
        for cell, value in enumerate(row):
            q = (value.imag - errors[1]) * errors[2]
            row[cell] = complex((value.real - errors[0] - errors[3] * q) * stretch, q)


class IqCorrection:
    """Each pulse is corrected from the pulses up to it, and all cells alike.

    The errors belong to the receiver, so the contrast between cells is kept. A steady echo moves
    neither estimate: the offset is the median over cells, and the imbalance is that of each cell's
    samples about their own mean.
    """

    def __init__(self, cells: int) -> None:
        self._sums, self._errors, self._pulses = np.zeros((5, cells)), np.zeros(4), 0

    def __call__(self, samples: Samples) -> Samples:
        corrected = np.array(samples, np.complex64, order="C")
        _correct(corrected, self._pulses, self._sums, self._errors)
        self._pulses += len(samples)
        return corrected


def load() -> None:
    """A live run does this before its feed starts."""
    IqCorrection(1)(np.zeros((1, 1), np.complex64))
