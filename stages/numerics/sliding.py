"""Lanes that start anywhere in a flat array, for sums that slide along it. Bounds are unchecked."""

from typing import Any

from numba.core import types

from .lanes import _REAL, _address, _floats, _intrinsic


@_intrinsic
def load(_: Any, array: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, array, values[0], values[1], _floats(builder))
        return builder.load(pointer, align=4)

    assert array.layout == "C" and array.dtype == types.float32, array
    return _REAL(array, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, first: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _address(context, builder, array, values[0], values[1], _floats(builder))
        builder.store(values[2], pointer, align=4)

    assert array.layout == "C" and array.dtype == types.float32, array
    return types.none(array, types.intp, _REAL), generate
