"""Which model a run starts from, and how one is trained."""

import msgspec

from ..features.windowing import WindowSettings
from ..records.commands import Pfa
from .settings import TrainingSettings


class ModelSettings(WindowSettings, frozen=True):
    pfa: Pfa = 1e-3
    model: str | None = None
    training: TrainingSettings = msgspec.field(default_factory=TrainingSettings)
