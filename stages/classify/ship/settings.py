"""How a ship model is built and trained. `configs/ship/` has the presets."""

from typing import Annotated, Any, Literal

import msgspec

from ....configs import FOLDER
from ....pipeline.config import (
    NonNegative,
    Section,
    Share,
    convert,
    merged,
    preset_names,
    read_toml,
)
from ....pipeline.errors import InputError

PRESETS = FOLDER / "ship"
Kind = Literal["camera", "sar", "isar"]
View = Literal["side", "overhead", "fixed", "range-doppler"]
Score = Literal["angle", "neighbour", "fusion", "softmax", "logit", "openmax", "meta"]
Epochs = Annotated[int, msgspec.Meta(ge=0, le=100_000)]
Rate = Annotated[float, msgspec.Meta(gt=0, le=1)]


class ShipSettings(Section, frozen=True):
    """`configs/ship/camera.toml` explains each."""

    view: View = "side"
    side: Annotated[int, msgspec.Meta(ge=32, le=1024)] = 186
    gamma: Annotated[float, msgspec.Meta(ge=0.1, le=4)] = 1.0
    backbone: str = "facebook/dinov2-small"
    width: Annotated[int, msgspec.Meta(ge=4, le=128)] = 32
    frozen: bool = True
    transformer: bool = False
    multiscale: bool = False
    centre_loss: NonNegative = 0.01
    margin_loss: NonNegative = 0.1
    meta_share: Share = 0.3
    separability: NonNegative = 0.0
    separability_scheme: Literal["layers", "mean"] = "layers"
    epochs: Epochs = 0
    meta_epochs: Epochs = 0
    batch: Annotated[int, msgspec.Meta(ge=4, le=4096)] = 32
    learning_rate: Rate = 1e-3
    step_epochs: Epochs = 0
    weight_decay: NonNegative = 0.05
    smoothing: Share = 0.1
    shift: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.06
    turn_deg: Annotated[float, msgspec.Meta(ge=0, le=180)] = 5.0
    zoom: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    splice: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.0
    measures: bool = False
    score: Score = "angle"
    shifted: bool = False
    accept: Rate = 0.95
    folds: Annotated[int, msgspec.Meta(ge=2, le=50)] = 5
    int8: bool = True
    seed: Annotated[int, msgspec.Meta(ge=0, le=1 << 62)] = 0

    def __post_init__(self) -> None:
        if self.frozen and (self.transformer or self.multiscale or self.separability):
            raise ValueError("transformer, multiscale and separability need frozen = false")
        if self.frozen and self.backbone == "none":
            raise ValueError('backbone = "none" has no weights to keep, so it needs frozen = false')


def load_ship_settings(config: str = "camera", **changes: Any) -> ShipSettings:
    """A file may start from a preset, with `preset = "sar"`."""
    table = read_toml(config, PRESETS)
    while (start := table.pop("preset", None)) is not None:
        if start not in (names := preset_names(PRESETS)):
            raise InputError(f"{config}: `preset` is one of {', '.join(names)}, not {start!r}")
        table = read_toml(start, PRESETS) | table
    convert(table, ShipSettings, config)
    return convert(merged(table, changes), ShipSettings, "options")
