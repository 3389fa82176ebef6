"""A track as a line of the results."""

import math

from ..records.results import TrackReport
from ..records.stream import Stream
from .scales import Scales
from .track import Track

# However many plots it has, a track may be this far from the middle of its cell, RMS.
WITHIN_CELL = 0.25


def report_of(track: Track, pulse: int, stream: Stream, scales: Scales) -> TrackReport:
    spacing_m, confirmation = stream.cell_spacing_m, track.confirmation
    error_cells = math.sqrt(track.cell_variance + WITHIN_CELL**2)
    return TrackReport(
        track=track.id,
        state=track.state,
        pulse=pulse,
        time_s=stream.time_s(pulse),
        utc=stream.utc(pulse),
        cell=track.nearest_cell(scales),
        range_m=stream.range_m(track.cell),
        bearing_deg=stream.bearing_deg,
        speed_mps=spacing_m and round(track.closing_mps(scales), 2),
        doppler_hz=round(track.doppler_hz, 1),
        extent_m=spacing_m and round(track.extent * spacing_m, 1),
        age_s=round(pulse / stream.prf_hz - track.born_s, 3),
        stationary=track.is_stationary(scales),
        observed_s=track.observed_s,
        confirmed_by=confirmation and confirmation.by,
        evidence=confirmation and confirmation.evidence,
        confirmation_level=confirmation and confirmation.level,
        bird=track.bird,
        range_sd_m=spacing_m and round(spacing_m * error_cells, 1),
    )
