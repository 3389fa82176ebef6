"""The smoothed pseudo Wigner-Ville image, and the ridge that stands out from the references'.

An image is made with cells in the lanes and stored with time slices in the lanes, as
(cells, blocks of slices, frequencies, LANES), so that a cell can take its references from anywhere.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ...numerics.lanes import (
    LANES,
    Real,
    Rows,
    conjugate,
    get,
    if_greater,
    imag,
    leads_lanes,
    maximum,
    minimum,
    put,
    real,
    rows,
    share_lanes,
    spread,
    sqrt,
    times_i,
    transpose,
)
from .constants import FLOOR, LAGS, TIME_TAPS
from .fft import fft
from .plan import Plan
from .references import reference_count
from .scratch import MARGIN, Scratch


class RidgeScratch(NamedTuple):
    """Working memory for one cell."""

    heights: Rows
    places: Rows
    # (3, marked points): each one's frequency, its parent in its region, and that region's size.
    points: NDArray[np.int32]


def ridge_scratch(plan: Plan, allocate: Callable[..., Rows] = rows) -> RidgeScratch:
    marked = allocate(3, len(plan.centres) * plan.points)[..., 0].astype(np.int32, order="C")
    return RidgeScratch(allocate(plan.points), allocate(plan.points), marked)


@helper
def _two_slices(early: int, late: int, plan: Plan, work: Scratch) -> None:
    """Leave the slices at two centres in `fft_data`, as its real and imaginary parts."""
    size, series, out = plan.frequencies, work.series, work.fft_data
    early, late = early + MARGIN - TIME_TAPS // 2, late + MARGIN - TIME_TAPS // 2
    for row in range(LAGS, size - LAGS + 1):
        put(out, row, 0j)
    for lag in range(LAGS):
        first, second = spread(0j), spread(0j)
        for tap in range(TIME_TAPS):
            a, b, weight = early + tap, late + tap, plan.time_taper[tap]
            first += get(series, a + lag) * conjugate(get(series, a - lag)) * weight
            second += get(series, b + lag) * conjugate(get(series, b - lag)) * weight
        # Alternating signs put zero Doppler in the middle.
        taper = plan.lag_taper[lag] * (1 - 2 * (lag & 1))
        put(out, lag, (first + times_i(second)) * taper)
        put(out, -lag & (size - 1), (conjugate(first) + times_i(conjugate(second))) * taper)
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


@helper
def _z_score(value: Real, others: Rows, row: int, step: int, near: NDArray, gains: NDArray) -> Real:
    """Sums run on differences from the first reference, which keeps float32 from cancelling."""
    origin = get(others, near[0] * step + row) * gains[0]
    total, squares = spread(0), spread(0)
    for other in range(1, len(near)):
        difference = get(others, near[other] * step + row) * gains[other] - origin
        total += difference
        squares += difference * difference
    mean = total * (1 / len(near))
    variance = (squares - total * mean) * (1 / (len(near) - 1))
    return (value - origin - mean) / sqrt(maximum(variance, spread(FLOOR)))


@helper
def _keep_highest(value: Real, where: Real, heights: Rows, places: Rows) -> None:
    for rank in range(len(heights)):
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
        for frequency in range(size):
            row = block * size + frequency
            own = get(images, cell * blocks * size + row)
            value = _z_score(own, others, row, blocks * size, near, gains)
            _keep_highest(value, spread(frequency), heights, places)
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
