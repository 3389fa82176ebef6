"""Stages run alone, over TCP with CURVE: on loopback, and across network namespaces of our own."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest
import zmq
import zmq.auth
from commands import command, refused
from radar import check_results
from seastare.pipeline.keys import Keys
from seastare.pipeline.links import KEEPALIVE_S, Links
from seastare.pipeline.wire import Message
from support import (
    ROOT,
    SEASTARE,
    all_gone,
    finished,
    free_port,
    lines,
    outputs,
    seastare,
    started,
    summary,
    wait_for,
)

STAGES = ("ingest", "features-0", "features-1", "detect", "retrain", "publish")
SITE = (ROOT / "configs/hosts/site.toml").read_text().replace("/var/lib/seastare", "out")


def test_leaving_this_machine_needs_keys(harbour, tmp_path):
    assert "seastare keys" in refused(
        "replay", harbour, "--out", tmp_path, "--publish", "tcp://*:5601"
    )
    (tmp_path / "site.toml").write_text(
        SITE.replace('keys = "keys"', "").replace("verdicts =", "verdict =")
    )
    assert "lacks verdicts" in refused("stage", "detect", "--config", tmp_path / "site.toml")


def test_keys_are_private_and_never_replaced(tmp_path):
    command("keys", tmp_path / "keys")
    secret = tmp_path / "keys/detect.key_secret"
    before = secret.read_text()
    assert "Made 1 keys" in command("keys", tmp_path / "keys", "detect", "harbour-office").stdout
    assert secret.read_text() == before and secret.stat().st_mode & 0o077 == 0


def test_a_peer_without_an_allowed_key_can_neither_read_nor_inject(harbour, tmp_path):
    site, ports = SITE.replace("192.0.2.1", "127.0.0.1").replace("192.0.2.2", "127.0.0.1"), {}
    for port in (5600, 5610, 5620, 5621, 5630, 5631, 5632, 5640, 5650, 5651):
        site = site.replace(f':{port}"', f':{ports.setdefault(port, free_port())}"')
    (tmp_path / "site.toml").write_text(site)
    at = {port: f"tcp://127.0.0.1:{real}" for port, real in ports.items()}
    command("keys", tmp_path / "keys")
    # The stranger knows every public key, and has a key of its own that is not on the list.
    command("keys", tmp_path / "stranger", "operator")
    for name in ("publish", "detect"):
        shutil.copy(tmp_path / f"keys/{name}.key", tmp_path / "stranger")
    with ExitStack() as stack:
        stages = [
            stack.enter_context(started("stage", name, "--config", tmp_path / "site.toml"))
            for name in STAGES
        ]
        listeners = {}
        for who in ("keys", "stranger", None):
            links = stack.enter_context(Links(keys=who and Keys(tmp_path / who, "operator")))
            listeners[who] = links.connect(zmq.SUB, at[5651], 10_000, "publish")
            listeners[who].socket.subscribe("")
            forged = {"header": None, "events": [{"event": f"from {who}"}]}
            links.connect(zmq.PUSH, at[5650], owner="publish").offer(
                Message("results", body=forged) if who != "keys" else Message("x")
            )
            if who != "keys":
                links.connect(zmq.REQ, at[5632], owner="detect").offer(
                    Message("command", body={"command": "pfa", "pfa": 0.1})
                )
        feed = stack.enter_context(
            started(
                "replay", harbour, "--bind", at[5600], "--keys", tmp_path / "keys", "--speed", 10
            )
        )
        wait_for(lambda: lines(tmp_path / "out", "tracks"))
        assert (
            "retraining"
            in command(
                "control", "retrain", "--endpoint", at[5632], "--keys", tmp_path / "keys"
            ).stdout
        )
        for process in (feed, *stages):
            finished(process)
        assert [listener.receive() is not None for listener in listeners.values()] == [
            True,
            False,
            False,
        ]
    assert not [
        event for event in lines(tmp_path / "out", "events") if event["event"].startswith("from")
    ]
    assert (summary(tmp_path / "out")["pulses_processed"], summary(tmp_path / "out")["pfa"]) == (
        50_000,
        1e-3,
    )


@pytest.fixture
def two_hosts():
    """Namespaces joined by a veth pair, with no route to anything else."""
    names = [f"seastare-{os.getpid()}-{index}" for index in (1, 2)]
    if (
        not shutil.which("ip")
        or subprocess.run(["ip", "netns", "add", names[0]], capture_output=True).returncode
    ):
        pytest.skip("network namespaces need root and iproute2")
    try:
        commands = [
            f"netns add {names[1]}",
            f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}",
        ]
        for index, name in enumerate(names, 1):
            commands += [
                f"-n {name} {each}"
                for each in (
                    f"addr add 192.0.2.{index}/24 dev wire",
                    "link set wire up",
                    "link set lo up",
                )
            ]
        for line in commands:
            subprocess.run(["ip", *line.split()], check=True)
        yield [["ip", "netns", "exec", name, *SEASTARE] for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "del", name])


def test_two_hosts_give_one_hosts_results(harbour, two_hosts, tmp_path):
    command("keys", tmp_path / "keys")
    (tmp_path / "site.toml").write_text("frozen = true\n" + SITE)
    near, far = two_hosts
    feed = (
        "replay",
        harbour,
        "--bind",
        "tcp://192.0.2.1:5600",
        "--keys",
        tmp_path / "keys",
        "--speed",
        15,
    )
    with ExitStack() as stack:
        processes = [stack.enter_context(started(*feed, command=near))]
        for name in set(STAGES) - {"retrain"}:
            host = near if name in STAGES[:2] else far
            processes.append(
                stack.enter_context(
                    started("stage", name, "--config", tmp_path / "site.toml", command=host)
                )
            )
        for process in processes:
            finished(process)
    seastare("replay", harbour, "--out", tmp_path / "alone", "--frozen")
    assert outputs(tmp_path / "out") == outputs(tmp_path / "alone")


def test_a_run_over_two_hosts_survives_a_cut_link_and_lost_stages(two_hosts, tmp_path):
    command("keys", keys := tmp_path / "keys")
    (config := tmp_path / "site.toml").write_text("frozen = true\n" + SITE)
    (near, far), out = two_hosts, tmp_path / "out"
    feed = "simulate", "channel", "--bind", "tcp://192.0.2.1:5600", "--keys", keys, "--speed", 2

    def detects_after(event):
        def found():
            pulses = [each["pulse"] for each in lines(out, "events") if each["event"] == event]
            return pulses and lines(out, "detections")[-1]["pulse"] > pulses[0] + 8000

        wait_for(found)

    with ExitStack() as stack:

        def start(name):
            host = near if name in STAGES[:2] else far
            return stack.enter_context(started("stage", name, "--config", config, command=host))

        source = stack.enter_context(started(*feed, command=near))
        stages = {name: start(name) for name in set(STAGES) - {"retrain"}}
        wait_for(lambda: lines(out, "tracks"))
        for state, seconds in (("down", KEEPALIVE_S + 2), ("up", 0)):
            subprocess.run(["ip", "-n", near[3], "link", "set", "wire", state], check=True)
            time.sleep(seconds)
        detects_after("gap")
        [detect] = stages["detect"].children()
        detect.suspend()
        detects_after("resumed")
        [publish] = stages["publish"].children()
        stages["publish"].kill()  # as when its host goes down
        wait_for(lambda: all_gone([publish]))
        stages["publish"] = start("publish")
        wait_for(lambda: "publish: its process is new" in (out / "events.jsonl").read_text())
        source.terminate()
        for process in stages.values():
            finished(process)
    found, _ = check_results(out)
    assert found["restarts"] == {"detect": 1, "publish": 1} and found["pulses_dropped"] > 0
