"""Masks and zones stay with the water that they were set on."""

import numpy as np
from msgspec.structs import replace
from seastare.stages.detect.orders import Orders, Ranges, StandingOrders
from seastare.stages.records.stream import Stream

EAST = Stream(100, 1000, 9.4, 1000, 15, 90)


def standing():
    return StandingOrders(Orders(1e-3, Ranges(cells=((10, 12),)), Ranges(((2000, 2100),))), EAST)


def test_they_wait_for_their_bearing():
    orders = standing()
    before = orders.masks, orders.zones
    orders.move_to(replace(EAST, bearing_deg=200))
    assert not (orders.masks or orders.zones) and list(orders.warnings) == ["zones_elsewhere"]
    orders.move_to(replace(EAST, bearing_deg=90.1, rf_ghz=9.3))
    assert (orders.masks, orders.zones) == before and not orders.warnings


def test_they_keep_their_ranges_on_another_axis():
    orders = standing()
    orders.move_to(replace(EAST, first_range_m=1100, cell_spacing_m=5))
    assert np.flatnonzero(orders.masked).tolist() == list(range(9, 18))  # 1,145 to 1,185 m
    assert not orders.zones and list(orders.warnings) == ["zones_outside"]
    orders.move_to(EAST)
    assert np.flatnonzero(orders.masked).tolist() == [10, 11, 12] and len(orders.zones) == 1
