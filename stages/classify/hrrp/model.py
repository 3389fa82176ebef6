"""A trained range-profile classifier as it is deployed, and its file.

The file is a zip of `card.json`, `network.onnx`, and `arrays.npz`, which also holds the torch
weights that pruning starts from.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ....pipeline.wire import Arrays
from ..archive import Contents, Family, read_archive, session_of, write_archive
from .aspects import ANY_ASPECT
from .profiles import CELLS, Floats, prepare
from .settings import HrrpSettings

FORMAT, VERSION = "seastare-hrrp", 1
BATCH = 256
OUTLINE_CELLS = 8
# Looks at one vessel share their errors, so they never count as more than this many.
INDEPENDENT_LOOKS = 3.0


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """`channels` are the network's own, which pruning makes fewer than the settings'.

    The network has an output for each class in each band of aspect, which starts as listed.
    """

    format: str = FORMAT
    version: int = VERSION
    classes: tuple[str, ...]
    costs: tuple[tuple[float, ...], ...]
    cells: int
    cell_spacing_m: float | None
    trained_on: Literal["simulator", "recordings"]
    channels: tuple[int, ...]
    settings: HrrpSettings
    band_starts_deg: tuple[int, ...] = (0,)
    independent_looks: float = INDEPENDENT_LOOKS

    @property
    def outputs(self) -> int:
        return len(self.classes) * len(self.band_starts_deg)


class Answers(NamedTuple):
    """`likeliest` is the network's own choice, and `probability` (n, classes) is calibrated."""

    likeliest: NDArray[np.intp]
    probability: NDArray[Any]
    strange: NDArray[np.bool_]


def outline(inputs: Floats) -> Floats:
    """A profile without its glint: where its echo lies, how its values spread, and its ripple."""
    parts = np.hstack([inputs, np.sort(inputs), np.abs(np.fft.rfft(inputs)[:, 1:]) ** 2])
    means = parts.reshape(len(inputs), -1, OUTLINE_CELLS).mean(2)
    ripple = means[:, 2 * CELLS // OUTLINE_CELLS :]
    np.log1p(ripple, out=ripple)
    return means


def strangeness(inputs: Floats, embedding: Floats, arrays: Arrays) -> NDArray[Any]:
    """(n, 2): squared Mahalanobis distances to the nearest class, by outline and by last features.

    A network can map nonsense onto a class, which the outline catches.
    """
    distances = []
    for name, points in (("outline", outline(inputs)), ("embedding", embedding)):
        apart = (points @ arrays[f"{name}_whitening"])[:, None] - arrays[f"{name}_centres"]
        distances.append(np.einsum("ncd,ncd->nc", apart, apart).min(1))
    return np.column_stack(distances)


@dataclass(frozen=True)
class Classifier:
    card: Card
    onnx: bytes
    arrays: Arrays

    @cached_property
    def _session(self) -> Any:
        return session_of(self.onnx)

    def network(self, inputs: Floats) -> list[Floats]:
        """Logits and last features, for prepared profiles."""
        return self._session.run(None, {"profiles": inputs[:, None, None]})

    def __call__(self, profiles: Floats, belief: NDArray[Any] = ANY_ASPECT) -> Answers:
        """`belief` weighs the aspects, for all the profiles alike or with a row for each."""
        beliefs = np.broadcast_to(belief, (len(profiles), len(ANY_ASPECT)))
        parts = [
            self._answer(profiles[at : at + BATCH], beliefs[at : at + BATCH])
            for at in range(0, len(profiles), BATCH)
        ]
        return (
            parts[0] if len(parts) == 1 else Answers(*map(np.concatenate, zip(*parts, strict=True)))
        )

    def decide(self, probability: NDArray[Any]) -> NDArray[np.intp]:
        """The class of least expected cost."""
        return np.argmin(probability @ np.array(self.card.costs), -1)

    def cannot_tell(self, probability: NDArray[Any]) -> NDArray[np.bool_]:
        return probability.max(-1) < self.card.settings.least_confidence

    def answered(self, answers: Answers) -> NDArray[np.intp]:
        """Each profile's class. The number after the last class stands for `unknown`."""
        is_unknown = answers.strange | self.cannot_tell(answers.probability)
        return np.where(is_unknown, len(self.card.classes), self.decide(answers.probability))

    def _answer(self, profiles: Floats, beliefs: NDArray[Any]) -> Answers:
        card, arrays = self.card, self.arrays
        inputs = prepare(np.asarray(profiles, np.float32))
        logits, embedding = self.network(inputs)
        probability = softmax(logits * arrays["sharpness"] + arrays["offsets"], 1)
        likeliest = logits.argmax(1)
        if len(card.band_starts_deg) > 1:
            # Bayes' rule swaps the training set's share of each band for the belief's.
            odds = np.add.reduceat(beliefs, card.band_starts_deg, 1) / arrays["band_shares"]
            joint = probability.reshape(len(inputs), len(card.classes), -1) * odds[:, None]
            probability = joint.sum(2) / joint.sum((1, 2))[:, None]
            likeliest = probability.argmax(1)
        is_far = (strangeness(inputs, embedding, arrays) > arrays["limits"]).any(1)
        is_flat = ~inputs.any(1)
        return Answers(likeliest, probability, np.asarray(is_far | is_flat))


def save_classifier(model: Classifier, path: Path) -> None:
    write_archive(path, Contents(model.card, model.arrays, {"network": model.onnx}))


FAMILY = Family("hrrp", "range-profile", VERSION, Card)


def load_classifier(name: str | Path) -> Classifier:
    """`simulator` names the bundled model."""
    with read_archive(name, FAMILY) as (card, arrays, networks):
        model = Classifier(card, networks["network"], arrays)
        model.decide(model(np.ones((1, 8), np.float32)).probability)
    return model
