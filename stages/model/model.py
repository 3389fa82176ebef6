"""A trained detector, and its file: one JSON document."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.config import Finite
from ...pipeline.errors import InputError, describe
from ...pipeline.files import replacing
from ..features.settings import FeatureSettings
from ..records.commands import Pfa
from ..records.stream import Prf
from .forest import Forest
from .settings import MAX_DEPTH
from .tail import RATES, Tail

FORMAT, VERSION = "seastare-detector", 1
MAX_FILE_BYTES = 64 << 20
Origin = Literal["simulator", "recordings", "stream"]


@dataclass(frozen=True)
class Model:
    """Scores are log-odds under `false_alarm_cost`, the first control; `tail` is the second.

    The first `base_trees` are those that retraining builds on.
    """

    features: FeatureSettings
    prf_hz: float
    forest: Forest
    base_trees: int
    false_alarm_cost: float
    pfa: float
    tail: Tail
    origin: Origin

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(encode_model(self)).hexdigest()[:10]

    @property
    def neutral(self) -> float:
        """The score of a window that is as likely with a target as without."""
        return -math.log(self.false_alarm_cost)

    def score(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Scores for features (..., n) in the order of `features.names`."""
        if values.shape[-1] != len(self.features.names):
            raise InputError(
                f"the model takes {len(self.features.names)} features, not {values.shape[-1]}"
            )
        return self.forest(values)

    def threshold(self, pfa: float | None = None) -> float:
        return self.tail.threshold(pfa or self.pfa)

    def mismatches(self, features: FeatureSettings, prf_hz: float) -> list[str]:
        ours, theirs = (msgspec.structs.asdict(each) for each in (self.features, features))
        if not math.isclose(self.prf_hz, prf_hz, rel_tol=1e-3):
            ours["PRF"], theirs["PRF"] = f"{self.prf_hz:g} Hz", f"{prf_hz:g} Hz"
        return [
            f"{key} is {ours[key]} in the model and {theirs[key]} in this run"
            for key in ours
            if ours[key] != theirs[key]
        ]


class _Label(msgspec.Struct):
    format: str
    version: int


class _Document(_Label):
    features: FeatureSettings
    names: tuple[str, ...]
    prf_hz: Prf
    origin: Origin
    pfa: Pfa
    false_alarm_cost: Annotated[float, msgspec.Meta(gt=0)]
    tail: Tail
    base_trees: Annotated[int, msgspec.Meta(ge=0)]
    bias: Finite
    feature: list[list[Annotated[int, msgspec.Meta(ge=0, le=10_000)]]]
    split: list[list[float]]
    leaf: list[list[Finite]]


def _shortest(values: NDArray[np.float32]) -> list[list[float]]:
    """As the fewest decimals that read back to the same float32."""
    return values.astype(str).astype(float).tolist()


def encode_model(model: Model) -> bytes:
    forest = model.forest
    document = _Document(
        format=FORMAT,
        version=VERSION,
        features=model.features,
        names=model.features.names,
        prf_hz=float(model.prf_hz),
        origin=model.origin,
        pfa=model.pfa,
        false_alarm_cost=model.false_alarm_cost,
        tail=model.tail,
        base_trees=model.base_trees,
        bias=forest.bias,
        feature=forest.feature.tolist(),
        split=_shortest(forest.split),
        leaf=_shortest(forest.leaf),
    )
    return msgspec.json.encode(document)


def _forest_of(document: _Document) -> Forest:
    """Checked in full, because the scoring kernel trusts it."""
    feature = np.array(document.feature, np.int32, ndmin=2)
    split, leaf = (np.array(part, np.float32, ndmin=2) for part in (document.split, document.leaf))
    trees, leaves = leaf.shape
    if leaves not in 2 ** np.arange(1, MAX_DEPTH + 1) or not (
        feature.shape == split.shape == (trees, leaves - 1)
    ):
        raise ValueError("its trees are not complete")
    if document.names != document.features.names or feature.max() >= len(document.names):
        raise ValueError("its trees use features that its settings do not give")
    tail = document.tail
    if len(tail.scores) != len(RATES) or tail.windows <= 0 or tail.scale <= 0:
        raise ValueError("its thresholds are incomplete")
    return Forest(feature, split, leaf, document.bias)


def decode_model(data: bytes, origin: str = "model") -> Model:
    try:
        label = msgspec.json.decode(data, type=_Label)
        if (label.format, label.version) != (FORMAT, VERSION):
            raise InputError(
                f"{origin}: its format is {label.format} version {label.version},"
                f" and this release reads {FORMAT} version {VERSION}"
            )
        document = msgspec.json.decode(data, type=_Document)
        forest = _forest_of(document)
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(
            f"{origin}: not a detector model, or damaged ({error}); `seastare train` makes one"
        ) from None
    return Model(
        document.features,
        document.prf_hz,
        forest,
        document.base_trees,
        document.false_alarm_cost,
        document.pfa,
        document.tail,
        document.origin,
    )


def load_model(path: str | Path) -> Model:
    try:
        with Path(path).open("rb") as file:
            return decode_model(file.read(MAX_FILE_BYTES), str(path))
    except OSError as error:
        raise InputError(describe(error)) from None


def save_model(model: Model, path: str | Path) -> None:
    """The file is whole or absent, whenever the process dies."""
    with replacing(Path(path)) as file:
        file.write(encode_model(model))
