"""A trained detector, and its file: one JSON document."""

import dataclasses
import hashlib
import math
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.config import Finite, Positive
from ...pipeline.errors import InputError, describe
from ...pipeline.files import replacing
from ...pipeline.plugins import short_name
from ..features.bands import band_of
from ..features.extractor import Features
from ..features.kernels.constants import Constants, kernel_constants
from ..features.settings import MIN_WINDOW, FeatureSettings
from ..records.commands import Pfa
from ..records.stream import Channels, Pol, Prf, Stream
from .channels.lead import CHANNEL_NAMES, channel_constants, leading
from .coverage import Coverage, difference
from .forest import Forest
from .settings import MAX_DEPTH
from .strong import is_strong, least_evidence, strong_constants
from .tail import RATES, Tail

# A file's version is that of its features.
FORMAT, VERSIONS = "seastare-detector", (1, 2)
MAX_FILE_BYTES = 64 << 20
Origin = Literal["simulator", "recordings", "stream"]


@dataclass(frozen=True)
class Model:
    """Scores are log-odds under `false_alarm_cost`, the first control; `tail` is the second.

    The first `base_trees` are those that retraining builds on. A model for several `channels`
    scores each with its first `channel_trees`, and then the one that leads with all of its trees.
    """

    features: FeatureSettings
    coverage: Coverage
    forest: Forest
    base_trees: int
    false_alarm_cost: float
    pfa: float
    tail: Tail
    origin: Origin
    channels: tuple[Pol, ...] | None = None
    channel_trees: int = 0

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(encode_model(self)).hexdigest()[:10]

    @cached_property
    def _text(self) -> bytes:
        return msgspec.json.encode(_document_of(self))

    @property
    def prf_hz(self) -> float:
        """The PRF at which `features.window` is counted."""
        return self.coverage.prf_hz

    @property
    def neutral(self) -> float:
        """The score of a window that is as likely with a target as without."""
        return -math.log(self.false_alarm_cost)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.features.names + (CHANNEL_NAMES if self.channels else ())

    @cached_property
    def _for_one_channel(self) -> "Model":
        forest = self.forest.first(self.channel_trees) if self.channels else self.forest
        return dataclasses.replace(self, forest=forest, channels=None)

    def leading(self, features: Features, window_s: float) -> Features:
        """What `score` takes, from a window's features. Those of one channel are that already."""
        if features.values.ndim == 2:
            return features
        one = self._for_one_channel
        return leading(features, lambda values: one.score(values) - self.neutral, window_s)

    def score(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Scores for features (..., n) in the order of `names`."""
        if values.shape[-1] != len(self.names):
            raise InputError(f"the model takes {len(self.names)} features, not {values.shape[-1]}")
        scores = self.forest(values)
        if not self.features.has_bank:
            return scores
        return np.maximum(scores, least_evidence(values, self.features) + self.neutral)

    def is_strong(self, values: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Which windows hold a strong, lasting echo. They score high, and are never clutter."""
        return is_strong(values, self.features)

    def threshold(self, pfa: float | None = None) -> float:
        return self.tail.threshold(pfa or self.pfa)

    def mismatches(self, features: FeatureSettings, stream: Stream) -> list[str]:
        """Why this model cannot score those features of that stream; nothing if it can."""
        ours, theirs = (msgspec.structs.asdict(each) for each in (self.features, features))
        window = features.at_prf(stream.prf_hz).window
        return (
            self.coverage.mismatches(self.features.window, window, stream)
            + [
                difference(key, ours[key], theirs[key])
                for key in ours
                if ours[key] != theirs[key] and key not in ("window", "window_s", "plugins")
            ]
            + plugin_mismatches(self.features.plugins, features.plugins)
            + _channel_mismatches(self.channels, stream.channels)
        )


def _channel_mismatches(needed: tuple[Pol, ...] | None, given: tuple[Pol, ...] | None) -> list[str]:
    if set(needed or ()) == set(given or ()):
        return []
    ours, theirs = (",".join(each) if each else "one channel" for each in (needed, given))
    return [f"it is for {ours}, and the run has {theirs} (see --pol)"]


def plugin_mismatches(needed: tuple[str, ...], given: tuple[str, ...]) -> list[str]:
    """A model only names its plug-ins. The user must name them too, for them to be imported."""
    if list(map(short_name, needed)) == list(map(short_name, given)):
        return []
    if not needed:
        return [f"it was trained without --feature {given[0]}"]
    options = " ".join(f"--feature {shlex.quote(name)}" for name in needed)
    return [f"it needs exactly these plug-ins, which you must name if you trust them: {options}"]


class _Label(msgspec.Struct):
    format: str
    version: int


class _Features(msgspec.Struct, forbid_unknown_fields=True):
    """`FeatureSettings`, as far as a file holds them."""

    window: Annotated[int, msgspec.Meta(ge=MIN_WINDOW)]
    slice_step: int
    frequencies: int
    points: int
    chirps: bool
    references: int
    guard_m: float
    censor: bool


class _Document(_Label, omit_defaults=True):
    features: _Features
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
    # From version 2:
    rf_ghz: Positive | None = None
    whole_band: bool = False
    constants: Constants | None = None
    plugins: tuple[Annotated[str, msgspec.Meta(pattern=r"^[\w.:<> -]{1,200}\Z")], ...] = ()
    channels: Channels | None = None
    channel_trees: Annotated[int, msgspec.Meta(ge=0)] = 0


def _constants(rf_ghz: float, channels: tuple[Pol, ...] | None) -> Constants:
    """All that a score depends on, besides the trees and the settings."""
    constants = kernel_constants() | strong_constants() | {"usual_ghz": band_of(rf_ghz).usual_ghz}
    return constants | (channel_constants() if channels else {})


def _shortest(values: NDArray[np.float32]) -> list[list[float]]:
    """As the fewest decimals that read back to the same float32."""
    return values.astype(str).astype(float).tolist()


def encode_model(model: Model) -> bytes:
    return model._text


def _document_of(model: Model) -> _Document:
    forest, rf_ghz = model.forest, model.coverage.rf_ghz
    return _Document(
        format=FORMAT,
        version=model.features.version,
        features=msgspec.convert(model.features, _Features, from_attributes=True),
        names=model.names,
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
        rf_ghz=rf_ghz,
        whole_band=model.coverage.whole_band,
        constants=_constants(rf_ghz, model.channels) if rf_ghz else None,
        plugins=model.features.plugins,
        channels=model.channels,
        channel_trees=model.channel_trees,
    )


def _features_of(document: _Document) -> FeatureSettings:
    if (document.rf_ghz is None) != (document.version == 1):
        raise ValueError("its carrier is missing or out of place")
    if document.rf_ghz:
        ours, theirs = _constants(document.rf_ghz, document.channels), document.constants or {}
        if changed := sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key)):
            raise ValueError(f"it was trained with another {changed[0]}")
    settings = msgspec.structs.asdict(document.features) | {"version": document.version}
    settings["plugins"] = document.plugins
    return msgspec.convert(settings, FeatureSettings)


