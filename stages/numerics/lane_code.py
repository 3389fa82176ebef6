"""The LLVM types and instructions behind `lanes.py`, for a CPU and for a GPU.

Lanes' `parts` are their vectors: one if they are real, and two if they are complex.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

LANES = 16
INT = ir.IntType(32)
FUSE = ("contract",)


class LanesType(types.Type):
    pass


REAL, COMPLEX = LanesType("RealLanes"), LanesType("ComplexLanes")


def held_as(kind: LanesType, width: int) -> Any:
    """The LLVM type of a thread's `width` lanes."""
    floats = ir.VectorType(ir.FloatType(), width)
    return floats if kind == REAL else ir.LiteralStructType([floats, floats])


@extending.register_model(LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, held_as(kind, LANES))


def lanes_held(builder: Any) -> int:
    """The number of lanes that one thread holds."""
    return 1 if builder.module.triple.startswith("nvptx") else LANES


def float_vector(builder: Any) -> Any:
    return held_as(REAL, lanes_held(builder))


def int_vector(builder: Any) -> Any:
    return ir.VectorType(INT, lanes_held(builder))


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def own_lane(builder: Any) -> Any:
    """The first lane that this thread holds."""
    if lanes_held(builder) == LANES:
        return INT(0)
    return builder.and_(call_llvm(builder, "llvm.nvvm.read.ptx.sreg.tid.x", INT), INT(LANES - 1))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Any, extending.intrinsic(typer))


def indices(values: Any) -> Any:
    values = [int(value) for value in values]
    return ir.Constant(ir.VectorType(INT, len(values)), values)


def splat(builder: Any, value: Any) -> Any:
    count = lanes_held(builder)
    blank = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(blank, value, INT(0))
    return builder.shuffle_vector(first, blank, indices([0] * count))


def is_complex(kind: Any) -> bool:
    return kind == COMPLEX or isinstance(kind, types.Complex)


def parts_of(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Any number or lanes as one vector, or as two if complex."""
    if is_complex(kind):
        if kind != COMPLEX:
            value = context.cast(builder, value, kind, types.complex64)
        parts = [builder.extract_value(value, part) for part in range(2)]
        return parts if kind == COMPLEX else [splat(builder, part) for part in parts]
    if kind == REAL:
        return [value]
    return [splat(builder, context.cast(builder, value, kind, types.float32))]


def joined(builder: Any, parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else cgutils.make_anonymous_struct(builder, parts)


def lanewise(result: Any, kinds: tuple[Any, ...], emit: Callable[..., list[Any]]) -> Any:
    """The signature and code of an operation that `emit` writes on its arguments' parts."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return joined(builder, emit(builder, *(parts_of(context, builder, *p) for p in pairs)))

    return result(*kinds), generate


def widest(*kinds: Any) -> Any:
    return COMPLEX if any(map(is_complex, kinds)) else REAL


def partwise(name: str) -> Callable[..., list[Any]]:
    def emit(builder: Any, left: list[Any], right: list[Any]) -> list[Any]:
        count = max(len(left), len(right))
        left, right = (left * count)[:count], (right * count)[:count]
        return [getattr(builder, name)(a, b, flags=FUSE) for a, b in zip(left, right, strict=True)]

    return emit


def multiply(builder: Any, left: list[Any], right: list[Any]) -> list[Any]:
    if len(left) + len(right) < 4:
        return partwise("fmul")(builder, left, right)
    straight, crossed = (partwise("fmul")(builder, left, other) for other in (right, right[::-1]))
    return [builder.fsub(*straight, flags=FUSE), builder.fadd(*crossed, flags=FUSE)]


def vector_function(builder: Any, name: str, *values: Any) -> Any:
    return call_llvm(
        builder, f"llvm.{name}.v{lanes_held(builder)}f32", float_vector(builder), *values
    )


# NVIDIA's compiler takes neither of LLVM's own instructions for the next two.
def negated(builder: Any, value: Any) -> Any:
    return builder.fsub(splat(builder, ir.FloatType()(-0.0)), value)


def unsigned(builder: Any, value: Any) -> Any:
    bits = builder.and_(builder.bitcast(value, int_vector(builder)), splat(builder, INT(2**31 - 1)))
    return builder.bitcast(bits, value.type)


def squared_size(builder: Any, parts: list[Any]) -> list[Any]:
    return [builder.fadd(*partwise("fmul")(builder, parts, parts), flags=FUSE)]


def select_greater(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> list[Any]:
    greater = builder.fcmp_ordered(">", *left, *right)
    return [builder.select(greater, *both) for both in zip(then, otherwise, strict=True)]


def own_pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, to: Any) -> Any:
    """Of the values that this thread holds, of the LANES that follow a flat `offset`."""
    data = context.make_array(kind)(context, builder, array).data
    own = builder.gep(data, [own_lane(builder)])
    return builder.bitcast(builder.gep(own, [offset]), to.as_pointer())


def row_pointers(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> list[Any]:
    """Pointers to the one or two vectors in a row."""
    assert kind.layout == "C" and kind.dtype == types.float32, kind
    count = kind.ndim - 1
    offset = builder.mul(row, row.type(count * LANES))
    offsets = (builder.add(offset, row.type(part * LANES)) for part in range(count))
    return [own_pointer(context, builder, kind, array, at, float_vector(builder)) for at in offsets]


def interleaved(builder: Any, vectors: list[Any]) -> list[Any]:
    """The values of the first half of `vectors` and of the second in turn, up to LANES a vector."""
    half, width = len(vectors) // 2, vectors[0].type.count
    order = [at // 2 + at % 2 * width for at in range(2 * width)]
    picks = [indices(order[at : at + LANES]) for at in range(0, len(order), LANES)]
    pairs = zip(vectors[:half], vectors[half:], strict=True)
    return [builder.shuffle_vector(*pair, pick) for pair in pairs for pick in picks]
