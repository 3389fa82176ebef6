import numpy as np
import pytest
from seastare.stages.classify.fusion import Fusion
from seastare.stages.classify.profile_tracks import ProfileClassifier
from seastare.stages.records.stream import Stream
from support import report


def test_looks_count_as_no_more_than_the_independent_ones():
    fusion, look = Fusion(independent=3), np.array([0.6, 0.4])
    odds = [np.divide(*fusion.add(look, 1)) for _ in range(5)]
    assert odds == pytest.approx([1.5, 1.5**2, 1.5**3, 1.5**3, 1.5**3], rel=1e-4)


def test_old_looks_fade():
    fusion = Fusion(remembered=10)
    for look in [[0.9, 0.1]] * 100 + [[0.1, 0.9]] * 10:
        probability = fusion.add(np.array(look), 0)
    assert probability.argmax() == 1


def test_a_track_whose_end_was_dropped_is_forgotten_and_its_looks_are_saved(tmp_path):
    classifier = ProfileClassifier(None, Stream(8, 1000, cell_spacing_m=1), tmp_path / "run")
    profile = np.ones((1, 1024), "f4")
    classifier.take([report(1, 0.0)], profile)
    classifier.take([report(2, 100.0)], profile)
    assert list(classifier.histories.by_track) == [2]
    assert np.load(tmp_path / "run-track-1.npz")["time_s"].tolist() == [0]
