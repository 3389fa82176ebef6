"""How well a model names the classes it knows, and turns away those it does not."""

import math
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, recall_score, roc_auc_score

from ....pipeline.errors import InputError
from ...assess.layers import layer_report
from ..calibration import class_numbers, confusion_of
from .model import ShipModel, Traced
from .scores import SCORES

# Each openness is a mean over at most this many choices of the unknown classes.
MAX_CHOICES = 10
MAX_LAYER_IMAGES = 4000


class Figures(NamedTuple):
    """One that lacks its classes is None. `accuracy` and `mean_recall` ignore the threshold."""

    accuracy: float | None
    mean_recall: float | None
    open_accuracy: float | None
    open_errors: float
    macro_f1: float
    auroc: float | None
    oscr: float | None
    known_accepted: float | None
    unknown_rejected: float | None


class AtOpenness(NamedTuple):
    """With that many of the unknown classes among the images."""

    unknown_classes: int
    openness: float
    figures: Figures


class Evaluation(NamedTuple):
    """`confusion` has a row for each folder, and `separability` has M for each layer."""

    images: int
    classes: tuple[str, ...]
    unknown_classes: list[str]
    kind: str | None
    trained_on: str
    score: str
    accept: float
    openness: float
    figures: Figures
    confusion: dict[str, list[int]]
    by_openness: list[AtOpenness]
    by_score: dict[str, Figures]
    separability: dict[str, float]

    def as_json(self) -> dict[str, object]:
        fields = _flat(self)
        fields["by_openness"] = [_flat(each) for each in self.by_openness]
        fields["by_score"] = {name: each._asdict() for name, each in self.by_score.items()}
        return fields


def _flat(record: AtOpenness | Evaluation) -> dict[str, object]:
    """In JSON, a record's figures stand among its own fields."""
    fields: dict[str, object] = {}
    for name, value in record._asdict().items():
        fields.update(value._asdict() if name == "figures" else {name: value})
    return fields


def openness(known: int, unknown: int) -> float:
    return 1 - math.sqrt(2 * known / (2 * known + unknown))


def oscr(right: NDArray[np.bool_], known: NDArray[np.bool_], score: NDArray[Any]) -> float:
    """The area under known ships rightly named against unknown ones accepted, over thresholds."""
    if not right.any():
        return 0.0
    rows = right | ~known
    return float(right.sum() / known.sum() * roc_auc_score(known[rows], score[rows]))


def figures(
    truth: NDArray[Any], likeliest: NDArray[Any], score: NDArray[Any], threshold: Any, count: int
) -> Figures:
    """In `truth`, the class `count` is unknown. `threshold` may have a value for each image."""
    known = truth < count
    right = likeliest == truth
    answered = np.where(score >= threshold, likeliest, count)
    has_both = known.any() and not known.all()
    macro = {"average": "macro", "zero_division": 0}

    def share(hits: NDArray[Any]) -> float | None:
        return float(hits.mean()) if len(hits) else None

    recall = None
    if known.any():
        recall = float(recall_score(truth, likeliest, labels=np.unique(truth[known]), **macro))
    return Figures(
        accuracy=share(right[known]),
        mean_recall=recall,
        open_accuracy=share(answered == truth),
        open_errors=int(np.sum(answered != truth)),
        macro_f1=float(f1_score(truth, answered, labels=np.unique(truth), **macro)),
        auroc=float(roc_auc_score(known, score)) if has_both else None,
        oscr=oscr(right, known, score) if has_both else None,
        known_accepted=share(answered[known] < count),
        unknown_rejected=share(answered[~known] == count),
    )


def _mean(found: list[Figures]) -> Figures:
    columns = zip(*found, strict=True)
    return Figures._make(None if each[0] is None else float(np.mean(each)) for each in columns)


def true_classes(model: ShipModel, labels: NDArray[np.str_]) -> NDArray[np.intp]:
    truth = class_numbers(model.card.classes, labels)
    if truth.min() == len(model.card.classes):
        raise InputError(
            f"no folder is named for one of the model's classes: {', '.join(model.card.classes)}"
        )
    return truth


def _layers(traced: Traced, truth: NDArray[Any], count: int) -> dict[str, float]:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(truth < count))[:MAX_LAYER_IMAGES]
    if not 2 <= len(set(truth[rows])) < len(rows):
        return {}
    layers = {f"layer {n}": layer[rows] for n, layer in enumerate(traced.layers, 1)}
    return layer_report(layers, truth[rows])


def evaluate(model: ShipModel, traced: Traced, labels: NDArray[np.str_]) -> Evaluation:
    """A label that the model lacks is an unknown class."""
    truth = true_classes(model, labels)
    seen = model.describe(traced)
    count = len(model.card.classes)

    def measured(rival: ShipModel) -> Figures:
        likeliest = rival.probability(seen).argmax(1)
        return figures(truth, likeliest, rival.score(seen), rival.thresholds[likeliest], count)

    likeliest = model.probability(seen).argmax(1)
    score = model.score(seen)
    threshold = model.thresholds[likeliest]
    strangers = np.unique(labels[truth == count]).tolist()
    by_openness = []
    for added in range(len(strangers) + 1):
        choices = islice(combinations(strangers, added), MAX_CHOICES)
        found = [
            figures(truth[rows], likeliest[rows], score[rows], threshold[rows], count)
            for rows in ((truth < count) | np.isin(labels, chosen) for chosen in choices)
        ]
        by_openness.append(AtOpenness(added, openness(count, added), _mean(found)))
    answered = np.where(score >= threshold, likeliest, count)
    names = [name for _, name in sorted(set(zip(truth.tolist(), labels.tolist(), strict=True)))]
    confusion = confusion_of(class_numbers(tuple(names), labels), answered, len(names), count)
    return Evaluation(
        images=len(truth),
        classes=model.card.classes,
        unknown_classes=strangers,
        kind=model.card.origin.kind,
        trained_on=model.card.trained_on,
        score=model.card.settings.score,
        accept=model.card.settings.accept,
        openness=openness(count, len(strangers)),
        figures=measured(model),
        confusion=dict(zip(names, confusion.tolist(), strict=True)),
        by_openness=by_openness,
        by_score={name: measured(model.deciding(name)) for name in SCORES},
        separability=_layers(traced, truth, count),
    )
