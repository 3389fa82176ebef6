"""The front end's filters that run pulse by pulse. Imported when needed, since they take Numba."""

import numpy as np
from numpy.typing import NDArray

from ...features.signal_checks import check_signal
from ...numerics.jit import helper, kernel
from ...records.stream import Samples

Part = NDArray[np.float32]


@kernel
def notch(samples: Samples, cells: int, step: float, state: NDArray[np.complex128]) -> None:
    """A second-order Butterworth high-pass filter on the first `cells` cells, in place.

    `step` is its corner in radians a pulse, and `state` (2, cells) its low and band outputs.
    """
    for row in samples:
        for cell in range(cells):
            if row[cell] != 0 and np.isfinite(row[cell]):
                high = row[cell] - state[0, cell] - np.sqrt(2) * state[1, cell]
                state[1, cell] += step * high
                state[0, cell] += step * state[1, cell]
                row[cell] = high


@kernel
def cancel(
    samples: Samples,
    first: int,
    cleaned: NDArray[np.bool_],
    weights: NDArray[np.float32],
    covariance: NDArray[np.complex128],
) -> None:
    """Recursive least squares of each `cleaned` cell on the ship's cells, in place.

    The ship's cells start at `first`. `weights` is (2, ship's cells, cells), real parts and then
    imaginary. `covariance` is that of one cell's weights, over the noise's power. The residual is
    scaled by its own expected spread, so the first pulse of a new ship is already quiet.
    """
    count, cells = weights.shape[1:]
    real, imag = np.empty(cells, np.float32), np.empty(cells, np.float32)
    for row in samples:
        ship = row[first : first + count].astype(np.complex128)
        gain = (covariance * ship.conjugate()).sum(1)
        spread = 1 + (ship * gain).sum().real
        if not 1 <= spread < np.inf:
            continue
        real[:], imag[:] = row.real, row.imag
        for index in range(count):
            _add_product(real, imag, -ship[index], weights[0, index], weights[1, index])
        scale = np.float32(1 / np.sqrt(spread))
        for cell in range(cells):
            if cleaned[cell] and np.isfinite(real[cell] + imag[cell]):
                row[cell] = complex(scale * real[cell], scale * imag[cell])
            else:
                real[cell] = imag[cell] = 0
        for index in range(count):
            _add_product(weights[0, index], weights[1, index], gain[index] / spread, real, imag)
            for other in range(count):
                covariance[index, other] -= gain[index] * gain[other].conjugate() / spread


@helper
def _add_product(real: Part, imag: Part, factor: complex, by_real: Part, by_imag: Part) -> None:
    factor_real, factor_imag = np.float32(factor.real), np.float32(factor.imag)
    for cell in range(len(real)):
        real[cell] += factor_real * by_real[cell] - factor_imag * by_imag[cell]
        imag[cell] += factor_real * by_imag[cell] + factor_imag * by_real[cell]


def load() -> None:
    """A live run does this before its feed starts, and not when the first ship comes."""
    samples = np.zeros((1, 1), np.complex64)
    check_signal(samples, slice(None), np.empty(0, np.int64))
    notch(samples, 1, 0.0, np.zeros((2, 1), complex))
    cancel(samples, 0, np.ones(1, bool), np.zeros((2, 1, 1), np.float32), np.eye(1, dtype=complex))
