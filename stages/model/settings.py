"""How the detector is trained and thresholded."""

from typing import Annotated, Literal

import msgspec

from ...pipeline.config import NonNegative, Positive, Section

MAX_DEPTH = 8


class TrainingSettings(Section, frozen=True):
    trees: Annotated[int, msgspec.Meta(ge=1, le=2000)] = 300
    depth: Annotated[int, msgspec.Meta(ge=1, le=MAX_DEPTH)] = 5
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.1
    l2: NonNegative = 50.0
    min_child_weight: NonNegative = 20.0
    # Trees added to the simulator-trained model to fit it to a sea; 0 trains from nothing.
    local_trees: Annotated[int, msgspec.Meta(ge=0, le=500)] = 30
    # Train on only this many features, the best by UFSER; 0 keeps all.
    keep_features: Annotated[int, msgspec.Meta(ge=0)] = 0
    targets: Literal["riding", "accelerating"] = "riding"
    # Measure both controls on clutter that the trees never saw.
    held_out: bool = True
    # Clutter windows behind a simulator-trained model.
    simulated_windows: Annotated[int, msgspec.Meta(ge=2000, le=2_000_000)] = 160_000
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


class RetrainSettings(Section, frozen=True):
    enabled: bool = True
    max_age_s: Positive = 600.0
    # From a trigger to its swap, in a replay.
    delay_s: Positive = 10.0
