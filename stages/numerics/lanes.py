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
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numpy.typing import NDArray

from .jit import helper

LANES = 16
# To a type checker these are opaque: the operators exist only in compiled code.
Real = Any
Complex = Any
Rows = NDArray[np.float32]

_INT = ir.IntType(32)
_FUSE = ("contract",)


def rows(*shape: int) -> Rows:
    """Zeroed lanes that start on a cache line; a load that straddles two costs double."""
    size = math.prod(shape) * LANES
    space = np.zeros(size + LANES, np.float32)
    skip = -space.ctypes.data % (4 * LANES) // 4
    return space[skip : skip + size].reshape(*shape, LANES)


class LanesType(types.Type):
    pass


_REAL, _COMPLEX = LanesType("RealLanes"), LanesType("ComplexLanes")


def held_as(kind: LanesType, width: int) -> Any:
    """The LLVM type of a thread's `width` lanes."""
    floats = ir.VectorType(ir.FloatType(), width)
    return floats if kind == _REAL else ir.LiteralStructType([floats, floats])


@extending.register_model(LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, held_as(kind, LANES))


def _width(builder: Any) -> int:
    """The number of lanes that one thread holds."""
    return 1 if builder.module.triple.startswith("nvptx") else LANES


def _floats(builder: Any) -> Any:
    return held_as(_REAL, _width(builder))


def _ints(builder: Any) -> Any:
    return ir.VectorType(_INT, _width(builder))


def _llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _own_lane(builder: Any) -> Any:
    """The first lane that this thread holds."""
    if _width(builder) == LANES:
        return _INT(0)
    return builder.and_(_llvm(builder, "llvm.nvvm.read.ptx.sreg.tid.x", _INT), _INT(LANES - 1))


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Any, extending.intrinsic(typer))


def _indices(values: Any) -> Any:
    values = [int(value) for value in values]
    return ir.Constant(ir.VectorType(_INT, len(values)), values)


def _splat(builder: Any, value: Any) -> Any:
    count = _width(builder)
    blank = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(blank, value, _INT(0))
    return builder.shuffle_vector(first, blank, _indices([0] * count))


def _is_complex(kind: Any) -> bool:
    return kind == _COMPLEX or isinstance(kind, types.Complex)


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Any number or lanes as one vector, or as two if complex."""
    if _is_complex(kind):
        if kind != _COMPLEX:
            value = context.cast(builder, value, kind, types.complex64)
        parts = [builder.extract_value(value, part) for part in range(2)]
        return parts if kind == _COMPLEX else [_splat(builder, part) for part in parts]
    if kind == _REAL:
        return [value]
    return [_splat(builder, context.cast(builder, value, kind, types.float32))]


def _joined(builder: Any, parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else cgutils.make_anonymous_struct(builder, parts)


def _lanewise(result: Any, kinds: tuple[Any, ...], emit: Callable[..., list[Any]]) -> Any:
    """The signature and code of an operation that `emit` writes on its arguments' parts."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return _joined(builder, emit(builder, *(_parts(context, builder, *p) for p in pairs)))

    return result(*kinds), generate


def _widest(*kinds: Any) -> Any:
    return _COMPLEX if any(map(_is_complex, kinds)) else _REAL


def _each(name: str) -> Callable[..., list[Any]]:
    def emit(builder: Any, left: list[Any], right: list[Any]) -> list[Any]:
        count = max(len(left), len(right))
        left, right = (left * count)[:count], (right * count)[:count]
        return [getattr(builder, name)(a, b, flags=_FUSE) for a, b in zip(left, right, strict=True)]

    return emit


def _multiply(builder: Any, left: list[Any], right: list[Any]) -> list[Any]:
    if len(left) + len(right) < 4:
        return _each("fmul")(builder, left, right)
    straight, crossed = (_each("fmul")(builder, left, other) for other in (right, right[::-1]))
    return [builder.fsub(*straight, flags=_FUSE), builder.fadd(*crossed, flags=_FUSE)]


def _register(
    operations: tuple[Any, ...], emit: Callable[..., list[Any]], accepts: Callable[..., bool]
) -> None:
    def result(left: Any, right: Any) -> Any:
        lanes = isinstance(left, LanesType) or isinstance(right, LanesType)
        if lanes and accepts(_is_complex(left), _is_complex(right)):
            return _widest(left, right)
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, code = _lanewise(signature.return_type, signature.args, emit)
        return code(context, builder, signature, values)

    operands = (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)
    for operation in operations:
        extending.type_callable(operation)(lambda context: result)
        for kinds in operands:
            extending.lower_builtin(operation, *kinds)(generate)


