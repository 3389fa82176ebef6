"""A track on the chart: its place, its velocity and how well each is known."""

import math
from typing import NamedTuple

from ...records.geodesy import ChartPosition, chart_position
from ...records.results import TrackReport
from ...records.stream import Stream


class Ellipse(NamedTuple):
    """Standard deviations `along` a direction and `across` it."""

    direction_deg: float
    along: float
    across: float

    def covariance(self) -> tuple[float, float, float]:
        """The variances east and north, and the covariance of the two."""
        direction = math.radians(self.direction_deg)
        east, north = math.sin(direction), math.cos(direction)
        along, across = self.along**2, self.across**2
        return (
            along * east**2 + across * north**2,
            along * north**2 + across * east**2,
            (along - across) * east * north,
        )


def place_of(track: TrackReport, stream: Stream) -> ChartPosition:
    assert stream.site is not None and track.range_m is not None and track.bearing_deg is not None
    return chart_position(stream.site, track.range_m, track.bearing_deg)


def course_and_speed(track: TrackReport) -> tuple[float, float]:
    """Over the ground, in degrees and metres a second. One beam sees only the part along itself."""
    if track.course_deg is not None and track.ground_speed_mps is not None:
        return track.course_deg, track.ground_speed_mps
    assert track.bearing_deg is not None and track.speed_mps is not None
    return track.bearing_deg + (180 if track.speed_mps > 0 else 0), abs(track.speed_mps)


def position_error(track: TrackReport) -> Ellipse | None:
    """In metres."""
    range_m, bearing_deg = track.range_m, track.bearing_deg
    range_sd_m, bearing_sd_deg = track.range_sd_m, track.bearing_sd_deg
    if range_m is None or bearing_deg is None or range_sd_m is None or bearing_sd_deg is None:
        return None
    return Ellipse(bearing_deg, range_sd_m, range_m * math.radians(bearing_sd_deg))


def velocity_error(track: TrackReport) -> Ellipse | None:
    """In metres a second. A track that hardly moves is as likely to be off in any direction."""
    course_sd_deg, speed_sd_mps = track.course_sd_deg, track.ground_speed_sd_mps
    if course_sd_deg is None or speed_sd_mps is None:
        return None
    course_deg, speed_mps = course_and_speed(track)
    if speed_mps < speed_sd_mps:
        return Ellipse(course_deg, speed_sd_mps, speed_sd_mps)
    return Ellipse(course_deg, speed_sd_mps, speed_mps * math.tan(math.radians(course_sd_deg)))
