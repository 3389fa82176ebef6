"""Compiling kernels, with their lanes, for an NVIDIA GPU."""

import operator
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from .jit import kernel_folder
from .lane_code import LanesType, held_as

cuda: Any = import_module("numba.cuda")
_models: Any = import_module("numba.cuda.models")
_extending: Any = import_module("numba.cuda.extending")
_config: Any = import_module("numba.cuda.core.config")
# It warns of any launch that does not fill the GPU, but launches here run side by side.
_config.CUDA_LOW_OCCUPANCY_WARNINGS = False

# A multiprocessor has 65,536 registers. Fewer for each thread let more threads wait on memory.
REGISTERS = 128
THREADS_PER_MULTIPROCESSOR = 65_536 // REGISTERS


@_models.register_model(LanesType)
class _OneLane(_models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, held_as(kind, 1))


@_extending.intrinsic
def share_of(_: Any, arrays: Any, index: Any) -> Any:
    """A named tuple of arrays, with each array indexed on its first axis."""
    types = cuda.types
    shares = [each.copy(ndim=each.ndim - 1) for each in arrays]
    result = types.BaseTuple.from_types(shares, arrays.instance_class)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = []
        for at, (whole, share) in enumerate(zip(arrays, shares, strict=True)):
            item = context.get_function(operator.getitem, share(whole, types.intp))
            parts.append(item(builder, (builder.extract_value(values[0], at), values[1])))
        return context.make_tuple(builder, result, parts)

    return result(arrays, types.intp), generate


def gpu_kernel(function: Callable[..., None]) -> Any:
    """Compile `function` when it is first launched, and keep it as a CPU kernel is kept."""
    usual = _config.CACHE_DIR
    _config.CACHE_DIR = str(kernel_folder(Path(function.__code__.co_filename)))
    try:
        return cuda.jit(function, cache=True, max_registers=REGISTERS)
    finally:
        _config.CACHE_DIR = usual
