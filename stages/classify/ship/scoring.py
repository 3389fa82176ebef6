"""How well a model names the classes it knows, and turns away those it does not."""

import math
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, recall_score, roc_auc_score

from ....pipeline.errors import InputError
from ...assess.layers import layer_report
from .model import ShipModel, Traced
from .scores import SCORES

Record = dict[str, Any]
# Each openness is a mean over at most this many choices of the unknown classes.
MAX_CHOICES = 10
MAX_LAYER_IMAGES = 4000


def openness(known: int, unknown: int) -> float:
    return 1 - math.sqrt(2 * known / (2 * known + unknown))


def oscr(right: NDArray[np.bool_], known: NDArray[np.bool_], score: NDArray[Any]) -> float:
    """The area under known ships rightly named against unknown ones accepted, over thresholds."""
    rows = right | ~known
    return (
        float(right.sum() / known.sum() * roc_auc_score(known[rows], score[rows]))
        if right.any()
        else 0.0
    )


def figures(
    truth: NDArray[Any], likeliest: NDArray[Any], score: NDArray[Any], threshold: float, count: int
) -> Record:
    """In `truth`, the class `count` is unknown. A figure that lacks its classes is None."""
    known, right = truth < count, likeliest == truth
    answered = np.where(score >= threshold, likeliest, count)
    both, macro = known.any() and not known.all(), {"average": "macro", "zero_division": 0}

    def share(hits: NDArray[Any]) -> float | None:
        return float(hits.mean()) if len(hits) else None

    recall = known.any() and recall_score(truth, likeliest, labels=np.unique(truth[known]), **macro)
    return {
        "accuracy": share(right[known]),
        "mean_recall": float(recall) if known.any() else None,
        "open_accuracy": share(answered == truth),
        "open_errors": int(np.sum(answered != truth)),
        "macro_f1": float(f1_score(truth, answered, labels=np.unique(truth), **macro)),
        "auroc": float(roc_auc_score(known, score)) if both else None,
        "oscr": oscr(right, known, score) if both else None,
        "known_accepted": share(answered[known] < count),
        "unknown_rejected": share(answered[~known] == count),
    }


def true_classes(model: ShipModel, labels: NDArray[np.str_]) -> NDArray[np.intp]:
    index = {name.casefold(): number for number, name in enumerate(model.card.classes)}
    truth = np.array([index.get(name.casefold(), len(index)) for name in labels.tolist()])
    if truth.min() == len(index):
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


def evaluate(model: ShipModel, traced: Traced, labels: NDArray[np.str_]) -> Record:
    """A label that the model lacks is an unknown class."""
    truth, seen, count = (
        true_classes(model, labels),
        model.describe(traced),
        len(model.card.classes),
    )

    def measured(rival: ShipModel) -> Record:
        return figures(
            truth, rival.probability(seen).argmax(1), rival.score(seen), rival.threshold, count
        )

    likeliest, score = model.probability(seen).argmax(1), model.score(seen)
    strangers, by_openness = np.unique(labels[truth == count]).tolist(), []
    for added in range(len(strangers) + 1):
        choices = islice(combinations(strangers, added), MAX_CHOICES)
        found = [
            figures(truth[rows], likeliest[rows], score[rows], model.threshold, count)
            for rows in ((truth < count) | np.isin(labels, chosen) for chosen in choices)
        ]
        means = {
            key: None if value is None else float(np.mean([each[key] for each in found]))
            for key, value in found[0].items()
        }
        by_openness.append({"unknown_classes": added, "openness": openness(count, added)} | means)
    answered = np.where(score >= model.threshold, likeliest, count)
    names = [name for _, name in sorted(set(zip(truth.tolist(), labels.tolist(), strict=True)))]
    return {
        "images": len(truth),
        "classes": model.card.classes,
        "unknown_classes": strangers,
        "kind": model.card.origin.kind,
        "trained_on": model.card.trained_on,
        "score": model.card.settings.score,
        "accept": model.card.settings.accept,
        "openness": openness(count, len(strangers)),
        **measured(model),
        "confusion": {
            name: np.bincount(answered[labels == name], minlength=count + 1).tolist()
            for name in names
        },
        "by_openness": by_openness,
        "by_score": {name: measured(model.deciding(name)) for name in SCORES},
        "separability": _layers(traced, truth, count),
    }
