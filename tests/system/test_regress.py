import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from commands import command, refused
from junitparser import JUnitXml
from seastare.pipeline.files import cache_folder
from seastare.tools.regress.differences import Tolerance, differences
from seastare.tools.regress.golden import Detection, Golden, TrackPath
from support import (
    ROOT,
    all_gone,
    finished,
    floater,
    free_port,
    seastare,
    simulated,
    started,
    wait_for,
)

PRF = "--options=--prf 1000 --frozen"


def save(path, *targets):
    np.save(path, simulated(8, targets=list(targets), resolution_cells=0.5).read())


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    for cell in (3, 6, 9):
        save(folder / f"{cell}.npy", floater(cell, 5))
    assert "3 recorded" in command("regress", folder, PRF, "--update").stdout
    return folder


@pytest.fixture
def suite(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "suite")


def test_the_projects_own_suite():
    assert "3 same" in command("regress", ROOT / "tests/regression/suite.toml").stdout


def test_differences_and_their_causes_are_shown_and_one_bad_file_stops_nothing(suite, tmp_path):
    save(suite / "6.npy", floater(7, 5), floater(12, 5))
    (suite / "9.npy").write_bytes(b"damaged")
    shutil.copy(suite / "3.npy", suite / "<new>.npy")
    report = command("regress", suite, PRF, "--junit", tmp_path / "r.xml", code=1).stdout
    assert "1 track moved, 1 track appeared" in report and "the input changed" in report
    assert "detection moved: pulse" in report and "detection appeared: pulse" in report
    [cases] = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    kinds = {case.name: [type(result).__name__ for result in case.result] for case in cases}
    assert kinds == {"3.npy": [], "6.npy": ["Failure"], "9.npy": ["Error"], "new_.npy": ["Failure"]}
    (suite / "9.npy").unlink()
    command("regress", suite, PRF, "--update")
    report = command("regress", suite, f"{PRF} --mask-cells 3", code=1).stdout
    assert "1 track vanished" in report and "the config changed: track.mask_cells" in report
    assert "same     6.npy" in report


def test_tolerances():
    def golden(detections, cell=5):
        tracks = [TrackPath(cell, [(0, cell, None), (9, cell, None)])]
        found = [Detection(*each, threshold=1.0) for each in detections]
        return Golden(
            input_sha256="", options={}, model="", hop=256, detections=found, tracks=tracks
        )

    old = golden([(0, 5, 3.0), (256, 5, 3.0), (5120, 9, 1.005), (9984, 1, 2.0)])
    new = golden([(0, 5, 3.3), (256, 6, 3.0), (9984, 1, 2.005)], cell=6)
    assert [each.kind for each in differences(old, new, Tolerance())] == [
        "rescored",
        "moved",
        "moved",
    ]
    assert not differences(old, new, Tolerance(score=0.5, cells=1))
    assert [each.what for each in differences(old, new, Tolerance(share=0.5))] == ["track"]


def test_a_bad_suite_is_refused(tmp_path):
    (tmp_path / "s.toml").write_text('[[case]]\nfile = "calm"\noption = "x"\n')
    assert "option" in refused("regress", tmp_path / "s.toml")
    (tmp_path / "s.toml").write_text('[[case]]\nfile = "calm"\n' * 2)
    assert "`name`" in refused("regress", tmp_path / "s.toml")


@pytest.fixture
def progress(tmp_path, monkeypatch):
    """A folder for batches' progress that no other test writes to. The kernels are still shared."""
    (cache := tmp_path / "cache").mkdir()
    (cache / "kernels").symlink_to(cache_folder() / "kernels")
    monkeypatch.setenv("SEASTARE_CACHE", str(cache))
    return cache / "progress"


def test_an_interrupted_suite_resumes(suite, progress):
    with started("regress", suite, PRF, "--jobs", 1) as run:
        wait_for(lambda: list(progress.glob("*/[0-9a-f]*")))
        family = wait_for(lambda: run.children(recursive=True))
        run.send_signal(signal.SIGINT)
        finished(run, 130)
    wait_for(lambda: all_gone(family), 10)
    done = seastare("regress", suite, PRF)
    assert "Resuming: 1 of 3" in done.stderr and "3 same" in done.stdout


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    port, folder = free_port(), tmp_path_factory.mktemp("dask")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [
        "worker",
        f"tcp://127.0.0.1:{port}",
        "--nthreads",
        "1",
        "--local-directory",
        folder,
        *local,
    ]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *words], stderr=subprocess.DEVNULL, cwd=folder
        )
        for words in (["scheduler", "--port", str(port), *local], worker, worker)
    ]
    yield f"tcp://127.0.0.1:{port}"
    for process in processes[::-1]:
        process.terminate()
        process.wait(30)


def test_a_dask_cluster_gives_the_local_results(suite, cluster, tmp_path):
    command(
        "regress", suite, PRF, "--update", "--golden", tmp_path / "dask", "--scheduler", cluster
    )
    for path in (suite / "golden").iterdir():
        assert (tmp_path / "dask" / path.name).read_bytes() == path.read_bytes()
    (suite / "bad.npy").touch()
    evaluate = "evaluate", "suite", "--prf", 1000, "--target-cells", 6, "--json"
    local, spread = (
        json.loads(seastare(*evaluate, *more, code=1, cwd=tmp_path).stdout)
        for more in ([], ["--scheduler", cluster])
    )
    assert local == spread and len(local["results"]) == 3 and "bad.npy" in local["errors"][0]
