"""Enough of CuPy, on NumPy, to run the GPU back end's own code without a GPU.

The CUDA source is built as C++ and each thread is run in turn. That checks its indexing and its
arithmetic. It cannot check CuPy itself, streams, or speed.
"""

import ctypes
import importlib.metadata
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import fft, ndimage
from seastare.stages.features.backends.cuda_source import SOURCE

PRELUDE = """
#include <math.h>
#define __global__
struct Index { unsigned x; };
extern "C" { Index blockIdx, blockDim, threadIdx; }
typedef void (*Kernel)(long, long, long, long, long, long, long, long, long);
extern "C" void launch(Kernel kernel, unsigned blocks, unsigned threads, long* a) {
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
            kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]);
}
"""


class DeviceArray(np.ndarray):
    def set(self, source, stream):
        self[...] = source


class Stream:
    def __init__(self, non_blocking=False):
        self.record = self.synchronize = self.wait_event = lambda *event: None


class HostCupy:
    cuda = SimpleNamespace(Stream=Stream, get_current_stream=Stream)
    asnumpy = staticmethod(np.array)

    def __init__(self, library):
        self._library = library

    def __getattr__(self, name):
        return getattr(np, name)

    def empty(self, shape, dtype):
        return np.empty(shape, dtype).view(DeviceArray)

    def RawModule(self, code):
        return self

    def get_function(self, name):
        def launch(grid, block, arguments):
            words = [a.ctypes.data if isinstance(a, np.ndarray) else int(a) for a in arguments]
            self._library.launch(self._library[name], *grid, *block, (ctypes.c_long * 9)(*words))

        return launch


def install(monkeypatch, folder):
    if not shutil.which("c++"):
        pytest.skip("no C++ compiler")
    if not (built := folder / "kernels.so").exists():
        command = ["c++", "-O2", "-shared", "-fPIC", "-x", "c++", "-", "-o", built]
        subprocess.run(command, input=PRELUDE + SOURCE, text=True, check=True)
    modules = {
        "cupy": HostCupy(ctypes.CDLL(str(built))),
        "cupyx": SimpleNamespace(empty_pinned=np.empty),
        "cupyx.scipy.fft": fft,
        "cupyx.scipy.ndimage": ndimage,
    }
    monkeypatch.setattr(
        sys.modules["seastare.stages.features.backends.gpu"], "import_module", modules.get
    )


def compile_to_ptx():
    """With NVRTC, the compiler that CuPy uses."""
    try:
        files = importlib.metadata.files("nvidia-cuda-nvrtc")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("nvidia-cuda-nvrtc is not installed")
    nvrtc = ctypes.CDLL(str(next(f for f in files if f.name.startswith("libnvrtc.so")).locate()))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert (
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), SOURCE.encode(), None, 0, None, None) == 0
    )
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
    nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetPTX(program, ptx := ctypes.create_string_buffer(size.value))
    return ptx.value.decode()
