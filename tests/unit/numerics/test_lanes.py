"""Each operation on vector lanes, against NumPy."""

import numba
import numpy as np
import pytest
from seastare.stages.numerics import lanes
from seastare.stages.numerics.lanes import LANES, get, put, rows

COUNT = 32


def real_rows(values):
    filled = rows(len(values))
    filled[:] = values
    return filled


def complex_rows(values):
    filled = rows(len(values), 2)
    filled[:, 0], filled[:, 1] = values.real, values.imag
    return filled


def as_complex(filled):
    return filled[..., 0, :] + 1j * filled[..., 1, :]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(1,), (7,), (5, 2)])
def test_rows_are_zeroed_and_start_on_a_cache_line(shape):
    made = rows(*shape)
    assert made.shape == (*shape, LANES) and made.ctypes.data % 64 == 0 and not made.any()


def test_real_arithmetic(rng):
    @numba.njit
    def apply(left, right, out):
        a, b = get(left, 0), get(right, 0)
        results = (
            a + b,
            a - 2,
            3 * a * b,
            a / b,
            lanes.sqrt(lanes.absolute(a)),
            lanes.floor(a),
            lanes.maximum(a, b),
            lanes.minimum(a, b),
            lanes.if_greater(a, 0, b, 7),
        )
        for row, result in enumerate(results):
            put(out, row, result)

    a, b = rng.normal(0, 3, (2, LANES)).astype(np.float32)
    expected = [a + b, a - 2, 3 * a * b, a / b, np.sqrt(np.abs(a)), np.floor(a)]
    expected += [np.maximum(a, b), np.minimum(a, b), np.where(a > 0, b, 7)]
    out = rows(len(expected))
    apply(real_rows([a]), real_rows([b]), out)
    np.testing.assert_allclose(out, expected, rtol=1e-6)


def test_complex_arithmetic(rng):
    @numba.njit
    def apply(values, out):
        a, b = get(values, 0), get(values, 1)
        results = (
            a + b,
            a - b,
            a * b,
            a * (2 - 1j),
            a / lanes.power(b),
            lanes.conjugate(a),
            lanes.times_i(a),
            lanes.pair(lanes.imag(a), lanes.real(b)),
            lanes.if_greater(lanes.real(a), 0, a, b),
            lanes.spread(1j),
            lanes.add_scaled(a, b, -0.5),
        )
        for row, result in enumerate(results):
            put(out, row, result)

    a, b = values = rng.normal(size=(2, LANES, 2)) @ [1, 1j]
    expected = [a + b, a - b, a * b, a * (2 - 1j), a / np.abs(b) ** 2, a.conj(), 1j * a]
    expected += [a.imag + 1j * b.real, np.where(a.real > 0, a, b), np.full(LANES, 1j)]
    expected += [a - b / 2]
    out = rows(len(expected), 2)
    apply(complex_rows(values), out)
    np.testing.assert_allclose(as_complex(out), expected, rtol=1e-5, atol=1e-6)


def test_the_series_for_logarithms_and_phasors(rng):
    @numba.njit
    def apply(positive, turns, logarithms, phasors):
        for row in range(len(positive)):
            put(logarithms, row, lanes.log(get(positive, row)))
            put(phasors, row, lanes.phasor(get(turns, row)))

    positive = real_rows(10 ** rng.uniform(-37, 37, (COUNT, LANES)))
    turns = real_rows(rng.uniform(-40, 40, (COUNT, LANES)))
    logarithms, phasors = rows(COUNT), rows(COUNT, 2)
    apply(positive, turns, logarithms, phasors)
    np.testing.assert_allclose(logarithms, np.log(positive.astype(float)), rtol=2e-7, atol=2e-7)
    expected = np.exp(2j * np.pi * turns.astype(float))
    np.testing.assert_allclose(as_complex(phasors), expected, atol=3e-6)


def test_the_series_for_exponentials(rng):
    @numba.njit
    def apply(values, out):
        for row in range(len(values)):
            put(out, row, lanes.exp(get(values, row)))

    values, out = real_rows(rng.uniform(-80, 80, (COUNT, LANES))), rows(COUNT)
    apply(values, out)
    np.testing.assert_allclose(out, np.exp(values.astype(float)), rtol=1e-4)


def test_gather_takes_each_lane_from_its_own_row_and_wraps(rng):
    @numba.njit
    def apply(values, places, out):
        put(out, 0, lanes.gather(values, get(places, 0)))

    values = complex_rows(rng.normal(size=(COUNT, LANES, 2)) @ [1, 1j])
    places = rng.integers(-2 * COUNT, 2 * COUNT, LANES)
    out = rows(1, 2)
    apply(values, real_rows([places]), out)
    expected = as_complex(values)[places % COUNT, np.arange(LANES)]
    np.testing.assert_array_equal(as_complex(out)[0], expected)


def test_samples_are_read_from_any_offset_and_rows_are_transposed(rng):
    @numba.njit
    def apply(samples, read, square, transposed):
        put(read, 0, lanes.read_samples(samples, 21))
        lanes.transpose(square, 3, transposed, 1, 2)

    samples = (rng.normal(size=(3, 19, 2)) @ [1, 1j]).astype(np.complex64)
    square = real_rows(rng.normal(size=(3 + LANES, LANES)))
    read, transposed = rows(1, 2), rows(2 * LANES)
    apply(samples, read, square, transposed)
    np.testing.assert_array_equal(as_complex(read)[0], samples.ravel()[21 : 21 + LANES])
    np.testing.assert_array_equal(transposed[1::2], square[3:].T)
    assert not transposed[::2].any()
