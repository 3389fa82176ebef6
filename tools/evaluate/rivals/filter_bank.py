"""The classic coherent detector: Doppler filters, each with cell-averaging CFAR in range."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ....stages.records.stream import Block, Samples

Floats = NDArray[np.float32]

# The filters are this long, or as long as a window that is shorter. They overlap by half.
COHERENT_S = 0.128
# The cell average takes this many cells either side, beyond the guard.
REFERENCE_CELLS = 8
# A filter's threshold is scaled by a level that at least this many of its clutter windows pass.
TAIL_WINDOWS = 10


def windows_at(blocks: Iterable[Block], pulse: NDArray[np.int64], window: int) -> Iterator[Samples]:
    """The `window` pulses from each of `pulse`, which rise. Missing pulses are 0."""
    remaining = iter(blocks)
    held = [next(remaining)]
    cells = held[0].samples.shape[1]
    for start in pulse.tolist():
        while held[-1].stop < start + window and (block := next(remaining, None)) is not None:
            held = [each for each in held if each.stop > start] + [block]
        samples = np.zeros((window, cells), np.complex64)
        for block in held:
            first, stop = max(block.pulse, start), min(block.stop, start + window)
            if first < stop:
                rows = block.samples[first - block.pulse : stop - block.pulse]
                samples[first - start : stop - start] = rows
        yield samples


class FilterBank:
    def __init__(self, prf_hz: float, window: int, guard: int) -> None:
        self.window = window
        self.filters = min(max(round(COHERENT_S * prf_hz), 2), window)
        self._taper = np.hanning(self.filters + 1)[:-1, None].astype(np.float32)
        self._guard = guard

    def _power(self, samples: Samples) -> Floats:
        """Each filter's output (cells, filters), summed over a window (pulses, cells)."""
        total = np.zeros((self.filters, samples.shape[1]), np.float32)
        with np.errstate(invalid="ignore", over="ignore"):  # such a cell is dead
            for start in range(0, len(samples) - self.filters + 1, self.filters // 2):
                tapered = samples[start : start + self.filters] * self._taper
                total += np.abs(np.asarray(fft.fft(tapered, axis=0, overwrite_x=True))) ** 2
        total[~np.isfinite(total)] = 0
        return total.T

    def _cell_average(self, power: Floats, usable: NDArray[np.bool_]) -> Floats:
        """The mean of `power` (cells, filters) over the `usable` cells around each."""
        guard = np.zeros(2 * self._guard + 1)
        weights = np.concatenate([np.ones(REFERENCE_CELLS), guard, np.ones(REFERENCE_CELLS)])
        usable = usable & power.any(axis=1)  # a dead cell is no reference
        counts = ndimage.convolve1d(usable.astype(np.float32), weights, mode="constant")
        sums = ndimage.convolve1d(power * usable[:, None], weights, axis=0, mode="constant")
        return np.divide(sums, np.maximum(counts, 1)[:, None], dtype=np.float32)

    def contrast_db(
        self, samples: Samples, usable: NDArray[np.bool_], mixed: Sequence[Samples] = ()
    ) -> list[Floats]:
        """Each filter's output (cells, filters) over its cell average; then the same for `mixed`.

        Those are the window with targets added, and take their cell averages from `samples`.
        """
        power = self._power(samples)
        average = self._cell_average(power, usable)
        return [_over_db(each, average) for each in (power, *map(self._power, mixed))]


def _over_db(power: Floats, average: Floats) -> Floats:
    """0 dB where either is nothing, as in a dead cell or one with no references."""
    known = (power > 0) & (average > 0)
    return 10 * np.log10(np.divide(power, average, out=np.ones_like(power), where=known))


class FilterLevels(NamedTuple):
    """Clutter's median contrast in each filter, and how far its tail reaches above that.

    A threshold `t` on `score` is the threshold `median_db + t * tail_db` in each filter.
    """

    median_db: Floats
    tail_db: Floats

    def score(self, contrast_db: NDArray[np.floating]) -> Floats:
        """The best filter's, for contrasts (..., filters)."""
        return np.divide(contrast_db - self.median_db, self.tail_db, dtype=np.float32).max(-1)


def filter_levels(clutter_db: NDArray[np.floating], pfa: float) -> FilterLevels:
    """From the contrasts (windows, filters) of clutter."""
    share = min(max(pfa, TAIL_WINDOWS / len(clutter_db)), 0.25)
    levels = [np.quantile(column.astype(np.float32), [0.5, 1 - share]) for column in clutter_db.T]
    median_db, high_db = np.array(levels, np.float32).T
    return FilterLevels(median_db, np.maximum(high_db - median_db, 1e-3))
