import math

import numpy as np
from ais_scenes import HOSTILE_NAME
from seastare.stages.classify.filing import Filing
from seastare.stages.classify.hrrp.dataset import read_profiles
from seastare.stages.classify.ship.dataset import list_labelled
from support import report


def test_matched_tracks_are_filed_as_training_reads_them(tmp_path):
    def matched(mmsi, vessel_type):
        return {"ais": "matched", "mmsi": mmsi, "name": HOSTILE_NAME, "vessel_type": vessel_type}

    lives = {
        1: [{}, matched(11, None), matched(11, "tug")],
        2: [matched(11, "tug")],
        3: [matched(12, "tug")],
        4: [matched(13, "cargo")],
        5: [matched(13, "cargo"), matched(12, "tug")],
        6: [{"ais": "unmatched"}],
        7: [matched(14, None)],
        8: [matched(15, "../up")],
    }
    filing = Filing(tmp_path / "run-1a2b")
    for track, lines in lives.items():
        np.savez(tmp_path / f"run-1a2b-track-{track}.npz", profiles=np.ones((1, 16)))
        (tmp_path / f"run-1a2b-track-{track}").mkdir()
        (tmp_path / f"run-1a2b-track-{track}" / "1.png").touch()
        for line in lines:
            filing.take([report(track, **line)])
    filing.take([report(1, state="ended")])
    assert (tmp_path / "tug" / "mmsi-000000011-run-1a2b-track-1.npz").exists()
    filing.histories.close_before(math.inf)

    said = []
    profiles = read_profiles(tmp_path, say=said.append)
    assert profiles.labels.tolist() == ["cargo", "tug", "tug", "tug"]
    assert profiles.groups.tolist() == [0, 1, 1, 2]
    assert said == ["Tracks that are in no class's folder are left out: 4."]
    chips = list_labelled(tmp_path, "train")
    assert chips.labels.tolist() == profiles.labels.tolist()
    assert [name.parent.name[-2:] for name in chips.names] == ["13", "11", "11", "12"]
