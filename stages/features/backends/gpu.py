"""The CuPy back end: the array code, with two fused steps and overlapped uploads."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.constants import LAGS
from ..kernels.plan import Plan
from .arrays import Array, ArrayBackend
from .cuda_source import SOURCE
from .interface import Profile

THREADS = 256
# Cells go up in parts this wide. Each part is staged and sent while the one before is worked on.
PART_CELLS = 4096


class GpuBackend(ArrayBackend):
    working_bytes = pass_bytes = 4 << 30

    def __init__(self, plan: Plan) -> None:
        names = ("cupy", "cupyx.scipy.fft", "cupyx.scipy.ndimage")
        super().__init__(plan, *map(import_module, names))
        self._empty_pinned = import_module("cupyx").empty_pinned
        self._module = self.xp.RawModule(code=SOURCE)
        self._uploads = self.xp.cuda.Stream(non_blocking=True)
        self._buffers: dict[tuple[int, ...], tuple[NDArray[np.complex64], Array]] = {}

    def download(self, values: Array) -> NDArray[Any]:
        return self.xp.asnumpy(values)

    def profile(self, samples: NDArray[np.complex64], slot: int = 0) -> Profile:
        """The download at the end waits for all work, so the buffers are free for the next call."""
        starts = range(0, samples.shape[1], PART_CELLS)
        parts = [self._profile(self._upload(samples[:, at : at + PART_CELLS], at)) for at in starts]
        columns, images = (self.xp.concatenate(each) for each in zip(*parts, strict=True))
        return Profile(self.download(columns), self.xp.ascontiguousarray(images))

    def _upload(self, part: NDArray[np.complex64], start: int) -> Array:
        if (key := (start, *part.shape)) not in self._buffers:
            on_device = self.xp.empty(part.shape, np.complex64)
            # The pool may hand out memory that work still queued is using.
            self.xp.cuda.get_current_stream().synchronize()
            self._buffers[key] = self._empty_pinned(part.shape, np.complex64), on_device
        pinned, on_device = self._buffers[key]
        pinned[:] = part
        on_device.set(pinned, stream=self._uploads)
        self.xp.cuda.get_current_stream().wait_event(self._uploads.record())
        return on_device

    def _launch(self, name: str, out: Array, *arguments: Any) -> Array:
        """A thread for each value of `out`."""
        passed = [
            np.int64(each) if isinstance(each, int) else self.xp.ascontiguousarray(each)
            for each in (int(out.size), *arguments)
        ]
        self._module.get_function(name)((-(-out.size // THREADS),), (THREADS,), (*passed, out))
        return out

    def _lag_products(self, series: Array) -> Array:
        tables, slices = self._tables, len(self._plan.centres)
        out = self.xp.empty((len(series), slices, LAGS), np.complex64)
        arguments = series, tables.centres, tables.time_taper, self._plan.samples, slices
        return self._launch("lag_products", out, *arguments)

    def _z_scores(
        self, images: Array, others: Array, tested: Array, references: Array, gains: Array
    ) -> Array:
        out = self.xp.empty((len(tested), *images.shape[1:]), np.float32)
        sizes = images.shape[1] * images.shape[2], references.shape[1]
        return self._launch("z_scores", out, images, others, tested, references, gains, *sizes)
