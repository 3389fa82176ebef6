"""UFSER: unsupervised feature selection by spectral embedding and elastic-net regression.

After Yang Honghui, Gao Jieyu and Yu Chuanlin.
"""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.base import BaseEstimator, _fit_context
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import ElasticNet
from sklearn.neighbors import NearestNeighbors
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

Floats = NDArray[np.float64]
# A column this correlated with an earlier one is a copy. It stays out of the graph, where it would
# count twice, and gets this share of the original's score.
COPY_CORRELATION, COPY_SHARE = 0.995, 0.1
# Below this many rows a dense eigensolver is quicker.
DENSE_ROWS = 300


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


def neighbour_graph(values: Floats, neighbours: int) -> Any:
    """Sparse and symmetric. The Gaussian's width is the mean distance to a neighbour."""
    count = min(neighbours, len(values) - 1)
    graph: Any = NearestNeighbors(n_neighbors=count).fit(values).kneighbors_graph(mode="distance")
    graph.data = np.exp(-np.minimum(graph.data**2 / (2 * graph.data.mean() ** 2 + 1e-300), 30))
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


class UFSER(SelectorMixin, BaseEstimator):
    """Ranks features by how well they predict the smoothest functions on a neighbour graph.

    Each of `n_components` eigenvectors is regressed on the standardised features with an elastic
    net, and a feature's score is its largest coefficient. Coefficients are damped by what is left
    of their eigenvector after `diffusion` steps of a random walk, since later ones describe noise;
    0 is the published method. `n_features_to_select` defaults to half.

    After `fit`, `scores_` has each feature's score and `ranking_` the indices, best first.
    """

    _parameter_constraints: ClassVar[dict[str, list[Interval | None]]] = {
        "n_features_to_select": [Interval(Integral, 1, None, closed="left"), None],
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "alpha": [Interval(Real, 0, None, closed="neither")],
        "l1_ratio": [Interval(Real, 0, 1, closed="right")],
        "diffusion": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        n_neighbors: int = 16,
        n_components: int = 25,
        alpha: float = 0.02,
        l1_ratio: float = 0.6,
        diffusion: float = 4.0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.diffusion = diffusion

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> "UFSER":
        """`y` is ignored."""
        values: Any = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        varying = np.flatnonzero(np.ptp(values, axis=0) > 0)
        self.scores_ = np.zeros(values.shape[1])
        if len(varying):
            standard = (values[:, varying] - values[:, varying].mean(0)) / values[:, varying].std(0)
            kept, original = np.unique(_originals(standard), return_inverse=True)
            share = np.where(kept[original] == np.arange(len(varying)), 1, COPY_SHARE)
            self.scores_[varying] = self._scores(standard[:, kept])[original] * share
        constant = np.ptp(values, axis=0) == 0
        self.ranking_ = np.lexsort((constant, -self.scores_))
        return self

    def _scores(self, standard: Floats) -> Floats:
        eigenvalues, vectors = _embedding(
            neighbour_graph(standard, self.n_neighbors), self.n_components
        )
        vectors = (vectors - vectors.mean(0)) / (vectors.std(0) + 1e-300)
        tall = len(standard) > standard.shape[1]
        net = ElasticNet(self.alpha, l1_ratio=self.l1_ratio, fit_intercept=False, precompute=tall)
        with warnings.catch_warnings(action="ignore"):  # only the order of the coefficients matters
            coefficients = net.fit(standard, vectors).coef_.reshape(len(eigenvalues), -1)
        remaining = (1 - eigenvalues / 2) / (1 - eigenvalues.min() / 2)
        return (np.abs(coefficients) * remaining[:, None] ** (2 * self.diffusion)).max(0)

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        keep = self.n_features_to_select or max(len(self.scores_) // 2, 1)
        return np.isin(np.arange(len(self.scores_)), self.ranking_[:keep])
