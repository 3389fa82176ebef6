"""XGBoost under both false-alarm controls."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..assess.scene import ranked_features
from ..features.settings import FeatureSettings
from .coverage import Coverage
from .examples import Examples
from .forest import Forest, from_booster
from .model import Model, Origin
from .settings import TrainingSettings
from .tail import fit_tail

# The first control is searched at a rate that at least this many clutter windows pass.
SEARCH_COUNT = 20
MAX_SEARCH_STEPS = 8
# The highest rate that a model's file may give.
MOST_PFA = 0.1
# Many of the full set of features are alike, so each tree is given only this share of them.
COLUMN_SHARE = 0.4
# Local trees take small steps. They have little clutter to fill a leaf with, so their penalties are
# this share of the general model's.
LOCAL_LEARNING_RATE, LOCAL_CAUTION = 0.1, 0.05
# Each is also given only this share of the windows, so that no one spike shapes them all.
LOCAL_ROW_SHARE = 0.6


@dataclass(frozen=True)
class Trainer:
    features: FeatureSettings
    training: TrainingSettings
    coverage: Coverage
    pfa: float
    threads: int = 1

    def train(
        self,
        fit: Examples,
        control: NDArray[np.float32],
        origin: Origin,
        base: Model | None = None,
        repeats: float = 1.0,
        searched: NDArray[np.float32] | None = None,
    ) -> Model:
        """Fit trees to `fit`, after those of `base`, and set both controls on `control` clutter.

        The cost of a miss stays 1. That of a false alarm is searched until a share `pfa` of the
        clutter scores above 0. `repeats` is how often overlap repeats each pulse of clutter.
        The cost is searched on `searched` clutter if that is given, but never the threshold.
        """
        if not self.training.held_out:
            control = fit.clutter
        if searched is None:
            searched = control
        rate = min(max(self.pfa, SEARCH_COUNT / len(searched)), 0.25)
        tolerance = max(0.1 * rate, 1.96 * math.sqrt(rate * repeats / len(searched)))
        if not self.training.held_out:
            tolerance = max(0.1 * rate, 1 / len(searched))
        start = None
        log_cost = -0.5 * math.log(rate)
        if base is not None:
            start = base.forest.first(base.base_trees)
            start = start._replace(bias=start.bias - base.neutral)
            log_cost = float(np.quantile(start(searched), 1 - rate))
        columns = self._columns(fit, start)
        tried: list[tuple[float, float, Forest]] = []
        for _ in range(MAX_SEARCH_STEPS):
            forest = self._boost(fit, columns, log_cost, start, repeats)
            scores = forest(searched)
            tried.append((abs(float(np.mean(scores > 0)) - rate), log_cost, forest))
            if tried[-1][0] <= tolerance:
                break
            # Multiplying the cost by e lowers the log-odds by about 1.
            log_cost += float(np.quantile(scores, 1 - rate))
        _, log_cost, forest = min(tried, key=lambda attempt: attempt[0])
        return Model(
            features=self.features,
            coverage=self.coverage,
            forest=forest,
            base_trees=len(forest.leaf) if base is None else base.base_trees,
            false_alarm_cost=math.exp(log_cost),
            pfa=self.pfa,
            tail=fit_tail(forest(control), repeats),
            origin=origin,
            channels=base.channels if base else None,
            channel_trees=base.channel_trees if base else 0,
        )

    def train_at_cost(
        self, fit: Examples, control: NDArray[np.float32], origin: Origin, cost: float
    ) -> Model:
        """The first control the other way round: `cost` is given, and its rate is measured.

        The trees are fitted once, where a search fits them several times.
        """
        forest = self._boost(fit, self._columns(fit, None), math.log(cost), None, 1.0)
        scores = forest(control)
        return Model(
            features=self.features,
            coverage=self.coverage,
            forest=forest,
            base_trees=len(forest.leaf),
            false_alarm_cost=cost,
            pfa=float(np.clip(np.mean(scores > 0), self.pfa, MOST_PFA)),
            tail=fit_tail(scores),
            origin=origin,
        )

    def _columns(self, fit: Examples, start: Forest | None) -> NDArray[np.int32]:
        """The features that the trees may use. Local trees keep to those of their base."""
        keep, columns = self.training.keep_features, np.arange(fit.clutter.shape[1])
        if keep:
            used = None if start is None else np.unique(start.feature)
            columns = (
                used if used is not None and 0 < len(used) <= keep else ranked_features(*fit)[:keep]
            )
        return np.sort(columns).astype(np.int32)

    def _boost(
        self,
        fit: Examples,
        columns: NDArray[np.int32],
        log_cost: float,
        start: Forest | None,
        repeats: float,
    ) -> Forest:
        """Both classes weigh the same before the cost, however many targets were drawn."""
        import xgboost  # a second's import, which only training needs

        settings, values = self.training, np.concatenate(fit)
        is_target = np.arange(len(values)) >= len(fit.clutter)
        weight = np.where(is_target, len(fit.clutter) / len(fit.targets), math.exp(log_cost))
        margin = np.full(len(values), -log_cost) + (0 if start is None else start(values))
        depth, caution = (settings.depth, 1.0) if start is None else (start.depth, LOCAL_CAUTION)
        parameters = {
            "objective": "binary:logistic",
            "max_depth": depth,
            "eta": settings.learning_rate if start is None else LOCAL_LEARNING_RATE,
            "lambda": settings.l2 * caution,
            "min_child_weight": settings.min_child_weight * caution,
            "gamma": 0,
            "max_delta_step": 4,  # unequal costs make Newton's first steps overshoot
            "nthread": self.threads,
            "max_bin": 256 if start is None else 32,
        }
        if self.features.has_bank and start is None:
            parameters |= {"colsample_bytree": COLUMN_SHARE, "max_bin": 128}
        elif self.features.has_bank:
            parameters |= {"colsample_bytree": COLUMN_SHARE, "subsample": LOCAL_ROW_SHARE}
        data = xgboost.DMatrix(
            values[:, columns],
            is_target,
            weight=weight / repeats,
            base_margin=margin,
            nthread=self.threads,
        )
        trees = settings.trees if start is None else settings.local_trees
        booster = xgboost.train(parameters, data, trees)
        forest = from_booster(booster, depth, -log_cost)
        forest = forest._replace(feature=columns[forest.feature])
        return forest if start is None else start.followed_by(forest)
