"""Arrays on the GPU, and the way up to them."""

import mmap
import os
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ...numerics.cuda import cuda
from ...records.stream import Samples

# The driver would otherwise run only eight streams side by side.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
cupy: Any = import_module("cupy")
empty_pinned: Any = import_module("cupyx").empty_pinned
DeviceArray = Any
# The memory that is pinned, if any.
_pinned: list[mmap.mmap] = []


def for_kernel(argument: Any) -> Any:
    """With its CuPy arrays, in any depth of named tuples, as Numba takes them with no waiting."""
    if isinstance(argument, cupy.ndarray):
        return cuda.as_cuda_array(argument, sync=False)
    if hasattr(argument, "_fields"):
        return type(argument)(*map(for_kernel, argument))
    return argument


@cache
def upload_stream() -> Any:
    """Samples go up on this stream while the others compute."""
    return cupy.cuda.Stream(non_blocking=True)


def upload(samples: Samples) -> DeviceArray:
    """`samples` (pulses, cells) may be some of the columns of a wider array."""
    runtime, stream, row_bytes = cupy.cuda.runtime, upload_stream(), samples[0].nbytes
    if samples.strides[1] != samples.itemsize or samples.strides[0] < row_bytes:
        samples = np.ascontiguousarray(samples)
    _pin_if_shared(samples)
    with stream:
        sent = cupy.empty(samples.shape, np.complex64)
    ends = sent.data.ptr, row_bytes, samples.ctypes.data, samples.strides[0]
    runtime.memcpy2DAsync(*ends, row_bytes, len(samples), runtime.memcpyHostToDevice, stream.ptr)
    stream.synchronize()
    return sent


def _pin_if_shared(samples: Samples) -> None:
    """Let the GPU read ingest's shared memory itself, where the driver would first copy it."""
    memory: Any = samples
    while isinstance(memory, np.ndarray):
        memory = memory.base
    if not isinstance(memory, mmap.mmap) or memoryview(memory).readonly or memory in _pinned:
        return
    runtime = cupy.cuda.runtime
    # Where the system allows no pinning, the upload is only slower.
    with suppress(runtime.CUDARuntimeError):
        if _pinned:  # that of an ingest which has been restarted
            runtime.hostUnregister(_address(_pinned.pop()))
    _pinned.append(memory)
    with suppress(runtime.CUDARuntimeError):
        runtime.hostRegister(_address(memory), len(memory), 0)


def _address(memory: mmap.mmap) -> int:
    return np.frombuffer(memory, np.uint8).ctypes.data
