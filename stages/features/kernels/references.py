"""Which cells stand for the clutter around a cell."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ..layout import Layout
from .constants import CENSOR_LOUDNESS, PROBES

DEAD, CENSORED, CLEAN = range(3)
# A cell this far up the swath will soon be a reference, so it is fetched into the cache.
AHEAD_CELLS = 12


@helper
def _ceiling(amplitude: NDArray, low: int, high: int, probes: NDArray) -> float:
    count = 0
    for probe in range(PROBES):
        value = amplitude[low + (high - low) * probe // (PROBES - 1)]
        if value > 0:
            # Sorted with no branch on the values, which a processor could not predict.
            for place in range(count):
                kept = probes[place]
                probes[place] = kept if kept < value else value
                value = kept if kept > value else value
            probes[count] = value
            count += 1
    return CENSOR_LOUDNESS * probes[count // 2] if count else np.inf


@helper
def _fill(
    out: NDArray,
    cell: int,
    low: int,
    high: int,
    guard: int,
    least: int,
    grade: NDArray,
    needed: int,
    amplitude: NDArray,
    ceiling: float,
) -> int:
    """The nearest fit cells outside the guard, the lower first; then inside it, up to `least`."""
    count, reach = 0, max(cell - low, high - cell)
    for step in range(1, reach + 1):
        outside = guard + step <= reach
        distance = guard + step if outside else reach + 1 - step
        for other in (cell - distance, cell + distance):
            if count >= (len(out) if outside else least):
                return count
            if low <= other <= high and grade[other] >= needed and amplitude[other] <= ceiling:
                out[count] = other
                count += 1
    return count


@helper
def choose_for_cell(
    cell: int,
    grade: NDArray[np.int8],
    amplitude: NDArray[np.float64],
    layout: Layout,
    least: int,
    censor: bool,
    by_steps: bool,
    probes: NDArray[np.float64],
    out: NDArray[np.int64],
) -> None:
    """One row of `choose_references`. `probes` is room for PROBES amplitudes."""
    for rank in range(len(out)):
        out[rank] = -1
    low, high = max(cell - layout.reach, 0), min(cell + layout.reach, len(grade) - 1)
    if layout.group:
        low, high = cell, cell + layout.group - 1
    count, guard = 0, layout.guard
    if censor:
        ceiling = _ceiling(amplitude, low, high, probes)
        count = _fill(out, cell, low, high, guard, least, grade, CLEAN, amplitude, ceiling)
        if by_steps and count < least:
            count = _fill(out, cell, low, high, guard, least, grade, CENSORED, amplitude, ceiling)
    if count < least:
        _fill(out, cell, low, high, guard, least, grade, CENSORED, amplitude, np.inf)


@kernel
def choose_references(
    tested: NDArray[np.int64],
    grade: NDArray[np.int8],
    amplitude: NDArray[np.float64],
    layout: Layout,
    wanted: int,
    least: int,
    censor: bool,
    by_steps: bool,
) -> NDArray[np.int64]:
    """Columns (tested, wanted), padded with -1. Censoring gives way if it leaves under `least`.

    `by_steps`, it first lets in the cells that hold lines but are not loud. Among a ship's range
    sidelobes every cell holds a line, and the hull would otherwise be its own reference.
    """
    table, probes = np.empty((len(tested), wanted), np.int64), np.empty(PROBES)
    for index in range(len(tested)):
        cell, out = tested[index], table[index]
        choose_for_cell(cell, grade, amplitude, layout, least, censor, by_steps, probes, out)
    return table


@helper
def reference_count(row: NDArray[np.int64]) -> int:
    """In one row of `choose_references`, before its padding."""
    count = 0
    while count < len(row) and row[count] >= 0:
        count += 1
    return count
