"""Plots, their extent, and range sidelobes."""

import numpy as np
import pytest
from seastare.stages.track.echoes import NEPERS_PER_DB
from seastare.stages.track.plots import plot_around
from seastare.stages.track.sidelobes import sidelobe_cells
from tracking import quiet, radar, scales_of

SCALES = scales_of(radar(128))


def window(*echoes):
    """Each echo is its cells, its power in dB and its Doppler."""
    made = quiet(128)
    for cells, power_db, doppler_hz in echoes:
        made.evidence[cells] = 4
        made.log_power[cells] = np.multiply(power_db, NEPERS_PER_DB)
        made.doppler_hz[cells] = doppler_hz
    return made


def test_a_loud_point_is_one_cell_long_at_its_centre_of_power():
    plot = plot_around(19, window((slice(18, 23), [5, 40, 50, 40, 5], 60)), SCALES)
    assert (plot.first, plot.last, plot.extent) == (19, 21, 1)
    assert plot.cell == pytest.approx(20)


def test_a_hulls_extent_reaches_its_weak_end_across_holes():
    plot = plot_around(40, window(([40, 41, 43, 45, 46], [50, 38, 33, 30, 32], 60)), SCALES)
    assert (plot.cell, plot.extent) == (43, 6)


def test_loud_cells_join_without_evidence():
    echoes = window((slice(40, 48), 50, 60))
    echoes.loud[40:48], echoes.evidence[42:48] = True, -2
    assert plot_around(40, echoes, SCALES).last == 47


@pytest.mark.parametrize(("doppler_hz", "last"), [(-495, 21), (300, 20)])
def test_neighbours_join_only_at_one_doppler_which_wraps_round(doppler_hz, last):
    assert plot_around(20, window((20, 10, 495), (21, 10, doppler_hz)), SCALES).last == last


def test_a_sidelobe_leads_to_its_ship_and_is_no_part_of_it():
    echoes = window((slice(10, 120), 44, 60), (slice(60, 69), 60, 60))
    plot = plot_around(15, echoes, SCALES)
    assert (plot.first, plot.last, plot.extent) == (60, 68, 8)


def test_sidelobes_are_a_level_crowd_at_the_ships_doppler():
    ship, floater, consort = (slice(60, 69), 50, 60), (40, 20, -10), (slice(5, 12), 30, 66)
    found = sidelobe_cells(window((slice(35, 95), 20, 60), ship, floater, consort), SCALES)
    assert np.flatnonzero(found).tolist() == [*range(35, 40), *range(41, 60), *range(69, 95)]


def test_a_lone_faint_echo_is_a_sidelobe_only_at_the_ships_very_doppler():
    ship, residue, consort = (slice(60, 69), 50, 60), (20, 10, 61), (100, 10, 68)
    assert np.flatnonzero(sidelobe_cells(window(ship, residue, consort), SCALES)).tolist() == [20]
