"""N2, LSC, Density and DSI, from one pass over all pairs of rows and no matrix of distances."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...pipeline.errors import InputError
from ..numerics.jit import helper, kernel
from .separability import checked

Floats = NDArray[np.float64]
GOWER_NEAR = 0.15
# Time grows as rows squared times columns; this much takes some minutes.
MAX_WORK = 2e12
# Other rows are taken this many at a time, which stay in the cache while every column is added.
TILE = 256
# For DSI, squared distances are counted by the top bits of their floating-point form: 4,096 bins
# to a doubling, over the 64 doublings below the largest possible.
FRACTION_BITS, BINS = 12, 64 << 12


@helper
def _row(
    tiles: Floats, own: Floats, weights: Floats, out: Floats, gower: Floats, near: bool
) -> None:
    """Squared distances from `own` to one tile (columns, TILE), and Gower's too if `near`."""
    out[:] = 0
    gower[:] = 0
    for column in range(len(own)):
        value = own[column]
        weight = weights[column]
        if near:
            for other in range(TILE):
                step = tiles[column, other] - value
                out[other] += step * step
                gower[other] += abs(step) * weight
        else:
            for other in range(TILE):
                out[other] += (tiles[column, other] - value) ** 2


@helper
def _least(values: Floats) -> np.int64:
    """As bits, which for positive numbers are in the same order, and which vectorise."""
    least = np.int64(0x7FF << 52)
    bits = values.view(np.int64)
    for index in range(len(bits)):
        least = min(least, bits[index])
    return least


@kernel
def _one_class(
    values: Floats, tiles: Floats, first: int, stop: int, weights: Floats, top: int, counts: NDArray
) -> tuple[float, float, int, int]:
    """For the rows `first` to `stop`: the sums of nearest same-class and other-class distances,
    the sizes of their local sets, and their near pairs. `counts` (2, BINS or 0) is added to.
    """
    rows = len(values)
    group = 8
    squares, gower = np.empty((group, len(tiles) * TILE)), np.empty(TILE)
    nearest = np.empty(2, np.int64)
    same = 0.0
    other = 0.0
    local = 0
    near = 0
    for start in range(first, stop, group):
        for tile in range(len(tiles)):
            low, high = max(first - tile * TILE, 0), min(stop - tile * TILE, TILE)
            for row in range(start, min(start + group, stop)):
                out = squares[row - start, tile * TILE : (tile + 1) * TILE]
                _row(tiles[tile], values[row], weights, out, gower, low < high)
                for index in range(TILE if low < high else 0):
                    near += (gower[index] < GOWER_NEAR) & (index >= low) & (index < high)
        for row in range(start, min(start + group, stop)):
            mine = squares[row - start]
            mine[row] = np.inf
            nearest[0] = _least(mine[first:stop])
            nearest[1] = min(_least(mine[:first]), _least(mine[stop:rows]))
            friend, enemy = nearest.view(np.float64)
            if stop - first > 1:
                same += np.sqrt(friend)
                other += np.sqrt(enemy)
            friends = mine[first:stop]
            for index in range(len(friends)):
                local += friends[index] < enemy
            bits = mine.view(np.int64)
            for kind, low, high in ((0, row + 1, stop), (1, 0, first), (1, stop, rows)):
                for index in range(low, high if counts.shape[1] else 0):
                    below_top = top - (bits[index] >> (52 - FRACTION_BITS))
                    counts[kind, min(max(below_top, 0), BINS - 1)] += 1
    return same, other, local, near - (stop - first)


def distance_measures(values: ArrayLike, labels: ArrayLike, dsi: bool = True) -> dict[str, float]:
    """Each is 1 at its worst. Leaving DSI out saves about half the time."""
    values, classes = checked(values, labels)
    rows, columns = values.shape
    if rows**2 * (columns + 10) > MAX_WORK:
        raise InputError(
            f"{rows:,} rows of {columns} columns are too many for the measures that compare every"
            " pair. Ask for M alone, with --measures M, or take a sample"
        )
    values = np.ascontiguousarray(values[np.argsort(classes, kind="stable")], float)
    padded = np.pad(values, ((0, -rows % TILE), (0, 0)))
    tiles = np.ascontiguousarray(padded.reshape(-1, TILE, columns).transpose(0, 2, 1))
    spans = np.ptp(values, axis=0)
    weights = 1 / np.where(spans > 0, spans, np.inf) / columns
    top = int(np.float64(np.sum(spans**2)).view(np.int64)) >> (52 - FRACTION_BITS)
    sums = np.zeros(4)
    statistics = []
    edges = np.r_[0, np.bincount(classes).cumsum()]
    for first, stop in pairwise(edges):
        counts = np.zeros((2, BINS if dsi else 0), np.int64)
        sums += _one_class(values, tiles, first, stop, weights, top, counts)
        if dsi and stop - first > 1:
            within, between = counts.cumsum(1) / counts.sum(1, keepdims=True)
            statistics.append(np.abs(within - between).max())
    same, other, local, near = sums.tolist()
    measures = {
        "N2": same / (same + other) if same + other else 1.0,
        "LSC": 1 - local / rows**2,
        "Density": 1 - near / (rows * (rows - 1)),
    }
    return measures | ({"DSI": 1 - float(np.mean(statistics))} if dsi else {})
