"""The forest's kernel. Every node is decided for a tile of windows, which beats branching.

A tree's lowest levels are written out as straight vector code, so that they stay in registers.
"""

from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import types
from numpy.typing import NDArray

from ..numerics.jit import kernel
from ..numerics.lanes import LANES, Rows, get, if_greater, put, rows

Floats = NDArray[np.float32]

# The windows in a tile share the loading of each node. Their features still fit the first cache.
PARTS = 4
TILE = PARTS * LANES
# So many levels are written out. No tree may be shallower.
DEPTH = 5

_INDEX = ir.IntType(64)
_TILE = ir.VectorType(ir.FloatType(), TILE)
_FIRST_LANE = ir.Constant(ir.VectorType(ir.IntType(32), TILE), None)


def working_space(features: int, leaves: int) -> Rows:
    """A tile for each feature, for each node down to the written-out levels, and for the sum."""
    return rows(PARTS * (features + 2 * (leaves >> DEPTH)))


@cast(Any, extending.intrinsic)
def _subtree(
    _: Any, space: Any, feature: Any, split: Any, leaf: Any, tree: Any, top: Any, tile: Any
) -> Any:
    """Put in that `tile` of `space` the leaves that the windows reach from a tree's node `top`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        space, feature, split, leaf = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], values, strict=False)
        )
        tree, top, tile = values[4:]
        tiles = builder.bitcast(space.data, _TILE.as_pointer())
        nodes = builder.extract_value(split.shape, 1)

        def item(array: Any, index: Any) -> Any:
            row = builder.gep(
                array.data, [builder.mul(tree, builder.extract_value(array.shape, 1))]
            )
            return builder.load(builder.gep(row, [index]))

        def spread(value: Any) -> Any:
            first = builder.insert_element(_TILE(None), value, _INDEX(0))
            return builder.shuffle_vector(first, first, _FIRST_LANE)

        def reached(node: Any, levels: int) -> Any:
            if not levels:
                return spread(item(leaf, builder.sub(node, nodes)))
            twice = builder.add(node, node)
            left, right = (reached(builder.add(twice, _INDEX(n)), levels - 1) for n in (1, 2))
            value = builder.load(builder.gep(tiles, [item(feature, node)]), align=4)
            is_under = builder.fcmp_ordered(">", spread(item(split, node)), value)
            return builder.select(is_under, left, right)

        builder.store(reached(top, DEPTH), builder.gep(tiles, [tile]), align=4)

    return types.none(space, feature, split, leaf, types.int64, types.int64, types.int64), generate


@kernel
def score_rows(
    values: Floats,
    feature: NDArray[np.int32],
    split: Floats,
    leaf: Floats,
    bias: float,
    space: Rows,
    out: Floats,
) -> None:
    """`values` is (windows, features), and `space` is from `working_space`."""
    count, width = values.shape
    upper = (leaf.shape[1] >> DEPTH) - 1
    root, total = PARTS * width, len(space) - PARTS
    for first in range(0, count, TILE):
        windows = np.uintp(min(TILE, count - first))
        for window in range(windows):
            part, lane = window // np.uintp(LANES), window % np.uintp(LANES)
            for column in range(np.uintp(width)):
                space[np.uintp(PARTS) * column + part, lane] = values[
                    np.uintp(first) + window, column
                ]
        for part in range(PARTS):
            put(space, total + part, bias)
        for tree in range(len(feature)):
            for node in range(upper, 2 * upper + 1):
                _subtree(space, feature, split, leaf, tree, node, width + node)
            for node in range(upper - 1, -1, -1):
                for part in range(PARTS):
                    value = get(space, PARTS * feature[tree, node] + part)
                    left = root + PARTS * (2 * node + 1) + part
                    below = get(space, left), get(space, left + PARTS)
                    put(
                        space,
                        root + PARTS * node + part,
                        if_greater(split[tree, node], value, below[0], below[1]),
                    )
            for part in range(PARTS):
                put(space, total + part, get(space, total + part) + get(space, root + part))
        for window in range(min(TILE, count - first)):
            out[first + window] = space[total + window // LANES, window % LANES]
