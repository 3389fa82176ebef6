"""seastare removes or replaces only what it wrote, and never an input."""

import json
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from radar import Radar, live_run
from seastare.tools.cli import main
from support import ROOT, lines, noise, seastare, started, summary, wait_for

STORED = ROOT / "tests/stored"
RESULT_NAMES = (
    *(f"{name}.jsonl" for name in ("detections", "tracks", "classifications", "events")),
    *("detections.csv", "tracks.csv", "classifications.csv"),
    *("summary.json", "state.json", "scores.npz", "scores.partial", "history.sqlite"),
)
NEAR_NAMES = (
    *("tracks.202401.csv", "summary.202312.json", "detections.000001.jsonl", "state.000002.json"),
    *(".notes.txt.1.partial", ".summary.json.7.partial", "models/.notes.partial", "roc-2023.png"),
    *("clips/0000001s-track-9.sigmf-meta", "clips/notes.sigmf-data", "history.000001.sqlite"),
    *(f"models/{number:010x}.json" for number in range(40)),
)
# Each command that writes, and the files that it writes. The inputs are those of `inputs`.
COMMANDS = {
    "simulate floater --seconds 1 --out s.npz": "s.npz s.truth.csv",
    "simulate floater --seconds 1 --out s.npy --truth t.csv": "s.npy t.csv",
    "features in/sea.npz --out f.npz": "f.npz",
    "replay in/sea.npz --frozen --out . --csv --scores --record r": " ".join(
        (*sorted(set(RESULT_NAMES) - {"state.json"}), "r.sigmf-meta", "r.sigmf-data")
    ),
    "report in/results --out report.html": "report.html",
    "evaluate in/sea.npz --frozen --out . --sweep-scr 0": (
        "evaluation.json roc.csv roc.png roc.svg pd-scr.png pd-scr.svg"
    ),
    "tracks in/results --site 44,-63 --out t.geojson": "t.geojson",
    "train in/clutter.npz --config in/quick.toml --pfa 0.01 --out m.json": "m.json",
    "separability in/table.csv --label class --measures M --plot p.svg": "p.svg",
    "select in/table.csv --drop class --keep 1 --components 3 --plot p.pdf": "p.pdf",
    "hrrp simulate --count 2 --out p.npz": "p.npz",
    "hrrp predict simulator in/profiles.npz --out a.csv": "a.csv",
    "ship predict simulator in/chips --out a.csv": "a.csv",
    "ship evaluate simulator in/chips --out p.png": "p.png",
}
# These take too long to finish here. They check their outputs in the same way, before they start.
SLOW_COMMANDS = {
    "train --simulated --out m.json": "m.json",
    "hrrp train in/profiles.npz --out m.zip": "m.zip",
    "hrrp prune simulator in/profiles.npz --out m.zip": "m.zip",
    "ship train in/chips --out m.zip": "m.zip",
    "bench --kernel-only --cells 14 --out b.json": "b.json",
    "replay in/sea.npz --out . --geojson": "tracks.geojson",
    "demo --seconds 1 --out .": "detections.jsonl",
    "run ipc://feed --out . --csv": "state.json tracks.csv",
    "run ipc://feed --out . --record r": "r.sigmf-data",
    "stage publish --config in/site.toml": "state.json",
}
EVERY_COMMAND = COMMANDS | SLOW_COMMANDS


def command(line):
    return main(shlex.split(line))


def succeeds(line):
    """A replay gets a process of its own, from which its stages can be forked."""
    if line.startswith("replay"):
        seastare(*shlex.split(line))
    else:
        assert command(line) == 0


