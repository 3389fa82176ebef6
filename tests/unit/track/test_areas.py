"""Masks and guard zones that are sectors or GeoJSON polygons."""

import argparse
import json

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from scans import SITE, corner
from seastare.pipeline.errors import InputError
from seastare.stages.assembly.settings import load_settings
from seastare.stages.detect.orders import Orders, StandingOrders
from seastare.stages.records.areas import MAX_CORNERS, Area
from seastare.stages.records.commands import AlreadyDone, Command
from seastare.stages.records.results import TrackReport
from seastare.stages.records.stream import Stream
from seastare.stages.track.areas.geojson import areas_in
from seastare.stages.track.areas.shapes import direction, in_plane
from seastare.stages.track.settings import masked_cells
from seastare.stages.track.spans import Ranges
from seastare.stages.track.zones import Guard
from seastare.tools import api
from seastare.tools.monitor.prompt import parse_order
from seastare.tools.option_types import sector_option

STREAM = Stream(100, 1000, 9.4, 1000, 20, 0, SITE)


def box(west, south, east, north, site=SITE):
    corners = (west, south), (east, south), (east, north), (west, north), (west, south)
    return [corner(*each, site) for each in corners]


# North of the radar, from 1,405 to 2,395 m, with a hole from 1,805 to 1,995 m.
ISLAND = {
    "type": "Polygon",
    "coordinates": [box(-300, 1405, 300, 2395), box(-100, 1805, 100, 1995)],
}


def polygon(ring):
    return {"type": "Polygon", "coordinates": [ring]}


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties or None}


def read(document, kind="masks"):
    return tuple(areas_in(json.dumps(document).encode(), "island.geojson", kind))


def standing(masks=(), zones=(), stream=STREAM):
    return StandingOrders(Orders(1e-3, Ranges(), Ranges(), masks, zones), stream)


def masked(orders, bearing_deg):
    orders.point(bearing_deg, 0.0)
    return np.flatnonzero(orders.masked).tolist()


def give(orders, line):
    command = msgspec.convert(parse_order(line), Command)
    orders.check(command)
    return orders.obey(command)


def report(range_m, bearing_deg, track=1, **more):
    plain = TrackReport(track, "confirmed", 0, 0, None, 0, range_m, bearing_deg, 0, 0, 20, 9, False)
    return replace(plain, **more)


def alarms(guard, orders, *reports):
    chart, has_ais = orders.areas.chart, orders.has_ais
    raised = [guard.check_areas(each, chart, has_ais, STREAM) for each in reports]
    return [event.reason for events in raised for event in events]


def test_the_plane_agrees_with_the_geodesic_anywhere():
    rng = np.random.default_rng(0)
    for site in zip(rng.uniform(-80, 80, 20), rng.uniform(-180, 180, 20), strict=True):
        place = rng.uniform(0, 50_000) * direction(rng.uniform(0, 360))
        assert in_plane(np.array([corner(*place, site)]), site)[0] == pytest.approx(place, abs=1)


def test_a_sector_runs_clockwise_and_may_cross_north():
    orders = standing((sector_option("350-20@1,200-1,260"), sector_option("90-180")))
    for bearing_deg in (350, 359.9, 0, 360, 20):
        assert masked(orders, bearing_deg) == [10, 11, 12, 13]
    assert masked(orders, 135) == list(range(100))
    assert not (masked(orders, 349) or masked(orders, 22) or masked(orders, 270))
    assert masked(standing((sector_option("0-360@1200"),)), 123) == [10]
    for text in ("10-400", "10-20-30", "north", "10-20@"):
        with pytest.raises(argparse.ArgumentTypeError):
            sector_option(text)


def test_an_evaluation_leaves_out_each_windows_own_masked_cells():
    track = load_settings(track={"mask_areas": [{"bearing_deg": [350, 20]}]}).track
    assert masked_cells(track, STREAM).all()
    assert masked_cells(track, STREAM, np.array([10, 90], "f4")).sum(1).tolist() == [100, 0]


