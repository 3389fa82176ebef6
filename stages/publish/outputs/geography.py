"""A track on the chart. A staring radar sees range and radial speed only."""

from typing import NamedTuple

from geographiclib.geodesic import Geodesic

from ...records.results import TrackReport
from ...records.stream import Stream


class Place(NamedTuple):
    """On WGS 84. `away_deg` is the true direction in which the beam passes there."""

    latitude: float
    longitude: float
    away_deg: float


def place_of(track: TrackReport, stream: Stream) -> Place:
    """Slant range is taken as ground range."""
    assert stream.site is not None
    end = Geodesic.WGS84.Direct(*stream.site, track.bearing_deg, track.range_m)  # pyright: ignore
    return Place(end["lat2"], end["lon2"], end["azi2"])
