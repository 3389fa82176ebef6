"""UFSER: unsupervised feature selection by spectral embedding and elastic-net regression.

After Yang Honghui, Gao Jieyu and Yu Chuanlin. Every retraining ranks its features, and this needs
no scikit-learn for that, whose import would take longer than the retraining.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

Floats = NDArray[np.float64]
# A column this correlated with an earlier one is a copy. It stays out of the graph, where it would
# count twice, and gets this share of the original's score.
COPY_CORRELATION, COPY_SHARE = 0.995, 0.1
# Below this many rows a dense eigensolver is quicker.
DENSE_ROWS = 300
# Up to this many rows, comparing all pairs is quicker than importing a search.
PAIRED_ROWS = 1500
# The elastic net stops when no coefficient's slope is steeper than this share of the penalty.
SETTLED, MOST_STEPS = 1e-3, 5000


class Method(NamedTuple):
    """As `UFSER` describes them."""

    neighbours: int = 16
    components: int = 25
    alpha: float = 0.02
    l1_ratio: float = 0.6
    diffusion: float = 4.0


class Ranking(NamedTuple):
    """Each feature's score, and their indices, best first."""

    scores: Floats
    order: NDArray[np.intp]


USUAL = Method()


def _originals(standard: Floats) -> NDArray[np.intp]:
    """For each column, the first that it is a copy of, which may be itself."""
    first = np.arange(standard.shape[1])
    if len(standard) <= 8:  # so few rows correlate by chance
        return first
    for start in range(0, len(first), 512):
        block = slice(start, start + 512)
        alike = np.abs(standard[:, block].T @ standard) >= COPY_CORRELATION * len(standard)
        first[block] = np.where(alike.any(1), alike.argmax(1), first[block])
    while (first != first[first]).any():
        first = first[first]
    return first


def _nearest(values: Floats, count: int) -> tuple[Floats, NDArray[np.intp]]:
    """The distances to each row's nearest others, and their indices, as (rows, count)."""
    if len(values) > PAIRED_ROWS:
        from sklearn.neighbors import NearestNeighbors

        return cast(Any, NearestNeighbors(n_neighbors=count).fit(values).kneighbors())
    lengths = np.sum(values**2, 1)
    distances, indices = np.empty((len(values), count)), np.empty((len(values), count), np.intp)
    for rows in np.array_split(np.arange(len(values)), len(values) // 128 + 1):
        squares = lengths[rows, None] + lengths - 2 * values[rows] @ values.T
        squares[np.arange(len(rows)), rows] = np.inf
        indices[rows] = np.argpartition(squares, count - 1)[:, :count]
        distances[rows] = np.sqrt(np.take_along_axis(squares, indices[rows], 1).clip(0))
    return distances, indices


def neighbour_graph(values: Floats, neighbours: int) -> Any:
    """Sparse and symmetric. The Gaussian's width is the mean distance to a neighbour."""
    rows, count = len(values), min(neighbours, len(values) - 1)
    distances, indices = _nearest(values, count)
    weights = np.exp(-np.minimum(distances**2 / (2 * distances.mean() ** 2 + 1e-300), 30))
    places = np.arange(rows).repeat(count), indices.ravel()
    graph: Any = sparse.csr_matrix((weights.ravel(), places), (rows, rows))
    return graph.maximum(graph.T)


def _embedding(graph: Any, count: int) -> tuple[Floats, Floats]:
    """The Laplacian's smallest eigenvalues but the trivial one, and their eigenvectors.

    The eigenvectors of a graph in pieces are the pieces' indicators. Lanczos's method would miss
    those, so they are written down and taken out of its way.
    """
    rows = graph.shape[0]
    root = np.sqrt(np.ravel(graph.sum(1)))
    walk = sparse.diags(1 / root) @ graph @ sparse.diags(1 / root)
    pieces, piece = connected_components(graph, directed=False)
    volumes = np.bincount(piece, root**2)
    known = sparse.csr_matrix((root / np.sqrt(volumes[piece]), (np.arange(rows), piece)))
    largest = np.argsort(-volumes, kind="stable")[: min(pieces - 1, count)]
    indicators = piece[:, None] == largest
    wanted = min(count - len(largest), rows - pieces)
    if not wanted:
        return np.zeros(len(largest)), indicators.astype(float)
    if rows <= max(DENSE_ROWS, 4 * wanted):
        values, vectors = np.linalg.eigh((walk - 3 * known @ known.T).toarray())
    else:
        operator, solve = cast(Any, LinearOperator), cast(Any, eigsh)  # SciPy's own types are wrong
        rest = operator(walk.shape, lambda x: walk @ x - 3 * (known @ (known.T @ x)), dtype=float)
        start = np.random.default_rng(0).normal(size=rows)
        basis = min(rows, 3 * wanted + 20)
        values, vectors = solve(rest, wanted, which="LA", v0=start, tol=1e-3, ncv=basis)
    eigenvalues = np.r_[np.zeros(len(largest)), 1 - values[-wanted:]]
    return eigenvalues, np.hstack([indicators, vectors[:, -wanted:] / root[:, None]])


def elastic_net(values: Floats, targets: Floats, alpha: float, l1_ratio: float) -> Floats:
    """The coefficients W (features, targets) that minimise, over n rows,

        |targets - values W|^2 / 2n + alpha l1_ratio |W|_1 + alpha (1 - l1_ratio) |W|^2 / 2.

    By the alternating direction method of multipliers: a ridge regression and a shrinkage in turn.
    """
    lasso, ridge = alpha * l1_ratio, alpha * (1 - l1_ratio)
    _, singular, axes = np.linalg.svd(values / math.sqrt(len(values)), full_matrices=False)
    pull = math.sqrt(alpha)
    damped = axes.T * (singular**2 / (singular**2 + ridge + pull))
    correlations = values.T @ targets / len(values)
    shrunk, owed = np.zeros_like(correlations), np.zeros_like(correlations)
    for _ in range(MOST_STEPS):
        wanted = correlations + pull * (shrunk - owed)
        fitted = (wanted - damped @ (axes @ wanted)) / (ridge + pull)
        before, free = shrunk, fitted + owed
        owed = free.clip(-lasso / pull, lasso / pull)
        shrunk = free - owed
        moved = max(np.abs(shrunk - before).max(), np.abs(shrunk - fitted).max())
        if pull * moved < SETTLED * lasso:
            break
    return shrunk


def _scores(standard: Floats, method: Method) -> Floats:
    graph = neighbour_graph(standard, method.neighbours)
    eigenvalues, vectors = _embedding(graph, method.components)
    vectors = (vectors - vectors.mean(0)) / (vectors.std(0) + 1e-300)
    coefficients = elastic_net(standard, vectors, method.alpha, method.l1_ratio)
    remaining = (1 - eigenvalues / 2) / (1 - eigenvalues.min() / 2)
    return (np.abs(coefficients) * remaining ** (2 * method.diffusion)).max(1)


def rank_features(values: Floats, method: Method = USUAL) -> Ranking:
    """`values` is (rows, features). Constant features come last."""
    is_constant = np.ptp(values, axis=0) == 0
    varying, scores = np.flatnonzero(~is_constant), np.zeros(values.shape[1])
    if len(varying):
        standard = (values[:, varying] - values[:, varying].mean(0)) / values[:, varying].std(0)
        kept, original = np.unique(_originals(standard), return_inverse=True)
        share = np.where(kept[original] == np.arange(len(varying)), 1, COPY_SHARE)
        scores[varying] = _scores(standard[:, kept], method)[original] * share
    return Ranking(scores, np.lexsort((is_constant, -scores)))
