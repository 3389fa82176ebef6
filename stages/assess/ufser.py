"""UFSER as a scikit-learn selector."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, _fit_context
from sklearn.feature_selection import SelectorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from .ranking import USUAL, Method, rank_features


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
        n_neighbors: int = USUAL.neighbours,
        n_components: int = USUAL.components,
        alpha: float = USUAL.alpha,
        l1_ratio: float = USUAL.l1_ratio,
        diffusion: float = USUAL.diffusion,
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
        method = Method(
            self.n_neighbors, self.n_components, self.alpha, self.l1_ratio, self.diffusion
        )
        self.scores_, self.ranking_ = rank_features(values, method)
        return self

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        keep = self.n_features_to_select or max(len(self.scores_) // 2, 1)
        return np.isin(np.arange(len(self.scores_)), self.ranking_[:keep])
