"""Which model a run starts from, and how one is trained."""

import contextlib
from typing import Self

import msgspec
from msgspec.structs import replace

from ...pipeline.errors import InputError
from ..features.settings import WINDOW_S, FeatureSettings
from ..features.windowing import WindowSettings
from ..records.commands import Pfa
from ..records.stream import ALL_POLS, FIRST_POL, Stream
from .model import Model, load_model
from .settings import TrainingSettings


class ModelSettings(WindowSettings, frozen=True):
    pfa: Pfa = 1e-3
    model: str | None = None
    training: TrainingSettings = msgspec.field(default_factory=TrainingSettings)

    def for_stream(self, stream: Stream) -> Self:
        """The features' version, and the window unless it is set, are those of `model`."""
        settings = self
        # A host that only computes features may lack the file. The detector reports a bad one.
        with contextlib.suppress(InputError):
            if self.model:
                settings = self.for_model(load_model(self.model))
        return replace(settings, features=settings.features.at_prf(stream.prf_hz))

    def pol_for(self, pol: str | None) -> str:
        """The channels that a run takes: those of `--pol`, or else all that its model can use."""
        if pol:
            return pol
        with contextlib.suppress(InputError):
            if self.model:
                return ",".join(load_model(self.model).channels or [FIRST_POL])
        return ALL_POLS if self.features.has_bank and self.training.local_trees else FIRST_POL

    def for_model(self, model: Model) -> Self:
        """These settings, with the version of the features that `model` was trained on.

        They take its window too, if they leave that unset.
        """
        features: FeatureSettings = replace(self.features, version=model.features.version)
        is_unset = not features.window and features.window_s == WINDOW_S
        if is_unset and model.coverage.whole_band:
            features = replace(features, window_s=model.features.window / model.prf_hz)
        elif is_unset:
            features = replace(features, window=model.features.window)
        return replace(self, features=features)
