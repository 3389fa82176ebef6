"""XGBoost's trees as flat arrays, scored sixteen windows at a time.

Scoring here spares the detect stage XGBoost's import and its cost per call.
"""

from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import kernel, read_only
from ..numerics.lanes import LANES, Rows, get, if_greater, put, rows, spread

Floats = NDArray[np.float32]


class Forest(NamedTuple):
    """Complete trees in heap order: node n goes to 2n + 1 if its feature is under its split.

    `feature` and `split` are (trees, nodes), and `leaf` is (trees, nodes + 1).
    """

    feature: NDArray[np.int32]
    split: Floats
    leaf: Floats
    bias: float

    @property
    def depth(self) -> int:
        return self.leaf.shape[1].bit_length() - 1

    def __call__(self, values: Floats) -> Floats:
        """Log-odds of a target, for `values` (..., features)."""
        flat = read_only(np.asarray(values, np.float32).reshape(-1, values.shape[-1]))
        space = rows(flat.shape[1] + self.leaf.shape[1])
        scores = _score(flat, self.feature, self.split, self.leaf, float(self.bias), space)
        return scores.reshape(values.shape[:-1])

    def first(self, trees: int) -> "Forest":
        return Forest(self.feature[:trees], self.split[:trees], self.leaf[:trees], self.bias)

    def followed_by(self, other: "Forest") -> "Forest":
        """The sum of two forests of one depth."""
        arrays = map(np.concatenate, zip(self[:3], other[:3], strict=True))
        return Forest._make([*arrays, self.bias + other.bias])


@kernel
def _score(
    values: Floats, feature: NDArray, split: Floats, leaf: Floats, bias: float, space: Rows
) -> Floats:
    """Every node is decided for all lanes, from the leaves up, which costs less than branching."""
    count, width = values.shape
    out = np.empty((-(-count // LANES), LANES), np.float32)
    lowest = feature.shape[1] // 2
    for tile in range(len(out)):
        for lane in range(min(LANES, count - tile * LANES)):
            for column in range(width):
                space[column, lane] = values[tile * LANES + lane, column]
        total = spread(bias)
        for tree in range(len(feature)):
            for twig in range(lowest + 1):
                node, left = np.uintp(lowest + twig), np.uintp(2 * twig)
                value, right = get(space, feature[tree, node]), left + np.uintp(1)
                chosen = if_greater(split[tree, node], value, leaf[tree, left], leaf[tree, right])
                put(space, width + lowest + twig, chosen)
            for node in range(lowest - 1, -1, -1):
                at, below = np.uintp(node), width + 2 * node + 1
                value = get(space, feature[tree, at])
                chosen = if_greater(
                    split[tree, at], value, get(space, below), get(space, below + 1)
                )
                put(space, width + node, chosen)
            total += get(space, width)
        put(out, tile, total)
    return out.ravel()[:count]


def from_booster(booster: Any, depth: int, bias: float) -> Forest:
    """Flatten a booster that was trained from margins, so that it has no bias of its own."""
    document = msgspec.json.decode(booster.save_raw("json"))
    trees = document["learner"]["gradient_booster"]["model"]["trees"]
    nodes = 2**depth - 1
    feature, split = np.zeros((len(trees), nodes), np.int32), np.zeros((len(trees), nodes), "f4")
    leaf = np.zeros((len(trees), nodes + 1), np.float32)
    for index, tree in enumerate(trees):
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        columns, values = np.array(tree["split_indices"]), np.array(tree["split_conditions"])
        level = np.zeros(1, int)
        for _ in range(depth):
            places = slice(len(level) - 1, 2 * len(level) - 1)
            feature[index, places], split[index, places] = columns[level], values[level]
            # An early leaf stands for both of its own children.
            children = np.column_stack([left[level], right[level]])
            level = np.where(children < 0, level[:, None], children).ravel()
        leaf[index] = values[level]
    return Forest(feature, split, leaf, bias)
