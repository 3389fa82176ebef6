"""Echoes so strong, coherent and lasting that they are targets whatever the sea has been."""

import numpy as np

from .persistence import Mask, widened
from .timing import Timing

# A burst can be strong for a window or two. A target stays so for this long, window after window.
PROOF_S, PROOF_STEPS = 1.0, 2


class StrongEchoes:
    """`cells` are those that have held one within a quarantine, and their guard cells."""

    def __init__(self, cells: int, timing: Timing, guard: int) -> None:
        self._guard = guard
        self._around = np.arange(-guard, guard + 1)
        self._proof_steps = max(timing.steps(PROOF_S), PROOF_STEPS)
        self._hold_steps = timing.quarantine
        self._running = np.zeros(cells, np.int64)
        self._held_until = np.zeros(cells, np.int64)
        self._step = 0
        self.cells = np.zeros(cells, bool)

    def add(self, strong: Mask) -> Mask:
        """Of the cells that are `strong` in this window, returns those that are no burst."""
        self._step += 1
        if strong.any():
            cells = strong.nonzero()[0]
            nearby = self._running.take(cells[:, None] + self._around, mode="clip").max(1)
            self._running[:] = 0
            self._running[cells] = nearby + 1
            proven = strong & (self.cells | (self._running >= self._proof_steps))
            self._held_until[widened(proven, self._guard)] = self._step + self._hold_steps
        else:
            self._running[:] = 0
        self.cells = self._held_until > self._step
        return strong & self.cells
