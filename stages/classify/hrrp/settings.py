"""How a range-profile model is trained and pruned. `configs/hrrp/` has the presets."""

from typing import Annotated, Any, Literal

import msgspec

from ....configs import FOLDER
from ....pipeline.config import NonNegative, Section, Share, convert, merged, read_toml

PRESETS = FOLDER / "hrrp"
Count = Annotated[int, msgspec.Meta(ge=1, le=100_000)]
Width = Annotated[int, msgspec.Meta(ge=1, le=4096)]


class SearchSettings(Section, frozen=True):
    cap: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.42
    sources: Annotated[int, msgspec.Meta(ge=2, le=1000)] = 5
    cycles: Count = 3
    patience: Count = 2
    beta: Share = 0.1
    epochs: Count = 1
    profiles: Annotated[int, msgspec.Meta(ge=0)] = 1536
    tuning: Annotated[int, msgspec.Meta(ge=1, le=100)] = 2
    distil: Share = 0.7


class HrrpSettings(Section, frozen=True):
    channels: tuple[Width, Width, Width, Width] = (48, 96, 192, 384)
    activation: Literal["relu", "mish"] = "relu"
    loss: Literal["ce", "csce"] = "csce"
    paper_lambda: Share = 0.0
    epochs: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 0
    batch: Annotated[int, msgspec.Meta(ge=2, le=4096)] = 64
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.015
    weight_decay: NonNegative = 0.05
    shift_cells: NonNegative = 4.0
    noise: NonNegative = 0.2
    mixup: Share = 0.3
    separability: NonNegative = 0.0
    separability_scheme: Literal["layers", "mean"] = "layers"
    validation: Annotated[float, msgspec.Meta(ge=0.01, le=0.5)] = 0.15
    refit: bool = True
    by_aspect: bool = False
    least_confidence: Share = 0.0
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    search: SearchSettings = msgspec.field(default_factory=SearchSettings)


def load_hrrp_settings(config: str | HrrpSettings = "default", **changes: Any) -> HrrpSettings:
    table = read_toml(config, PRESETS) if isinstance(config, str) else msgspec.to_builtins(config)
    return convert(
        merged(table, changes), HrrpSettings, config if isinstance(config, str) else "options"
    )
