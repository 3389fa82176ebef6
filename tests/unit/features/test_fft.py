"""The transform of a band, against NumPy's."""

import numba
import numpy as np
from seastare.stages.features.kernels.fft import fft_64, twiddles_64
from seastare.stages.numerics.lanes import LANES, rows
from support import noise


def test_a_weighted_band_is_transformed_in_place():
    values, weights = noise(64, LANES), noise(64, 1)
    data = rows(64, 2)
    data[:, 0], data[:, 1] = values.real, values.imag
    transform = numba.njit(lambda *arguments: fft_64(*arguments))
    transform(data, weights.ravel(), data, rows(64, 2), twiddles_64())
    expected = np.fft.fft(values * weights, axis=0)
    np.testing.assert_allclose(data[:, 0] + 1j * data[:, 1], expected, atol=5e-5)
