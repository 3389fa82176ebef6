"""The history and the clips that real runs keep."""

import json
import shutil
import time

import numpy as np
import pytest
from commands import refused
from radar import Radar, every_line, live_run
from seastare.stages.publish.history.reader import reading
from seastare.stages.publish.history.rows import DETECTED, FINE
from seastare.tools import api
from seastare.tools.monitor.past.coverage import blind_spells
from seastare.tools.monitor.web.report import report_page
from support import (
    confirmed,
    finished,
    floater,
    lines,
    scenario,
    seastare,
    started,
    wait_for,
    write_scenario,
)

ALWAYS = -1e12, 1e12


def test_a_replays_history_has_its_detections_and_tracks(harbour_out):
    with reading(harbour_out / "history.sqlite") as history:
        rows, stories = list(history.rows(FINE, *ALWAYS)), history.stories(*ALWAYS)
        assert not blind_spells(history, history.periods(*ALWAYS), *history.extent())
    drawn = {(round(row.start, 3), c) for row in rows for c in np.flatnonzero(row.planes[DETECTED])}
    assert drawn == {
        (round(line["time_s"], 3), line["cell"]) for line in lines(harbour_out, "detections")
    }
    assert {story.track for story in stories} == set(confirmed(lines(harbour_out, "tracks")))
    assert b"Confirmed tracks (2)" in report_page(harbour_out, from_files=True)


def test_each_track_has_a_clip_of_its_own_pulses_that_replays(harbour, harbour_out, tmp_path):
    tracks, whole = confirmed(lines(harbour_out, "tracks")), api.open_recording(harbour).read()
    with reading(harbour_out / "history.sqlite") as history:
        clips = history.clips(*ALWAYS)
    assert sorted(clip.track for clip in clips) == sorted(tracks)
    for clip in clips:
        first = tracks[clip.track][0]
        start, stop = max(first["pulse"] - 4000, 0), first["pulse"] + 4000
        kept = api.open_recording(harbour_out / clip.name).read()
        assert np.array_equal(
            kept, whole[start:stop, clip.first_cell : clip.first_cell + clip.cells]
        )
    seastare("replay", harbour_out / clip.name, "--out", tmp_path)
    again = [each[0] for each in confirmed(lines(tmp_path, "tracks")).values()]
    assert any(abs(line["range_m"] - first["range_m"]) < 45 for line in again)


def test_a_wide_feeds_clip_has_the_pulses_that_were_sent(endpoint, tmp_path):
    """Its blocks are large enough to be held in the memory that the workers borrow."""
    sea = write_scenario(tmp_path / "sea.toml", scenario(7, 1100, targets=[floater(500, 10)]))
    (patient := tmp_path / "patient.toml").write_text("[run]\nqueue_s = 60\n")
    with started("simulate", sea, "--bind", endpoint, "--speed", 2) as source:
        seastare("run", endpoint, "--out", tmp_path / "out", "--frozen", "--config", patient)
        finished(source)
    with reading(tmp_path / "out/history.sqlite") as history:
        clip = history.clips(*ALWAYS)[0]
    first = confirmed(lines(tmp_path / "out", "tracks"))[clip.track][0]["pulse"]
    sent = api.open_recording(sea).read()[max(first - 4000, 0) : first + 4000]
    kept = api.open_recording(tmp_path / "out" / clip.name).read()
    assert np.array_equal(kept, sent[:, clip.first_cell : clip.first_cell + clip.cells])


def test_clips_are_bounded_and_overwrite_takes_only_ours(harbour, harbour_out, tmp_path):
    out = shutil.copytree(harbour_out, tmp_path / "out")
    earlier = sorted(out.glob("clips/*"))
    theirs = [shutil.copy(path, path.with_stem(f"{path.stem}-7")) for path in earlier]
    assert "is being read" in refused("replay", earlier[1], "--out", out, "--overwrite")
    (config := tmp_path / "small.toml").write_text("[output]\nclips_mb = 3.5\n")
    options = "--config", config, "--zone-cells", "35-36", "--frozen", "--stop", 30
    seastare("replay", harbour, "--out", out, "--overwrite", *options)
    ours = {*out.glob("clips/*")} - {*theirs}
    assert all(path.exists() for path in theirs) and sum(p.stat().st_size for p in ours) < 3.5e6
    with reading(out / "history.sqlite") as history:
        [clip], [_] = history.clips(*ALWAYS), history.runs()
    assert clip.alarm == 1 and out / clip.name in ours

    (out / "history.sqlite").write_bytes(b"SQLite format 3\0" + bytes(200))
    assert "not written by seastare" in refused("replay", harbour, "--out", out, "--overwrite")


def test_the_history_spans_kills_and_restarts_and_repeats_nothing(endpoint, tmp_path):
    path, began = tmp_path / "history.sqlite", time.time()

    def stop():
        with reading(path) as history:
            return history.extent()[1]

    with Radar(endpoint, speed=3):
        with live_run(endpoint, tmp_path, "--zone-cells", "9-11", "--frozen") as run:
            wait_for(lambda: list(tmp_path.glob("clips/*alarm-1.sigmf-meta")))
            run.stage("publish").kill()
            wait_for(lambda: run.events("stage_restarted"))
            assert b"Still going, or killed" in report_page(tmp_path)
            for process in (run.stage("publish"), run.process):
                process.kill()
            killed = stop()
        with live_run(endpoint, tmp_path, "--frozen") as run:
            wait_for(lambda: stop() > killed + 1 and run.events("resumed"))
            run.process.terminate()
            run.finish()
    with reading(path) as history:
        span = history.extent()
        assert began < span[0] < killed < span[1] <= time.time()
        assert [(run.clock, run.ending) for run in history.runs()] == [
            ("machine", None),
            ("machine", "interrupted"),
        ]
        raised = [line for line in every_line(tmp_path, "events") if line["event"] == "alarm"]
        alarms = [alarm.alarm for alarm in history.alarms(*ALWAYS)]
        assert alarms == [line["alarm"] for line in raised]
        blind = blind_spells(history, history.periods(*span), *span)
        assert [spell.start for spell in blind if "killed" in spell.what] == [pytest.approx(killed)]
    for clip in tmp_path.glob("clips/*.sigmf-meta"):
        assert (
            api.open_recording(clip).stream.cells
            == json.loads(clip.read_text())["global"]["core:num_channels"]
        )
