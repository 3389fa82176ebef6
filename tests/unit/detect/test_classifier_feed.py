import numpy as np
from seastare.stages.detect.classifier_feed import Passes
from seastare.stages.records.stream import Stream
from seastare.stages.records.window import Window
from support import report


def test_a_scanning_beam_gives_one_look_for_each_pass():
    passes, header, track = Passes(), Stream(8, 1000.0), report(1, bearing_deg=90.0)

    def looks(bearing_deg, *tracks):
        profile = np.full(8, bearing_deg, "f4")
        found = passes.looks(Window(0, 64, bearing_deg), header, list(tracks), profile)
        return [row[0] for row in found]

    assert looks(90.0, track) == [90]
    assert np.isnan(looks(200.0, track)).all()
    assert looks(90.25) == looks(100.0) == []
    assert looks(200.0, track) == [90.25]
    assert np.isnan(looks(300.0, track)).all()
