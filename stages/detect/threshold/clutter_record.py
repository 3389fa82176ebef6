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
from .regional_tails import JOINED, LEVELS
from .regions import Regions

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Scorer = Callable[[Floats], Floats]

# Scores are kept for at most this many windows or steps, and features, which a new model needs in
# order to be calibrated at once, for this many windows.
MAX_WINDOWS, MAX_STEPS, FEATURE_WINDOWS = 2_000_000, 14_000, 200_000
SCORES, TOTALS = range(2)
# A record is young until it spans this many quarantines.
YOUNG_QUARANTINES = 2
# A step before any quarantine could have begun.
_NEVER = -(1 << 40)


class Entry(NamedTuple):
    """One step, with a row for each cell. `regions` are from `Regions.of`."""

    values: Floats
    scores: Floats
    totals: Floats
    regions: NDArray[np.int8]
    usable: Mask
    alarms: Mask


class Admitted(NamedTuple):
    """The step that has left quarantine. `alarms` are those of its `clutter` cells."""

    step: int
    clutter: Mask
    alarms: Mask
    bins: NDArray[np.int16]
    regions: NDArray[np.int8]


class Histograms(NamedTuple):
    """`whole` has the scores' and the totals' bins; `regional`, each region's scores."""

    whole: NDArray[np.int64]
    regional: NDArray[np.int32]


class Loan(NamedTuple):
    """Clutter windows, oldest first, for another bearing to count.

    Each has its score's bin and its region. Those that have left quarantine have their `totals`.
    """

    scores: NDArray[np.int16]
    regions: NDArray[np.int8]
    totals: NDArray[np.int16]

    @property
    def windows(self) -> int:
        return len(self.scores)

    def newest(self, windows: int) -> "Loan":
        newest = slice(-windows, None) if windows else slice(0)
        return Loan(self.scores[newest], self.regions[newest], self.totals[newest])

    def added_to(self, histograms: Histograms) -> Histograms:
        """Only the scores are added."""
        sums = Histograms(histograms.whole.copy(), histograms.regional.copy())
        _tally_scores(sums, self.scores, self.regions)
        return sums


