import numpy as np
import pytest
from seastare.stages.features.signal_checks import CLIPPED, CONSTANT, check_pieces, check_signal


@pytest.mark.parametrize("pulses", [40, 127, 191, 512, 2560])
def test_pieces_are_checked_as_their_window_is(pulses):
    rng = np.random.default_rng(pulses)
    parts = rng.normal(size=(pulses, 48)).astype(np.float32)
    parts[:, 10:12] = parts[:, 10:12].clip(-1, 1)
    parts[:, 20:22] = 3
    window, own, probes = parts.view(np.complex64), slice(2, 22), np.array([3, 9, 20])
    pieces = np.split(window, np.sort(rng.choice(np.arange(1, pulses), 5, replace=False)))
    whole, in_pieces = check_signal(window, own, probes), check_pieces(pieces, own, probes)
    assert whole.flags[3] == CLIPPED and whole.flags[8] == CONSTANT
    assert all(map(np.array_equal, whole, in_pieces))
