"""Open-set scores: each is higher for an image that is more surely of a known class."""

from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ....pipeline.wire import Arrays
from ..calibration import class_means, whitening_of
from .settings import Score

Floats = NDArray[np.float32]
SCORES: tuple[Score, ...] = get_args(Score)
# Added to each within-class variance, as a multiple of their mean.
VARIANCE_FLOOR = 1.0
LAYOUT_AXES = 128
MAX_NEIGHBOURS = 8192
WEIBULL_TAIL = 20
OPENMAX_RANKS = 3


class Described(NamedTuple):
    """The trunk's feature (n, size), its deeper layers side by side, and each branch's logits.

    `measured` has the logits by plain measures, where the model uses those.
    """

    features: Floats
    layout: Floats
    base: Floats
    meta: Floats
    measured: NDArray[Any] | None = None


def unit(rows: NDArray[Any]) -> Floats:
    rows = rows.reshape(len(rows), -1).astype(np.float32)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-12))


def layout_of(layers: list[Floats]) -> Floats:
    """Where in the image each feature lies, which the pooled feature has lost."""
    return np.hstack([unit(layer) for layer in layers[1:]])


def fused(seen: Described, meta_share: float) -> Floats:
    """The paper's decision: P = (1 - alpha) P_base + alpha P_meta."""
    base, meta = special.softmax(seen.base, 1), special.softmax(seen.meta, 1)
    return (1 - meta_share) * base + meta_share * meta


def logits_of(probability: Floats) -> NDArray[Any]:
    return np.log(probability.astype(float) + 1e-30)


def _fit_angle(features: Floats, classes: NDArray[Any]) -> Arrays:
    features = unit(features)
    centres = class_means(features, classes)
    apart = features - centres[classes]
    whitening = whitening_of(apart.T @ apart / len(apart), VARIANCE_FLOOR, 1e-9)
    middle = centres.mean(0)
    return {
        "middle": middle,
        "whitening": whitening,
        "centres": unit((centres - middle) @ whitening),
    }


def _fit_neighbours(layout: Floats) -> Arrays:
    from sklearn.utils.extmath import randomized_svd

    layout = layout[np.random.default_rng(0).permutation(len(layout))[:MAX_NEIGHBOURS]]
    mean = layout.mean(0, dtype=np.float32)
    apart = unit(layout - mean)
    axes = randomized_svd(apart, min(LAYOUT_AXES, *apart.shape), random_state=0)[2].T
    return {
        "layout_mean": mean,
        "layout_axes": axes.astype(np.float16),
        "neighbours": (apart @ axes).astype(np.float16),
    }


def _fit_openmax(logits: Floats, classes: NDArray[Any]) -> Arrays:
    """Bendale and Boult's: a Weibull tail for each class's distances from its mean logits."""
    from scipy.stats import weibull_min

    means = class_means(logits, classes)
    tails = []
    for index, mean in enumerate(means):
        distances = np.sort(np.linalg.norm(logits[classes == index] - mean, axis=1)) + 1e-6
        with np.errstate(all="ignore"):
            fitted: Any = weibull_min.fit(distances[-WEIBULL_TAIL:].astype(float), floc=0)
        tails.append((min(fitted[0], 100), fitted[2]))
    return {"mean_logits": means, "tails": np.array(tails)}


def fit_references(seen: Described, classes: NDArray[Any]) -> Arrays:
    """What the scores measure from, given known ships."""
    return (
        _fit_angle(seen.features, classes)
        | _fit_neighbours(seen.layout)
        | _fit_openmax(seen.base, classes)
    )


def _openmax(logits: Floats, arrays: Arrays) -> NDArray[Any]:
    from scipy.spatial.distance import cdist

    shape, scale = arrays["tails"].T
    distances = cdist(logits, arrays["mean_logits"])
    outlying = -np.expm1(-((distances / scale).clip(0, 100) ** shape))
    ranks = np.argsort(np.argsort(-logits))
    moved = logits * outlying * (1 - ranks / OPENMAX_RANKS).clip(0)
    return special.softmax(np.column_stack([logits - moved, moved.sum(1)]), 1)[:, :-1].max(1)


def score_of(name: Score, seen: Described, arrays: Arrays, meta_share: float) -> NDArray[Any]:
    """`angle` is the cosine to the nearest class centre, seen from the middle of the centres,
    after whitening by the spread within classes. `neighbour` is the cosine to the most alike
    training image, by layout.
    """
    match name:
        case "angle":
            white = unit((unit(seen.features) - arrays["middle"]) @ arrays["whitening"])
            return (white @ arrays["centres"].T).max(1)
        case "neighbour":
            placed = unit(seen.layout - arrays["layout_mean"]) @ arrays["layout_axes"]
            return (placed @ arrays["neighbours"].T).max(1)
        case "fusion":
            return fused(seen, meta_share).max(1)
        case "softmax":
            return special.softmax(seen.base, 1).max(1)
        case "meta":
            return special.softmax(seen.meta, 1).max(1)
        case "logit":
            return seen.base.max(1)
        case "openmax":
            return _openmax(seen.base, arrays)


def threshold_for(held_out: NDArray[Any], accept: float) -> float:
    """The score that at least a share `accept` of new known ships should reach.

    With too few held out to show that rate, it is the lowest of them.
    """
    rank = max(int((1 - accept) * (len(held_out) + 1) + 1e-9), 1)
    return float(np.sort(held_out)[min(rank, len(held_out)) - 1]) if accept < 1 else -np.inf


def thresholds_for(
    scores: NDArray[Any], classes: NDArray[Any], count: int, accept: float
) -> NDArray[np.float64]:
    """For each of `count` classes, from held-out `scores` with a row for each condition.

    It holds in the worst condition. A class has too few held out to justify a threshold above
    that of all together, so its own can only be lower.
    """

    def worst(rows: NDArray[Any]) -> float:
        return min(threshold_for(row, accept) for row in rows) if rows.size else np.inf

    return np.minimum([worst(scores[:, classes == each]) for each in range(count)], worst(scores))
