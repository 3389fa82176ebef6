"""The fast sum, against every path written out."""

from itertools import product

import numpy as np
import pytest
from seastare.stages.track.accumulator import MOVE_COST, Accumulator


def summed(evidence, pool=1, reach=1):
    accumulator = Accumulator(evidence.shape[1], pool, reach)
    for step, row in enumerate(evidence.astype(np.float32), 1):
        accumulator.add(step, accumulator.pooled(row))
    return accumulator


def best_of_all_paths(evidence, reach):
    steps, cells = evidence.shape
    best = np.zeros(cells)
    for length in range(1, steps + 1):
        for path in product(range(cells), repeat=length):
            moves = np.abs(np.diff(path))
            if np.all(moves <= reach):
                total = evidence[range(steps - length, steps), path].sum()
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


def test_a_pool_holds_the_mean_likelihood_ratio_of_its_cells():
    ratios = np.array([[8.0, 4, 2, 2, 0.5, 0.5, 0.5, 0.5]])
    np.testing.assert_allclose(summed(np.log(ratios), pool=4).total, [np.log(4)] * 4 + [0] * 4)


def test_clearing_one_cell_clears_its_pool():
    accumulator = summed(np.ones((3, 8)), pool=4, reach=0)
    accumulator.total[1] = 0
    accumulator.add(4, np.ones(2, np.float32))
    np.testing.assert_allclose(accumulator.total, [1] * 4 + [4] * 4, rtol=1e-6)
