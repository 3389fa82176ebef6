"""The scores that a killed run left are packed by the next run in its folder."""

import json
import shutil

import numpy as np
import pytest
from seastare.stages.assembly.settings import load_settings
from seastare.stages.assembly.task import Task
from seastare.stages.ingest.source import Source
from seastare.stages.publish.files.store import Store
from seastare.stages.records.stream import Stream
from support import ROOT

WINDOWS = {
    "pulse": np.array([0, 256, 512]),
    "score": np.arange(42, dtype="f4").reshape(3, 14),
    "bearing_deg": np.array([359.5, np.nan, 2], "f4"),
}


def opened(folder, run):
    settings = load_settings("default", run={"scores": True})
    task = Task(settings, Source("ipc://feed", live=True), 1, str(folder), run=run)
    store = Store(task.publishing, False, pytest.fail)
    store.open(Stream(14, 1000))
    return store


def packed_by_the_next_run(folder):
    opened(folder, "next")
    [path] = folder.glob("scores.0*.npz")
    return dict(np.load(path))


def test_each_window_keeps_its_bearing(tmp_path):
    killed = opened(tmp_path / "first", "killed")
    killed.files.add_scores(WINDOWS)
    killed.commit()
    folder = shutil.copytree(tmp_path / "first", tmp_path / "copy")  # which nobody holds
    np.testing.assert_equal(packed_by_the_next_run(folder), WINDOWS)


def test_the_rows_of_the_first_release_have_none(tmp_path):
    state = json.loads((ROOT / "tests/stored/results-v1/state.json").read_text())
    (tmp_path / "state.json").write_text(json.dumps(state | {"ended": False}))
    rows = np.empty(3, [("pulse", "<i8"), ("score", "<f4", 14)])
    rows["pulse"], rows["score"] = WINDOWS["pulse"], WINDOWS["score"]
    rows.tofile(tmp_path / "scores.partial")
    expected = {name: WINDOWS[name] for name in ("pulse", "score")}
    np.testing.assert_equal(packed_by_the_next_run(tmp_path), expected)
