"""Signs that the sea is no longer the one that the threshold was set on."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.tail import CLUSTER, to_bins
from ...numerics.jit import kernel, read_only
from ...records.feature_words import in_words
from .clutter_record import Admitted, Floats, Mask

# A rate this many times too high or too low is what the cumulative sums look for.
RATE_FACTOR = 2.5
RATE_ALARM = 10.0
# One step adds at most this, so that a single burst of interference is no alarm.
RATE_STEP_LIMIT = 1.0
# A rate is watched once this many windows of the record pass it. WATCHED_RATE is always tried.
WATCHED_COUNT, WATCHED_RATE = 20, 1e-2

# Drift compares the latest span of blocks with up to BASELINE_SPANS before it.
SPAN_BLOCKS, BASELINE_SPANS = 12, 50
# Steady simulated seas stay within five standard deviations over an hour.
DRIFT_DEVIATIONS, MIN_DRIFT = 6.0, 0.06
# Until it is measured, a span's deviation is taken as this over the root of the cell count,
# with the weight of this many spans.
EXPECTED_DEVIATION, EXPECTED_SPANS = 0.3, 3.0


class Change(NamedTuple):
    """`since` is the first step that belongs to the new sea."""

    trigger: str
    reason: str
    since: int


class RateTest:
    """Page's test, both ways, on how many clutter windows pass a threshold."""

    def __init__(self) -> None:
        self._sums = {RATE_FACTOR: 0.0, 1 / RATE_FACTOR: 0.0}
        self._since = dict.fromkeys(self._sums, 0)

    def add(
        self, step: int, passed: int, windows: int, rate: float, repeats: float
    ) -> Change | None:
        for factor, total in self._sums.items():
            if total == 0:
                self._since[factor] = step
            gain = (passed * math.log(factor) - (factor - 1) * rate * windows) / CLUSTER
            self._sums[factor] = max(total + min(gain, RATE_STEP_LIMIT * repeats) / repeats, 0)
            if self._sums[factor] > RATE_ALARM:
                side = "above" if factor > 1 else "below"
                reason = f"the measured false-alarm rate is well {side} {rate:g} at that threshold"
                return Change("false_alarm_rate", reason, self._since[factor])
        return None


@kernel
def _count_above(values: Floats, clutter: Mask, medians: Floats, above: NDArray[np.int32]) -> None:
    for cell in range(len(values)):
        if clutter[cell]:
            for column in range(len(above)):
                above[column] += values[cell, column] > medians[column]


class DriftTest:
    """The share of clutter above each feature's first median, now against before."""

    def __init__(self, names: tuple[str, ...], block_steps: int, guard: int) -> None:
        self._names, self._block_steps = names, block_steps
        self._alike = (guard / 2) ** 0.5  # fine cells share their waves, though not their speckle
        self._first: list[NDArray[np.float32]] = []
        self._medians: NDArray[np.float32] | None = None
        self._blocks: deque[NDArray] = deque(maxlen=SPAN_BLOCKS * (BASELINE_SPANS + 1))
        self._above, self._windows, self._steps = np.zeros(len(names), np.int32), 0, 0

    def add(self, step: int, values: Floats, clutter: Mask) -> Change | None:
        """Take the features (cells, n) of one step, and which cells are clutter."""
        if not (windows := int(np.count_nonzero(clutter))):
            return None
        if self._medians is None:
            self._first.append(values[np.flatnonzero(clutter)[:: windows // 256 + 1]])
            if len(self._first) == 4 * self._block_steps:
                self._medians, self._first = np.median(np.concatenate(self._first), 0), []
            return None
        _count_above(read_only(values), clutter, self._medians, self._above)
        self._windows, self._steps = self._windows + windows, self._steps + 1
        if self._steps < self._block_steps:
            return None
        self._blocks.append(self._above / self._windows)
        cells = max(self._windows / self._steps / self._alike, 1)
        self._above, self._windows, self._steps = np.zeros_like(self._above), 0, 0
        # The test is over all of the baseline, so a long one is tested less often.
        every = 1 + len(self._blocks) // 200
        return self._test(step, cells) if step // self._block_steps % every == 0 else None

    def _test(self, step: int, cells: float) -> Change | None:
        spans = len(self._blocks) // SPAN_BLOCKS - 1
        if spans < 1:
            return None
        blocks = np.array(self._blocks)[-(spans + 1) * SPAN_BLOCKS :]
        means = blocks.reshape(spans + 1, SPAN_BLOCKS, -1).mean(1)
        before, now = means[:-1], means[-1]
        squares = spans * before.var(0) + EXPECTED_SPANS * EXPECTED_DEVIATION**2 / cells
        deviation = np.sqrt(squares / (spans - 1 + EXPECTED_SPANS) * (1 + 1 / spans))
        excess = np.abs(now - before.mean(0)) / np.maximum(DRIFT_DEVIATIONS * deviation, MIN_DRIFT)
        worst = int(excess.argmax())
        if excess[worst] < 1:
            return None
        share, was = now[worst], before[:, worst].mean()
        reason = (
            f"the sea has changed: its {in_words(self._names[worst])} is now"
            f" {'higher' if share > was else 'lower'}"
            f" ({share:.0%} of clutter is above a level that {was:.0%} was)"
        )
        return Change("drift", reason, step - 2 * self._block_steps)


class ChangeDetection:
    """Both tests, from one change of sea to the next."""

    def __init__(self, names: tuple[str, ...], second: int, guard: int, repeats: float) -> None:
        self.drift = DriftTest(names, second, guard)
        self._repeats = repeats
        self._tests: dict[float, RateTest] = {}
        self._score_bins: dict[float, NDArray[np.int16]] = {}

    def watch(self, thresholds: dict[float, NDArray[np.float32]]) -> None:
        """From now on, count the clutter that passes each rate's table of thresholds."""
        self._score_bins = {rate: to_bins(table).ravel() for rate, table in thresholds.items()}

    def count(self, admitted: Admitted) -> Change | None:
        windows = int(np.count_nonzero(admitted.clutter))
        for rate, score_bins in self._score_bins.items():
            passes = admitted.bins >= score_bins.take(admitted.regions)
            passed = int(np.count_nonzero(passes & admitted.clutter))
            test = self._tests.setdefault(rate, RateTest())
            if change := test.add(admitted.step, passed, windows, rate, self._repeats):
                return change
        return None
