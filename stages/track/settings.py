"""How tracks are confirmed, and where none is wanted."""

from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.config import NonNegative, Section
from ...pipeline.errors import InputError
from ...pipeline.stream import Stream

Spans = tuple[tuple[NonNegative, NonNegative], ...]


class TrackSettings(Section, frozen=True):
    false_tracks_per_hour: Annotated[float, msgspec.Meta(ge=1e-4, le=1e4)] = 1.0
    max_speed_mps: Annotated[float, msgspec.Meta(ge=0, le=100)] = 25.0
    mask_m: Spans = ()
    mask_cells: Spans = ()

    def masked(self, stream: Stream) -> NDArray[np.bool_]:
        """The cells that any part of a masked span falls in."""
        spans = np.array(self.mask_cells, float).reshape(-1, 2)
        if self.mask_m:
            if stream.first_range_m is None or stream.cell_spacing_m is None:
                raise InputError(
                    "a mask in metres needs the range axis: give --first-range-m and"
                    " --cell-spacing-m, or use --mask-cells"
                )
            in_cells = (np.array(self.mask_m) - stream.first_range_m) / stream.cell_spacing_m
            spans = np.concatenate([spans, in_cells])
        cells = np.arange(stream.cells)[:, None]
        return ((cells > spans.min(1) - 0.5) & (cells < spans.max(1) + 0.5)).any(1)
