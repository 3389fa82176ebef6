from types import SimpleNamespace

import numpy as np
from seastare.stages.classify.profile_tracks import ProfileClassifier
from seastare.stages.detect.classifier_feed import ClassifierFeed
from seastare.stages.records.stream import Stream
from seastare.stages.records.window import Window
from support import report


def test_a_track_on_another_bearing_gives_no_look(tmp_path):
    sent, stream = [], Stream(64, 1000, cell_spacing_m=1.0)
    stage = SimpleNamespace(live=False, outbox=lambda *_: SimpleNamespace(send=sent.append))
    tracks = [report(1, bearing_deg=359.8), report(2, bearing_deg=20.0)]
    ClassifierFeed(stage, False).send(Window(0, 512, 0.2), stream, tracks, np.ones(64, "f4"))
    classifier = ProfileClassifier(None, stream, tmp_path / "run")
    classifier.take(tracks, sent[0].arrays["profiles"])
    looks = {track: len(each.saved) for track, each in classifier.histories.by_track.items()}
    assert looks == {1: 1, 2: 0}
