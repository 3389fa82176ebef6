"""The smoothed pseudo Wigner-Ville image, and the ridge that stands out from the references'.

An image is made with cells in the lanes and stored with time slices in the lanes, as
(cells, blocks of slices, frequencies, LANES), so that a cell can take its references from anywhere.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, inlined, kernel
from ...numerics.lanes import (
    LANES,
    Complex,
    Real,
    Rows,
    conjugate,
    get,
    if_greater,
    imag,
    leads_lanes,
    maximum,
    minimum,
    prefetch,
    put,
    real,
    rows,
    share_lanes,
    spread,
    sqrt,
    times_i,
    transpose,
)
from .constants import BAND, FLOOR, LAGS, TIME_TAPS
from .fft import fft
from .plan import Plan
from .references import AHEAD_CELLS, reference_count
from .scratch import MARGIN, Scratch
from .whitening import band_fft

# A first value, then the sums of later ones' differences from it and of their squares. Summing
# differences keeps float32 from cancelling.
_Sums = tuple[Real, Real, Real]


class RidgeScratch(NamedTuple):
    """Working memory for one cell."""

    heights: Rows
    places: Rows
    # (3, marked points): each one's frequency, its parent in its region, and that region's size.
    points: NDArray[np.int32]


def ridge_scratch(plan: Plan, allocate: Callable[..., Rows] = rows) -> RidgeScratch:
    marked = allocate(3, len(plan.centres) * plan.points)[..., 0].astype(np.int32, order="C")
    return RidgeScratch(allocate(plan.points), allocate(plan.points), marked)


@inlined
def _lag_product(series: Rows, row: int, lag: int) -> Complex:
    return get(series, row + lag) * conjugate(get(series, row - lag))


@inlined
def _smoothed_product(series: Rows, middle: int, lag: int, taper: NDArray) -> Complex:
    """The taper is symmetric, so each weight serves two products."""
    half = TIME_TAPS // 2
    total = _lag_product(series, middle, lag) * taper[half]
    for step in range(1, half + 1):
        both = _lag_product(series, middle - step, lag) + _lag_product(series, middle + step, lag)
        total += both * taper[half + step]
    return total


@helper
def _two_slices(early: int, late: int, plan: Plan, work: Scratch) -> None:
    """Leave the slices at two centres in `fft_data`, as its real and imaginary parts."""
    size, series, out = plan.frequencies, work.series, work.fft_data
    for row in range(LAGS, size - LAGS + 1):
        put(out, row, 0j)
    for lag in range(LAGS):
        first = _smoothed_product(series, MARGIN + early, lag, plan.time_taper)
        second = _smoothed_product(series, MARGIN + late, lag, plan.time_taper)
        # Alternating signs put zero Doppler in the middle.
        taper = plan.lag_taper[lag] * (1 - 2 * (lag & 1))
        put(out, lag, (first + times_i(second)) * taper)
        put(out, -lag & (size - 1), (conjugate(first) + times_i(conjugate(second))) * taper)
    if size == BAND:
        band_fft(out, plan.no_weights, out, plan, work)
    else:
        fft(out, work.fft_spare, size, plan.twiddles)


@helper
def draw_images(plan: Plan, work: Scratch, images: Rows, first_cell: int) -> None:
    """Write one tile's images to `images`, which is flattened to (rows, LANES)."""
    size, last = plan.frequencies, len(plan.centres) - 1
    blocks = last // LANES + 1
    for block in range(blocks):
        for lane in range(0, LANES, 2):
            index = block * LANES + lane
            early, late = plan.centres[min(index, last)], plan.centres[min(index + 1, last)]
            _two_slices(early, late, plan, work)
            for row in range(size):
                put(work.slices, row * LANES + lane, real(get(work.fft_data, row)))
                put(work.slices, row * LANES + lane + 1, imag(get(work.fft_data, row)))
        start = (first_cell * blocks + block) * size
        for row in range(size):
            transpose(work.slices, row * LANES, images, start + row, blocks * size)


@inlined
def _begun(first: Real) -> _Sums:
    return first, spread(0), spread(0)


@inlined
def _added(sums: _Sums, value: Real) -> _Sums:
    origin, total, squares = sums
    difference = value - origin
    return origin, total + difference, squares + difference * difference


@inlined
def _z_score(value: Real, sums: _Sums, count: int) -> Real:
    origin, total, squares = sums
    mean = total * (1 / count)
    variance = (squares - total * mean) * (1 / (count - 1))
    return (value - origin - mean) / sqrt(maximum(variance, spread(FLOOR)))


