"""How well a classifier does on labelled profiles, clean and in noise."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ..calibration import class_numbers, confusion_of
from .aspects import ANY_ASPECT, belief_near
from .dataset import Profiles
from .model import Classifier
from .profiles import Floats

SNRS_DB = tuple(range(-10, 41, 5))


class Decisions(msgspec.Struct):
    """How one way of deciding fares. `confusion` has a row for each true class."""

    accuracy: float
    total_cost: float
    confusion: list[list[int]]


class InNoise(msgspec.Struct):
    snr_db: float
    most_probable: Decisions
    least_cost: Decisions


class Evaluation(msgspec.Struct):
    """`least_cost` is the deployed decision, and `accuracy` is its own."""

    profiles: int
    classes: tuple[str, ...]
    trained_on: str
    accuracy: float
    most_probable: Decisions
    least_cost: Decisions
    snr_sweep: list[InNoise]


def with_noise(profiles: Floats, snr_db: float, rng: np.random.Generator) -> Floats:
    """Complex Gaussian noise, at `snr_db` under each profile's mean power."""
    power = np.mean(np.square(profiles, dtype=float), 1, keepdims=True)
    deviation = np.sqrt(power / 2) * 10 ** (-snr_db / 20)
    noise = deviation * rng.standard_normal((2, *profiles.shape))
    return np.hypot(profiles + noise[0], noise[1]).astype(np.float32)


def true_classes(model: Classifier, data: Profiles) -> NDArray[np.intp]:
    assert data.labels is not None
    truth = class_numbers(model.card.classes, data.labels)
    if unknown := sorted(data.labels[truth == len(model.card.classes)].tolist()):
        raise InputError(
            f"the model has no class {unknown[0]!r}; it has {', '.join(model.card.classes)}"
        )
    return truth


def belief_of(data: Profiles) -> NDArray[np.float64]:
    return ANY_ASPECT if data.aspect_deg is None else belief_near(data.aspect_deg)


def _decisions(
    model: Classifier, profiles: Floats, truth: NDArray[np.intp], belief: NDArray[np.float64]
) -> tuple[Decisions, Decisions]:
    """The most probable, and the least costly. `unknown` costs a class's dearest mistake."""
    answers = model(profiles, belief)
    count = len(model.card.classes)
    costs = np.array(model.card.costs)
    costs = np.column_stack([costs, costs.max(1)])

    def tally(chosen: NDArray[np.intp]) -> Decisions:
        confusion = confusion_of(truth, chosen, count, count)
        accuracy = float(np.mean(chosen == truth))
        return Decisions(accuracy, float(np.sum(confusion * costs)), confusion.tolist())

    return tally(answers.likeliest), tally(model.answered(answers))


def evaluate(model: Classifier, data: Profiles, snrs_db: Sequence[float] = SNRS_DB) -> Evaluation:
    truth = true_classes(model, data)
    belief = belief_of(data)
    rng = np.random.default_rng(0)
    most_probable, least_cost = _decisions(model, data.values, truth, belief)
    return Evaluation(
        profiles=len(truth),
        classes=model.card.classes,
        trained_on=model.card.trained_on,
        accuracy=least_cost.accuracy,
        most_probable=most_probable,
        least_cost=least_cost,
        snr_sweep=[
            InNoise(snr_db, *_decisions(model, with_noise(data.values, snr_db, rng), truth, belief))
            for snr_db in snrs_db
        ],
    )
