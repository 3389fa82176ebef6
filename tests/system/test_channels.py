"""Several polarisations through real processes."""

import json

import numpy as np
from commands import command
from seastare.tools import api
from support import finished, floater, outputs, scenario, seastare, started, write_scenario


def test_a_feed_its_recording_and_its_clip_keep_every_channel(endpoint, tmp_path):
    target = floater(30, 5, scattering_db=[-60, 0, -60])
    table = scenario(10, 70, "bursty", [target], channels=["hh", "hv", "vv"])
    sea = write_scenario(tmp_path / "sea.toml", table)
    live, again, recorded = tmp_path / "live", tmp_path / "again", tmp_path / "kept.sigmf-meta"
    options = ("--frozen", "--pol", "hh,hv")
    with started("simulate", sea, "--bind", endpoint, "--speed", 0) as source:
        run = seastare(
            "run", endpoint, "--out", live, "--record", recorded, "--workers", 2, *options
        )
        finished(source)
    assert "using channels hh, hv" in run.stderr
    assert {line["cell"] for line in outputs(live)["tracks"] if line["state"] == "confirmed"} == {
        30
    }

    sent = api.open_recording(sea, pol="hh,hv").read()
    assert np.array_equal(api.open_recording(recorded).read(), sent)
    assert json.loads(command("info", recorded, "--json").stdout)["pol"] == "hh,hv"
    seastare("replay", recorded, "--out", again, "--frozen", "--workers", 1)
    assert outputs(again)["detections"] == outputs(live)["detections"]
    [clip] = again.glob("clips/*.sigmf-meta")
    assert api.open_recording(clip).stream.channels == ("hh", "hv")
