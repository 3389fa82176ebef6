"""Naming radar chips by plain measures."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from seastare.stages.classify.ship.images import Origin, read_image, save_chip
from seastare.stages.classify.ship.measures.chip import amplitudes_of, measure, row_spacing_of
from seastare.stages.classify.ship.measures.head import choose_network_share, fit_measured


def ship(rng, length, gain):
    chip = rng.rayleigh(10, (24, 32))
    chip[11:14, 16 - length // 2 : 16 + length // 2] *= 20
    return gain * chip


@pytest.fixture(scope="module")
def fitted():
    """The second class is longer than the first, and the third is only brighter."""
    rng, classes = np.random.default_rng(0), np.arange(30) % 3
    chips = [ship(rng, *[(10, 1), (22, 1), (10, 3)][each]) for each in classes]
    head, logits = fit_measured(chips.__getitem__, classes, np.arange(30) // 6)
    return head, logits, classes


def test_size_and_absolute_level_both_count(fitted):
    head, logits, classes = fitted
    assert (logits.argmax(1) == classes).mean() > 0.9
    assert head.logits(ship(np.random.default_rng(1), 10, 3)).argmax() == 2


@pytest.mark.parametrize("gain", [1e-4, 257])
def test_a_chip_in_other_units_is_still_named_by_its_size(fitted, gain):
    assert fitted[0].logits(ship(np.random.default_rng(1), 22, gain)).argmax() == 1


@pytest.mark.parametrize("row_spacing", [0.5, 1, 2.5])
def test_the_pixels_shape_is_found_from_hulls_at_many_headings(row_spacing):
    rng = np.random.default_rng(0)
    down, right = (np.indices((64, 64)) - 31.5) * [[[row_spacing]], [[1]]]

    def chip(heading):
        along = down * np.sin(heading) + right * np.cos(heading)
        across = down * np.cos(heading) - right * np.sin(heading)
        return rng.rayleigh(10, (64, 64)) + 300 * ((abs(along) < 14) & (abs(across) < 2.5))

    found = row_spacing_of(map(chip, np.linspace(0, np.pi, 12)))
    assert found == pytest.approx(row_spacing, rel=0.15)
    assert row_spacing_of(map(chip, [0, 0, 0])) == pytest.approx(1)


def test_the_network_has_a_say_only_where_it_is_clearly_better(fitted):
    _, good, classes = fitted
    assert choose_network_share(1.1 * good, good, classes) == 0
    assert choose_network_share(good, 0 * good, classes) == 1


@settings(max_examples=20, deadline=None)
@given(arrays("f4", array_shapes(min_dims=2, max_dims=2), elements=st.floats(-9, 1e9, width=32)))
def test_any_image_has_finite_measures(image):
    assert np.isfinite(measure(amplitudes_of(image, False))).all()


def test_a_saved_sar_chip_keeps_its_units(tmp_path):
    chip = ship(np.random.default_rng(0), 10, 1e-3).astype("f4")
    save_chip(tmp_path / "a.png", chip, Origin("sar"))
    found, origin = read_image(io.BytesIO((tmp_path / "a.png").read_bytes()))
    np.testing.assert_allclose(found, chip, atol=chip.max() / 65535)
    assert origin.kind == "sar"