def users_file(name):
    """Of the right format for its name, and with fields like ours."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npz":
        np.savez(path, samples=noise(9, 2), cells=2, prf_hz=1000, pulse=[1], profiles=[[1]])
    elif path.suffix == ".npy":
        np.save(path, noise(9, 2))
    elif path.suffix == ".png":
        Image.new("L", (880, 550)).save(path)
    elif name.endswith("truth.csv"):
        path.write_text("file,start,stop,cells,affected,target\ns.npz,0,60,6,5 7,the buoy\n")
    elif path.suffix == ".csv":
        path.write_text("track,state,time_s\n1,confirmed,3\n2,unfini")
    elif path.suffix in (".html", ".svg", ".xml"):
        path.write_text("<!doctype html>\n<title>My notes on seastare</title>")
    else:
        path.write_text('{"version": 1, "run": "mine", "pulse": 3, "time_s": 0.5}\n')
    return name


def contents(names=None):
    """With each file's identity, so that one that is replaced by its equal shows too."""
    paths = map(Path, names) if names else (path for path in Path().rglob("*") if path.is_file())
    return {str(path): (path.read_bytes(), path.stat().st_ino) for path in paths}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for line in (
        "simulate floater --seconds 6 --out {}/sea.npz",
        "simulate moderate --seconds 30 --cells 32 --out {}/clutter.npz",
        "hrrp simulate --count 4 --out {}/profiles.npz",
        "ship simulate --count 2 --out {}/chips",
    ):
        assert command(line.format(folder)) == 0
    shutil.copytree(STORED / "results-v1", folder / "results")
    (folder / "quick.toml").write_text("[training]\nsimulated_windows = 4000\ntrees = 10\n")
    rows = [f"{a},{b},{int(a > 0)}\n" for a, b in np.random.default_rng(0).normal(size=(60, 2))]
    (folder / "table.csv").write_text("a,b,class\n" + "".join(rows))
    return folder


@pytest.fixture
def here(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path / "in")
    site = (ROOT / "configs/hosts/site.toml").read_text().replace("/var/lib/seastare", "..")
    (tmp_path / "in/site.toml").write_text(site.replace("192.0.2.", "127.0.0."))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.timeout(120)
@pytest.mark.parametrize(("line", "names"), EVERY_COMMAND.items(), ids=EVERY_COMMAND)
def test_a_users_file_with_an_outputs_name_is_refused_and_kept(here, capsys, line, names):
    for name in names.split():
        users_file(name)
        before = contents()
        for option in ("", "--overwrite"):
            assert command(f"{line} {option}") == 2
            assert name in capsys.readouterr().err
        assert contents() == before
        Path(name).unlink()


@pytest.mark.parametrize(("line", "names"), COMMANDS.items(), ids=COMMANDS)
def test_among_look_alikes_a_command_replaces_only_its_own_files(here, line, names):
    ours = set(names.split())
    for name in {*RESULT_NAMES, *NEAR_NAMES, "report.html"} - ours:
        users_file(name)
    theirs = contents()
    succeeds(line)
    first = contents(ours - {"scores.partial"})
    if not line.startswith("report"):  # the same page again is no change
        assert command(line) == 2
        assert contents(first) == first
        Path("held").mkdir()
        for name in first:  # so that a new file cannot be given an old one's inode
            os.link(name, f"held/{name}")
        succeeds(f"{line} --overwrite")
        assert all(now != first[name] for name, now in contents(first).items())
    assert contents(theirs) == theirs


def test_commands_with_no_overwrite_option_keep_look_alikes(here):
    Path("suite.toml").write_text('[[case]]\nfile = "in/sea.npz"\nname = "a"\noptions = "--frozen"')
    for name, line, status in (
        ("golden/a.json", "regress suite.toml --update", 2),
        ("r.xml", "regress suite.toml --junit r.xml", 2),
        ("chips/boat/00000/0.png", "ship simulate --count 1 --out chips", 2),
        ("keys/detect.key_secret", "keys keys", 0),
        ("keys/radar.key", "keys keys", 0),
    ):
        before = contents([users_file(name)])
        assert command(line) == status
        assert contents(before) == before
        Path(name).unlink()
    shutil.copy(STORED / "golden-v1.json", "golden/a.json")
    for _ in range(2):
        assert command("regress suite.toml --update --junit r.xml") == 0


def test_an_input_is_never_replaced_under_any_name(here, capsys):
    succeeds("replay in/sea.npz --frozen --out D --scores --record D/r")
    shutil.copy(STORED / "hrrp-v1.zip", "m.zip")
    Path("link").symlink_to("D")
    Path("soft.npz").symlink_to("in/sea.npz")
    os.link("in/sea.npz", "hard.npz")
    before = contents()
    for line in (
        "features in/sea.npz --out in/sea.npz",
        "features soft.npz --out in/../in/sea.npz",
        "features in/sea.npz --out hard.npz",
        "features D/r.sigmf-meta --out D/r.sigmf-data",
        "train in/clutter.npz --config in/quick.toml --out in/quick.toml",
        "replay D/scores.npz --prf 1000 --out link",
        "replay link/r.sigmf-data --out D --record D/r",
        "hrrp prune m.zip in/profiles.npz --out ./m.zip",
    ):
        assert command(f"{line} --overwrite") == 2, line
        assert "is being read" in capsys.readouterr().err
        assert contents() == before
    assert command("simulate floater --out s.npz --truth s.npz") == 2


