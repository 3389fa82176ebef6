"""Weighing what the classifiers, the motion and AIS say of one track."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ...records.results import Classification, Doubt, TrackReport
from ..archive import UNKNOWN
from .motion import motion_of

# What each one's log-probabilities count for when profiles and another sensor's images are pooled.
SENSOR_WEIGHT = 0.9
# An ISAR image comes from the same cells as the profiles, with less of the sea, so they add little.
WEIGHTS_WITH_ISAR = {"ship": 0.8, "hrrp": 0.45}
# No class is named unless it is more probable than all the others together.
LEAST_CONFIDENCE = 0.5
# The assumed chance that a match is right and that the vessel states its own type.
AIS_RIGHT = 0.95
# For each AIS type, the words in the names of the classes that it suits. The first list that
# any class meets is used. Any other type suits a class of its own name.
AIS_WORDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "cargo": (("cargo", "container", "bulk", "bulker", "freighter"),),
    "tanker": (("tanker",), ("cargo",)),
    "passenger": (("passenger", "ferry", "cruise"),),
    "high_speed": (("high speed",), ("ferry",)),
    "fishing": (("fishing", "trawler"),),
    "pleasure": (("pleasure", "yacht"), ("small boat",)),
    "sailing": (("sailing", "sailboat", "yacht"),),
}
MOORED_WORDS = ("buoy", "buoys")


class Opinion(NamedTuple):
    """One classifier's `line`, and its calibrated probability of each class from all its looks.

    It is not `familiar` if the looks are like nothing in training. `costs` are those of mistakes.
    """

    line: Classification
    classes: tuple[str, ...]
    probability: NDArray[Any]
    familiar: bool
    costs: tuple[tuple[float, ...], ...] | None = None
    is_isar: bool = False


class Weighed(NamedTuple):
    """`basis` names the evidence that it rests on."""

    label: str
    confidence: float
    basis: tuple[str, ...]
    doubt: Doubt | None = None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _named_by(classes: tuple[str, ...], words: tuple[str, ...]) -> NDArray[np.bool_]:
    names = [f" {_words(name)} " for name in classes]
    return np.array([any(f" {word} " in name for word in words) for name in names])


def _suiting(classes: tuple[str, ...], vessel_type: str) -> NDArray[np.bool_]:
    lists = AIS_WORDS.get(vessel_type, ((_words(vessel_type),),))
    found = [_named_by(classes, words) for words in lists]
    return next((each for each in found if each.any()), found[0])


def _weights(*opinions: Opinion) -> list[float]:
    if any(each.is_isar for each in opinions):
        return [WEIGHTS_WITH_ISAR[each.line.classifier] for each in opinions]
    return [SENSOR_WEIGHT] * len(opinions)


def _pooled(lead: Opinion, other: Opinion) -> NDArray[Any]:
    """The other shares out anew what the lead gives to the classes that both know."""
    theirs = dict(zip(map(_words, other.classes), other.probability, strict=True))
    names = [*map(_words, lead.classes)]
    shared = np.array([name in theirs for name in names])
    pooled = lead.probability.copy()
    if shared.sum() > 1:
        both = np.array([pooled[shared], [theirs[name] for name in names if name in theirs]])
        logits = np.array(_weights(lead, other)) @ np.log(both + 1e-30)
        pooled[shared] = pooled[shared].sum() * softmax(logits)
    return pooled


def _lead_first(opinions: list[Opinion]) -> list[Opinion]:
    """A site's own model leads a bundled one, and then one with more classes leads."""
    return sorted(
        opinions,
        key=lambda each: (
            each.line.trained_on == "simulator",
            -len(each.classes),
            each.line.classifier,
        ),
    )


def weigh(opinions: list[Opinion], report: TrackReport, is_fixed: bool) -> Weighed:
    """`opinions` has the latest of each classifier that has one."""
    vessel_type = report.vessel_type if report.vessel_type != "other" else None
    lead, *others = _lead_first([each for each in opinions if each.familiar] or opinions)
    # Images are the better test of a new kind of vessel, so their word is enough.
    is_new = not lead.familiar or any(
        each.line.classifier == "ship" and not each.familiar for each in opinions
    )
    basis = tuple(sorted(each.line.classifier for each in (lead, *others)))
    if vessel_type:
        suits = _suiting(lead.classes, vessel_type)
        if is_fixed or is_new or not suits.any():
            label = lead.classes[suits.argmax()] if suits.sum() == 1 else _words(vessel_type)
            return Weighed(label, AIS_RIGHT, ("ais",))
    if is_fixed or report.bird:
        return Weighed(UNKNOWN, 0.0, ("motion",), "fixed echo" if is_fixed else "bird")
    if is_new:
        doubters = sorted(each.line.classifier for each in opinions if not each.familiar)
        return Weighed(UNKNOWN, 0.0, tuple(doubters), "unfamiliar")
    probability = _pooled(lead, others[0]) if others else lead.probability
    if (moored := _named_by(lead.classes, MOORED_WORDS)).any():
        probability = probability * np.where(moored, motion_of(report).moored_odds, 1)
        basis += ("motion",)
    if vessel_type:
        suits = _suiting(lead.classes, vessel_type)
        wrong = (1 - AIS_RIGHT) / max(int((~suits).sum()), 1)
        probability = probability * np.where(suits, AIS_RIGHT, wrong)
        basis += ("ais",)
    probability = probability / probability.sum()
    if probability.max() < LEAST_CONFIDENCE:
        return Weighed(UNKNOWN, 0.0, basis, "ambiguous")
    chosen = np.argmin(probability @ np.array(lead.costs)) if lead.costs else probability.argmax()
    return Weighed(lead.classes[chosen], float(probability[chosen]), basis)
