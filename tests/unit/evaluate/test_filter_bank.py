import numpy as np
import pytest
from scipy import signal
from seastare.stages.records.stream import Block
from seastare.tools.evaluate.rivals.filter_bank import FilterBank, filter_levels, windows_at
from support import noise

EVERY_CELL = np.ones(24, bool)


@pytest.mark.parametrize("seed", range(5))
def test_windows_do_not_depend_on_the_blocks(seed):
    rng, samples = np.random.default_rng(seed), noise(3000, 2)
    edges = np.unique([0, *rng.integers(3000, size=12)])
    blocks = map(Block, edges.tolist(), np.split(samples, edges[1:]))
    pulse = np.sort(rng.integers(2500, size=9))
    windows = list(windows_at(blocks, pulse, 500))
    np.testing.assert_array_equal(windows, [samples[start : start + 500] for start in pulse])


@pytest.mark.parametrize(("prf_hz", "filters"), [(1000, 128), (5000, 640)])
def test_it_is_welchs_spectrum_over_that_of_the_usable_cells_around(prf_hz, filters):
    samples, usable = noise(4 * filters, 24), EVERY_CELL.copy()
    samples[:, 5], usable[16] = np.nan, False
    [contrast_db] = FilterBank(prf_hz, len(samples), guard=2).contrast_db(samples, usable)
    options = {"nperseg": filters, "detrend": False, "return_onesided": False}
    power = signal.welch(samples.T, **options)[1]
    references = [2, 3, 4, 6, 7, 8, 9, 15, 17, 18, 19, 20, 21, 22]
    expected = 10 * np.log10(power[12] / power[references].mean(0))
    np.testing.assert_allclose(contrast_db[12], expected, atol=1e-3)
    assert not contrast_db[5].any()


def test_spikes_in_one_filter_do_not_hide_a_faint_line_in_another():
    rng, bank = np.random.default_rng(0), FilterBank(1000, 512, guard=2)
    spike, line = (np.exp(2j * np.pi * hz * np.arange(512) / 1000) for hz in (110, -200))
    windows = noise(200 * 512, 24).reshape(200, 512, 24)
    windows += spike[:, None] * 30 * (rng.random((200, 1, 24)) < 0.01)
    clutter_db = np.concatenate([bank.contrast_db(each, EVERY_CELL)[0] for each in windows])
    levels = filter_levels(clutter_db, 1e-3)
    with_line = (windows[0] + 0.7 * line[:, None]).astype("c8")
    _, line_db = bank.contrast_db(windows[0], EVERY_CELL, [with_line])
    assert np.median(line_db.max(1)) < np.quantile(clutter_db.max(1), 0.999)
    assert levels.score(line_db).min() > np.quantile(levels.score(clutter_db), 0.999)
