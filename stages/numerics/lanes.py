"""Sixteen float32 or complex64 values as one Numba value, so that kernels read as scalar maths.

LLVM maps them to whatever vector registers the machine has. Unlike auto-vectorised loops they have
no scalar remainder, so a cell's result does not depend on the lane that it lands in.

The same code compiles for a GPU, where each lane is a thread and holds a vector of one. There,
the sixteen threads all run a kernel's scalar code, and meet only at `share_lanes`.

An array of real lanes has shape (rows, LANES), and one of complex lanes (rows, 2, LANES).
Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import types
from numpy.typing import NDArray

from .jit import helper
from .lane_code import (
    COMPLEX,
    INT,
    LANES,
    REAL,
    LanesType,
    call_llvm,
    float_vector,
    held_as,
    indices,
    int_vector,
    interleaved,
    intrinsic,
    is_complex,
    joined,
    lanes_held,
    lanewise,
    multiply,
    negated,
    own_lane,
    own_pointer,
    parts_of,
    partwise,
    row_pointers,
    select_greater,
    splat,
    squared_size,
    unsigned,
    vector_function,
    widest,
)

# To a type checker these are opaque: the operators exist only in compiled code.
Real = Any
Complex = Any
Rows = NDArray[np.float32]


def rows(*shape: int) -> Rows:
    """Zeroed lanes that start on a cache line; a load that straddles two costs double."""
    size = math.prod(shape) * LANES
    space = np.zeros(size + LANES, np.float32)
    skip = -space.ctypes.data % (4 * LANES) // 4
    return space[skip : skip + size].reshape(*shape, LANES)


def _register(
    operations: tuple[Any, ...], emit: Callable[..., list[Any]], accepts: Callable[..., bool]
) -> None:
    def result(left: Any, right: Any) -> Any:
        lanes = isinstance(left, LanesType) or isinstance(right, LanesType)
        if lanes and accepts(is_complex(left), is_complex(right)):
            return widest(left, right)
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, code = lanewise(signature.return_type, signature.args, emit)
        return code(context, builder, signature, values)

    operands = (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)
    for operation in operations:
        extending.type_callable(operation)(lambda context: result)
        for kinds in operands:
            extending.lower_builtin(operation, *kinds)(generate)


_register((operator.add, operator.iadd), partwise("fadd"), operator.eq)
_register((operator.sub, operator.isub), partwise("fsub"), operator.eq)
_register((operator.mul, operator.imul), multiply, lambda left, right: True)
_register((operator.truediv,), partwise("fdiv"), lambda left, right: not right)


def _unary(result: Any, emit: Callable[..., list[Any]]) -> Callable[..., Any]:
    return intrinsic(lambda _, value: lanewise(result or widest(value), (value,), emit))


spread = _unary(None, lambda builder, parts: parts)
real = _unary(REAL, lambda builder, parts: parts[:1])
imag = _unary(REAL, lambda builder, parts: parts[1:])
conjugate = _unary(COMPLEX, lambda builder, parts: [parts[0], negated(builder, parts[1])])
times_i = _unary(COMPLEX, lambda builder, parts: [negated(builder, parts[1]), parts[0]])
power = _unary(REAL, squared_size)
sqrt = _unary(REAL, lambda builder, parts: [vector_function(builder, "sqrt", *parts)])
absolute = _unary(REAL, lambda builder, parts: [unsigned(builder, *parts)])
floor = _unary(REAL, lambda builder, parts: [vector_function(builder, "floor", *parts)])


@intrinsic
def pair(_: Any, re: Any, im: Any) -> Any:
    return lanewise(COMPLEX, (re, im), lambda builder, re, im: re + im)


@intrinsic
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left > right, else `otherwise`."""
    return lanewise(widest(then), (left, right, then, otherwise), select_greater)


@intrinsic
def add_scaled(_: Any, base: Any, value: Any, scale: Any) -> Any:
    """base + value * scale, for a real `scale`, as one instruction even if the product recurs."""

    def emit(builder: Any, base: Any, value: Any, scale: Any) -> list[Any]:
        pairs = zip(base, value, strict=True)
        return [vector_function(builder, "fmuladd", part, *scale, start) for start, part in pairs]

    return lanewise(widest(base), (base, value, scale), emit)


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return lanewise(REAL, (left, right), lambda builder, a, b: select_greater(builder, a, b, a, b))


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    return lanewise(REAL, (left, right), lambda builder, a, b: select_greater(builder, b, a, a, b))


@intrinsic
def _split_float(_: Any, value: Any) -> Any:
    """A positive value's mantissa in [1, 2) and its exponent, as a pair."""

    def emit(builder: Any, parts: list[Any]) -> list[Any]:
        bits, floats = builder.bitcast(parts[0], int_vector(builder)), float_vector(builder)
        shift, bias = splat(builder, INT(23)), splat(builder, INT(127))
        exponent = builder.sub(builder.lshr(bits, shift), bias)
        mantissa = builder.sub(bits, builder.shl(exponent, shift))
        return [builder.bitcast(mantissa, floats), builder.sitofp(exponent, floats)]

    return lanewise(COMPLEX, (value,), emit)


