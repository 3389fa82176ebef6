"""The same samples, in every format."""

import tarfile

import h5py
import numpy as np
import pytest
import sigmf
from binary_files import write_sigmf, write_v5, write_v73
from commands import refused
from hypothesis import given
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.tools import api
from support import confirmed, data, floater, lines, noise, seastare, simulated, summary

DATATYPES = [
    *(
        f"c{kind}_{order}"
        for kind in ("f32", "f64", "i32", "i16", "u32", "u16")
        for order in ("le", "be")
    ),
    "ci8",
    "cu8",
]
# Whole numbers that every datatype holds exactly.
SAMPLES = (np.round((noise(600, 9) * 30).view("f4")).clip(-127, 127)).view("c8")


def stored(samples, datatype):
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    parts = np.ascontiguousarray(samples).view("f4").astype(float) + (kind == "u") * 2 ** (bits - 1)
    return parts.astype(f"{'>' if datatype.endswith('be') else '<'}{kind}{bits // 8}").tobytes()


def read(path, **options):
    recording = api.open_recording(path, **options)
    assert recording.stream.prf_hz == 1000
    pieces = np.concatenate([block.samples for block in recording.blocks(77)])
    if len(pieces) == recording.pulses:
        np.testing.assert_array_equal(pieces, recording.read())
    return recording.read()


@pytest.mark.parametrize("datatype", DATATYPES)
def test_every_binary_datatype(tmp_path, datatype):
    payload = stored(SAMPLES, datatype)
    channels = write_sigmf(tmp_path / "a", payload, datatype=datatype, num_channels=9)
    fast_time = write_sigmf(tmp_path / "b", payload, datatype=datatype, sample_rate=9000)
    (tmp_path / "c.dat").write_bytes(payload)
    np.testing.assert_array_equal(read(channels), SAMPLES)
    np.testing.assert_array_equal(read(fast_time, cells=9), SAMPLES)
    np.testing.assert_array_equal(
        read(tmp_path / "c.dat", cells=9, dtype=datatype, prf_hz=1000), SAMPLES
    )
    theirs = sigmf.fromfile(str(channels), autoscale=False).read_samples()
    if datatype[1] != "u":
        np.testing.assert_array_equal(theirs, SAMPLES)


def test_sigmf_header_archive_and_non_conforming_dataset(tmp_path):
    first = {
        "core:sample_start": 0,
        "core:frequency": 9.39e9,
        "core:datetime": "2026-05-01T10:00:00.5Z",
        "core:geolocation": {"type": "Point", "coordinates": [-63.4, 44.6, 30]},
    }
    path = write_sigmf(tmp_path / "a", SAMPLES.tobytes(), [first], num_channels=9)
    stream = api.open_recording(path.with_suffix(".sigmf-data")).stream
    assert (stream.rf_ghz, stream.site, stream.utc(0)) == (
        9.39,
        (44.6, -63.4),
        "2026-05-01T10:00:00.500Z",
    )
    with tarfile.open(tmp_path / "packed.sigmf", "w") as archive:
        for suffix in (".sigmf-meta", ".sigmf-data"):
            archive.add(path.with_suffix(suffix), f"a/a{suffix}")
    np.testing.assert_array_equal(read(tmp_path / "packed.sigmf"), SAMPLES)
    captures = [{"core:sample_start": start, "core:header_bytes": 4} for start in (0, 100)]
    path = write_sigmf(
        tmp_path / "b", b"", captures, num_channels=9, dataset="b.bin", trailing_bytes=3
    )
    (tmp_path / "b.bin").write_bytes(
        b"head" + SAMPLES[:100].tobytes() + b"head" + SAMPLES[100:].tobytes() + b"end"
    )
    np.testing.assert_array_equal(read(path), SAMPLES)


