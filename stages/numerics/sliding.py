"""Lanes that start anywhere in a flat array, for sums that slide along it. Bounds are unchecked."""

from typing import Any

from numba.core import types

from .lane_code import REAL, float_vector, intrinsic, own_pointer


@intrinsic
def load(_: Any, array: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = own_pointer(context, builder, array, values[0], values[1], float_vector(builder))
        return builder.load(pointer, align=4)

    assert array.layout == "C" and array.dtype == types.float32, array
    return REAL(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, first: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = own_pointer(context, builder, array, values[0], values[1], float_vector(builder))
        builder.store(values[2], pointer, align=4)

    assert array.layout == "C" and array.dtype == types.float32, array
    return types.none(array, types.intp, REAL), generate
