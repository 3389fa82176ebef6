"""Tracks in the plane, through real processes."""

import numpy as np
from radar import live_run
from seastare.stages.records.stream import degrees_apart
from support import confirmed, finished, lines, started, wait_for

SWEEP = """
seconds = 100
radar = { cells = 32, site = [44.62, -63.43] }
antenna = { sector_deg = [350, 10], rate_deg_per_s = 4 }
sea = [{ state = "moderate" }]

[[target]]
kind = "floater"
cell = 6
bearing_deg = 4.3
scr_db = 12

[[target]]
kind = "boat"
cell = 22
bearing_deg = 353
course_deg = 90
ground_speed_mps = 4
scr_db = 12
"""


def test_a_live_sweeps_tracks_outlive_the_detector(endpoint, tmp_path):
    (tmp_path / "sweep.toml").write_text(SWEEP)
    out, feed = tmp_path / "out", ("--bind", endpoint, "--speed", 6)
    with (
        live_run(endpoint, out) as run,
        started("simulate", tmp_path / "sweep.toml", *feed) as source,
    ):
        wait_for(lambda: len(confirmed(lines(out, "tracks"))) == 2)
        killed_s = lines(out, "tracks")[-1]["time_s"]
        wait_for(lambda: lines(out, "tracks")[-1]["time_s"] > killed_s + 6)
        run.stage("detect").kill()
        finished(source)
        run.finish()
    assert [event["stage"] for event in run.events("stage_restarted")] == ["detect"]

    tracks = confirmed(lines(out, "tracks"))
    floater, boat = sorted((track[-1] for track in tracks.values()), key=lambda end: end["range_m"])
    assert min(floater["observed_s"], boat["observed_s"]) > 85
    assert degrees_apart(floater["bearing_deg"], 4.3) < 0.5
    assert degrees_apart(boat["course_deg"], 90) < 10 and abs(boat["ground_speed_mps"] - 4) < 1
    assert np.isclose(boat["latitude_deg"], 44.62 + boat["north_m"] / 111_124, atol=1e-5, rtol=0)
