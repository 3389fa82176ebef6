"""The bundled trees that make a model for one channel into one for several."""

import dataclasses
from functools import cache

import msgspec
import numpy as np

from ....configs import FOLDER
from ...records.stream import Pol
from ..forest import Forest
from ..model import Model
from .lead import CHANNEL_NAMES, NOISE_ONLY_PENALTY

COMBINER = FOLDER / "models" / "channels.json"
IN_USE = CHANNEL_NAMES.index("channels")


class CombinerFile(msgspec.Struct):
    """Trees over the columns `names`, whose sum is added to the leading channel's evidence."""

    names: tuple[str, ...]
    feature: list[list[int]]
    split: list[list[float]]
    leaf: list[list[float]]


def _deepened(forest: Forest, depth: int) -> Forest:
    """The same scores, from trees whose lowest splits choose between equal leaves."""
    added = np.array([[0, 0], [0, 2**depth - 2**forest.depth]])
    leaf = forest.leaf.repeat(2 ** (depth - forest.depth), 1)
    return Forest(np.pad(forest.feature, added), np.pad(forest.split, added), leaf, forest.bias)


def _only_with_several(forest: Forest) -> Forest:
    """Under a new root, so that the only channel in use scores just as it would by itself."""

    def under_root(nodes: np.ndarray, root: float) -> np.ndarray:
        levels = np.split(nodes, 2 ** np.arange(1, forest.depth) - 1, 1)
        halves = [half for level in levels for half in (np.zeros_like(level), level)]
        return np.hstack([np.full_like(levels[0], root), *halves])

    leaf = np.hstack([np.zeros_like(forest.leaf), forest.leaf])
    return Forest(under_root(forest.feature, IN_USE), under_root(forest.split, 1.5), leaf, 0.0)


@cache
def _combining_trees() -> Forest:
    stored = msgspec.json.decode(COMBINER.read_bytes(), type=CombinerFile)
    assert stored.names == CHANNEL_NAMES, "the channels' features have changed: run `make model`"
    split, leaf = (np.array(part, np.float32) for part in (stored.split, stored.leaf))
    trees = _only_with_several(Forest(np.array(stored.feature, np.int32), split, leaf, 0.0))
    if_noise_only = Forest(
        np.array([[IN_USE]], np.int32),
        np.array([[0.5]], np.float32),
        np.array([[-NOISE_ONLY_PENALTY, 0]], np.float32),
        0.0,
    )
    return trees.followed_by(_deepened(if_noise_only, trees.depth))


def with_channels(model: Model, channels: tuple[Pol, ...]) -> Model:
    """`model` is a general one, for one channel."""
    trees = _combining_trees()
    trees = trees._replace(feature=trees.feature + np.int32(len(model.features.names)))
    depth = max(model.forest.depth, trees.depth)
    forest = _deepened(model.forest, depth).followed_by(_deepened(trees, depth))
    return dataclasses.replace(
        model,
        forest=forest,
        base_trees=len(forest.leaf),
        channels=channels,
        channel_trees=len(model.forest.leaf),
    )