def _forest_of(document: _Document, features: FeatureSettings) -> Forest:
    """Checked in full, because the scoring kernel trusts it."""
    feature = np.array(document.feature, np.int32, ndmin=2)
    split, leaf = (np.array(part, np.float32, ndmin=2) for part in (document.split, document.leaf))
    trees, leaves = leaf.shape
    if leaves not in 2 ** np.arange(1, MAX_DEPTH + 1) or not (
        feature.shape == split.shape == (trees, leaves - 1)
    ):
        raise ValueError("its trees are not complete")
    names = features.names + (CHANNEL_NAMES if document.channels else ())
    if feature[: document.channel_trees].max(initial=0) >= len(features.names):
        raise ValueError("its trees for one channel use the features of several")
    if document.names != names or feature.max() >= len(document.names):
        raise ValueError("its trees use features that its settings do not give")
    tail = document.tail
    if len(tail.scores) != len(RATES) or tail.windows <= 0 or tail.scale <= 0:
        raise ValueError("its thresholds are incomplete")
    return Forest(feature, split, leaf, document.bias)


def decode_model(data: bytes, origin: str = "model") -> Model:
    try:
        label = msgspec.json.decode(data, type=_Label)
        if label.format != FORMAT or label.version not in VERSIONS:
            raise InputError(
                f"{origin}: its format is {label.format} version {label.version},"
                f" and this release reads {FORMAT} up to version {max(VERSIONS)}"
            )
        document = msgspec.json.decode(data, type=_Document)
        features = _features_of(document)
        forest = _forest_of(document, features)
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(
            f"{origin}: not a detector model, or damaged ({error}); `seastare train` makes one"
        ) from None
    return Model(
        features,
        Coverage(document.prf_hz, document.rf_ghz, document.whole_band),
        forest,
        document.base_trees,
        document.false_alarm_cost,
        document.pfa,
        document.tail,
        document.origin,
        document.channels,
        document.channel_trees,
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
