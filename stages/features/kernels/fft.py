"""A fast Fourier transform with a cell in each lane."""

import math

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, inlined
from ...numerics.lanes import Complex, Rows, add_scaled, get, put, spread, times_i

ODD_RADICES = (3, 5, 7)
_HALF_ROOT = math.sqrt(0.5)


def power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


def fast_size(count: int) -> int:
    """The first even size from `count` up whose only odd factors are `ODD_RADICES`."""
    size = count + count % 2
    # A product of small factors, and nothing else, divides a high power of their product.
    while pow(2 * math.prod(ODD_RADICES), size.bit_length(), size):
        size += 2
    return size


def twiddles_64() -> NDArray[np.complex64]:
    """What `fft_64` turns its rows by, between its two passes."""
    steps = np.arange(8)
    return np.exp(-2j * np.pi * np.outer(steps, steps) / 64).astype(np.complex64).ravel()


@inlined
def _four_points(a: Complex, b: Complex, c: Complex, d: Complex) -> tuple[Complex, ...]:
    turned = times_i(b - d)
    return a + c + (b + d), a - c - turned, a + c - (b + d), a - c + turned


@inlined
def _alternate_rows(source: Rows, weights: NDArray, row: int) -> tuple[Complex, ...]:
    """The transform of four weighted rows that lie 16 apart."""
    return _four_points(
        get(source, row) * weights[row],
        get(source, row + 16) * weights[row + 16],
        get(source, row + 32) * weights[row + 32],
        get(source, row + 48) * weights[row + 48],
    )


@inlined
def _radix_8(source: Rows, weights: NDArray, out: Rows, group_step: int, step: int) -> None:
    """Eight transforms of eight weighted rows each, with their bins `step` rows apart in `out`."""
    for group in range(8):
        even = _alternate_rows(source, weights, group)
        odd = _alternate_rows(source, weights, group + 8)
        first, second, third = odd[1] - times_i(odd[1]), times_i(odd[2]), odd[3] + times_i(odd[3])
        to = group * group_step
        put(out, to, even[0] + odd[0])
        put(out, to + step, add_scaled(even[1], first, _HALF_ROOT))
        put(out, to + 2 * step, even[2] - second)
        put(out, to + 3 * step, add_scaled(even[3], third, -_HALF_ROOT))
        put(out, to + 4 * step, even[0] - odd[0])
        put(out, to + 5 * step, add_scaled(even[1], first, -_HALF_ROOT))
        put(out, to + 6 * step, even[2] + second)
        put(out, to + 7 * step, add_scaled(even[3], third, _HALF_ROOT))


@helper
def fft_64(source: Rows, weights: NDArray, out: Rows, spare: Rows, twiddles: NDArray) -> None:
    """Transform 64 rows, each times its weight, in two passes. `out` may be `source`.

    Most of a cell's transforms are of this size. `twiddles` are `twiddles_64`.
    """
    _radix_8(source, weights, spare, 8, 1)
    _radix_8(spare, twiddles, out, 1, 8)


@helper
def _radix_4(source: Rows, out: Rows, span: int, stride: int, twiddles: NDArray) -> None:
    quarter, turn = span * stride, len(twiddles) // (4 * span)
    for group in range(span):
        at = np.uintp(group * turn)
        first, second, third = twiddles[at], twiddles[at + at], twiddles[at + at + at]
        for row in range(group * stride, (group + 1) * stride):
            a, b = get(source, row), get(source, row + quarter)
            c, d = get(source, row + 2 * quarter), get(source, row + 3 * quarter)
            a, b, c, d = _four_points(a, b, c, d)
            if group:
                b, c, d = b * first, c * second, d * third
            to = row + 3 * group * stride
            put(out, to, a)
            put(out, to + stride, b)
            put(out, to + 2 * stride, c)
            put(out, to + 3 * stride, d)


@helper
def _odd_radix(
    source: Rows, out: Rows, radix: int, span: int, stride: int, twiddles: NDArray
) -> None:
    """A plain Fourier sum, with each input paired with its mirror to halve the products."""
    part, turn, root = span * stride, len(twiddles) // (radix * span), len(twiddles) // radix
    for group in range(span):
        for row in range(group * stride, (group + 1) * stride):
            to, total = row + (radix - 1) * group * stride, get(source, row)
            for term in range(1, radix):
                total += get(source, row + term * part)
            put(out, to, total)
            for output in range(1, radix // 2 + 1):
                even, odd, at = get(source, row), spread(0j), 0
                for term in range(1, radix // 2 + 1):
                    at = at + output - radix if at + output >= radix else at + output
                    a, b = get(source, row + term * part), get(source, row + (radix - term) * part)
                    even += (a + b) * twiddles[np.uintp(at * root)].real
                    odd += (a - b) * twiddles[np.uintp(at * root)].imag
                mirror = radix - output
                up, down = np.uintp(group * turn * output), np.uintp(group * turn * mirror)
                put(out, to + output * stride, (even + times_i(odd)) * twiddles[up])
                put(out, to + mirror * stride, (even - times_i(odd)) * twiddles[down])


@helper
def _even_passes(
    data: Rows, spare: Rows, result: Rows, span: int, stride: int, twiddles: NDArray
) -> None:
    while span >= 4:
        span //= 4
        # The last pass keeps rows where they are, so it can write over its own input.
        _radix_4(data, result if span == 1 else spare, span, stride, twiddles)
        data, spare, stride = spare, data, stride * 4
    if span == 2:
        for row in range(stride):
            a, b = get(data, row), get(data, row + stride)
            put(result, row, a + b)
            put(result, row + stride, a - b)


@helper
def fft(data: Rows, spare: Rows, size: int, twiddles: NDArray[np.complex64]) -> None:
    """Transform the first `size` rows of `data`, a power of two, in place by Stockham's method."""
    _even_passes(data, spare, data, size, 1, twiddles)


@helper
def mixed_fft(data: Rows, spare: Rows, twiddles: NDArray[np.complex64]) -> None:
    """The same for as many rows as there are `twiddles`, which is a `fast_size`."""
    span, stride, result = len(twiddles), 1, data
    for radix in ODD_RADICES:
        while span % radix == 0:
            span //= radix
            _odd_radix(data, spare, radix, span, stride, twiddles)
            data, spare, stride = spare, data, stride * radix
    _even_passes(data, spare, result, span, stride, twiddles)
