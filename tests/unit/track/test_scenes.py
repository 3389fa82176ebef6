"""Tracks of simulated targets, through the whole detector."""

import numpy as np
from seastare.tools import api
from support import boat, confirmed, simulated

NO_RETRAINING = api.load_settings(retrain={"enabled": False})


def test_speeds_near_a_big_ship_stay_within_the_limit():
    """With range sidelobes, plots jump by tens of cells from one window to the next."""
    ship = boat(90, 4, scr_db=45, length_m=120)
    recording = simulated(25, 128, "bursty", [ship], 2, sidelobe_db=-25, sidelobe_reach_m=750)
    tracks = api.detect(recording, NO_RETRAINING).tracks
    assert confirmed(tracks)
    assert np.abs([line["speed_mps"] for line in tracks]).max() <= 25