def test_a_polygon_masks_each_bearing_where_it_lies_but_not_its_hole():
    orders = standing(read(ISLAND))
    assert masked(orders, 0) == [*range(20, 41), *range(50, 71)]
    assert masked(orders, 354) == list(range(21, 72))
    assert not masked(orders, 20) and not masked(orders, 180)


def test_every_way_to_save_a_polygon_gives_the_same_mask():
    rings = ISLAND["coordinates"]
    point = feature({"type": "Point", "coordinates": SITE[::-1]})
    forms = [
        feature(ISLAND),
        {"type": "FeatureCollection", "features": [point, feature(ISLAND, name=7), feature(None)]},
        {"type": "MultiPolygon", "coordinates": [rings, rings], "bbox": [0, 0, 1, 1]},
        {"type": "GeometryCollection", "geometries": [ISLAND]},
        ISLAND | {"coordinates": [ring[:0:-1] for ring in rings]},
        ISLAND | {"coordinates": [[[x + 360, y, 0] for x, y in ring] for ring in rings]},
    ]
    saved = [json.dumps(form).encode() for form in forms]
    saved += [json.dumps(ISLAND, indent=2).encode(code) for code in ("utf-8-sig", "utf-16")]
    expected = masked(standing(read(ISLAND)), 1)
    for data in saved:
        assert masked(standing(tuple(areas_in(data, "land", "masks"))), 1) == expected


