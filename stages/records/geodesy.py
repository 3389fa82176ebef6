"""Between a range and bearing from the radar, and a latitude and longitude on WGS 84."""

from typing import Any, NamedTuple

from geographiclib.geodesic import Geodesic

from .stream import Site

# The library attaches this after its class is made, where a type checker cannot see it.
WGS84: Any = Geodesic.WGS84  # pyright: ignore


class ChartPosition(NamedTuple):
    """`away_deg` is the true direction in which the line from the radar passes there."""

    latitude_deg: float
    longitude_deg: float
    away_deg: float


def chart_position(site: Site, range_m: float, bearing_deg: float) -> ChartPosition:
    """Slant range is taken as ground range."""
    end = WGS84.Direct(*site, bearing_deg, range_m)
    return ChartPosition(end["lat2"], end["lon2"], end["azi2"])


def range_and_bearing(site: Site, latitude_deg: float, longitude_deg: float) -> tuple[float, float]:
    """In metres, and in degrees true from -180 to 180."""
    line = WGS84.Inverse(*site, latitude_deg, longitude_deg)
    return line["s12"], line["azi1"]