@given(st.integers(1, 3000), st.integers(0, 2000), st.integers(0, 10**12))
def test_a_fast_time_gap_loses_whole_pulses_and_shifts_no_cell(tmp_path_factory, start, lost, base):
    flat = SAMPLES.ravel()
    captures = [
        {"core:sample_start": 0, "core:global_index": base},
        {"core:sample_start": start, "core:global_index": base + start + lost},
    ]
    payload = np.r_[flat[:start], flat[start + lost :]].tobytes()
    path = write_sigmf(tmp_path_factory.getbasetemp() / "gap", payload, captures, sample_rate=9000)
    expected = SAMPLES.copy()
    if lost:
        expected[start // 9 : -(-(start + lost) // 9)] = 0
    np.testing.assert_array_equal(read(path, cells=9), expected)


def test_a_sigmf_gap_is_counted_and_no_window_spans_it(tmp_path):
    captures = [{"core:sample_start": 0}, {"core:sample_start": 1000, "core:global_index": 1100}]
    path = write_sigmf(tmp_path / "a", noise(2000, 9).tobytes(), captures, num_channels=9)
    seastare("replay", path, "--out", tmp_path / "out", "--scores")
    assert (
        summary(tmp_path / "out")["pulses_in"],
        summary(tmp_path / "out")["pulses_dropped"],
    ) == (2100, 100)
    assert np.load(tmp_path / "out/scores.npz")["pulse"].tolist() == [0, 256, 1280, 1536]


@pytest.mark.parametrize("write", [write_v5, write_v73])
def test_matlab_layouts(tmp_path, write):
    csir = write(tmp_path / "csir.mat", Cdata=SAMPLES, PRI_s=1e-3)
    netrad = write(tmp_path / "netrad.mat", Data_matched=np.r_[SAMPLES, np.zeros((300, 9))])
    sdrdsp = write(
        tmp_path / "sdrdsp.mat",
        amplitude_complex_T1=SAMPLES[:, :2],
        amplitude_complex_T2=SAMPLES,
        amplitude_complex_info=np.ones((600, 48)),
    )
    own = write(tmp_path / "own.mat", x=SAMPLES.T, PRF=1000)
    split = write(
        tmp_path / "split.mat",
        Ivv=SAMPLES.real,
        Qvv=SAMPLES.imag,
        Ihh=SAMPLES.imag,
        Qhh=SAMPLES.real,
    )
    for samples in (
        read(csir),
        read(netrad, prf_hz=1000),
        read(sdrdsp, prf_hz=1000, variable="amplitude_complex_T2"),
        read(own),
        read(split, prf_hz=1000, pol="vv"),
        read(split, prf_hz=1000, variable="Qhh,Ihh"),
    ):
        np.testing.assert_array_equal(samples, SAMPLES)
    with pytest.raises(InputError, match=r"amplitude_complex_T1.*amplitude_complex_T2.*--variable"):
        read(sdrdsp)


def test_hdf5_and_npz_layouts(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["radar/iq"] = SAMPLES
        file["radar/iq"].attrs["PRF"] = 1000
        file["radar/counts"] = SAMPLES.view("f4").reshape(600, 9, 2).astype("i2")
        file["square"] = noise(600, 400)
    for name in ("radar/iq", "radar/counts"):
        np.testing.assert_array_equal(read(tmp_path / "a.h5", variable=name), SAMPLES)
    with pytest.raises(InputError, match=r"600 x 400.*--axes"):
        read(tmp_path / "a.h5", variable="square")
    assert read(tmp_path / "a.h5", variable="square", axes="cells,pulses").shape == (400, 600)
    for index, samples in enumerate((SAMPLES, np.asfortranarray(SAMPLES.astype(">c16")))):
        np.savez_compressed(tmp_path / f"{index}.npz", anything=samples, prf=1000)
        np.save(tmp_path / f"{index}.npy", samples)
        np.testing.assert_array_equal(read(tmp_path / f"{index}.npz"), SAMPLES)
        np.testing.assert_array_equal(read(tmp_path / f"{index}.npy", prf_hz=1000), SAMPLES)


def test_bad_binary_files_name_the_cause(tmp_path):
    (tmp_path / "a.cfile").write_bytes(SAMPLES.tobytes())
    assert "--cells" in refused("info", tmp_path / "a.cfile")
    assert "real-valued" in refused(
        "info", write_sigmf(tmp_path / "b", bytes(800), datatype="rf32_le")
    )
    assert "--cells" in refused("info", write_sigmf(tmp_path / "c", bytes(800), sample_rate=2e7))
    beyond = [{"core:sample_start": 0}, {"core:sample_start": 200}]
    assert "truncated" in refused("info", write_sigmf(tmp_path / "d", bytes(800), beyond))
    whole = {
        "mat": write_v5(tmp_path / "w.mat", x=SAMPLES).read_bytes(),
        "h5": write_v73(tmp_path / "w.h5", x=SAMPLES).read_bytes(),
        "zip": b"PK" + bytes(200),
        "sigmf-meta": (tmp_path / "d.sigmf-meta").read_bytes(),
        "sigmf": bytes(range(256)),
    }
    for suffix, content in whole.items():
        for length in (0, len(content) // 2):
            (tmp_path / f"cut.{suffix}").write_bytes(content[:length])
            assert f"cut.{suffix}" in refused("info", tmp_path / f"cut.{suffix}")


def test_equal_values_give_equal_detections_and_scale_changes_few(tmp_path):
    counts = np.round(simulated(40, targets=[floater(6)]).read().view("f4") * 50).view("c8")
    np.save(tmp_path / "a.npy", counts)
    np.savetxt(tmp_path / "a.csv", counts.view("f4"), "%d", ",")
    paths = [
        tmp_path / "a.npy",
        tmp_path / "a.csv",
        write_sigmf(tmp_path / "a", stored(counts, "cu16_be"), datatype="cu16_be", num_channels=14),
        write_v73(tmp_path / "a.mat", Cdata=counts),
    ]
    first, *others = (
        api.detect(api.open_recording(path, prf_hz=1000)).detections for path in paths
    )
    assert len(first) > 100 and all(other == first for other in others)
    frozen = api.load_settings(frozen=True)
    plain, *scaled = (
        {
            (d["pulse"], d["cell"])
            for d in api.detect(api.from_array(counts * scale, 1000), frozen).detections
        }
        for scale in (1, 3.7e-9, 1234.5)
    )
    assert all(len(each & plain) >= 0.99 * len(each | plain) for each in scaled)


@pytest.mark.parametrize("cells", [1, 3])
def test_few_cells_are_compared_with_their_own_past(tmp_path, cells):
    np.save(
        tmp_path / "a.npy", simulated(60, cells, targets=[floater(0, start_s=20)], seed=3).read()
    )
    said = seastare(
        "replay", tmp_path / "a.npy", "--prf", 1000, "--out", tmp_path, "--block", 99
    ).stderr
    assert "present from the start may be missed" in said
    [track] = confirmed(lines(tmp_path, "tracks")).values()
    assert 19 < track[0]["time_s"] < 30 and track[-1]["time_s"] > 58


@pytest.mark.parametrize(
    ("name", "pulses"),
    [
        ("hi.zip", 131_072),
        ("19980223_191919_antstep.mat", 60_000),
        ("dartmouth17-cells-7-14.npy", 131_072),
    ],
)
def test_published_extracts_replay_as_they_are(tmp_path, name, pulses):
    seastare("replay", data(f"ipix/{name}"), "--prf", 1000, "--out", tmp_path)
    assert summary(tmp_path)["pulses_processed"] == pulses
    in_clutter = [line for line in lines(tmp_path, "detections") if line["cell"] == 0]
    assert len(in_clutter) < 0.02 * pulses / 256


def test_a_floater_added_to_the_high_sea_is_found():
    samples = api.open_recording(data("ipix/hi.zip"), prf_hz=1000).read()
    time_s = np.arange(len(samples)) / 1000
    echo = np.exp(1j * 20 * 5 * np.sin(2 * np.pi * time_s / 5)) * (time_s > 20) * samples.std() / 3
    run = api.detect(api.from_array(samples + echo[:, None], 1000))
    [track] = confirmed(run.tracks).values()
    assert 19 < track[0]["time_s"] < 25 and track[-1]["time_s"] > 125
    assert np.mean((run.score[:, 0] > run.threshold)[run.pulse > 20_000]) > 0.7
