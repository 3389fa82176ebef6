"""Features of windows on a GPU, several at a time."""

from collections import deque

import numpy as np

from ...numerics.cuda import THREADS_PER_MULTIPROCESSOR
from ...records.stream import Samples, Stream
from ..extractor import Extractor, Features
from ..plugins import plugged_features
from ..settings import FeatureSettings
from .memory import DeviceArray, cupy, upload, upload_stream
from .workspace import Workspace, bytes_per_cell

# An extractor takes at most this share of the GPU's free memory, and this many bytes.
MEMORY_SHARE, MAX_BYTES = 1 / 8, 8 << 30
# A GPU runs about this many streams at once.
MAX_WINDOWS_AT_ONCE = 32


class GpuFeatures:
    """The features of a window that is on the GPU."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._features: Features | None = None

    def done(self) -> bool:
        return self._features is not None or self.workspace.is_done

    def result(self) -> Features:
        if self._features is None:
            self._features = self.workspace.features()
        return self._features


class GpuExtractor(Extractor):
    """A call is as for the CPU. For a stream, upload each block once and `start` each window.

    A thread takes some milliseconds over its cell, so a GPU is busy only with many windows at once.
    """

    def __init__(self, settings: FeatureSettings, stream: Stream) -> None:
        super().__init__(settings, stream)
        device = cupy.cuda.Device()
        budget = min(int(device.mem_info[0] * MEMORY_SHARE), MAX_BYTES)
        self._max_cells = budget // bytes_per_cell(self.plan)
        self._threads = device.attributes["MultiProcessorCount"] * THREADS_PER_MULTIPROCESSOR
        self._started: dict[tuple[int, range], deque[GpuFeatures]] = {}

    def can_stream(self, cells: int) -> bool:
        """Whether `start` can describe windows of so many cells."""
        return cells <= self._max_cells and not (self.settings.plugins or self.layout.group)

    def start(self, pieces: list[DeviceArray], tested: range) -> GpuFeatures:
        """Of the window that the `pieces` make up, which came from `upload`."""
        cells, stream = pieces[0].shape[1], upload_stream()
        started = self._started.setdefault((cells, tested), deque())
        if started and (started[0].done() or len(started) >= self._at_once(cells)):
            oldest = started.popleft()
            oldest.result()
            workspace = oldest.workspace
        else:
            workspace = Workspace(self, cells, tested)
        to = workspace.window.data
        for piece in pieces:
            to.copy_from_device_async(piece.data, piece.nbytes, stream)
            to = to + piece.nbytes
        workspace.start(stream.record())
        started.append(GpuFeatures(workspace))
        return started[-1]

    def _at_once(self, cells: int) -> int:
        """Enough windows to fill the GPU, and one more that is ready to follow them."""
        wanted = -(-self._threads // cells) + 1
        return max(min(wanted, self._max_cells // cells, MAX_WINDOWS_AT_ONCE), 1)

    def prepare(self, window: Samples, tested: range) -> None:
        if self.can_stream(window.shape[1]):
            self.start([upload(window)], tested).result()

    def _describe(self, window: Samples, tested: range) -> Features:
        window = self._checked(window)
        coming = self.start([upload(window)], tested)
        if not self.settings.plugins:
            return coming.result()
        own, found = self._plugins.profile(window), coming.result()
        references = coming.workspace.references()
        return found.with_plugged(plugged_features(own, np.array(tested), own, references))
