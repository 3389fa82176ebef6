"""A live feed of raw chirps with a DC offset, and the replay of its recording."""

import numpy as np
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.simulator.scenario import make_scenario
from support import confirmed, finished, floater, lines, scenario, seastare, started

RATE_HZ = 299_792_458 / 30


def test_a_live_run_compresses_and_cleans_as_its_replay_does(tmp_path):
    chirp = {"kind": "chirp", "bandwidth_hz": 8e6, "duration_s": 4e-6, "sample_rate_hz": RATE_HZ}
    table = scenario(12, 32, targets=[floater(10, 6)]) | {"waveform": chirp}
    raw = simulated_recording(make_scenario(table | {"receiver": {"dc_db": 30}})).read()
    np.savez(tmp_path / "raw.npz", samples=raw, prf_hz=1000, rf_ghz=9.39, first_range_m=1000)
    feed, live, again = f"ipc://{tmp_path}/feed", tmp_path / "live", tmp_path / "again"
    options = "--chirp", "8e6,4e-6", "--sample-rate", RATE_HZ, "--record", live / "run"
    with started("replay", tmp_path / "raw.npz", "--bind", feed, "--speed", 4) as radar:
        seastare("run", feed, "--out", live, *options)
        finished(radar)
    done = seastare("replay", live / "run.sigmf-meta", "--as-run", "--out", again)
    assert "Fault dc_offset" in done.stdout
    assert lines(live, "detections") == lines(again, "detections")
    [track] = confirmed(lines(live, "tracks")).values()
    assert abs(track[-1]["range_m"] - 1150) <= 15
