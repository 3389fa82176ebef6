"""A wide swath's results do not depend on how many threads share its work."""

import numpy as np
import pytest
from seastare.stages.detect import gather
from seastare.stages.model import forest
from seastare.stages.numerics.threads import Threads
from seastare.stages.track import slow_sum
from tracking import radar, scales_of


def results(monkeypatch, count):
    shared, rng = Threads(), np.random.default_rng(0)
    shared.use(count)
    for module in (gather, forest, slow_sum):
        monkeypatch.setattr(module, "threads", shared)
    shards = [rng.normal(size=(2, cells, 70)).astype("f4") for cells in (2000, 2003, 1999, 2001)]
    values = gather.side_by_side(shards)
    assert np.array_equal(values, np.concatenate(shards, 1))
    split, leaf = (rng.normal(size=(9, size)).astype("f4") for size in (31, 32))
    scores = forest.Forest(rng.integers(70, size=(9, 31), dtype="i4"), split, leaf, 0.0)(values)
    summed = slow_sum.SlowSum(scales_of(radar(values.shape[1])), 0.5)
    tracked = values[0, :, 1] > 2
    peaks = [summed.add(scores[n % 2], 300 * values[0, :, n], tracked) for n in range(12)]
    return scores, np.array(peaks)


@pytest.mark.parametrize("count", [2, 7])
def test_threads_change_nothing(monkeypatch, count):
    for shared, alone in zip(results(monkeypatch, count), results(monkeypatch, 1), strict=True):
        assert alone.any() and np.array_equal(shared, alone)
