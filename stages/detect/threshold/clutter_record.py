"""The recent clutter's scores, from which the threshold follows.

Nothing is left out for scoring high, since that would cut off the very tail being measured.
Cells are left out for persistence instead. That takes time to see, so each window waits in
quarantine and is admitted only if its cell was not barred in the meantime.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.tail import BINS, to_bins
from ...numerics.jit import kernel

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

# Scores are kept for at most this many windows or steps, and features, which a new model needs in
# order to be calibrated at once, for this many windows.
MAX_WINDOWS, MAX_STEPS, FEATURE_WINDOWS = 2_000_000, 14_000, 200_000
SCORES, TOTALS = range(2)
# A step before any quarantine could have begun.
_NEVER = -(1 << 40)


class Admitted(NamedTuple):
    """The step that has left quarantine: its clutter cells, their score bins and their alarms."""

    step: int
    clutter: Mask
    bins: NDArray[np.int16]
    alarms: int


@kernel
def _tally(counts: NDArray[np.int64], bins: NDArray[np.int16], clutter: Mask, sign: int) -> int:
    for kind in range(len(counts)):
        for cell in range(len(clutter)):
            counts[kind, bins[kind, cell]] += sign * clutter[cell]
    return int(clutter.sum())


class ClutterRecord:
    """Histograms `counts` of the scores and the tracker's totals of steps `oldest` onwards."""

    def __init__(self, cells: int, features: int, quarantine: int) -> None:
        self._quarantine = quarantine
        steps = max(min(MAX_WINDOWS // cells, MAX_STEPS), 4 * quarantine)
        recent = min(max(FEATURE_WINDOWS // cells, 2 * quarantine), steps)
        self._bins = np.zeros((steps, 2, cells), np.int16)
        self._clutter = np.zeros((steps, cells), bool)
        # A wide swath keeps only some cells' features, or a swap would hold the stream up.
        self._kept = slice(None, None, -(-recent * cells // FEATURE_WINDOWS))
        self._values = np.zeros((recent, len(range(cells)[self._kept]), features), np.float32)
        self._alarms = np.zeros((quarantine + 1, cells), bool)
        self._barred_until = np.full(cells, _NEVER)
        self.counts = np.zeros((2, BINS), np.int64)
        self.windows = self.oldest = self.steps = 0

    @property
    def _admitted(self) -> int:
        return max(self.steps - self._quarantine, self.oldest)

    def bar(self, cells: Mask, steps: int = 0) -> None:
        """Leave `cells` out of all that is in quarantine, the coming step, and `steps` more."""
        self._barred_until[cells] = np.maximum(self._barred_until[cells], self.steps + steps)

    def unbar_all(self) -> None:
        self._barred_until[:] = _NEVER

    def unbarred(self) -> Mask:
        return self._barred_until < self.steps - self._quarantine

    def push(
        self, values: Floats, scores: Floats, totals: Floats, usable: Mask, alarms: Mask
    ) -> Admitted | None:
        step, ring = self.steps, len(self._bins)
        if step - self.oldest >= ring:
            self._drop_oldest()
        self._bins[step % ring] = to_bins(np.stack([scores, totals]))
        self._clutter[step % ring] = usable
        self._values[step % len(self._values)] = values[self._kept]
        self._alarms[step % len(self._alarms)] = alarms
        clear = self.unbarred()
        self.steps += 1
        step -= self._quarantine
        if step < self.oldest:
            return None
        clutter, bins = self._clutter[step % ring], self._bins[step % ring]
        clutter &= clear
        self.windows += _tally(self.counts, bins, clutter, 1)
        false_alarms = np.count_nonzero(self._alarms[step % len(self._alarms)] & clutter)
        return Admitted(step, clutter, bins[SCORES][clutter], int(false_alarms))

    def trim(self, windows: float, steps: int) -> None:
        """Forget what is beyond both that many windows and that many steps."""
        while self.windows > windows and self._admitted - self.oldest > steps:
            self._drop_oldest()

    def forget_before(self, step: int) -> None:
        self.oldest = max(self.oldest, step)
        self._recount()

    def rescore(self, score: Callable[[Floats], Floats], fitted: range) -> None:
        """Change to another model, leaving out the steps that its trees were `fitted` to."""
        self.oldest = max(self.oldest, self.steps - len(self._values))
        steps = np.arange(self.oldest, self.steps)
        seen = (steps >= fitted.start) & (steps < fitted.stop)
        self._clutter[steps[seen] % len(self._bins)] = False
        unkept = np.ones(self._clutter.shape[1], bool)
        unkept[self._kept] = False
        self._clutter[np.ix_(steps % len(self._bins), unkept)] = False
        for part in np.array_split(steps[~seen], 16):  # keeps the copies small
            scores = score(self._values[part % len(self._values)])
            self._bins[part % len(self._bins), SCORES, self._kept] = to_bins(scores)
        self._recount()

    def _drop_oldest(self) -> None:
        row = self.oldest % len(self._bins)
        self.windows -= _tally(self.counts, self._bins[row], self._clutter[row], -1)
        self.oldest += 1

    def _recount(self) -> None:
        rows = np.arange(self.oldest, self._admitted) % len(self._bins)
        clutter = self._clutter[rows]
        for kind in (SCORES, TOTALS):
            self.counts[kind] = np.bincount(self._bins[rows, kind][clutter], minlength=BINS)
        self.windows = int(clutter.sum())