@inlined
def _four_sums(
    others: Rows, row: int, step: int, near: NDArray, gains: NDArray
) -> tuple[_Sums, ...]:
    """Over the references, for four rows from `row`, whose sums need not wait for each other."""
    at, gain = near[0] * step + row, gains[0]
    a, b = _begun(get(others, at) * gain), _begun(get(others, at + 1) * gain)
    c, d = _begun(get(others, at + 2) * gain), _begun(get(others, at + 3) * gain)
    for other in range(1, len(near)):
        at, gain = near[other] * step + row, gains[other]
        a, b = _added(a, get(others, at) * gain), _added(b, get(others, at + 1) * gain)
        c, d = _added(c, get(others, at + 2) * gain), _added(d, get(others, at + 3) * gain)
    return a, b, c, d


@helper
def _keep_runner_up(value: Real, where: Real, heights: Rows, places: Rows) -> None:
    """Among the ranks after the first, where a slice has several points."""
    for rank in range(1, len(heights)):
        height, place = get(heights, rank), get(places, rank)
        put(heights, rank, maximum(value, height))
        put(places, rank, if_greater(value, height, where, place))
        value, where = minimum(value, height), if_greater(value, height, place, where)


@helper
def _root(parent: NDArray[np.int32], point: int) -> int:
    while parent[point] != point:
        parent[point] = parent[parent[point]]
        point = parent[point]
    return point


@helper
def _regions(marks: NDArray, points: int, parent: NDArray, size: NDArray) -> tuple[int, int]:
    """The number of 8-connected regions and the size of the largest, by union and find.

    `marks` holds the marked frequencies, `points` for each slice in turn.
    """
    regions, largest = len(marks), 1
    for point in range(len(marks)):
        parent[point], size[point] = point, 1
    for start in range(0, len(marks), points):
        for point in range(start, start + points):
            for other in range(max(start - points, 0), point):
                if abs(marks[point] - marks[other]) <= 1:
                    mine, theirs = _root(parent, point), _root(parent, other)
                    if mine != theirs:
                        parent[mine] = theirs
                        size[theirs] += size[mine]
                        regions, largest = regions - 1, max(largest, size[theirs])
    return regions, largest


@helper
def ridge_of_cell(
    images: Rows,
    cell: int,
    others: Rows,
    references: NDArray[np.int64],
    gains: NDArray[np.float32],
    size: int,
    work: RidgeScratch,
    out: NDArray[np.float32],
) -> None:
    """RI, NR and MS of one cell, whose image has `size` frequencies."""
    near = references[: reference_count(references)]
    if len(near) < 2:
        return
    heights, places, marks = work.heights, work.places, work.points[0]
    points = len(heights)
    slices = len(marks) // points
    blocks, intensity = (slices - 1) // LANES + 1, 0.0
    for block in range(blocks):
        for rank in range(points):
            put(heights, rank, -np.inf)
        top, top_at = spread(-np.inf), spread(0)
        for frequency in range(0, size, 4):
            row = block * size + frequency
            sums = _four_sums(others, row, blocks * size, near, gains)
            for step in range(4):
                at = cell * blocks * size + row + step
                prefetch(others, (at + AHEAD_CELLS * blocks * size) * LANES)
                value = _z_score(get(images, at), sums[step], len(near))
                where = spread(frequency + step)
                loser_at = if_greater(value, top, top_at, where)
                _keep_runner_up(minimum(value, top), loser_at, heights, places)
                top_at, top = if_greater(value, top, where, top_at), maximum(value, top)
        put(heights, 0, top)
        put(places, 0, top_at)
        share_lanes()
        for lane in range(min(LANES, slices - block * LANES)):
            intensity += heights[0, lane]
            for rank in range(points):
                marks[(block * LANES + lane) * points + rank] = places[rank, lane]
        share_lanes()
    if leads_lanes():
        out[0] = intensity
        out[1], out[2] = _regions(marks, points, work.points[1], work.points[2])
    share_lanes()


@kernel
def ridges(
    images: Rows,
    tested: NDArray[np.int64],
    others: Rows,
    references: NDArray[np.int64],
    gains: NDArray[np.float32],
    size: int,
    work: RidgeScratch,
) -> NDArray[np.float32]:
    """RI, NR and MS (tested, 3). `references` ends in -1s where a cell has too few."""
    out = np.zeros((len(tested), 3), np.float32)
    for at in range(len(tested)):
        ridge_of_cell(images, tested[at], others, references[at], gains[at], size, work, out[at])
    return out
