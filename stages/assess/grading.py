"""Graded testing: a model is run up tiers of test sets, from the most separable to the least."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .separability import measure_m


class Graded(NamedTuple):
    """A test set's M, and the model's accuracy on it."""

    name: str
    difficulty: float
    accuracy: float


class Tier(NamedTuple):
    sets: list[str]
    least_m: float
    most_m: float
    accuracy: float


class Grades(NamedTuple):
    """`fails_at` counts tiers from 1, and is None if every tier is passed.

    `weighted_accuracy` weighs each set by its M, so that hard ones count for more.
    """

    tiers: list[Tier]
    fails_at: int | None
    weighted_accuracy: float


def grade(results: Sequence[Graded], tiers: int = 5, passing: float = 0.5) -> Grades:
    """Tiers hold equal numbers of sets. One fails if its mean accuracy is under `passing`."""
    ordered = sorted(results, key=lambda each: each.difficulty)
    found = []
    for indices in np.array_split(np.arange(len(ordered)), min(tiers, len(ordered))):
        names, difficulties, accuracies = zip(*(ordered[index] for index in indices), strict=True)
        found.append(
            Tier(list(names), difficulties[0], difficulties[-1], float(np.mean(accuracies)))
        )
    weights = [max(each.difficulty, 1e-300) for each in ordered]
    return Grades(
        found,
        next((number for number, tier in enumerate(found, 1) if tier.accuracy < passing), None),
        float(np.average([each.accuracy for each in ordered], weights=weights)),
    )


def graded_test(
    predict: Callable[[Any], Any],
    sets: Mapping[str, tuple[Any, Any]],
    tiers: int = 5,
    passing: float = 0.5,
) -> Grades:
    """Each set is its samples and their labels, which `predict` should give back."""
    results = [
        Graded(
            name, measure_m(values, labels), float(np.mean(predict(values) == np.asarray(labels)))
        )
        for name, (values, labels) in sets.items()
    ]
    return grade(results, tiers, passing)