@kernel
def _tally_scores(histograms: Histograms, scores: NDArray, regions: NDArray) -> None:
    regional = histograms.regional.reshape(-1, LEVELS)
    for window in range(len(scores)):
        histograms.whole[SCORES, scores[window]] += 1
        regional[regions[window], scores[window] // JOINED] += 1


@kernel
def _tally(
    histograms: Histograms, bins: NDArray, regions: NDArray, clutter: NDArray, sign: int
) -> int:
    """Add or take away some steps. Returns how many windows that was."""
    regional, windows = histograms.regional.reshape(-1, LEVELS), 0
    for step in range(len(clutter)):
        for cell in range(clutter.shape[1]):
            if clutter[step, cell]:
                histograms.whole[SCORES, bins[step, SCORES, cell]] += sign
                histograms.whole[TOTALS, bins[step, TOTALS, cell]] += sign
                regional[regions[step, cell], bins[step, SCORES, cell] // JOINED] += sign
                windows += 1
    return windows


class _Prepared(NamedTuple):
    """The `bins` that `score` gives to each row of the kept features, as they were at `step`."""

    score: Scorer
    step: int
    bins: NDArray[np.int16]


class ClutterRecord:
    """`histograms` of the scores and the tracker's totals, from step `oldest` onwards.

    It takes a `share` of the most memory, and holds up to `capacity` steps.
    """

    def __init__(
        self, regions: Regions, features: int, quarantine: int, share: float = 1.0
    ) -> None:
        cells = regions.cells
        self._quarantine = quarantine
        feature_windows = round(share * FEATURE_WINDOWS)
        steps = max(min(round(share * MAX_WINDOWS) // cells, MAX_STEPS), 4 * quarantine)
        recent = min(max(feature_windows // cells, 2 * quarantine), steps)
        self.capacity = steps
        self._bins = np.zeros((steps, 2, cells), np.int16)
        self._regions = np.zeros((steps, cells), np.int8)
        self._clutter = np.zeros((steps, cells), bool)
        # A wide swath keeps only some cells' features, or a swap would hold the stream up.
        self._kept = slice(None, None, -(-recent * cells // feature_windows))
        self._values = np.empty((recent, len(range(cells)[self._kept]), features), np.float32)
        self._prepared: _Prepared | None = None
        self._alarms = np.zeros((quarantine + 1, cells), bool)
        self._barred_until = np.full(cells, _NEVER)
        self.histograms = Histograms(
            np.zeros((2, BINS), np.int64), np.zeros((*regions.shape, LEVELS), np.int32)
        )
        self.windows = self.oldest = self.steps = 0

    @property
    def _admitted(self) -> int:
        return max(self.steps - self._quarantine, self.oldest)

    def bar(self, cells: Mask, steps: int = 0) -> None:
        """Leave `cells` out of all that is in quarantine, the coming step, and `steps` more."""
        np.maximum(self._barred_until, self.steps + steps, out=self._barred_until, where=cells)

    def unbar_all(self) -> None:
        self._barred_until[:] = _NEVER

    def unbarred(self) -> Mask:
        return self._barred_until < self.steps - self._quarantine

    def push(self, entry: Entry) -> Admitted | None:
        step, ring = self.steps, len(self._bins)
        if step - self.oldest >= ring:
            self._drop_oldest()
        self._bins[step % ring] = to_bins(np.array([entry.scores, entry.totals]))
        self._regions[step % ring] = entry.regions
        self._clutter[step % ring] = entry.usable
        self._values[step % len(self._values)] = entry.values[self._kept]
        self._alarms[step % len(self._alarms)] = entry.alarms
        clear = self.unbarred()
        self.steps += 1
        step -= self._quarantine
        if step < self.oldest:
            return None
        row = step % ring
        clutter = self._clutter[row]
        clutter &= clear
        self._count(slice(row, row + 1), 1)
        alarms = self._alarms[step % len(self._alarms)] & clutter
        return Admitted(step, clutter, alarms, self._bins[row, SCORES], self._regions[row])

    @property
    def is_young(self) -> bool:
        """Whether what waits in quarantine would add much to what has been admitted."""
        return self._admitted - self.oldest < YOUNG_QUARANTINES * self._quarantine

    def with_waiting(self, cells: Mask) -> tuple[Histograms, int]:
        """The histograms and their windows, were `cells` let out of quarantine now."""
        histograms = Histograms(self.histograms.whole.copy(), self.histograms.regional.copy())
        rows = np.arange(self._admitted, self.steps) % len(self._bins)
        clutter = self._clutter[rows] & cells
        waiting = _tally(histograms, self._bins[rows], self._regions[rows], clutter, 1)
        return histograms, self.windows + waiting

    def lend(self, windows: int, cells: Mask) -> Loan:
        """Its latest `windows` or so, were `cells` let out of quarantine now."""
        first = max(self.oldest, self.steps - self._quarantine - windows // len(cells))
        rows = np.arange(first, self.steps) % len(self._bins)
        admitted = max(self._admitted - first, 0)
        bins, clutter = self._bins[rows], self._clutter[rows]
        clutter[admitted:] &= cells
        totals = bins[:admitted, TOTALS][clutter[:admitted]]
        return Loan(bins[:, SCORES][clutter], self._regions[rows][clutter], totals)

    def discard_from(self, step: int) -> None:
        """Those of the steps from there on that are still in quarantine will never count."""
        self._clutter[np.arange(max(step, self._admitted), self.steps) % len(self._bins)] = False

    def trim(self, windows: float, steps: int) -> None:
        """Forget what is beyond both that many windows and that many steps."""
        while self.windows > windows and self._admitted - self.oldest > steps:
            self._drop_oldest()

    def forget_before(self, step: int) -> None:
        self.oldest = max(self.oldest, step)
        self._recount()

    def prepare(self, score: Scorer) -> None:
        """Do most of the work of a `rescore` now, while there is time to spare."""
        self._prepared = _Prepared(score, self.steps, to_bins(score(self._values[: self.steps])))

    def rescore(self, score: Scorer, fitted: range) -> None:
        """Change to another model, leaving out the steps that its trees were `fitted` to."""
        self.oldest = max(self.oldest, self.steps - len(self._values))
        steps = np.arange(self.oldest, self.steps)
        seen = (steps >= fitted.start) & (steps < fitted.stop)
        self._clutter[steps[seen] % len(self._bins)] = False
        kept = np.zeros(self._clutter.shape[1], bool)
        kept[self._kept] = True
        self._clutter[steps % len(self._bins)] &= kept
        steps, prepared, self._prepared = steps[~seen], self._prepared, None
        if prepared and prepared.score == score:
            done, steps = steps[steps < prepared.step], steps[steps >= prepared.step]
            bins = prepared.bins[done % len(self._values)]
            self._bins[done % len(self._bins), SCORES, self._kept] = bins
        for part in np.array_split(steps, 16):  # keeps the copies small
            scores = score(self._values[part % len(self._values)])
            self._bins[part % len(self._bins), SCORES, self._kept] = to_bins(scores)
        self._recount()

    def _count(self, rows: slice | NDArray[np.int64], sign: int) -> None:
        bins, regions, clutter = self._bins[rows], self._regions[rows], self._clutter[rows]
        self.windows += sign * _tally(self.histograms, bins, regions, clutter, sign)

    def _drop_oldest(self) -> None:
        row = self.oldest % len(self._bins)
        self._count(slice(row, row + 1), -1)
        self.oldest += 1

    def _recount(self) -> None:
        for counts in self.histograms:
            counts[:] = 0
        self.windows = 0
        self._count(np.arange(self.oldest, self._admitted) % len(self._bins), 1)
