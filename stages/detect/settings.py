"""The settings that decide a detector's results."""

import msgspec

from ..ais.settings import AisSettings
from ..model.choice import ModelSettings
from ..model.settings import RetrainSettings
from ..track.settings import TrackSettings


class DetectorSettings(ModelSettings, frozen=True):
    frozen: bool = False
    retrain: RetrainSettings = msgspec.field(default_factory=RetrainSettings)
    track: TrackSettings = msgspec.field(default_factory=TrackSettings)
    ais: AisSettings = msgspec.field(default_factory=AisSettings)

    @property
    def retraining(self) -> bool:
        return self.retrain.enabled and not self.frozen
