"""Tracks of simulated targets, through the whole detector."""

import numpy as np
import pytest
from seastare.tools import api
from support import boat, confirmed, simulated


def run(recording, **track):
    return api.detect(recording, api.load_settings(retrain={"enabled": False}, track=track))


def test_speeds_near_a_big_ship_are_the_ships():
    """With range sidelobes, plots could jump by tens of cells from one window to the next."""
    ship = boat(90, 4, scr_db=45, length_m=120)
    recording = simulated(25, 128, "bursty", [ship], 2, sidelobe_db=-25, sidelobe_reach_m=750)
    tracks = run(recording).tracks
    assert np.abs([line["speed_mps"] for line in tracks]).max() <= 25
    [life] = [life for life in confirmed(tracks).values() if abs(life[0]["cell"] - 90) < 10]
    np.testing.assert_allclose([line["speed_mps"] for line in life], 4, atol=0.5)


@pytest.mark.parametrize(("cell_spacing_m", "scr_db"), [(1.5, 20), (5.0, 60)])
def test_a_ship_has_one_track_of_its_own_extent(cell_spacing_m, scr_db):
    cells = round(400 / cell_spacing_m)
    ship = boat(cells / 2, 3, scr_db, length_m=105, aspect_deg=35) | {"kind": "cargo ship"}
    recording = simulated(10, cells, "moderate", [ship], 3, cell_spacing_m=cell_spacing_m)
    [life] = confirmed(run(recording).tracks).values()
    assert life[-1]["extent_m"] == pytest.approx(105 * np.cos(np.radians(35)), rel=0.2)


@pytest.mark.parametrize("alarm_on_birds", [False, True])
def test_a_bird_raises_a_guard_alarm_only_if_asked_to(alarm_on_birds):
    bird = boat(20, -6, start_s=4, stop_s=10) | {"kind": "bird"}
    recording = simulated(16, 64, "moderate", [bird, boat(45, 6, start_s=4)], 2)
    found = run(recording, zone_cells=[[0, 63]], alarm_on_birds=alarm_on_birds)
    flags = {number: life[0]["bird"] for number, life in confirmed(found.tracks).items()}
    alarmed = [flags[event["track"]] for event in found.events if event["event"] == "alarm"]
    assert sorted(flags.values()) == [False, True]
    assert sorted(alarmed) == ([False, True] if alarm_on_birds else [False])
