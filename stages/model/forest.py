"""XGBoost's trees as flat arrays, scored many windows at a time.

Scoring here spares the detect stage XGBoost's import and its cost per call.
"""

from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import read_only
from ..numerics.threads import threads
from .tree_kernel import DEPTH, score_rows, working_space

Floats = NDArray[np.float32]

# A thread is worth waking for this many windows.
THREAD_WINDOWS = 1024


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
        feature, split, leaf, bias = self.deepened(DEPTH)
        scores = np.empty(len(flat), np.float32)

        def score(part: slice) -> None:
            space = working_space(flat.shape[1], leaf.shape[1])
            score_rows(flat[part], feature, split, leaf, float(bias), space, scores[part])

        threads.over(len(flat), THREAD_WINDOWS, score)
        return scores.reshape(values.shape[:-1])

    def deepened(self, depth: int) -> "Forest":
        """The same scores from trees at least that deep. Each added node has two equal leaves."""
        if depth <= self.depth:
            return self
        added = (0, 0), (0, 2**depth - 2**self.depth)
        leaf = self.leaf.repeat(2 ** (depth - self.depth), 1)
        return Forest(np.pad(self.feature, added), np.pad(self.split, added), leaf, self.bias)

    def first(self, trees: int) -> "Forest":
        return Forest(self.feature[:trees], self.split[:trees], self.leaf[:trees], self.bias)

    def followed_by(self, other: "Forest") -> "Forest":
        """The sum of two forests of one depth."""
        arrays = map(np.concatenate, zip(self[:3], other[:3], strict=True))
        return Forest._make([*arrays, self.bias + other.bias])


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
