"""A trained ship classifier as it is deployed, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import special

from ....pipeline.config import convert
from ....pipeline.wire import Arrays
from ..archive import UNKNOWN, Contents, Family, read_archive, session_of, write_archive
from .aspects import aspect_odds
from .images import Origin, Pixels, Shape, prepare
from .measures.chip import amplitudes_of
from .measures.head import MeasuredHead, pooled
from .scores import Described, Floats, fused, layout_of, logits_of, score_of, thresholds_for
from .settings import Score, ShipSettings

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT, VERSION = "seastare-ship", 1


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """`architecture` is the backbone's configuration in `transformers`."""

    format: str = FORMAT
    version: int = VERSION
    classes: tuple[str, ...]
    origin: Origin
    shape: Shape
    architecture: dict[str, Any]
    settings: ShipSettings

    @property
    def trained_on(self) -> Literal["simulator", "recordings"]:
        return "simulator" if self.origin.simulated else "recordings"


class Traced(NamedTuple):
    """The trunk's outputs. `crops` (n, 2, 3) are the spatial transformer's matrices.

    `measured` has the logits by plain measures, where the model uses those.
    """

    features: Floats
    crops: Floats
    layers: list[Floats]
    measured: NDArray[Any] | None = None


class Identification(NamedTuple):
    """`label` is `likeliest`, or `unknown`."""

    label: str
    confidence: float
    likeliest: str


def trace(session: Any, images: Iterable[Pixels]) -> Traced:
    outputs = (session.run(None, {"input": each[None].astype(np.float32)}) for each in images)
    features, crops, *layers = map(np.concatenate, zip(*outputs, strict=True))
    return Traced(features, crops, layers)


@dataclass(frozen=True)
class ShipModel:
    """`arrays` has the scores' references, and each one's values on held-out known ships."""

    card: Card
    arrays: Arrays
    networks: dict[str, bytes]
    threads: int = 1

    @cached_property
    def sessions(self) -> dict[str, "InferenceSession"]:
        return {name: session_of(onnx, self.threads) for name, onnx in self.networks.items()}

    @cached_property
    def _references(self) -> Arrays:
        return {name: each.astype(np.float32) for name, each in self.arrays.items()}

    def deciding(self, score: Score | None = None, accept: float | None = None) -> "ShipModel":
        """The same model, with another score or acceptance rate."""
        changes = {"score": score, "accept": accept}
        table = msgspec.to_builtins(self.card.settings)
        table |= {name: value for name, value in changes.items() if value is not None}
        settings = convert(table, ShipSettings, "options")
        return replace(self, card=msgspec.structs.replace(self.card, settings=settings))

    def prepared(self, image: NDArray[Any]) -> Pixels:
        return prepare(image, self.card.shape, self.card.settings.gamma)

    def trace(self, images: Iterable[NDArray[Any]]) -> Traced:
        """For `checked` images, of any size."""
        head = MeasuredHead.stored_in(self.arrays)
        measured = []

        def prepared(image: NDArray[Any]) -> Pixels:
            if head:
                measured.append(head.logits(amplitudes_of(image, self.card.origin.kind == "isar")))
            return self.prepared(image)

        traced = trace(self.sessions["trunk"], map(prepared, images))
        return traced._replace(measured=np.array(measured)) if head else traced

    def describe(self, traced: Traced) -> Described:
        base, meta = map(np.asarray, self.sessions["heads"].run(None, {"input": traced.features}))
        return Described(traced.features, layout_of(traced.layers), base, meta, traced.measured)

    def score(self, seen: Described) -> NDArray[Any]:
        settings = self.card.settings
        return score_of(settings.score, seen, self._references, settings.meta_share)

    def probability(self, seen: Described, belief: NDArray[Any] | None = None) -> Floats:
        """(n, classes), given that the ship is known. One branch's score goes with that branch.

        `belief` weighs the aspects, for a model that has learnt them.
        """
        settings = self.card.settings
        alone = {"softmax": 0, "logit": 0, "openmax": 0, "meta": 1}
        network = logits_of(fused(seen, alone.get(settings.score, settings.meta_share)))
        logits = network * self.arrays.get("sharpness", 1)
        if seen.measured is not None:
            logits = pooled(logits, seen.measured, float(self.arrays["network_share"]))
        if belief is not None and "aspect/weights" in self.arrays:
            logits = logits + np.log(aspect_odds(seen.features, belief, self.arrays))
        return special.softmax(logits, 1)

    @cached_property
    def thresholds(self) -> NDArray[np.float64]:
        """The score that a ship must reach, by its likeliest class."""
        settings = self.card.settings
        scores = self.arrays.get(f"shifted/{settings.score}", self._held_out[None])
        classes = self.arrays.get("held_out/class", np.full(len(self._held_out), -1))
        return thresholds_for(scores, classes, len(self.card.classes), settings.accept)

    @property
    def _held_out(self) -> NDArray[Any]:
        return self.arrays[f"held_out/{self.card.settings.score}"]

    def identify(self, probability: Floats, score: float) -> Identification:
        """The confidence rises with the score, and is a half at the threshold."""
        held = self._held_out
        likeliest = self.card.classes[int(probability.argmax())]
        threshold = float(self.thresholds[probability.argmax()])
        half = threshold if np.isfinite(threshold) else float(held.min())
        confidence = special.expit((score - half) / max(float(held.std()), 1e-2))
        return Identification(
            likeliest if score >= threshold else UNKNOWN, float(confidence), likeliest
        )

    def look(self, image: NDArray[Any], belief: NDArray[Any] | None = None) -> tuple[Floats, float]:
        """One `checked` image's class probabilities and score."""
        seen = self.describe(self.trace([image]))
        return self.probability(seen, belief)[0], float(self.score(seen)[0])

    def __call__(self, image: NDArray[Any]) -> Identification:
        return self.identify(*self.look(image))


def save_ship_model(model: ShipModel, path: Path) -> None:
    write_archive(path, Contents(model.card, model.arrays, model.networks))


FAMILY = Family("ship", "ship", VERSION, Card, ("memory", "distance_scaling"))


def load_ship_model(name: str | Path, threads: int = 1) -> ShipModel:
    """`simulator` names the bundled model."""
    with read_archive(name, FAMILY) as contents:
        model = ShipModel(*contents, threads)
        model(np.eye(8, dtype=np.uint8))
    return model
