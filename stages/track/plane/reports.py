"""The fields of a track's line that place it in the plane."""

import math

from msgspec.structs import replace

from ...records.geodesy import chart_position
from ...records.results import TrackReport
from ...records.stream import Stream
from ..reports import report_of
from ..scales import Scales
from ..track import Track
from .beams import OFF_AXIS
from .motion import Polar


def located(report: TrackReport, stream: Stream) -> TrackReport:
    """With the position that its range and bearing give. Slant range is taken as ground range."""
    range_m, bearing_deg = report.range_m, report.bearing_deg
    if range_m is None or bearing_deg is None:
        return report
    bearing = math.radians(bearing_deg)
    east_m, north_m = range_m * math.sin(bearing), range_m * math.cos(bearing)
    report = replace(report, east_m=round(east_m, 1), north_m=round(north_m, 1))
    if stream.site is None:
        return report
    latitude, longitude, _ = chart_position(stream.site, range_m, bearing_deg)
    return replace(report, latitude_deg=round(latitude, 7), longitude_deg=round(longitude, 7))


def one_beam_sd_deg(stream: Stream) -> float:
    """A target that is seen on one bearing may be anywhere in the beam."""
    return round(OFF_AXIS * stream.beam_deg, 2)


def in_one_beam(report: TrackReport, bearing_deg: float | None, stream: Stream) -> TrackReport:
    """The line of a track in a staring beam."""
    if bearing_deg is None:
        return report
    report = replace(report, bearing_deg=bearing_deg, bearing_sd_deg=one_beam_sd_deg(stream))
    return located(report, stream)


def in_a_scan(
    track: Track, polar: Polar, pulse: int, stream: Stream, scales: Scales
) -> TrackReport:
    """The line of a track that has been predicted to `polar`."""
    assert track.motion is not None
    report = replace(
        report_of(track, pulse, stream, scales),
        bearing_deg=round(polar.bearing_deg, 2) % 360,
        bearing_sd_deg=round(polar.bearing_sd_deg, 2),
    )
    if stream.cell_spacing_m is not None:
        closing_mps = min(max(polar.closing_mps, -scales.max_speed_mps), scales.max_speed_mps)
        report = replace(
            report, speed_mps=round(closing_mps, 2), range_sd_m=round(polar.range_sd_m, 1)
        )
    if track.only_bearing_deg is not None:
        report = replace(
            report,
            bearing_deg=round(track.only_bearing_deg, 2) % 360,
            bearing_sd_deg=max(round(polar.bearing_sd_deg, 2), one_beam_sd_deg(stream)),
        )
    elif track.motion.plots > 1 and report.range_m is not None:
        velocity = track.motion.velocity(pulse / stream.prf_hz)
        report = replace(
            report,
            course_deg=round(velocity.course_deg, 1) % 360,
            course_sd_deg=round(velocity.course_sd_deg, 1),
            ground_speed_mps=round(velocity.speed_mps, 2),
            ground_speed_sd_mps=round(velocity.speed_sd_mps, 2),
        )
    return located(report, stream)
