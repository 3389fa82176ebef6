"""The state of the sea at one time, on one bearing."""

import math

from msgspec.structs import astuple, replace

from ..scenario import Scenario, Sea

# The speeds of the sea's scatter, which all move with the wind.
_DOWNWIND = ("doppler_mps", "spike_mps", "whitecap_mps", "burst_mps")


def sea_at(scenario: Scenario, time_s: float, bearing_deg: float) -> Sea:
    """Between two bearings that have seas of their own, one blends into the other."""
    bearings = {sea.bearing_deg for sea in scenario.sea}
    left_deg = min(bearings, key=lambda each: (bearing_deg - each) % 360)
    right_deg = min(bearings, key=lambda each: (each - bearing_deg) % 360)
    sea = _at_time(scenario, time_s, left_deg)
    if apart_deg := (right_deg - left_deg) % 360:
        share = (bearing_deg - left_deg) % 360 / apart_deg
        sea = _blend(sea, _at_time(scenario, time_s, right_deg), share)
    if scenario.wind_from_deg is None:
        return sea
    upwind = math.cos(math.radians(bearing_deg - scenario.wind_from_deg))
    speeds = {name: upwind * getattr(sea, name) for name in _DOWNWIND}
    return replace(sea, cnr_db=sea.cnr_db + scenario.downwind_db * (1 - upwind) / 2, **speeds)


def _at_time(scenario: Scenario, time_s: float, bearing_deg: float) -> Sea:
    sea, *others = (each for each in scenario.sea if each.bearing_deg == bearing_deg)
    for later in others:
        if time_s >= later.start_s + later.ramp_s:
            sea = later
        elif time_s > later.start_s:
            sea = _blend(sea, later, (time_s - later.start_s) / later.ramp_s)
    return sea


def _blend(one: Sea, other: Sea, share: float) -> Sea:
    pairs = zip(astuple(one), astuple(other), strict=True)
    return Sea(*(old + share * (new - old) for old, new in pairs))
