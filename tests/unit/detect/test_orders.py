"""Each order changes one thing, once, and says what."""

import argparse

import pytest
from seastare.pipeline.errors import InputError
from seastare.stages.detect.orders import Orders, StandingOrders
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.records.commands import (
    AddMask,
    AddZone,
    AlreadyDone,
    RemoveMask,
    RemoveZone,
    SetMasks,
    SetPfa,
    SetZones,
)
from seastare.stages.records.feature_words import FEATURE_WORDS
from seastare.stages.records.stream import Stream
from seastare.stages.track.spans import Ranges
from seastare.stages.track.track import Track
from seastare.stages.track.zones import Guard
from seastare.tools.monitor.prompt import parse_order
from seastare.tools.option_types import span_option

STREAM = Stream(32, 1000, first_range_m=2574, cell_spacing_m=14.98962)


def standing(stream=STREAM):
    return StandingOrders(Orders(1e-3, Ranges(), Ranges(cells=((6, 10),))), stream)


def give(orders, command):
    orders.check(command)
    return orders.obey(command)


def buoy(cell):
    return Track(1, 0.0, cell, 0.0, 1.0, 0.0, 1.0, state="confirmed")


def test_an_order_adds_or_removes_one_span_and_names_it():
    orders = standing()
    assert give(orders, AddZone((2900, 2850))) == "guard zone 2850-2900 m added"
    assert give(orders, AddZone(cells=(28, 30))) == "guard zone 2994-3024 m added"
    with pytest.raises(AlreadyDone, match="there already"):
        give(orders, AddZone((2664, 2724)))
    assert give(orders, RemoveZone((2850, 2900))) == "guard zone 2850-2900 m removed"
    with pytest.raises(InputError, match="In force: 2664-2724 m, 2994-3024 m"):
        give(orders, RemoveZone((2850, 2900)))
    assert orders.zones == [(6, 10), (28, 30)]
    assert give(orders, SetZones(zone_cells=((6, 10), (1, 2)))) == (
        "guard zones: 2 (guard zone 2589-2604 m added; guard zone 2994-3024 m removed)"
    )
    assert give(orders, SetPfa(1e-4)) == "Pfa set to 0.0001, from 0.001"


def test_a_mask_over_a_zone_is_a_standing_warning():
    orders = standing()
    assert "Warning" not in give(orders, AddMask(cells=(11, 12)))
    assert "masked part of guard zone 2664-2724 m" in give(orders, AddMask((0, 2670)))
    assert "zones_masked" in orders.warnings
    give(orders, RemoveMask(cells=orders.masks[-1]))
    assert not orders.warnings and orders.masks == [(11, 12)]


def test_a_mask_outside_the_swath_is_refused_but_a_journals_is_obeyed():
    orders, outside = standing(), SetMasks(((25_000, 26_000),))
    for command in (outside, AddMask((25_000, 26_000))):
        with pytest.raises(InputError, match="lies outside the cells 0-31, or 2574-3039 m"):
            give(orders, command)
    orders.obey(outside)
    assert "masks_outside" in orders.warnings
    give(orders, RemoveMask(cells=orders.masks_outside[0]))
    assert not orders.warnings
    with pytest.raises(InputError, match="no range axis"):
        give(standing(Stream(32, 1000)), AddMask((1, 2)))


def test_a_mask_that_leaves_part_of_an_echo_gives_a_hint():
    orders = standing()
    give(orders, AddMask(cells=(20, 20)))
    assert "to end it, mask 2844-2904 m" in orders.hint([buoy(20.0)], 2)
    give(orders, AddMask((2844, 2904)))
    assert not orders.hint([buoy(20.0)], 2)


def test_an_acknowledged_alarm_stays_so_when_its_zone_is_given_again():
    guard, tracks = Guard(), [buoy(8.0)]
    assert len(guard.check(tracks, [(6, 10), (6, 10)], STREAM, 0)) == 1
    guard.acknowledge((1,))
    assert not guard.check(tracks, [(6.00002, 9.99999), (20, 22)], STREAM, 1)
    with pytest.raises(AlreadyDone):
        guard.acknowledge((1,))
    with pytest.raises(InputError, match="no such alarm"):
        guard.acknowledge((2,))


def test_spans_may_be_typed_as_the_console_prints_them():
    assert span_option("3,400-3,560") == span_option("3400,3560") == (3400, 3560)
    assert parse_order("add-zone 3,400-3,560") == {"command": "add_zone", "range_m": (3400, 3560)}
    with pytest.raises(argparse.ArgumentTypeError, match="one range or two"):
        span_option("3,400")


def test_every_feature_has_words_of_its_own():
    words = [FEATURE_WORDS[name] for name in FeatureSettings().names]
    assert len(set(words)) == len(words) and not any("_" in each for each in words)