_register((operator.add, operator.iadd), _each("fadd"), operator.eq)
_register((operator.sub, operator.isub), _each("fsub"), operator.eq)
_register((operator.mul, operator.imul), _multiply, lambda left, right: True)
_register((operator.truediv,), _each("fdiv"), lambda left, right: not right)


def _call(builder: Any, name: str, *values: Any) -> Any:
    return _llvm(builder, f"llvm.{name}.v{_width(builder)}f32", _floats(builder), *values)


# NVIDIA's compiler takes neither of LLVM's own instructions for the next two.
def _negated(builder: Any, value: Any) -> Any:
    return builder.fsub(_splat(builder, ir.FloatType()(-0.0)), value)


def _unsigned(builder: Any, value: Any) -> Any:
    bits = builder.and_(builder.bitcast(value, _ints(builder)), _splat(builder, _INT(2**31 - 1)))
    return builder.bitcast(bits, value.type)


def _power(builder: Any, parts: list[Any]) -> list[Any]:
    return [builder.fadd(*_each("fmul")(builder, parts, parts), flags=_FUSE)]


def _unary(result: Any, emit: Callable[..., list[Any]]) -> Callable[..., Any]:
    return _intrinsic(lambda _, value: _lanewise(result or _widest(value), (value,), emit))


spread = _unary(None, lambda builder, parts: parts)
real = _unary(_REAL, lambda builder, parts: parts[:1])
imag = _unary(_REAL, lambda builder, parts: parts[1:])
conjugate = _unary(_COMPLEX, lambda builder, parts: [parts[0], _negated(builder, parts[1])])
times_i = _unary(_COMPLEX, lambda builder, parts: [_negated(builder, parts[1]), parts[0]])
power = _unary(_REAL, _power)
sqrt = _unary(_REAL, lambda builder, parts: [_call(builder, "sqrt", *parts)])
absolute = _unary(_REAL, lambda builder, parts: [_unsigned(builder, *parts)])
floor = _unary(_REAL, lambda builder, parts: [_call(builder, "floor", *parts)])


@_intrinsic
def pair(_: Any, re: Any, im: Any) -> Any:
    return _lanewise(_COMPLEX, (re, im), lambda builder, re, im: re + im)


def _select(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> list[Any]:
    greater = builder.fcmp_ordered(">", *left, *right)
    return [builder.select(greater, *both) for both in zip(then, otherwise, strict=True)]


@_intrinsic
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left > right, else `otherwise`."""
    return _lanewise(_widest(then), (left, right, then, otherwise), _select)


@_intrinsic
def add_scaled(_: Any, base: Any, value: Any, scale: Any) -> Any:
    """base + value * scale, for a real `scale`, as one instruction even if the product recurs."""

    def emit(builder: Any, base: Any, value: Any, scale: Any) -> list[Any]:
        pairs = zip(base, value, strict=True)
        return [_call(builder, "fmuladd", part, *scale, start) for start, part in pairs]

    return _lanewise(_widest(base), (base, value, scale), emit)


@_intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(_REAL, (left, right), lambda builder, a, b: _select(builder, a, b, a, b))


@_intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(_REAL, (left, right), lambda builder, a, b: _select(builder, b, a, a, b))


@_intrinsic
def _split_float(_: Any, value: Any) -> Any:
    """A positive value's mantissa in [1, 2) and its exponent, as a pair."""

    def emit(builder: Any, parts: list[Any]) -> list[Any]:
        bits, floats = builder.bitcast(parts[0], _ints(builder)), _floats(builder)
        shift, bias = _splat(builder, _INT(23)), _splat(builder, _INT(127))
        exponent = builder.sub(builder.lshr(bits, shift), bias)
        mantissa = builder.sub(bits, builder.shl(exponent, shift))
        return [builder.bitcast(mantissa, floats), builder.sitofp(exponent, floats)]

    return _lanewise(_COMPLEX, (value,), emit)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, to: Any) -> Any:
    """Of the values that this thread holds, of the LANES that follow a flat `offset`."""
    data = context.make_array(kind)(context, builder, array).data
    own = builder.gep(data, [_own_lane(builder)])
    return builder.bitcast(builder.gep(own, [offset]), to.as_pointer())


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> list[Any]:
    """Pointers to the one or two vectors in a row."""
    assert kind.layout == "C" and kind.dtype == types.float32, kind
    count = kind.ndim - 1
    offset = builder.mul(row, row.type(count * LANES))
    offsets = (builder.add(offset, row.type(part * LANES)) for part in range(count))
    return [_address(context, builder, kind, array, at, _floats(builder)) for at in offsets]


