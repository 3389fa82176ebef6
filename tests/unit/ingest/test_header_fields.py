"""The radar's settings come from beside the samples that were chosen."""

import h5py
import numpy as np
import pytest
from binary_files import write_sigmf, write_v5, write_v73
from commands import refused
from seastare.pipeline.errors import InputError
from seastare.tools import api
from support import noise, simulated

CLEAN = noise(600, 4)
NEW_YEAR = "2024-01-01T00:00:00"


def write_h5(path, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array
    return path


def write_npz(path, **arrays):
    np.savez(path, **arrays)
    return path


WRITERS = [(write_h5, "a.h5"), (write_npz, "a.npz"), (write_v5, "a.mat"), (write_v73, "a.mat")]
TWO_RUNS = {
    "run1/iq": CLEAN,
    "run1/prf_hz": 1000,
    "run2/iq": CLEAN[::-1],
    "run2/prf_hz": 2000,
    "run2/bearing_deg": 200,
    "radar/rf_ghz": 9.4,
}


def check_first_run(path, variable):
    stream = api.open_recording(path, variable=variable).stream
    assert (stream.prf_hz, stream.rf_ghz, stream.bearing_deg) == (1000, 9.4, None)
    assert stream.utc(0) == f"{NEW_YEAR}.000Z"


@pytest.mark.parametrize("text", [str, np.bytes_])
def test_each_hdf5_group_keeps_its_own_settings(tmp_path, text):
    with h5py.File(write_h5(tmp_path / "a.h5", **TWO_RUNS), "a") as file:
        file.attrs["start_time"] = text(f"{NEW_YEAR}Z")
        file.attrs["prf_hz"] = 500
    check_first_run(tmp_path / "a.h5", "run1/iq")


def test_each_matlab_struct_keeps_its_own_settings(tmp_path):
    check_first_run(write_v73(tmp_path / "a.mat", start_time=NEW_YEAR, **TWO_RUNS), "run1/iq")
    first, second = {"iq": CLEAN, "PRI_s": 1e-3}, {"iq": CLEAN, "PRF": 2000, "bearing_deg": 200}
    common = {"start_time": NEW_YEAR, "rf_ghz": 9.4}
    check_first_run(write_v5(tmp_path / "b.mat", run1=first, run2=second, **common), "run1.iq")
    runs = np.array([(CLEAN, 1000), (CLEAN, 2000)], [("iq", object), ("prf", object)])
    check_first_run(write_v5(tmp_path / "c.mat", runs=runs, **common), "runs(1).iq")


def test_settings_that_disagree_are_refused_unless_an_option_settles_it(tmp_path):
    path = write_h5(tmp_path / "a.h5", **{"iq": CLEAN, "a/prf": 1000, "b/prf": 2000})
    with pytest.raises(InputError, match="b/prf and a/prf differ"):
        api.open_recording(path)
    assert api.open_recording(path, prf_hz=1500).stream.prf_hz == 1500


@pytest.mark.parametrize(("kind", "zero"), [("u1", 128), (">u2", 32_768)])
def test_unsigned_samples_lose_their_offset(tmp_path, kind, zero):
    whole = np.round(CLEAN * 20)
    counts = (whole.view("f4").reshape(600, 4, 2) + zero).astype(kind)
    compound = counts.view([("r", kind), ("i", kind)])[..., 0]
    for arrays in ({"iq": counts}, {"iq": compound}, {"I": counts[..., 0], "Q": counts[..., 1]}):
        path = write_h5(tmp_path / "a.h5", prf=1000, **arrays)
        np.testing.assert_array_equal(api.open_recording(path).read(), whole)


@pytest.mark.parametrize(("write", "name"), WRITERS)
def test_a_bearing_for_each_pulse_is_followed(tmp_path, write, name):
    bearing_deg = np.r_[np.resize([359.95, 0.05], 300), np.full(300, 200)]
    bearing_deg[[100, 400]] = np.nan
    path = write(tmp_path / name, samples=CLEAN, prf_hz=1000, bearing_deg=bearing_deg)
    recording = api.open_recording(path)
    assert recording.stream.bearing_deg == 359.95
    assert recording.contents.changes == ((300, {"bearing_deg": 200}),)


def test_bearings_that_do_not_fit_the_pulses_are_refused(tmp_path):
    path = write_npz(tmp_path / "a.npz", samples=CLEAN, prf_hz=1000, bearing_deg=[90, 200])
    with pytest.raises(InputError, match="2 values of bearing_deg, for 600 pulses"):
        api.open_recording(path)


def write_sdrdsp(write, path, azimuth_deg):
    info = np.zeros((600, 48))
    info[:, 8] = azimuth_deg
    info[:, [9, 10, 11, 25]] = 60, 0.1575, 2.82, 1700
    samples = {"amplitude_complex_T1": CLEAN, "amplitude_complex_T2": CLEAN}
    return write(path, amplitude_complex_info=info, **samples)


@pytest.mark.parametrize("write", [write_v5, write_v73])
def test_sdrdsps_header_is_used(tmp_path, write):
    stare = write_sdrdsp(write, tmp_path / "a.mat", 42.5)
    for variable, range_m in (("amplitude_complex_T1", 157.5), ("amplitude_complex_T2", 2820)):
        stream = api.open_recording(stare, variable=variable).stream
        assert (stream.prf_hz, stream.bearing_deg, stream.first_range_m) == (1700, 42.5, range_m)
        assert stream.cell_spacing_m == pytest.approx(2.498, abs=0.001)
    scan = write_sdrdsp(write, tmp_path / "b.mat", np.linspace(350, 400, 600) % 360)
    with pytest.raises(InputError, match="the antenna turns too fast"):
        api.open_recording(scan, variable="amplitude_complex_T1").require_window(512)


def test_netcdf_4_is_read_as_hdf5(tmp_path):
    path = write_h5(tmp_path / "a.nc", I=CLEAN.real, Q=CLEAN.imag, prf_hz=[1000])
    recording = api.open_recording(path)
    assert (recording.contents.format, recording.stream.prf_hz) == ("netCDF-4", 1000)
    np.testing.assert_array_equal(recording.read(), CLEAN)


@pytest.mark.parametrize("missing", [8, 3])
def test_a_file_that_was_cut_short_gives_its_whole_pulses(tmp_path, missing):
    payload = CLEAN.tobytes()[:-missing]
    (tmp_path / "a.cfile").write_bytes(payload)
    for path in (tmp_path / "a.cfile", write_sigmf(tmp_path / "a", payload, num_channels=4)):
        recording = api.open_recording(path, cells=4, prf_hz=1000)
        np.testing.assert_array_equal(recording.read(), CLEAN[:599])
        [note] = recording.contents.notes
        assert f"last {32 - missing} bytes are left out" in note


def test_a_raw_file_that_belies_its_options_is_refused(tmp_path):
    sea = simulated(2, 14).read()
    sea.tofile(tmp_path / "a.cfile")
    with pytest.raises(InputError, match="repeat every 14 samples"):
        api.open_recording(tmp_path / "a.cfile", cells=13)
    (tmp_path / "b.cfile").write_bytes(sea.tobytes()[:-40])
    assert api.open_recording(tmp_path / "b.cfile", cells=14, prf_hz=1000).pulses == 1999
    (sea.view("f4") * 200).astype("<i2").tofile(tmp_path / "c.cfile")
    with pytest.raises(InputError, match="--dtype ci16_le"):
        api.open_recording(tmp_path / "c.cfile", cells=14)


@pytest.mark.parametrize("start_time", ["9999-12-31T23:59:59Z", "0001-01-01T00:00:00+05:00"])
def test_an_absurd_start_time_is_one_refusal(tmp_path, start_time):
    path = write_npz(tmp_path / "a.npz", samples=CLEAN, prf_hz=1000, start_time=start_time)
    assert "--start-time between" in refused("info", path)
    typed = "--out", tmp_path / "out", "--start-time", start_time
    assert "--start-time between" in refused("run", f"ipc://{tmp_path}/feed", *typed)
