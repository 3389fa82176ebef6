"""A fast Fourier transform with a cell in each lane."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper
from ...numerics.lanes import Rows, get, put, times_i


@helper
def _radix_4(source: Rows, out: Rows, span: int, stride: int, twiddles: NDArray) -> None:
    quarter, turn = span * stride, len(twiddles) // (4 * span)
    for group in range(span):
        at = np.uintp(group * turn)
        first, second, third = twiddles[at], twiddles[at + at], twiddles[at + at + at]
        for row in range(group * stride, (group + 1) * stride):
            a, b = get(source, row), get(source, row + quarter)
            c, d = get(source, row + 2 * quarter), get(source, row + 3 * quarter)
            to, turned = row + 3 * group * stride, times_i(b - d)
            if group:
                put(out, to + stride, (a - c - turned) * first)
                put(out, to + 2 * stride, (a + c - (b + d)) * second)
                put(out, to + 3 * stride, (a - c + turned) * third)
            else:
                put(out, to + stride, a - c - turned)
                put(out, to + 2 * stride, a + c - (b + d))
                put(out, to + 3 * stride, a - c + turned)
            put(out, to, a + c + (b + d))


@helper
def fft(data: Rows, spare: Rows, size: int, twiddles: NDArray[np.complex64]) -> None:
    """Transform the first `size` rows of `data`, a power of two, in place by Stockham's method."""
    span, stride, result = size, 1, data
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
