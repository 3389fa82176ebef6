"""How tracks are confirmed, and where none is wanted."""

from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.config import Section
from ...pipeline.errors import InputError
from ..records.areas import Areas
from ..records.commands import Spans
from ..records.stream import Stream
from .areas.cells import covered
from .areas.standing import chart_of, check_amount, check_placed

# The shares of the allowed false tracks for which the two sums' levels are set. Each is meant to
# give half, but beyond what can be counted the fast sum's tail is heavier than its fit.
FAST_SHARE, SLOW_SHARE = 0.125, 0.5


def spans_in_cells(metres: Spans, cells: Spans, stream: Stream, kind: str) -> NDArray[np.float64]:
    """As (n, 2), the nearer end first. `kind` is "mask" or "zone"."""
    spans = np.array(cells, float).reshape(-1, 2)
    if metres:
        if stream.first_range_m is None or stream.cell_spacing_m is None:
            raise InputError(
                f"a {kind} in metres needs the range axis: give --first-range-m and"
                f" --cell-spacing-m, or use --{kind}-cells"
            )
        spans = np.concatenate(
            [spans, (np.array(metres) - stream.first_range_m) / stream.cell_spacing_m]
        )
    return np.sort(spans, 1)


def in_swath(spans: NDArray[np.float64], cells: int) -> NDArray[np.bool_]:
    return (spans[:, 1] >= -0.5) & (spans[:, 0] <= cells - 0.5)


class TrackSettings(Section, frozen=True):
    false_tracks_per_hour: Annotated[float, msgspec.Meta(ge=1e-4, le=1e4)] = 1.0
    max_speed_mps: Annotated[float, msgspec.Meta(ge=0, le=100)] = 25.0
    mask_m: Spans = ()
    mask_cells: Spans = ()
    zone_m: Spans = ()
    zone_cells: Spans = ()
    mask_areas: Areas = ()
    zone_areas: Areas = ()
    alarm_on_birds: bool = False

    def __post_init__(self) -> None:
        check_amount("masks", self.mask_areas)
        check_amount("zones", self.zone_areas)

    def check(self, stream: Stream) -> None:
        """Refuse a span that cannot be placed, and a zone that could never raise an alarm."""
        check_placed("masks", self.mask_areas, stream)
        check_placed("zones", self.zone_areas, stream)
        spans_in_cells(self.mask_m, self.mask_cells, stream, "mask")
        zones = spans_in_cells(self.zone_m, self.zone_cells, stream, "zone")
        if not in_swath(zones, stream.cells).all():
            near, far = stream.range_m(0), stream.range_m(stream.cells - 1)
            extent = "" if far is None else f", or {near:g}-{far:g} m"
            raise InputError(f"a guard zone lies outside the cells 0-{stream.cells - 1}{extent}")


def masked_cells(
    settings: TrackSettings, stream: Stream, bearings_deg: NDArray[np.float32] | None = None
) -> NDArray[np.bool_]:
    """(cells,) on the stream's own bearing, or else (windows, cells) on each of `bearings_deg`."""
    spans = spans_in_cells(settings.mask_m, settings.mask_cells, stream, "mask")
    bearings = np.nan_to_num(stream.bearing_deg or 0.0 if bearings_deg is None else bearings_deg)
    masked = np.tile(covered(spans, stream.cells), (*np.shape(bearings), 1))
    if chart := chart_of(settings.mask_areas, (), stream):
        for window, bearing_deg in np.ndenumerate(bearings):
            masked[window] |= chart.masked_at(float(bearing_deg))
    return masked
