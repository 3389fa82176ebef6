"""The fast sum, against every path written out."""

from itertools import product

import numpy as np
import pytest
from seastare.stages.track.accumulator import EVIDENCE_LIMITS, MOVE_COST, Accumulator
from tracking import radar, scales_of


def summed(evidence, pool=1, reach=1, doppler_hz=None):
    scales = scales_of(radar(evidence.shape[1]))._replace(pool=pool, weight=1.0)
    accumulator = Accumulator(scales, reach)
    doppler_hz = np.zeros(evidence.shape) if doppler_hz is None else doppler_hz
    for step, rows in enumerate(zip(evidence, doppler_hz, strict=True), 1):
        accumulator.add(step, *np.float32(rows))
    return accumulator


def best_of_all_paths(evidence, reach):
    steps, cells = evidence.shape
    best = np.zeros(cells)
    for length in range(1, steps + 1):
        for path in product(range(cells), repeat=length):
            moves = np.abs(np.diff(path))
            if np.all(moves <= reach):
                total = evidence[range(steps - length, steps), path].clip(*EVIDENCE_LIMITS).sum()
                total -= MOVE_COST * np.count_nonzero(moves)
                best[path[-1]] = max(best[path[-1]], total)
    return best


@pytest.mark.parametrize("reach", [0, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_each_total_is_that_of_the_best_path_to_its_cell(seed, reach):
    evidence = np.random.default_rng(seed).normal(0.5, 3, (5, 4))
    totals = summed(evidence, reach=reach).total
    np.testing.assert_allclose(totals, best_of_all_paths(evidence, reach), atol=1e-5)


def test_a_path_remembers_where_and_when_it_began():
    evidence = np.full((6, 10), -5.0)
    evidence[range(2, 6), (3, 4, 5, 6)] = 4
    accumulator = summed(evidence)
    assert accumulator.total[6] == 16 - 3 * MOVE_COST
    assert accumulator.origin[6].tolist() == [3, 3]


@pytest.mark.parametrize(
    ("evidence", "doppler_hz", "total"),
    [
        ([4, 4, 4, 4], [0, 30, 60, 90], 16),  # it speeds up
        ([4, 4, 4, 4], [480, -490, 495, -495], 16),  # it is at the edge of the band
        ([4, -1, 4, 4], [0, 300, 0, 0], 11),  # a miss has no Doppler of its own
        ([4, 4, 4, 4], [0, 200, -100, 300], 7),  # it leaps about
    ],
)
def test_only_a_smooth_doppler_adds_up_in_full(evidence, doppler_hz, total):
    accumulator = summed(np.c_[evidence], doppler_hz=np.c_[doppler_hz])
    assert accumulator.total.tolist() == [total]


def test_a_pool_holds_the_mean_likelihood_ratio_of_its_cells():
    ratios = np.array([[8.0, 4, 2, 2, 0.5, 0.5, 0.5, 0.5]])
    np.testing.assert_allclose(summed(np.log(ratios), pool=4).total, [np.log(4)] * 4 + [0] * 4)


def test_clearing_one_cell_clears_its_pool():
    accumulator = summed(np.ones((3, 8)), pool=4, reach=0)
    accumulator.total[1] = 0
    accumulator.add(4, np.ones(8, np.float32), np.zeros(8, np.float32))
    np.testing.assert_allclose(accumulator.total, [1] * 4 + [4] * 4, rtol=1e-6)
