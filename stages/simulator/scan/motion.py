"""Where a target is at each moment, in range and in the plane."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..radar import Radar
from ..scenario import Target

Floats = NDArray[np.float64]


class Path(NamedTuple):
    """A value for each moment. East and north are from the radar; a positive `speed_mps` closes."""

    cell: Floats
    bearing_deg: Floats
    speed_mps: Floats
    east_m: Floats
    north_m: Floats
    course_deg: Floats
    ground_speed_mps: float


def path_of(target: Target, radar: Radar, time_s: Floats) -> Path:
    """A target with no `course_deg` moves along its bearing, which by default is the radar's."""
    bearing_deg = radar.bearing_deg if target.bearing_deg is None else target.bearing_deg
    # Places and velocities are north + j east, so that an angle is a bearing.
    outwards = np.exp(1j * np.radians(bearing_deg))
    since_s = time_s - target.start_s
    steady = np.ones_like(since_s)
    if target.course_deg is None:
        cell = target.cell - target.speed_mps * since_s / radar.cell_spacing_m
        place = (radar.first_range_m + cell * radar.cell_spacing_m) * outwards
        course_deg = (bearing_deg + 180) % 360 if target.speed_mps > 0 else bearing_deg
        return Path(
            cell,
            steady * bearing_deg,
            steady * target.speed_mps,
            place.imag,
            place.real,
            steady * course_deg,
            abs(target.speed_mps),
        )
    turned_deg = target.turn_deg_per_s * since_s
    chord_m = target.ground_speed_mps * since_s * np.sinc(turned_deg / 360)
    place = (radar.first_range_m + target.cell * radar.cell_spacing_m) * outwards
    place = place + chord_m * np.exp(1j * np.radians(target.course_deg + turned_deg / 2))
    course_deg = (target.course_deg + turned_deg) % 360
    return Path(
        (np.abs(place) - radar.first_range_m) / radar.cell_spacing_m,
        np.angle(place, deg=True) % 360,
        -target.ground_speed_mps * np.cos(np.radians(course_deg) - np.angle(place)),
        place.imag,
        place.real,
        course_deg,
        target.ground_speed_mps,
    )
