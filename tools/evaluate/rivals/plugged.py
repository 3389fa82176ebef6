"""A user's own detectors: a function that scores a window, or a scikit-learn classifier."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ....pipeline.plugins import blaming, load

GROUP = "seastare.detectors"


def is_classifier(name: str) -> bool:
    """Otherwise it is a function of a window."""
    plugin = load(name, GROUP)
    if not hasattr(plugin, "fit"):
        return False
    classifier = _new(name)
    if not (hasattr(classifier, "decision_function") or hasattr(classifier, "predict_proba")):
        raise InputError(
            f"the plug-in {name} has neither decision_function nor predict_proba, and a rate of"
            " false alarms cannot be set on its bare answers"
        )
    return True


def _new(name: str) -> Any:
    """An instance of its own, seeded if it was not."""
    plugin = load(name, GROUP)
    with blaming(name):
        classifier: Any = plugin() if isinstance(plugin, type) else copy.deepcopy(plugin)
        settings = classifier.get_params() if hasattr(classifier, "get_params") else {}
        for key, value in settings.items():
            if key.endswith("random_state") and value is None:
                classifier.set_params(**{key: 0})
    return classifier


class FittedClassifier:
    """Scores rows of features. `is_target` is 0 for the rows of clutter, and else 1."""

    def __init__(self, name: str, rows: NDArray[Any], is_target: NDArray[Any]) -> None:
        self._name = name
        self._classifier = _new(name)
        with blaming(name):
            self._classifier.fit(rows, is_target)

    def __call__(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        with blaming(self._name):
            scores = np.asarray(self._scores(rows), float)
        if scores.shape != (len(rows),):
            raise InputError(
                f"the plug-in {self._name} returned the shape {scores.shape} for {len(rows)}"
                " windows. It must give each of them one score"
            )
        if not np.isfinite(scores).all():
            raise InputError(f"the plug-in {self._name} returned NaN or infinity as a score")
        return scores

    def _scores(self, rows: NDArray[Any]) -> NDArray[Any]:
        if hasattr(self._classifier, "decision_function"):
            return self._classifier.decision_function(rows)
        # As log-odds, since a float32 cannot tell apart the probabilities that are close to 1.
        clutter, target = np.log(np.asarray(self._classifier.predict_proba(rows), float) + 1e-300).T
        return target - clutter
