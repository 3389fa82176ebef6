"""Loading only what is cached."""

import numba
from seastare.stages.numerics.cached import load_if_cached


def test_loading_stops_short_of_compiling_and_spoils_nothing():
    double, done = numba.njit(lambda value: 2 * value), []
    assert not load_if_cached(lambda: done.append(double(1)))
    assert not done and not double.signatures
    assert double(2) == 4
    assert load_if_cached(lambda: done.append(double(3)))
    assert done == [6]