def test_a_polygon_may_be_cut_at_the_antimeridian():
    west = [[179.99, -16.99], [180, -16.99], [180, -16.98], [179.99, -16.98]]
    east = [[-180, -16.99], [-179.99, -16.99], [-179.99, -16.98], [-180, -16.98]]
    land = read({"type": "MultiPolygon", "coordinates": [[west], [east]]})
    orders = standing(land, stream=replace(STREAM, site=(-17.0, 180.0)))
    assert masked(orders, 10) == masked(orders, 350) != []


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"type": "Topology"}, "not valid GeoJSON"),
        ({"type": "Point", "coordinates": [1, 2]}, "holds no polygon"),
        ({"type": "LineString", "coordinates": [[1, 2], [3, 4]]}, "encloses nothing"),
        (polygon([[1, 2], [3, 4], [1, 2]]), "three corners"),
        (polygon([[35, 139], [36, 139], [36, 140]]), "longitude first"),
        (polygon([[4e5, 5e6], [5e5, 5e6], [5e5, 6e6]]), "WGS 84"),
        (polygon([[n / 1e3, n % 2] for n in range(MAX_CORNERS)]), "limit"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(document, words):
    with pytest.raises(InputError, match=f"island.geojson.*{words}"):
        read(document)


def test_a_polygon_that_cannot_be_placed_says_why(tmp_path):
    swapped = ISLAND | {"coordinates": [[each[::-1] for each in ISLAND["coordinates"][0]]]}
    beyond = ISLAND | {"coordinates": [box(0, 9000, 100, 9100)]}
    (tmp_path / "site.toml").write_text('[track]\nmask_areas = [{ geojson = "a.json" }]\n')
    for document, stream, words in (
        (ISLAND, replace(STREAM, site=None), "needs the radar's site"),
        (ISLAND, replace(STREAM, bearing_deg=None), "needs the beam's bearing"),
        (swapped, STREAM, "km from the radar.*look swapped"),
        (beyond, STREAM, "is 9,000 m from the radar.*The swath is 990-2990 m"),
    ):
        (tmp_path / "a.json").write_text(json.dumps(document))
        with pytest.raises(InputError, match=f'the mask "a" .*{words}'):
            load_settings(tmp_path / "site.toml").track.check(stream)


def test_orders_add_and_remove_areas_and_leave_the_spans(tmp_path):
    path, orders = tmp_path / "Fish Farm.geojson", standing()
    path.write_text(json.dumps(ISLAND))
    give(orders, "add-zone 2800-2900")
    assert give(orders, f"add-zone --geojson '{path}'") == 'guard zone "Fish Farm" added'
    with pytest.raises(AlreadyDone):
        give(orders, f"add-zone --geojson '{path}'")
    assert 'masked part of guard zone "Fish Farm"' in give(orders, "add-mask --sector 5-9@0-2500")
    assert give(orders, "remove-mask --sector 5-9@0-2500") == "mask 5-9 degrees, 0-2500 m removed"
    with pytest.raises(InputError, match=r'no guard zone "pier".*in force: "Fish Farm"'):
        give(orders, "remove-zone --name pier")
    with pytest.raises(InputError, match="outside the swath"):
        give(orders, "add-zone --sector 5-9@7000-8000")
    give(orders, "remove-zone --name 'fish farm'")
    assert len(orders.zones) == 1 and not orders.here.zone_areas and not orders.warnings
    give(orders, "zone --zone 2000-2100 --unmatched-only")
    assert not orders.zones
    assert orders.here.zone_areas == (Area(range_m=(2000, 2100), unmatched_only=True),)


def test_a_track_alarms_once_on_entering_an_area():
    guard, orders = Guard(), standing(zones=read(feature(ISLAND, name="farm"), "zones"))
    outside = report(1300, 0), report(1900, 0), report(1500, 30), report(1500, 0, state="tentative")
    assert not alarms(guard, orders, *outside)
    wandering = report(1400, 0), report(1380, 0), report(1420, 0)
    assert alarms(guard, orders, *wandering) == ['track 1 entered the guard zone "farm"']
    guard = msgspec.json.decode(msgspec.json.encode(guard), type=Guard)
    assert not alarms(guard, orders, report(1420, 0), report(1900, 0))
    assert len(alarms(guard, orders, report(2100, 359))) == 1


def test_a_zone_may_alarm_only_on_tracks_without_ais():
    guard, orders = Guard(), standing(zones=(Area((350, 20), unmatched_only=True),))
    orders.has_ais = True
    assert not alarms(guard, orders, report(1500, 5, ais="matched"), report(1500, 5, 2))
    assert "with no AIS" in alarms(guard, orders, report(1500, 5, 2, ais="unmatched"))[0]
    assert not orders.warnings
    orders.has_ais = False
    assert len(alarms(guard, orders, report(1500, 5, ais="matched"), report(1500, 5, 3))) == 1
    assert list(orders.warnings) == ["zones_without_ais"]


def test_a_zone_that_the_scan_never_crosses_is_a_standing_warning():
    orders = standing(zones=(Area((100, 110)), Area((200, 210))))
    for second in range(60):
        orders.point(90 + 5 * (second // 5 % 4), second)
        assert second > 25 or not orders.warnings
    assert "guard zone 200-210 degrees, which" in orders.warnings["zones_unwatched"]


def test_areas_hold_through_a_scan_of_the_detector():
    areas = {
        "zone_areas": [{"bearing_deg": [120, 135]}],
        "mask_areas": [{"bearing_deg": [270, 290]}],
    }
    found = api.detect(api.open_recording("steps", stop_s=24), api.load_settings(track=areas))
    assert {round(each["bearing_deg"]) for each in found.detections} <= {100, 130, 190}
    assert [each["reason"] for each in found.events] == [
        "track 1 entered the guard zone 120-135 degrees"
    ]


def test_sectors_wait_for_their_site_and_polygons_stay_on_the_earth():
    areas = Area((80, 100)), *read(ISLAND)
    orders = standing(areas)
    orders.move_to(replace(STREAM, bearing_deg=90))
    assert orders.masked.all()
    orders.move_to(replace(STREAM, site=tuple(corner(0, 200)[::-1])))
    assert not masked(orders, 90) and masked(orders, 0)[0] == 10
    orders.move_to(STREAM)
    assert orders.here.mask_areas == areas and not orders.elsewhere
