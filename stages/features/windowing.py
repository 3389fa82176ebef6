"""How a stream is cut into windows, and which features each gets."""

from typing import Annotated, Self

import msgspec

from ...pipeline.config import Section
from ..records.stream import Stream
from .settings import MAX_WINDOW, FeatureSettings


class WindowSettings(Section, frozen=True):
    hop: Annotated[int, msgspec.Meta(ge=16, le=MAX_WINDOW)] | None = None
    features: FeatureSettings = msgspec.field(default_factory=FeatureSettings)

    @property
    def hop_pulses(self) -> int:
        return self.hop or self.features.window // 2

    def for_stream(self, stream: Stream) -> Self:
        """These settings, with all that depends on the stream's header worked out."""
        return msgspec.structs.replace(self, features=self.features.at_prf(stream.prf_hz))
