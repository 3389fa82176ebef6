"""The GPU path, on a GPU where there is one and otherwise on a stand-in."""

import mmap
from types import SimpleNamespace

import host_gpu
import numpy as np
import pytest
from seastare.pipeline.errors import InputError
from seastare.stages.assembly.settings import Settings
from seastare.stages.features import devices
from seastare.stages.features.devices import agreement, choose_device, make_extractor
from seastare.stages.features.extractor import Extractor, Features
from seastare.stages.features.layout import Shard
from seastare.stages.features.settings import FeatureSettings
from seastare.stages.features.worker import Begun, FeatureWorker, InFlight
from seastare.stages.features.workload import device_worth_trying
from seastare.stages.ingest.antenna.planner import WindowPlanner
from seastare.stages.records.stream import Block, Stream
from support import floater, refusal, simulated

DEFAULT = FeatureSettings(window=512)


@pytest.fixture
def gpu(monkeypatch):
    if devices.missing_for_gpu():
        host_gpu.install(monkeypatch)


@pytest.fixture(scope="module")
def sea():
    return simulated(1.8, 100, "spiky", [floater(50, 5)], seed=2).read()


def described(samples, device, block_pulses, shard=None):
    stream = Stream(samples.shape[1], 1000.0)
    shard = shard or Shard(0, 0, stream.cells, stream.cells)
    worker = FeatureWorker(Settings(), stream, device, shard, patches=True, range_profiles=True)
    planner, begun = WindowPlanner(512, 256), []
    for pulse in range(0, len(samples), block_pulses):
        block = Block(pulse, samples[pulse:][:block_pulses, shard.low : shard.high])
        begun += worker.begin(block, planner.plan(range(pulse, block.stop), stream).windows)
    return [each.finished() for each in begun]


def test_a_stream_gives_the_cpus_windows(gpu, sea):
    spoilt = sea.copy()
    spoilt[1500, 40] = np.nan
    on_gpu, on_cpu = (described(spoilt, device, 300) for device in ("cuda", "cpu"))
    assert len(on_gpu) == 6
    for ours, theirs in zip(on_gpu, on_cpu, strict=True):
        assert agreement(ours.features, theirs.features) >= 0.97
        np.testing.assert_equal([ours.patch, *ours.checks], [theirs.patch, *theirs.checks])


def test_blocks_shards_and_shared_memory_change_no_bit(gpu, sea):
    shared = np.ndarray(sea.shape, sea.dtype, mmap.mmap(-1, sea.nbytes))
    shared[:] = sea
    whole, part = described(sea, "cuda", 77), described(shared, "cuda", 4000, Shard(9, 41, 60, 92))
    for one, other in zip(whole, part, strict=True):
        np.testing.assert_array_equal(one.features.values[41:60], other.features.values)


@pytest.mark.parametrize("cells", [3, 9])
def test_narrow_swaths_agree(gpu, sea, cells):
    on_gpu, on_cpu = (described(sea[:, :cells], device, 256) for device in ("cuda", "cpu"))
    shares = [agreement(a.features, b.features) for a, b in zip(on_gpu, on_cpu, strict=True)]
    assert np.mean(shares) >= 0.97


@pytest.mark.parametrize(
    ("settings", "prf_hz", "rf_ghz"),
    [
        (FeatureSettings(window=882), 1723, 9.39),
        (FeatureSettings(window=630), 1230, 1.3),
        (FeatureSettings(window=500, version=1), 1000, None),
        (FeatureSettings(window=512, slice_step=4, points=5, chirps=False), 1000, None),
    ],
)
def test_other_radars_and_settings_agree(gpu, sea, settings, prf_hz, rf_ghz):
    stream, window = Stream(40, prf_hz, rf_ghz), sea[: settings.window, :40]
    found = (make_extractor(settings, stream, device)(window) for device in ("cuda", "cpu"))
    assert agreement(*found) >= 0.97


def test_a_plug_in_is_set_against_the_gpus_references(gpu, sea, tmp_path, monkeypatch):
    (tmp_path / "bright.py").write_text("def level(window):\n    return abs(window).mean(0)\n")
    monkeypatch.syspath_prepend(tmp_path)
    settings = FeatureSettings(window=512, plugins=("bright:level",))
    found = (make_extractor(settings, Stream(100, 1000), d)(sea[:512]) for d in ("cuda", "cpu"))
    assert agreement(*found) >= 0.97


def test_nvidias_compiler_takes_the_kernels(gpu, sea):
    """So a change that only the CPU's compiler takes is found on any machine."""
    from numba import cuda

    assert make_extractor(DEFAULT, Stream(16, 1000), "cuda")(sea[:512, :16]).live.all()
    for kernel, signature in host_gpu.LAUNCHED.items():
        assert ".entry" in cuda.compile_ptx(kernel.py_func, signature, cc=host_gpu.CAPABILITY)[0]


def test_blocks_leave_in_order_as_their_windows_finish():
    features = Features(np.zeros((1, 1)), np.zeros((1, 3)))
    slow = SimpleNamespace(done=lambda: False, result=lambda: features)
    in_flight = InFlight()
    for name, coming in (("a", features), ("b", slow), ("c", features)):
        in_flight.add(name, [Begun(None, coming, None, None)])
    assert [name for name, _ in in_flight.finished()] == ["a"]
    rest = list(in_flight.finished(wait=True))
    assert [name for name, _ in rest] == ["b", "c"] and rest[0][1][0].features is features


@pytest.mark.parametrize(
    ("wanted", "cores", "cells", "pulses", "tried"),
    [
        ("auto", 2, 16_384, 60_000, "auto"),
        ("auto", 2, None, None, "auto"),
        ("auto", 2, 2048, 10_000, "cpu"),
        ("auto", 2, 14, 10**9, "cpu"),
        ("auto", 15, 16_384, 600_000, "cpu"),
        ("cuda", 15, 14, 1000, "cuda"),
    ],
)
def test_a_gpu_is_tried_only_where_it_can_save_time(wanted, cores, cells, pulses, tried):
    assert device_worth_trying(wanted, cores, cells, pulses) == tried


def test_a_gpu_that_disagrees_is_not_taken(monkeypatch):
    def stand_in(gain):
        def make(settings, stream, device):
            right = Extractor(settings, stream)
            return lambda window: Features(right(window).values * gain, right(window).echo)

        monkeypatch.setattr(devices, "make_extractor", make)

    monkeypatch.setattr(devices, "missing_for_gpu", lambda: None)
    stand_in(1)
    assert choose_device("cuda", DEFAULT, print) == "cuda"
    stand_in(1.1)
    said = []
    assert choose_device("auto", DEFAULT, said.append) == "cpu" and "agree" in said[0]
    with pytest.raises(InputError, match="agree"):
        choose_device("cuda", DEFAULT, print)


def test_asking_for_an_absent_gpu_fails_clearly(harbour, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "--device cuda" in refusal("replay", harbour, "--out", tmp_path, "--device", "cuda")
    assert not list(tmp_path.iterdir())
