"""The rate-distortion measure M of Journal of Radars, doi 10.12000/JR23125, for NumPy and torch.

    M = det(m I + n / eps^2 S_W) / det(m I + n / eps^2 S_T)

for m samples of n features, with pooled within-class scatter S_W and total scatter S_T. It is 0
for classes that are far apart, and 1 for classes with one mean.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

EPS = 0.1
Array = Any  # of NumPy or of torch


def namespace(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else import_module("torch")


class Group(NamedTuple):
    """A class or a part of one. `root` is any matrix R for which R^T R is its scatter."""

    size: int
    mean: Array
    root: Array


def group_of(values: Array) -> Group:
    mean = values.mean(0)
    return Group(len(values), mean, values - mean)


def log_measure(groups: Sequence[Group], eps: float = EPS) -> Array:
    """The natural logarithm of M; with more features than samples, M itself underflows."""
    xp = namespace(groups[0].mean)
    count = sum(group.size for group in groups)
    mean: Array = sum(group.size * group.mean for group in groups) / count
    within = xp.concatenate([group.root for group in groups])
    between = xp.stack([group.size**0.5 * (group.mean - mean) for group in groups])

    def log_volume(root: Array) -> Array:
        """det(I + c R^T R) is det(I + c R R^T), so the smaller is taken."""
        gram = root.T @ root if len(root) > root.shape[1] else root @ root.T
        identity = xp.eye(len(gram), dtype=gram.dtype, device=gram.device)
        return xp.linalg.slogdet(identity + gram * (len(mean) / (count * eps**2)))[1]

    return log_volume(within) - log_volume(xp.concatenate([within, between]))
