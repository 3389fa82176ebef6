import signal
import tempfile

import pytest
from commands import command
from hypothesis import settings
from support import boat, floater, scenario, seastare, write_scenario

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def harbour(tmp_path_factory):
    """48 cells for 50 s, with a floater and a boat: long enough to retrain and swap."""
    folder = tmp_path_factory.mktemp("harbour")
    table = scenario(50, 48, targets=[floater(10), boat(40, 5, start_s=4)], site=[44.62, -63.43])
    command(
        "simulate", write_scenario(folder / "harbour.toml", table), "--out", folder / "harbour.npz"
    )
    return folder / "harbour.npz"


@pytest.fixture(scope="session")
def harbour_out(harbour):
    seastare("replay", harbour, "--out", harbour.parent / "out", "--scores")
    return harbour.parent / "out"


@pytest.fixture(scope="session")
def quick_config(tmp_path_factory):
    """Trains its simulator model in a moment, for tests of other windows and PRFs."""
    path = tmp_path_factory.mktemp("config") / "quick.toml"
    path.write_text("[training]\nsimulated_windows = 4000\ntrees = 40\n")
    return path


@pytest.fixture
def endpoint(tmp_path_factory, monkeypatch):
    """Also gives the test's runs a folder of their own to be found in."""
    folder = tmp_path_factory.mktemp("s")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return f"ipc://{folder}/feed"
