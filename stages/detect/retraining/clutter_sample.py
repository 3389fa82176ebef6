"""The bounded sample of raw clutter that retraining learns from."""

from collections import deque

from ...model.examples import Patch, clutter_columns
from ...records.stream import Samples
from ..threshold.clutter_record import Admitted

MAX_BYTES = 64 << 20
# Retraining waits for this much clutter, or for a full sample.
MIN_WINDOWS, MIN_SECONDS = 1000, 16.0


class ClutterSample:
    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._waiting: deque[tuple[int, range, Samples]] = deque()
        self.steps: deque[int] = deque()
        self.patches: deque[Patch] = deque()
        self._bytes = self.windows = 0

    def offer(self, step: int, cells: range, samples: Samples) -> None:
        self._waiting.append((step, cells, samples))

    def admit(self, admitted: Admitted) -> None:
        while self._waiting and self._waiting[0][0] <= admitted.step:
            step, cells, samples = self._waiting.popleft()
            group = samples.shape[1] // len(cells)
            clutter = clutter_columns(admitted.clutter[cells.start : cells.stop], group)
            if step == admitted.step and clutter.any():
                self.steps.append(step)
                self.patches.append(Patch(samples, clutter))
                self._bytes += samples.nbytes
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
        full = self._bytes + self.patches[-1].samples.nbytes > MAX_BYTES
        return full or (self.windows >= MIN_WINDOWS and seconds >= MIN_SECONDS)

    def _drop_oldest(self) -> None:
        self.steps.popleft()
        patch = self.patches.popleft()
        self._bytes -= patch.samples.nbytes
        self.windows -= int(patch.clutter.sum())
