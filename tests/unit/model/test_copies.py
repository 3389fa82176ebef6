"""A short recording's clutter is used again, shifted in Doppler."""

import numpy as np
import pytest
from seastare.stages.model.examples import Patch
from seastare.stages.retrain.copies import copies_for, with_copies
from seastare.tools import api
from support import noise, simulated


@pytest.mark.parametrize("shape", [(512, 12), (512, 4, 3)])
def test_a_copy_keeps_its_power_and_its_cells_move_alike(shape):
    patch = Patch(noise(512, 12).reshape(shape), np.ones(shape[1], bool))
    first, *copies = with_copies([patch], 40, 1000, 9.39, np.random.default_rng(0))
    assert first is patch and len(copies) == 39
    turns = np.array([(each.samples / patch.samples).reshape(512, 12) for each in copies])
    np.testing.assert_allclose(np.abs(turns), 1, atol=1e-4)
    np.testing.assert_allclose(turns, turns[..., :1].repeat(12, 2), atol=1e-4)
    doppler_hz = np.angle(turns[:, 256, 0] / turns[:, 255, 0]) / (2 * np.pi) * 1000
    assert doppler_hz.std() == pytest.approx(10, rel=0.3)


def test_only_scarce_clutter_is_copied():
    assert [copies_for(windows) for windows in (0, 64, 500, 751, 10**6)] == [12, 12, 3, 1, 1]


def test_the_threshold_comes_from_the_recorded_windows_alone():
    settings = api.load_settings(training={"local_trees": 2}, front_end=False)
    model = api.train([simulated(3.072, 12)], settings, target_cells=[])
    assert len(model.forest.leaf) == model.base_trees + 8
    assert model.tail.windows == 9 * 12 / 4  # nine windows a cell, each pulse in four