@intrinsic
def get(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = row_pointers(context, builder, array, *values)
        return joined(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return (REAL if array.ndim == 2 else COMPLEX)(array, types.intp), generate


@intrinsic
def put(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = row_pointers(context, builder, array, *values[:2])
        for pointer, part in zip(
            pointers, parts_of(context, builder, value, values[2]), strict=True
        ):
            builder.store(part, pointer, align=4)

    return types.none(array, types.intp, value), generate


@intrinsic
def gather(_: Any, array: Any, row: Any) -> Any:
    """Each lane from its own row. Rows wrap at the array's length, a power of two."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = array.ndim - 1
        view = context.make_array(array)(context, builder, values[0])
        last = builder.sub(builder.trunc(builder.extract_value(view.shape, 0), INT), INT(1))
        wrapped = builder.and_(builder.fptosi(values[1], int_vector(builder)), splat(builder, last))
        own = builder.gep(view.data, [own_lane(builder)])
        parts = [ir.Constant(float_vector(builder), None)] * count
        for lane in range(lanes_held(builder)):
            start = builder.mul(builder.extract_element(wrapped, INT(lane)), INT(count * LANES))
            for part in range(count):
                at = builder.gep(own, [builder.add(start, INT(part * LANES + lane))])
                parts[part] = builder.insert_element(parts[part], builder.load(at), INT(lane))
        return joined(builder, parts)

    return (REAL if array.ndim == 2 else COMPLEX)(array, REAL), generate


@intrinsic
def read_samples(_: Any, samples: Any, offset: Any) -> Any:
    """The LANES samples that follow a flat `offset` into a C-ordered complex64 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = ir.VectorType(ir.FloatType(), 2 * lanes_held(builder))
        mixed = builder.load(
            own_pointer(context, builder, samples, values[0], values[1], both), align=4
        )
        picks = (indices(range(part, both.count, 2)) for part in range(2))
        return joined(builder, [builder.shuffle_vector(mixed, mixed, pick) for pick in picks])

    assert samples.layout == "C" and samples.dtype == types.complex64, samples
    return COMPLEX(samples, types.intp), generate


@intrinsic
def transpose(_: Any, source: Any, first: Any, out: Any, out_first: Any, out_step: Any) -> Any:
    """Transpose the LANES rows from `first`, into rows of `out` that lie `out_step` apart.

    `out` starts on a multiple of 16 bytes, as every new array does.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        one = values[1].type(1)
        source_rows = (builder.add(values[1], one.type(row)) for row in range(LANES))
        pointers = (
            row_pointers(context, builder, source, values[0], row)[0] for row in source_rows
        )
        square = [builder.load(pointer, align=4) for pointer in pointers]
        for _ in range(LANES.bit_length() - 1):
            square = interleaved(builder, square)
        data = context.make_array(out)(context, builder, values[2]).data
        out_rows = builder.bitcast(data, held_as(REAL, LANES).as_pointer())
        own = builder.zext(own_lane(builder), one.type)
        for lane, vector in enumerate(square):
            steps = builder.mul(builder.add(own, one.type(lane)), values[4])
            builder.store(vector, builder.gep(out_rows, [builder.add(values[3], steps)]), align=16)

    return types.none(source, types.intp, out, types.intp, types.intp), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Begin to bring a flat `offset` into a CPU's cache. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if lanes_held(builder) == LANES:
            address = own_pointer(context, builder, array, values[0], values[1], ir.IntType(8))
            reading, second_level, of_data = INT(0), INT(2), INT(1)
            call_llvm(
                builder, "llvm.prefetch.p0", ir.VoidType(), address, reading, second_level, of_data
            )

    return types.none(array, types.intp), generate


@intrinsic
def share_lanes(_: Any) -> Any:
    """Goes between writing a row and reading it across its lanes, and before writing it again."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if lanes_held(builder) < LANES:
            in_warp = call_llvm(builder, "llvm.nvvm.read.ptx.sreg.laneid", INT)
            threads = builder.shl(INT(2**LANES - 1), builder.sub(in_warp, own_lane(builder)))
            call_llvm(builder, "llvm.nvvm.bar.warp.sync", ir.VoidType(), threads)

    return types.none(), generate


@intrinsic
def leads_lanes(_: Any) -> Any:
    """True in one thread alone, for scalar code that must not run sixteen times at once."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_signed("==", own_lane(builder), INT(0))

    return types.boolean(), generate


@helper
def log(value: Real) -> Real:
    """The natural logarithm of a positive normal number, to 2e-7, by the series of atanh."""
    split = _split_float(value)
    ratio = (real(split) - 2**0.5) / (real(split) + 2**0.5)
    square = ratio * ratio
    series = 2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))
    return ratio * series + (imag(split) + 0.5) * math.log(2)


@helper
def exp(value: Real) -> Real:
    """For values within 80 of zero, to 1e-4: the series for a 256th of it, squared eight times."""
    part = value * (1 / 256)
    tail = 1 / 6 + part * (1 / 24 + part * (1 / 120 + part * (1 / 720)))
    result = 1 + part * (1 + part * (1 / 2 + part * tail))
    for _ in range(8):
        result *= result
    return result


@helper
def phasor(turns: Real) -> Complex:
    """exp(2 pi i turns), to 3e-6: the series for a quarter of the angle, squared twice."""
    angle = (turns - floor(turns + 0.5)) * (math.pi / 2)
    square = angle * angle
    cos = 1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720 - square * (1 / 40320))))
    sin = angle * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
    half = pair(cos, sin) * pair(cos, sin)
    return half * half
