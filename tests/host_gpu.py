"""A GPU's stand-in, to run the GPU path's own code on any machine.

The LLVM code that Numba makes for a GPU is built for this processor instead, and sixteen real
threads run each team. That checks its indexing, its arithmetic and that its barriers pair up.
CuPy is imitated on NumPy. Neither NVIDIA's libraries nor speed can be checked so.
"""

import ctypes
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest
from seastare.stages.numerics.lanes import LANES

CAPABILITY = 8, 0
LIBC = ctypes.CDLL(None)
BARRIER, KEY = ctypes.create_string_buffer(64), ctypes.c_uint()
LIBC.pthread_barrier_init(BARRIER, None, LANES)
LIBC.pthread_key_create(ctypes.byref(KEY), None)
REGISTERS = "tid.x", "ntid.x", "ctaid.x", "nctaid.x", "laneid"
# Each thread's registers are an array, which it finds under KEY.
THREADS = f"""
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_barrier_wait(ptr)
define void @host.bar.warp.sync(i32 %threads) {{
  call i32 @pthread_barrier_wait(ptr inttoptr (i64 {ctypes.addressof(BARRIER)} to ptr))
  ret void
}}""" + "".join(
    f"""
define i32 @host.read.ptx.sreg.{name}() {{
  %all = call ptr @pthread_getspecific(i32 {KEY.value})
  %at = getelementptr i32, ptr %all, i32 {index}
  %value = load i32, ptr %at
  ret i32 %value
}}"""
    for index, name in enumerate(REGISTERS)
)
# Each kernel that has been launched, with its arguments' types.
LAUNCHED = {}


@cache
def built(kernel, signature):
    from numba.cuda import compiler, types

    result = compiler.compile_cuda(kernel.py_func, types.void, signature, cc=CAPABILITY)
    LAUNCHED[kernel] = signature
    module = llvm.parse_assembly(THREADS)
    for text in result.library.llvm_strs:
        text = re.sub(r'^(target|!|@"llvm\.used).*|, !.*', "", text, flags=re.MULTILINE)
        text = text.replace("llvm.nvvm.", "host.")
        text = re.sub(r"__nv_(min|max|abs)\b", r"host.\1", text).replace("__nv_", "")
        module.link_in(llvm.parse_assembly(text))
    machine = llvm.Target.from_default_triple().create_target_machine(opt=1)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine, ctypes.CFUNCTYPE(ctypes.c_int)(
        engine.get_function_address(result.fndesc.mangled_name)
    )


def flattened(value):
    """As Numba passes it."""
    if isinstance(value, tuple):
        return [word for each in value for word in flattened(each)]
    if isinstance(value, np.ndarray):
        words = 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        return list(map(ctypes.c_int64, words))
    return [ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)]


def launch(kernel, shape, *arguments):
    blocks, threads, stream = shape
    _, function = built(kernel, tuple(map(kernel.typeof_pyval, arguments)))
    words = [ctypes.create_string_buffer(8), *flattened(arguments)]

    def run_lane(lane):
        for block in range(blocks):
            for thread in range(lane, threads, LANES):
                registers = (ctypes.c_int * 5)(thread, threads, block, blocks, thread % 32)
                LIBC.pthread_setspecific(KEY, registers)
                function(*words)

    def run():
        with ThreadPoolExecutor(LANES) as pool:
            list(pool.map(run_lane, range(LANES)))

    stream.do(run)


class Stream:
    """Its work waits until it is synchronised, so a result that is read too soon is wrong."""

    def __init__(self, non_blocking):
        self.ptr, self._work = self, []
        self.do = self._work.append

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    @property
    def done(self):
        return not self._work

    def synchronize(self):
        while self._work:
            self._work.pop(0)()

    def record(self):
        return self.synchronize

    def wait_event(self, event):
        self.do(event)

    def begin_capture(self):
        assert self.done

    def end_capture(self):
        graph, self._work[:] = list(self._work), []
        return SimpleNamespace(launch=lambda stream: [stream.do(each) for each in graph])


class Pointer:
    def __init__(self, array, offset=0):
        self._array, self.ptr = array, array.ctypes.data + offset

    def __add__(self, offset):
        return Pointer(self._array, self.ptr - self._array.ctypes.data + offset)

    def memset_async(self, value, size, stream):
        stream.do(lambda: ctypes.memset(self.ptr, value, size))

    def copy_from_device_async(self, source, size, stream):
        stream.do(lambda: ctypes.memmove(self.ptr, source.ptr, size))

    def copy_to_host_async(self, address, size, stream):
        stream.do(lambda: ctypes.memmove(address, self.ptr, size))


class DeviceArray(np.ndarray):
    data = property(Pointer)


def copy_rows(to, to_pitch, source, pitch, width, height, kind, stream):
    for row in range(height):
        stream.do(partial(ctypes.memmove, to + row * to_pitch, source + row * pitch, width))


CUPY = SimpleNamespace(
    ndarray=DeviceArray,
    zeros=lambda shape, dtype: np.zeros(shape, dtype).view(DeviceArray),
    empty=lambda shape, dtype: np.full(shape, np.nan, dtype).view(DeviceArray),
    asarray=lambda array: array.copy().view(DeviceArray),
    asnumpy=np.array,
    cuda=SimpleNamespace(
        Stream=Stream,
        get_current_stream=lambda: Stream(False),
        Device=lambda: SimpleNamespace(mem_info=[4 << 30], attributes={"MultiProcessorCount": 1}),
        runtime=SimpleNamespace(
            memcpy2DAsync=copy_rows,
            memcpyHostToDevice=1,
            CUDARuntimeError=OSError,
            hostRegister=lambda address, size, flags: None,
            hostUnregister=lambda address: None,
        ),
    ),
)


def install(monkeypatch):
    pytest.importorskip("numba_cuda")
    from numba import cuda
    from numba.cuda import dispatcher

    device = SimpleNamespace(compute_capability=CAPABILITY)
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: device)
    monkeypatch.setattr(
        dispatcher.CUDADispatcher, "__getitem__", lambda *how: partial(launch, *how)
    )
    monkeypatch.setattr(cuda, "external_stream", lambda stream: stream)
    monkeypatch.setattr(cuda, "as_cuda_array", lambda array, sync: array.view(np.ndarray))
    monkeypatch.setitem(sys.modules, "cupy", CUPY)
    monkeypatch.setitem(sys.modules, "cupyx", SimpleNamespace(empty_pinned=np.empty))
