"""However a command ends, its files are whole and its exit status is true."""

import os
import re
import socket
import tempfile
from contextlib import ExitStack

import numpy as np
import pytest
from commands import command
from radar import Radar, live_run
from support import (
    finished,
    free_port,
    lines,
    noise,
    refusal,
    seastare,
    stages_of,
    started,
    summary,
    wait_for,
)

STAGES = ("ingest", "features-0", "detect", "publish")


@pytest.fixture(scope="module")
def sea(tmp_path_factory):
    path = tmp_path_factory.mktemp("sea") / "sea.npz"
    command("simulate", "floater", "--seconds", 6, "--out", path)
    return path


def site_config(folder, feed):
    """For stages that run alone. Returns the file, and the port of each socket."""
    ports = {name: free_port() for name in (*STAGES, "verdicts", "commands", "monitor")}
    (folder / "site.toml").write_text(
        f'frozen = true\n[output]\nrecord = "{folder}/out/r"\n'
        f'[network]\nout = "out"\n[network.source]\nlocation = "{feed}"\n[network.endpoints]\n'
        + "".join(f'{name} = "tcp://127.0.0.1:{port}"\n' for name, port in ports.items())
    )
    return folder / "site.toml", ports


@pytest.mark.parametrize(("unbuffered", "min_pd", "status"), [("1", 1.1, 1), ("", 0, 0)])
def test_a_closed_pipe_changes_neither_files_nor_status(sea, tmp_path, unbuffered, min_pd, status):
    reader, writer = os.pipe()
    os.close(reader)
    words = "evaluate", sea, "--frozen", "--min-pd", min_pd, "--out", tmp_path
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with started(*words, stdout=writer, stderr=writer, env=environment) as process:
        os.close(writer)
        assert process.wait() == status
    assert (tmp_path / "evaluation.json").exists() and (tmp_path / "roc.png").exists()


def test_a_monitor_ends_when_its_reader_does(endpoint, tmp_path):
    with (
        Radar(endpoint),
        live_run(endpoint, tmp_path, "--frozen"),
        started("monitor", "--json") as monitor,
    ):
        assert monitor.stdout.readline().startswith("{")
        monitor.stdout.close()
        assert monitor.wait(30) == 0


def test_stages_that_are_all_stopped_at_once_drain(endpoint, tmp_path):
    config, out = site_config(tmp_path, endpoint)[0], tmp_path / "out"
    with Radar(endpoint), ExitStack() as stack:
        stages = [stack.enter_context(started("stage", n, "--config", config)) for n in STAGES]
        wait_for(lambda: lines(out, "detections"))
        for process in stages:
            process.terminate()
        for process in stages:
            finished(process, timeout=30)
    annotated = (out / "r.sigmf-meta").read_text().count('"seastare:detection"')
    assert annotated == summary(out)["detections"] > 0


def test_a_run_drains_when_its_stages_get_the_signal_too(endpoint, tmp_path):
    with Radar(endpoint), live_run(endpoint, tmp_path, "--frozen") as run:
        run.detects()
        run.stage("features-0").terminate()
        wait_for(lambda: run.events("stage_restarted"))
        run.detects()
        for process in (*run.process.children(), run.process):
            process.terminate()
        said = run.finish()
    assert summary(tmp_path)["restarts"] == {"features-0": 1}
    assert re.search(r"^\d{4}-\d\d-\d\dT[\d:.]{12}Z WARNING Restarting the features-0", said, re.M)


def test_a_stage_waits_for_its_port_and_does_not_hang_if_stopped_alone(endpoint, tmp_path):
    config, ports = site_config(tmp_path, endpoint)
    address = "127.0.0.1", ports["ingest"]

    def listens():
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    with (
        socket.create_server(address) as predecessor,
        started("stage", "ingest", "--config", config) as stage,
    ):
        assert "Trying again" in stage.stderr.readline()
        predecessor.close()
        wait_for(listens, 30)
        stage.terminate()
        assert "without draining" in finished(stage, 1, timeout=40)


def test_a_command_that_is_terminated_leaves_no_partial_file(tmp_path):
    with started("simulate", "rough", "--seconds", 3000, "--out", tmp_path / "a.npz") as process:
        wait_for(lambda: list(tmp_path.iterdir()))
        process.terminate()
        finished(process, 130)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", ["the classify stage", "the result files"])
def test_a_demo_that_fails_exits_1(tmp_path, fault):
    with started("demo", "--seconds", 8, "--frozen", "--out", tmp_path) as process:
        wait_for(lambda: lines(tmp_path, "detections"))
        if fault == "the classify stage":
            stages_of(process)["classify"].kill()
        else:
            (tmp_path / "summary.json").mkdir()
        assert f"{fault} failed" in finished(process, 1)


def test_a_long_temporary_folder(sea, tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory(prefix="t" * 90) as folder:
        monkeypatch.setenv("TMPDIR", folder)
        seastare("replay", sea, "--frozen", "--out", tmp_path)
    assert summary(tmp_path)["pulses_processed"] == 6000


def test_a_feed_over_ipv6(sea, tmp_path):
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as server:
            feed = f"tcp://[::1]:{server.getsockname()[1]}"
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with started("replay", sea, "--bind", feed, "--speed", 6):
        seastare("run", feed, "--frozen", "--out", tmp_path, timeout=60)
    assert summary(tmp_path)["pulses_in"] == 6000


def test_a_name_that_is_not_utf8_works_or_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = os.fsdecode(b"caf\xe9")
    np.save(f"{name}.npy", noise(2000, 14))
    seastare("features", f"{name}.npy", "--prf", 1000, "--out", f"{name}.npz")
    for words in (
        ("replay", f"{name}.npy", "--prf", 1000, "--out", "out"),
        ("replay", "floater", "--out", name),
        ("evaluate", f"{name}.npy", "--prf", 1000, "--target-cells", 3),
        ("simulate", "floater", "--out", f"{name}-2.npz"),
        ("regress", ".", "--options=--prf 1000"),
    ):
        assert re.search(r"caf\\xe9.*not UTF-8", refusal(*words))
    assert len(list(tmp_path.iterdir())) == 2