@_intrinsic
def get(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = _row(context, builder, array, *values)
        return _joined(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return (_REAL if array.ndim == 2 else _COMPLEX)(array, types.intp), generate


@_intrinsic
def put(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = _row(context, builder, array, *values[:2])
        for pointer, part in zip(pointers, _parts(context, builder, value, values[2]), strict=True):
            builder.store(part, pointer, align=4)

    return types.none(array, types.intp, value), generate


@_intrinsic
def gather(_: Any, array: Any, row: Any) -> Any:
    """Each lane from its own row. Rows wrap at the array's length, a power of two."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = array.ndim - 1
        view = context.make_array(array)(context, builder, values[0])
        last = builder.sub(builder.trunc(builder.extract_value(view.shape, 0), _INT), _INT(1))
        wrapped = builder.and_(builder.fptosi(values[1], _ints(builder)), _splat(builder, last))
        own = builder.gep(view.data, [_own_lane(builder)])
        parts = [ir.Constant(_floats(builder), None)] * count
        for lane in range(_width(builder)):
            start = builder.mul(builder.extract_element(wrapped, _INT(lane)), _INT(count * LANES))
            for part in range(count):
                at = builder.gep(own, [builder.add(start, _INT(part * LANES + lane))])
                parts[part] = builder.insert_element(parts[part], builder.load(at), _INT(lane))
        return _joined(builder, parts)

    return (_REAL if array.ndim == 2 else _COMPLEX)(array, _REAL), generate


@_intrinsic
def read_samples(_: Any, samples: Any, offset: Any) -> Any:
    """The LANES samples that follow a flat `offset` into a C-ordered complex64 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = ir.VectorType(ir.FloatType(), 2 * _width(builder))
        mixed = builder.load(
            _address(context, builder, samples, values[0], values[1], both), align=4
        )
        picks = (_indices(range(part, both.count, 2)) for part in range(2))
        return _joined(builder, [builder.shuffle_vector(mixed, mixed, pick) for pick in picks])

    assert samples.layout == "C" and samples.dtype == types.complex64, samples
    return _COMPLEX(samples, types.intp), generate


def _interleaved(builder: Any, vectors: list[Any]) -> list[Any]:
    """The values of the first half of `vectors` and of the second in turn, up to LANES a vector."""
    half, width = len(vectors) // 2, vectors[0].type.count
    order = [at // 2 + at % 2 * width for at in range(2 * width)]
    picks = [_indices(order[at : at + LANES]) for at in range(0, len(order), LANES)]
    pairs = zip(vectors[:half], vectors[half:], strict=True)
    return [builder.shuffle_vector(*pair, pick) for pair in pairs for pick in picks]


@_intrinsic
def transpose(_: Any, source: Any, first: Any, out: Any, out_first: Any, out_step: Any) -> Any:
    """Transpose the LANES rows from `first`, into rows of `out` that lie `out_step` apart.

    `out` starts on a multiple of 16 bytes, as every new array does.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        one = values[1].type(1)
        source_rows = (builder.add(values[1], one.type(row)) for row in range(LANES))
        pointers = (_row(context, builder, source, values[0], row)[0] for row in source_rows)
        square = [builder.load(pointer, align=4) for pointer in pointers]
        for _ in range(LANES.bit_length() - 1):
            square = _interleaved(builder, square)
        data = context.make_array(out)(context, builder, values[2]).data
        out_rows = builder.bitcast(data, held_as(_REAL, LANES).as_pointer())
        own = builder.zext(_own_lane(builder), one.type)
        for lane, vector in enumerate(square):
            steps = builder.mul(builder.add(own, one.type(lane)), values[4])
            builder.store(vector, builder.gep(out_rows, [builder.add(values[3], steps)]), align=16)

    return types.none(source, types.intp, out, types.intp, types.intp), generate


@_intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Begin to bring a flat `offset` into a CPU's cache. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if _width(builder) == LANES:
            address = _address(context, builder, array, values[0], values[1], ir.IntType(8))
            reading, second_level, of_data = _INT(0), _INT(2), _INT(1)
            _llvm(
                builder, "llvm.prefetch.p0", ir.VoidType(), address, reading, second_level, of_data
            )

    return types.none(array, types.intp), generate


@_intrinsic
def share_lanes(_: Any) -> Any:
    """Goes between writing a row and reading it across its lanes, and before writing it again."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if _width(builder) < LANES:
            in_warp = _llvm(builder, "llvm.nvvm.read.ptx.sreg.laneid", _INT)
            threads = builder.shl(_INT(2**LANES - 1), builder.sub(in_warp, _own_lane(builder)))
            _llvm(builder, "llvm.nvvm.bar.warp.sync", ir.VoidType(), threads)

    return types.none(), generate


@_intrinsic
def leads_lanes(_: Any) -> Any:
    """True in one thread alone, for scalar code that must not run sixteen times at once."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_signed("==", _own_lane(builder), _INT(0))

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
