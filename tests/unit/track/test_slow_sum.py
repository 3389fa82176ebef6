"""The slow sum: against a plain calculation, and as a CFAR."""

import numpy as np
import pytest
from seastare.stages.track import slow_sum
from seastare.stages.track.slow_sum import SlowSum
from tracking import STEP_S, Body, quiet, radar, scales_of, windows


def highest_totals(stream, made, head_start=False):
    summed, nothing = SlowSum(scales_of(stream), 0.5), np.zeros(stream.cells, bool)
    summed.has_head_start = head_start
    totals = [summed.add(each.evidence, each.doppler_hz, nothing).total for each in made]
    return np.array(totals), summed


def test_a_lone_echo_gives_pages_sum_of_its_likelihood_ratios():
    expected, total, made = [], 0.0, []
    for evidence in np.random.default_rng(0).uniform(-2.5, 0, 60):
        made.append(quiet(32))
        made[-1].evidence[16] = evidence
        ratio = np.exp(evidence) / slow_sum.LEAST_REFERENCE
        total += 0.5 * min(np.log(0.85 + 0.15 * ratio), 2)
        expected.append(total)
    totals, _ = highest_totals(radar(32, 10_000), made)
    np.testing.assert_allclose(totals[:, 16], expected, rtol=1e-4)


@pytest.mark.parametrize("cell_spacing_m", [3.0, 15.0, 60.0])
def test_a_lane_follows_its_target_through_the_cells(cell_spacing_m):
    stream = radar(200, 4000, cell_spacing_m=cell_spacing_m)
    totals, summed = highest_totals(stream, windows(stream, 40, [Body(190, 11)]))
    assert totals[-4:].max() > 0.5 * 40 / STEP_S > summed.level()


def test_rain_over_part_of_the_swath_does_not_add_up():
    stream, rng = radar(128, 4000), np.random.default_rng(1)
    made = list(windows(stream, 120))
    for echoes in made[len(made) // 2 :]:
        echoes.evidence[30:90] += 1.5
        echoes.doppler_hz[30:90] = rng.normal(6, 0.7, 60) * 62.6
    totals, summed = highest_totals(stream, made)
    assert totals.max() < summed.level()


def test_a_head_start_speeds_a_faint_target_and_leaves_the_clutter_and_the_level_alone():
    stream, steps = radar(64), {}
    for head_start in (False, True):
        for seed in range(8):
            made = windows(stream, 45, [Body(30, evidence=1, shows=0.2)], seed)
            totals, summed = highest_totals(stream, made, head_start)
            assert np.delete(totals, range(26, 35), 1).max() < summed.level() == summed.least_level
            steps.setdefault(head_start, []).append(np.argmax(totals[:, 30] > summed.level()))
    assert 0 < np.mean(steps[True]) < 0.8 * np.mean(steps[False])


def test_a_head_start_does_not_count_while_an_echos_aliases_are_together():
    stream = radar(64)
    made = list(windows(stream, 2.5, [Body(30)]))
    plain, ahead = (highest_totals(stream, made, each)[0][:, 30] for each in (False, True))
    np.testing.assert_allclose(ahead, plain, atol=0.1)


def test_a_persistent_sea_raises_the_level():
    stream = radar(32)
    made = list(windows(stream, 120))
    _, usual = highest_totals(stream, made)
    _, persistent = highest_totals(stream, [each for each in made[:60] for _ in range(8)])
    assert usual.level() == usual.least_level < persistent.level()