def test_overwrite_keeps_a_users_copies_of_real_results(here):
    shutil.copytree(STORED / "results-v1", "D")
    copies = {"tracks.csv": "tracks.202401.csv", "summary.json": "summary.202312.json"}
    kept = contents([shutil.copy(f"D/{name}", f"D/{copy}") for name, copy in copies.items()])
    succeeds("replay in/sea.npz --frozen --out D --overwrite")
    kept |= contents([shutil.copy("D/tracks.jsonl", "D/tracks.000001.jsonl")])
    succeeds("replay in/sea.npz --frozen --out D --overwrite")
    assert contents(kept) == kept
    left = {str(path) for path in Path("D").glob("[!.]*.*")} - set(kept)
    assert left == {
        f"D/{name}" for name in (*RESULT_NAMES[:4], "summary.json", "report.html", "history.sqlite")
    }


def test_a_report_of_an_earlier_run_needs_overwrite(here):
    succeeds("replay in/sea.npz --frozen --out in/results --overwrite")
    before = contents(["in/results/report.html"])
    assert command("report in/results") == 2
    assert contents(before) == before
    assert command("report in/results --overwrite") == 0
    assert command("report in/results") == 0
    assert "sea.npz" in Path("in/results/report.html").read_text()


def test_what_version_1_wrote_can_be_overwritten(here):
    shutil.copytree(STORED / "outputs-v1", ".", dirs_exist_ok=True)
    for suffix in ("meta", "data"):
        shutil.copy(STORED / f"run-v1.sigmf-{suffix}", f"r.sigmf-{suffix}")
    for line in (
        "simulate floater --seconds 6 --out sea.npz",
        "features sea.npz --out features.npz",
        "evaluate sea.npz --frozen --out .",
        "replay sea.npz --frozen --out . --record r",
    ):
        assert command(line) == 2
        succeeds(f"{line} --overwrite")


def test_overwrite_does_not_reach_a_recording_outside_the_folder(here):
    succeeds("replay in/sea.npz --frozen --out A --record r")
    before = contents()
    assert command("replay in/sea.npz --frozen --out B --record r --overwrite") == 2
    assert contents() == before


def test_of_two_replays_that_share_a_recordings_name_one_is_refused(here):
    words = "replay", "in/sea.npz", "--frozen", "--record", "r", "--overwrite", "--speed", 3
    with started(*words, "--out", "A") as one, started(*words, "--out", "B") as other:
        assert sorted([one.wait(), other.wait()]) == [0, 2]
    assert Path("r.sigmf-data").stat().st_size == 6000 * 14 * 8


def test_a_live_run_rotates_and_prunes_only_its_own_files(endpoint, tmp_path, monkeypatch):
    out = shutil.copytree(STORED / "results-v1", tmp_path / "out")
    monkeypatch.chdir(out)
    earlier = Path("tracks.csv").read_bytes()
    theirs = contents([*map(users_file, (*NEAR_NAMES, "events.000007.jsonl"))])
    (config := tmp_path / "c.toml").write_text("[output]\nrotate_mb = 0.002\nkeep_files = 1\n")
    options = "--config", config, "--pfa", 0.05, "--frozen"
    with Radar(endpoint, speed=4) as radar, live_run(endpoint, out, *options) as run:
        wait_for(lambda: list(out.glob("detections.00001?.jsonl")))
        radar.end()
        run.finish()
    assert contents(theirs) == theirs
    assert [path.read_bytes() for path in out.glob("tracks.0*.csv")] == [earlier]
    assert len(list(out.glob("detections.0*.jsonl"))) == 2  # one of ours, and the user's
    assert lines(out, "events")[0]["event"] == "resumed"
    assert json.loads(Path("state.json").read_text())["since"] == summary(out)["first_rotated"] < 99
    assert command("report . --overwrite") == 0
