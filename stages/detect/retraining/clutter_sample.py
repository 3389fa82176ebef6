"""The bounded sample of raw clutter that retraining learns from."""

from bisect import bisect
from collections import deque
from collections.abc import Hashable

from ...model.examples import Patch, clutter_columns
from ...records.stream import Samples, first_channel
from ..threshold.clutter_record import Admitted

MAX_BYTES = 64 << 20
# Retraining waits for this much clutter, or for a full sample.
MIN_WINDOWS, MIN_SECONDS = 1000, 16.0
# A bearing whose patches have waited this long for their quarantine makes room for others.
WAIT_S = 3600.0


def _size(samples: Samples) -> int:
    """The bytes of one channel, so that several channels are fitted to as many windows as one."""
    return first_channel(samples).nbytes


class ClutterSample:
    """Each `sector` of a scan lets its own steps out of quarantine, in its own time."""

    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._waiting: dict[Hashable, deque[tuple[int, range, Samples]]] = {}
        self._waiting_bytes = 0
        self.steps: deque[int] = deque()
        self.patches: deque[Patch] = deque()
        self._bytes = self.windows = 0

    def offer(self, step: int, cells: range, samples: Samples, sector: Hashable = None) -> None:
        if self._waiting_bytes > MAX_BYTES and len(self._waiting) > 1:
            self._give_up_before(step - round(WAIT_S / self._step_s))
            return
        self._waiting.setdefault(sector, deque()).append((step, cells, samples))
        self._waiting_bytes += _size(samples)

    def admit(self, admitted: Admitted, sector: Hashable = None) -> None:
        waiting = self._waiting.get(sector)
        while waiting and waiting[0][0] <= admitted.step:
            step, cells, samples = waiting.popleft()
            self._waiting_bytes -= _size(samples)
            group = samples.shape[1] // len(cells)
            clutter = clutter_columns(admitted.clutter[cells.start : cells.stop], group)
            if step == admitted.step and clutter.any():
                index = bisect(self.steps, step)
                self.steps.insert(index, step)
                self.patches.insert(index, Patch(samples, clutter))
                self._bytes += _size(samples)
                self.windows += int(clutter.sum())
        while self._bytes > MAX_BYTES:
            self._drop_oldest()

    def forget_before(self, step: int) -> None:
        while self.steps and self.steps[0] < step:
            self._drop_oldest()

    @property
    def enough(self) -> bool:
        if len(self.steps) < 8:
            return False
        seconds = (self.steps[-1] - self.steps[0]) * self._step_s
        full = self._bytes + _size(self.patches[-1].samples) > MAX_BYTES
        return full or (self.windows >= MIN_WINDOWS and seconds >= MIN_SECONDS)

    def _give_up_before(self, step: int) -> None:
        for sector, waiting in list(self._waiting.items()):
            if not waiting or waiting[0][0] < step:
                self._waiting_bytes -= sum(_size(samples) for *_, samples in waiting)
                del self._waiting[sector]

    def _drop_oldest(self) -> None:
        self.steps.popleft()
        patch = self.patches.popleft()
        self._bytes -= _size(patch.samples)
        self.windows -= int(patch.clutter.sum())
