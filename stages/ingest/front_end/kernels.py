"""The front end's filters that run pulse by pulse. Imported when needed, since they take Numba."""

import numpy as np
from numpy.typing import NDArray

from ...features.signal_checks import check_signal
from ...numerics.jit import helper, kernel
from ...records.stream import Samples

Part = NDArray[np.float32]

# A residual of more than this many times the expected power is a burst or a boat, and teaches the
# weights no more than one of that size.
SURPRISE = 4.0


@kernel
def notch(samples: Samples, corners: NDArray[np.float64], state: NDArray[np.complex128]) -> None:
    """A second-order Butterworth high-pass filter on each of the first cells, in place.

    The `corners` are in radians a pulse. `state` (2, cells) is what is removed, and its change in
    a pulse, so a corner can move without a jolt.
    """
    for row in samples:
        for cell, corner in enumerate(corners):
            if row[cell] != 0 and np.isfinite(row[cell]):
                high = row[cell] - state[0, cell]
                state[1, cell] += corner**2 * high
                state[0, cell] += state[1, cell] + np.sqrt(2) * corner * high
                row[cell] = high


@kernel
def cancel(
    came: Samples,
    left: Samples,
    first: int,
    weights: Part,
    covariance: NDArray[np.complex128],
    taps: Samples,
    lag: int,
    error: float,
) -> None:
    """Recursive least squares of every cell on the ship's cells, which start at `first`.

    Each row that `came` is whitened by `taps`, regressed, and coloured again to give the row that
    is `left`. The first rows of both are the predictor's memory. `weights` is (2, ship's cells,
    cells), real parts and then imaginary, and `covariance` is that of one cell's weights, over the
    whitened sea's power, `error`. The residual is scaled by its expected spread, so that the first
    pulse of a new ship is already quiet.
    """
    count, cells = weights.shape[1:]
    row = np.empty(cells, np.complex64)
    real, imag = np.empty(cells, np.float32), np.empty(cells, np.float32)
    gain = np.empty(count, np.complex128)
    for pulse in range(len(taps) * lag, len(came)):
        row[:] = came[pulse]
        for step, tap in enumerate(taps):
            _add_row(row, -tap, came[pulse - (step + 1) * lag])
        ship = row[first : first + count]
        spread = _update_covariance(covariance, ship, gain)
        for cell in range(cells):
            real[cell], imag[cell] = row[cell].real, row[cell].imag
        for index in range(count):
            _add_product(real, imag, -ship[index], weights[0, index], weights[1, index])
        scale, out = np.float32(1 / np.sqrt(spread)), left[pulse]
        for cell in range(cells):
            out[cell] = complex(scale * real[cell], scale * imag[cell])
        _limit(real, imag, np.float32(SURPRISE * error * spread))
        for index in range(count):
            _add_product(weights[0, index], weights[1, index], gain[index] / spread, real, imag)
        for step, tap in enumerate(taps):
            _add_row(out, tap, left[pulse - (step + 1) * lag])


@helper
def _update_covariance(
    covariance: NDArray[np.complex128], ship: Samples, gain: NDArray[np.complex128]
) -> float:
    """Fills `gain`, and returns the residual's expected power over the sea's."""
    spread = 1.0
    for index in range(len(ship)):
        total = 0j
        for other in range(len(ship)):
            total += covariance[index, other] * ship[other].conjugate()
        gain[index] = total
        spread += (ship[index] * total).real
    spread = max(spread, 1.0)
    for index in range(len(ship)):
        scaled = gain[index] / spread
        for other in range(len(ship)):
            covariance[index, other] -= scaled * gain[other].conjugate()
    return spread


@helper
def _limit(real: Part, imag: Part, most_power: np.float32) -> None:
    for cell in range(len(real)):
        scale = np.sqrt(most_power / max(real[cell] ** 2 + imag[cell] ** 2, most_power))
        real[cell] *= scale
        imag[cell] *= scale


@helper
def _add_row(row: Samples, factor: np.complex64, other: Samples) -> None:
    for cell in range(len(row)):
        row[cell] += factor * other[cell]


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
    notch(samples, np.zeros(1), np.zeros((2, 1), complex))
    weights, covariance = np.zeros((2, 1, 1), np.float32), np.eye(1, dtype=complex)
    cancel(samples, samples.copy(), 0, weights, covariance, np.empty(0, np.complex64), 1, 1.0)
