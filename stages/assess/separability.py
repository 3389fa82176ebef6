"""M for labelled samples: one class against another, each as one Gaussian or as a mixture."""

import math
import warnings
from itertools import combinations, product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...pipeline.errors import InputError
from .volume import EPS, Group, group_of, log_measure

Components = int | Literal["bic"]
MAX_CLASSES = 1000
MAX_BIC_COMPONENTS = 10
CHUNK_ROWS = 4096
# A mixture is fitted to at most this many of a class's rows, and then assigns them all.
MIXTURE_ROWS = 20_000


def checked(values: ArrayLike, labels: ArrayLike) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The samples (rows, columns), and their classes numbered from 0."""
    values, labels = np.asarray(values), np.asarray(labels)
    if values.ndim != 2 or labels.shape != values.shape[:1] or not values.size:
        raise InputError(
            f"samples {values.shape} and labels {labels.shape} must be (m, n) and (m,)"
        )
    if not np.isfinite(values.sum(dtype=float)):
        raise InputError("the samples hold NaN or infinity")
    names, classes = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        raise InputError(f"separability needs two classes, but every label is {names[0].item()!r}")
    if len(names) > min(MAX_CLASSES, len(labels) - 1):
        raise InputError(f"{len(names)} classes in {len(labels)} rows: is that really the label?")
    return values, classes


def _group(values: NDArray[Any], rows: NDArray[np.intp]) -> Group:
    """Many rows are reduced, a chunk at a time, to a square root of their scatter."""
    if len(rows) <= values.shape[1]:
        return group_of(values[rows].astype(float))
    origin = values[rows[:CHUNK_ROWS]].mean(0, dtype=float)
    total = np.zeros_like(origin)
    scatter = np.zeros((len(origin), len(origin)))
    for start in range(0, len(rows), CHUNK_ROWS):
        chunk = values.take(rows[start : start + CHUNK_ROWS], 0) - origin
        total += chunk.sum(0)
        scatter += chunk.T @ chunk
    scatter -= np.outer(total, total) / len(rows)
    scale = np.sqrt(np.maximum(scatter.diagonal(), 1e-300))  # columns may differ by many decades
    variances, axes = np.linalg.eigh(scatter / scale / scale[:, None])
    root = np.sqrt(variances.clip(0))[:, None] * axes.T * scale
    return Group(len(rows), origin + total / len(rows), root)


def _components(values: NDArray[Any], rows: NDArray[np.intp], k: Components) -> list[NDArray[Any]]:
    """The rows of each component of one class."""
    if k == 1:
        return [rows]
    from sklearn.mixture import GaussianMixture

    sample = values[np.random.default_rng(0).permutation(rows)[:MIXTURE_ROWS]].astype(float)
    most = len(np.unique(sample, axis=0)) // 2
    if most < 2:
        return [rows]
    counts = range(1, min(MAX_BIC_COMPONENTS, most) + 1) if k == "bic" else [min(k, most)]
    floor = 1e-6 * float(sample.var(0).mean())
    with warnings.catch_warnings(action="ignore"):  # a split need not have converged to serve
        fits = [GaussianMixture(n, reg_covar=floor, random_state=0).fit(sample) for n in counts]
    best = min(fits, key=lambda fit: fit.bic(sample))
    parts = np.array_split(rows, len(rows) // MIXTURE_ROWS + 1)
    assigned = np.concatenate([best.predict(values[part]) for part in parts])
    return [rows[assigned == each] for each in np.unique(assigned)]


def measure_m(values: ArrayLike, labels: ArrayLike, k: Components = 1, eps: float = EPS) -> float:
    """The mean of M over pairs of components from different classes, weighted by their samples.

    Each class has `k` Gaussian components, or as many as BIC prefers. Features are not scaled.
    """
    if k != "bic" and k < 1:
        raise InputError(f"a class needs at least one component, not {k}")
    values, classes = checked(values, labels)
    members = (np.flatnonzero(classes == each) for each in range(classes.max() + 1))
    groups = [[_group(values, part) for part in _components(values, rows, k)] for rows in members]
    pairs = [pair for one, other in combinations(groups, 2) for pair in product(one, other)]
    measures = [min(math.exp(log_measure(pair, eps)), 1) for pair in pairs]
    return float(np.average(measures, weights=[one.size + other.size for one, other in pairs]))
