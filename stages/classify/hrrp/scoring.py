"""How well a classifier does on labelled profiles, clean and in noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from .dataset import Profiles
from .model import Classifier
from .profiles import Floats

SNRS_DB = tuple(range(-10, 41, 5))


def with_noise(profiles: Floats, snr_db: float, rng: np.random.Generator) -> Floats:
    """Complex Gaussian noise, at `snr_db` under each profile's mean power."""
    deviation = np.sqrt(np.mean(np.square(profiles, dtype=float), 1, keepdims=True) / 2) * 10 ** (
        -snr_db / 20
    )
    noise = deviation * rng.standard_normal((2, *profiles.shape))
    return np.hypot(profiles + noise[0], noise[1]).astype(np.float32)


def true_classes(model: Classifier, data: Profiles) -> NDArray[np.intp]:
    assert data.labels is not None
    index = {name.casefold(): number for number, name in enumerate(model.card.classes)}
    if unknown := sorted({name for name in data.labels.tolist() if name.casefold() not in index}):
        raise InputError(
            f"the model has no class {unknown[0]!r}; it has {', '.join(model.card.classes)}"
        )
    return np.array([index[name.casefold()] for name in data.labels.tolist()])


def _scores(model: Classifier, profiles: Floats, truth: NDArray[np.intp]) -> dict[str, Any]:
    """`unknown` counts as a mistake, at the true class's dearest."""
    answers, costs = model(profiles), np.array(model.card.costs)
    costs, count = np.column_stack([costs, costs.max(1)]), len(costs)
    decided, found = np.where(answers.strange, count, model.decide(answers.probability)), {}
    for name, chosen in (("most_probable", answers.likeliest), ("least_cost", decided)):
        confusion = np.bincount(truth * (count + 1) + chosen, minlength=costs.size).reshape(
            costs.shape
        )
        found[name] = {
            "accuracy": float(np.mean(chosen == truth)),
            "total_cost": float(np.sum(confusion * costs)),
            "confusion": confusion.tolist(),
        }
    return found


def evaluate(
    model: Classifier, data: Profiles, snrs_db: Sequence[float] = SNRS_DB
) -> dict[str, Any]:
    """By the most probable class, and by the deployed decision, which gives `accuracy`."""
    truth, rng = true_classes(model, data), np.random.default_rng(0)
    clean = _scores(model, data.values, truth)
    noisy = [
        {"snr_db": snr} | _scores(model, with_noise(data.values, snr, rng), truth)
        for snr in snrs_db
    ]
    about = {
        "profiles": len(truth),
        "classes": model.card.classes,
        "trained_on": model.card.trained_on,
    }
    return about | {"accuracy": clean["least_cost"]["accuracy"]} | clean | {"snr_sweep": noisy}
