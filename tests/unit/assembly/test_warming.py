"""No kernel is left for a live run to compile while it takes its feed."""

import multiprocessing
import re
import subprocess
import sys
import time

from seastare.stages.assembly import warming
from support import ROOT

LIVE_START = """
import sys
from numba.core.dispatcher import Dispatcher
from seastare.stages.detect import warm_up as detect
from seastare.stages.features import devices
from seastare.stages.ingest.front_end import iq, kernels
from seastare.stages.track.plane.warm_up import warm_up_scan

devices.warm_up(channels_too=True)
detect.warm_up(channels_too=True)
warm_up_scan()
kernels.load()
iq.load()

def name_with_callees(kernel):
    print(f"{kernel.__module__}.{kernel.__name__}")
    for name in kernel.py_func.__code__.co_names:
        callee = kernel.py_func.__globals__.get(name)
        if isinstance(callee, Dispatcher) and callee is not kernel:
            name_with_callees(callee)

for module in list(sys.modules.values()):
    for each in vars(module).values() if module.__name__.startswith("seastare.") else ():
        if isinstance(each, Dispatcher) and each.signatures:
            name_with_callees(each)
"""


def kernels_in(package):
    for path in (ROOT / "stages" / package).rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text(), re.MULTILINE):
            yield f"seastare.{module}.{name}"


def test_a_live_runs_warm_ups_load_every_kernel_of_its_stages():
    loaded = subprocess.check_output([sys.executable, "-P", "-c", LIVE_START], text=True).split()
    packages = "ingest", "features", "model", "detect", "track", "publish"
    kernels = {name for package in packages for name in kernels_in(package)}
    assert kernels
    assert sorted(kernels - set(loaded)) == []


def test_what_compiles_ahead_does_not_outlive_the_run(monkeypatch, tmp_path):
    monkeypatch.setenv("SEASTARE_CACHE", str(tmp_path))
    monkeypatch.setattr(warming, "cores", lambda: 2)
    monkeypatch.setattr(warming, "can_fork", lambda: True)
    monkeypatch.setattr(warming, "_after_profiles", lambda: time.sleep(60))
    before = set(multiprocessing.active_children())
    with warming.compiling_ahead(live=False):
        [process] = set(multiprocessing.active_children()) - before
    assert not process.is_alive()
