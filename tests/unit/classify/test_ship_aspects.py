"""Weighing a chip's class by the track's aspect."""

import numpy as np
from seastare.stages.classify.hrrp.aspects import ANY_ASPECT, belief_near
from seastare.stages.classify.ship.aspects import aspect_odds, fit_aspects
from seastare.stages.classify.ship.dataset import list_labelled, survey
from seastare.stages.classify.ship.images import Origin, save_chip


def test_a_short_echo_is_the_long_class_from_the_beam_and_the_short_one_from_the_bow():
    rng, classes = np.random.default_rng(0), np.arange(3000) % 2
    aspects_deg = rng.uniform(0, 360, len(classes))
    shown_m = np.where(classes, 100, 30) * (0.2 + np.abs(np.cos(np.radians(aspects_deg))))
    arrays = fit_aspects(np.c_[shown_m, np.log(shown_m)], classes, aspects_deg)
    short = np.array([[35, np.log(35)]])
    bow, beam, anywhere = (
        aspect_odds(short, belief, arrays)[0]
        for belief in (belief_near(0), belief_near(90), ANY_ASPECT)
    )
    assert bow[0] > 2 * bow[1] and beam[1] > 2 * beam[0]
    np.testing.assert_allclose(anywhere, 1, atol=0.2)


def test_a_few_stated_aspects_are_read_but_not_learnt(tmp_path):
    for name, aspect_deg in (("a/1", 80.0), ("a/2", None), ("b/1", 0.0)):
        origin = Origin("isar", aspect_deg=aspect_deg)
        save_chip(tmp_path / f"{name}.png", np.eye(8, dtype="u1"), origin)
    found = survey(list_labelled(tmp_path, "train"))
    assert found.origin == Origin("isar")
    np.testing.assert_array_equal(found.aspects_deg, [80, np.nan, 0])
    assert fit_aspects(np.eye(3), np.array([0, 0, 1]), found.aspects_deg) == {}
