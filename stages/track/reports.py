"""A track as a line of the results."""

from ..records.results import TrackReport
from ..records.stream import Stream
from .scales import Scales
from .track import Track


def report_of(track: Track, pulse: int, stream: Stream, scales: Scales) -> TrackReport:
    spacing_m, confirmation = stream.cell_spacing_m, track.confirmation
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
    )
