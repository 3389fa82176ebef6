"""Thresholds by range zone and Doppler region, on scores whose tails are known exactly."""

import numpy as np
import pytest
from seastare.stages.detect.threshold.regional_tails import (
    JOINED,
    LEVELS,
    cautious,
    fit_regions,
    regional_levels,
    swath_level,
    zone_excess,
)
from seastare.stages.detect.threshold.regions import DOPPLER_REGIONS, Regions
from seastare.stages.model.tail import to_bins

PFA, SHAPE = 1e-3, (8, 4)


def histogram(scores):
    return np.bincount(to_bins(scores) // JOINED, minlength=LEVELS).astype(np.int32)


def fitted(floors, windows, seed=0, repeats=1):
    """Each region has `windows` scores, of which a share exp(floor - level) exceeds a level."""
    rng = np.random.default_rng(seed)
    counts = [[histogram(rng.exponential(size=windows) + f) for f in zone] for zone in floors]
    return fit_regions(repeats * np.array(counts), PFA, 1.0, repeats)


def true_rates(floors, levels):
    """Each region's false alarms, over the number that its whole zone should have."""
    return np.exp(floors - levels) / SHAPE[1] / PFA


@pytest.mark.parametrize("seed", range(5))
def test_an_even_swath_is_one_pool_with_one_threshold(seed):
    floors = np.full(SHAPE, -5.0)
    tails = fitted(floors, 2000, seed)
    levels = regional_levels(tails, PFA, 0.1, -3.0)
    assert levels == pytest.approx(swath_level(tails, PFA), abs=0.01)
    assert true_rates(floors, levels).sum(1) == pytest.approx(1, rel=0.35)


@pytest.mark.parametrize("seed", range(5))
def test_each_zone_gets_the_rate_where_the_clutter_falls_away(seed):
    floors = np.linspace(0, -7, 8)[:, None] + np.zeros(SHAPE)
    levels = regional_levels(fitted(floors, 8000, seed), PFA, 0.1, -3.0)
    assert np.abs(np.log(true_rates(floors, levels).sum(1))).max() < np.log(2)


def test_a_zone_whose_rarest_windows_differ_from_its_pools_is_corrected():
    """The nearest zone has a third of the others' bursts, and the farthest is rough."""
    rng, floors = np.random.default_rng(0), np.r_[np.zeros(7), 3]
    bursts = np.r_[0.001, np.full(7, 0.003)]
    plain, corrected = [], []
    for _ in range(30):
        scores = rng.exponential(size=(8, 8000)) + floors[:, None]
        scores += 8 * (rng.random(scores.shape) < bursts[:, None])
        tails = fit_regions(np.array([[histogram(zone)] for zone in scores]), PFA, 1.0, 1)
        for rates, aim in (plain, PFA), (corrected, PFA / zone_excess(tails, PFA, 1)):
            over = regional_levels(tails, aim, 0.0, 0.0)[:, 0] - floors
            rates.append((np.exp(-over) + bursts * np.exp(np.minimum(8 - over, 0))) / PFA)
    assert np.mean(plain, 0)[0] < 0.5 < np.mean(corrected, 0).min()
    assert np.mean(corrected) == pytest.approx(1, rel=0.15)


def test_an_even_swath_is_not_corrected():
    assert set(zone_excess(fitted(np.full(SHAPE, -5.0), 2000), PFA, 1)) == {1}


def test_one_rough_zone_is_set_apart_from_those_on_both_sides():
    floors = np.full(SHAPE, -5.0)
    floors[3] = -2
    tails = fitted(floors, 2000)
    assert tails.first[:, 0].tolist() == [0, 0, 0, 3, 4, 4, 4, 4]


def test_a_zone_with_nothing_to_count_takes_a_neighbours_threshold():
    counts = np.tile(histogram(np.random.default_rng(0).exponential(size=5000)), (*SHAPE, 1))
    counts[[0, 5]] = 0
    levels = regional_levels(fit_regions(counts, PFA, 1.0, 1), PFA, 0.1, 0.0)
    assert np.ptp(levels) == 0 and levels[0, 0] == pytest.approx(-np.log(PFA), abs=0.5)


def test_quiet_doppler_regions_get_their_share_and_the_rough_one_the_rest():
    floors = np.zeros(SHAPE) + np.array([-6, 0, -6, -6])
    levels = regional_levels(fitted(floors, 40_000), PFA, 0.1, -3.0)
    assert true_rates(floors, levels)[0] == pytest.approx([0.1, 0.7, 0.1, 0.1], rel=0.3)


def test_no_region_is_lowered_past_the_floor():
    floors = np.zeros(SHAPE) + np.array([-20, 0, 0, 0])
    levels = regional_levels(fitted(floors, 5000), PFA, 0.1, -3.0)
    assert set(levels[:, 0]) == {-3.0}
    assert true_rates(floors, levels).sum(1) == pytest.approx(1, rel=0.3)


def test_windows_that_repeat_each_other_add_nothing():
    floors = np.linspace(0, -2, 8)[:, None] + np.zeros(SHAPE)
    once, thrice = (fitted(floors, 500, repeats=repeats) for repeats in (1, 3))
    assert regional_levels(thrice, PFA, 0.1, -3.0) == pytest.approx(
        regional_levels(once, PFA, 0.1, -3.0), abs=0.01
    )


def test_rare_bursts_set_the_threshold_from_a_short_record():
    """One window in 200 is a burst, far above the rest. So wide a gap makes the fit err low."""
    rng, rates = np.random.default_rng(0), []
    for _ in range(100):
        scores = rng.exponential(size=5000) + np.where(rng.random(5000) < 0.005, 4, -6)
        tails = fit_regions(histogram(scores)[None, None], PFA, 1.0, 1)
        rates.append(0.005 * np.exp(4 - swath_level(tails, cautious(PFA, 5000))))
    assert PFA / 2 < np.mean(rates) < 1.1 * PFA


@pytest.mark.parametrize(("cells", "zones"), [(1, 1), (14, 1), (20, 2), (100, 8), (65_536, 16)])
def test_the_zones_share_out_the_cells(cells, zones):
    regions = Regions(cells, hz_per_mps=60)
    sizes = regions.count(np.ones(cells, bool))
    assert len(sizes) == zones and sizes.sum() == cells and np.ptp(sizes) <= 1
    assert regions.of(np.full(cells, 1000, np.float32)).max() == zones * len(DOPPLER_REGIONS) - 1


@pytest.mark.parametrize("hz_per_mps", [8.7, 160])
def test_doppler_regions_are_speeds(hz_per_mps):
    speeds_mps = np.array([-9, -2, -0.3, 0.3, 2, 9], np.float32)
    found = Regions(6, hz_per_mps).of(speeds_mps * np.float32(hz_per_mps))
    names = ["fast", "opening", "still", "still", "closing", "fast"]
    assert [DOPPLER_REGIONS[index] for index in found] == names
