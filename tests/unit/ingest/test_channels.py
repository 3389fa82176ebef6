"""Several polarisations, from files and from a feed."""

import h5py
import numpy as np
import pytest
from ipix_files import write_ipix
from scipy.io import savemat
from seastare.pipeline.errors import InputError
from seastare.pipeline.wire import MalformedError, Message
from seastare.stages.ingest.live.sequencer import Sequencer
from seastare.stages.records.stream import POLS
from seastare.tools import api
from seastare.tools.source_options import make_source
from support import data, noise

CUBE = np.stack([noise(600, 9, seed) for seed in range(4)], 2)
APART = {pol: CUBE[..., index] for index, pol in enumerate(POLS)}


def in_hdf5(path):
    with h5py.File(path, "w") as file:
        file["samples"], file.attrs["channels"] = CUBE, list(POLS)


def as_text(path):
    names = [f"{part}{pol}{cell}" for pol in POLS for cell in range(9) for part in "IQ"]
    rows = np.ascontiguousarray(CUBE.swapaxes(1, 2)).view("f4").reshape(600, -1)
    np.savetxt(path, rows, "%.9g", ",", header=",".join(names), comments="")


NAMED = {"channels": "hh,hv,vh,vv"}
FILES = {
    "a.npy": (lambda path: np.save(path, CUBE), NAMED),
    "iq.npy": (lambda path: np.save(path, np.stack([CUBE.real, CUBE.imag], 3)), NAMED),
    "a.npz": (lambda path: np.savez_compressed(path, samples=CUBE, channels=POLS), {}),
    "a.h5": (in_hdf5, {}),
    "a.mat": (lambda path: savemat(path, {"x": CUBE, "channels": "HH, HV, VH, VV"}), {}),
    "turned.mat": (lambda path: savemat(path, {"x": CUBE.swapaxes(0, 1)}), NAMED),
    "apart.mat": (lambda path: savemat(path, {f"x_{pol}": APART[pol] for pol in POLS}), {}),
    "a.csv": (as_text, {}),
}


@pytest.mark.parametrize("name", FILES)
def test_any_channels_of_any_layout_come_back(tmp_path, name):
    write, options = FILES[name]
    write(tmp_path / name)
    for pol, channels, wanted in [
        ("all", POLS, CUBE),
        ("VV, hh", ("hh", "vv"), CUBE[..., [0, 3]]),
        ("vh", None, CUBE[..., 2]),
    ]:
        recording = api.open_recording(tmp_path / name, prf_hz=1000, pol=pol, **options)
        assert recording.stream.channels == channels
        assert np.array_equal(recording.read(), wanted)


def test_ipix_reads_as_one_channel_until_all_are_asked_for(tmp_path):
    recording = api.open_recording(write_ipix(tmp_path / "a.cdf", APART))
    every = recording.with_pol("all").read()
    assert np.array_equal(recording.read(), every[..., 0])
    assert np.array_equal(recording.with_pol("vh").read(), every[..., 2])


def test_an_idle_channel_is_left_out_but_one_that_wakes_late_is_not():
    samples = CUBE.copy()
    samples[..., 0], samples[..., 1], samples[:-1, :, 2] = 3 + 1j, np.nan, 0
    recording = api.from_array(samples, 1000, channels=POLS)
    assert recording.channels == (("vh", "vv"), ("hh", "hv"))
    with pytest.raises(InputError, match="hv channel is idle"):
        api.from_array(samples, 1000, channels=POLS, pol="hv")


@pytest.mark.parametrize(
    ("samples", "options", "words"),
    [
        (CUBE, {}, "--channels hh,hv,vh,vv"),
        (CUBE, {"channels": "hh,vv"}, "name all 4"),
        (CUBE, {"channels": "hh,hh,vh,vv"}, "each once"),
        (CUBE[..., :2], {"channels": "hh,hv", "pol": "vv"}, "has no vv"),
        (CUBE[..., 0], {"channels": "hh,vv"}, "no array of"),
        (CUBE[..., 0], {"pol": "hh,vv"}, "has one channel"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(samples, options, words):
    with pytest.raises(InputError, match=words):
        api.from_array(samples, 1000, **options)


def test_each_channel_is_corrected_compressed_and_cleaned_as_if_alone():
    raw = np.stack([noise(3000, 40, seed) + seed for seed in range(2)], 2)
    options = {"chirp": (5e6, 1e-6), "sample_rate_hz": 10e6, "correct_iq": True}
    both = api.from_array(raw, 1000, channels="hh,vv", **options).cleaned().read()
    assert np.array_equal(
        both[..., 1], api.from_array(raw[..., 1], 1000, **options).cleaned().read()
    )


def test_a_feed_names_its_channels_once_and_may_not_change_them():
    def pulses(first, samples, **header):
        return Message("pulses", first, {"header": {"prf_hz": 1000} | header}, {"samples": samples})

    sequencer = Sequencer(make_source("feed", live=True, pol="hh,vv"))
    with pytest.raises(MalformedError, match="must name all 4"):
        sequencer.accept(pulses(0, CUBE))
    sequencer.accept(pulses(0, CUBE, channels=list(POLS)))
    [later] = sequencer.accept(pulses(600, CUBE))
    assert later.header.channels == ("hh", "vv")
    assert np.array_equal(later.block.samples, CUBE[..., [0, 3]])

    sequencer = Sequencer(make_source("feed", live=True))
    sequencer.accept(pulses(0, CUBE, channels=list(POLS)))
    assert not sequencer.accept(pulses(600, CUBE[..., 0]))
    assert "channels changed" in sequencer.complaint


def test_the_measured_cell_has_four_live_channels():
    path = data("ipix/19980223_191919_antstep.mat")
    assert api.open_recording(path, prf_hz=1000, pol="all").read().shape == (60_000, 1, 4)
    assert api.open_recording(data("ipix/dartmouth30.cdf"), pol="all").channels == (
        ("hh",),
        ("hv",),
    )
