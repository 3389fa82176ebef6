"""What a SigMF recording says of its time, its losses and its layout is used."""

import hashlib
import json
import tarfile
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from binary_files import write_sigmf
from commands import command
from hypothesis import given
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.formats import files_of, recordings_in
from seastare.tools import api
from support import noise, seastare, summary

CLEAN = noise(600, 4)
NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)


def capture(start, seconds=None, **fields):
    if seconds is not None:
        fields["datetime"] = (NEW_YEAR + timedelta(seconds=seconds)).isoformat()[:-6] + "Z"
    return {f"core:{name}": value for name, value in (fields | {"sample_start": start}).items()}


def opened(folder, captures, **options):
    path = write_sigmf(folder / "a", CLEAN.tobytes(), captures, num_channels=4)
    return api.open_recording(path, **options)


def spans(recording):
    return [(block.pulse, block.stop) for block in recording.blocks()]


def test_a_later_capture_is_a_counted_gap(tmp_path):
    recording = opened(tmp_path, [capture(0, 0), capture(300, 30)])
    assert spans(recording) == [(0, 300), (30_000, 30_300)]
    said = seastare("replay", recording.source.location, "--out", tmp_path / "out").stderr
    assert summary(tmp_path / "out")["pulses_dropped"] == 29_700
    assert "29700 pulses are missing" in said


@pytest.mark.parametrize(
    ("second", "pulse"),
    [
        (capture(300, 1), 1000),
        (capture(300, 0.305), 305),
        (capture(300, 0.3002), 300),
        (capture(300, 0), 300),
        (capture(300, 0.41, global_index=400), 400),
        (capture(300, 30, global_index=300), 30_000),
    ],
)
def test_a_timestamp_counts_for_as_much_as_it_can_show(tmp_path, second, pulse):
    assert opened(tmp_path, [capture(0, 0), second]).pulses == pulse + 300


def test_time_that_runs_backwards_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"30\.3 s earlier"):
        opened(tmp_path, [capture(0, 30), capture(300, 0)])


def test_a_first_capture_above_0_dates_its_own_sample(tmp_path):
    recording = opened(tmp_path, [capture(100, 0)])
    assert recording.stream.utc(100) == "2024-01-01T00:00:00.000Z"
    np.testing.assert_array_equal(recording.read(), CLEAN)


def test_each_capture_has_its_own_carrier_site_and_header(tmp_path):
    place = {"type": "Point", "coordinates": [-63.4, 44.6]}
    captures = [
        capture(0, frequency=9.4e9),
        capture(100, frequency=9.4e9),
        capture(200, frequency=3e9, geolocation=place),
        capture(300, global_index=350) | {"seastare:header": {"bearing_deg": 200}},
    ]
    assert opened(tmp_path, captures).contents.changes == (
        (200, {"rf_ghz": 3, "site": [44.6, -63.4]}),
        (350, {"bearing_deg": 200}),
    )


@given(st.integers(1, 1000), st.integers(1, 1000), st.sampled_from([4000, 50_000]))
def test_a_dated_gap_in_fast_time_shifts_no_cell(tmp_path_factory, start, lost, rate_hz):
    flat, resumed = CLEAN.ravel(), start + lost
    captures = [capture(0, 0), capture(start, resumed // 4 / 1000 + resumed % 4 / rate_hz)]
    payload = np.r_[flat[:start], flat[resumed:]].tobytes()
    path = write_sigmf(tmp_path_factory.getbasetemp() / "t", payload, captures, sample_rate=rate_hz)
    expected = CLEAN.copy()
    expected[start // 4 : -(-resumed // 4)] = 0
    np.testing.assert_array_equal(api.open_recording(path, cells=4, prf_hz=1000).read(), expected)


def test_a_gap_in_mid_pulse_that_its_time_cannot_place_is_refused(tmp_path):
    captures = [capture(0, 0), capture(1001, 7.123456)]
    path = write_sigmf(tmp_path / "a", CLEAN.tobytes(), captures, sample_rate=2e7)
    with pytest.raises(InputError, match="core:global_index"):
        api.open_recording(path, cells=4, prf_hz=1000)


def two_headers(folder, at):
    flat = CLEAN.ravel()
    (folder / "b.bin").write_bytes(
        bytes(44) + flat[:at].tobytes() + bytes(12) + flat[at:].tobytes() + bytes(5)
    )
    return {"dataset": "b.bin", "trailing_bytes": 5}


def test_headers_of_any_length_are_skipped(tmp_path):
    captures = [capture(0, header_bytes=44), capture(300, header_bytes=12)]
    path = write_sigmf(tmp_path / "b", b"", captures, num_channels=4, **two_headers(tmp_path, 1200))
    path.with_suffix(".sigmf-data").unlink()
    np.testing.assert_array_equal(api.open_recording(path).read(), CLEAN)
    assert files_of(str(path)) == [path, tmp_path / "b.bin"]
    assert recordings_in(tmp_path) == [str(path)]


def test_a_header_may_cut_through_a_pulse(tmp_path):
    captures = [capture(0, header_bytes=44), capture(1201, header_bytes=12)]
    path = write_sigmf(
        tmp_path / "b", b"", captures, sample_rate=4e3, **two_headers(tmp_path, 1201)
    )
    np.testing.assert_array_equal(api.open_recording(path, cells=4).read(), CLEAN)


def packed(path, *metas):
    files = {
        f"{meta.stem}/{meta.stem}{suffix}": meta.with_suffix(suffix)
        for meta in metas
        for suffix in (".sigmf-data", ".sigmf-meta")
    }
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, file in files.items():
                archive.write(file, name)
    else:
        with tarfile.open(path, "w:" + path.suffix[1:].replace("sigmf", "")) as archive:
            for name, file in files.items():
                archive.add(file, name)
    return path


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_an_archive_gives_the_chosen_recording_whole(tmp_path, suffix):
    headed = [capture(0, header_bytes=64)]
    one = write_sigmf(tmp_path / "one", bytes(64) + CLEAN.tobytes(), headed, num_channels=4)
    two = write_sigmf(tmp_path / "two", CLEAN[::-1].tobytes(), num_channels=4, sample_rate=2000)
    alone = api.open_recording(packed(tmp_path / f"alone{suffix}", one))
    np.testing.assert_array_equal(alone.read(), CLEAN)
    both = packed(tmp_path / f"both{suffix}", one, two)
    with pytest.raises(InputError, match=r"one/one, two/two.*--variable"):
        api.open_recording(both)
    for name, prf_hz, samples in (("one", 1000, CLEAN), ("two/two", 2000, CLEAN[::-1])):
        recording = api.open_recording(both, variable=name)
        assert recording.stream.prf_hz == prf_hz
        np.testing.assert_array_equal(recording.read(), samples)


def test_the_hash_is_checked(tmp_path):
    digest = hashlib.sha512(CLEAN.tobytes()).hexdigest()
    path = write_sigmf(tmp_path / "a", CLEAN.tobytes(), num_channels=4, sha512=digest)
    assert api.open_recording(path).pulses == 600
    path.with_suffix(".sigmf-data").write_bytes(CLEAN[::-1].tobytes())
    for damaged in (path, packed(tmp_path / "a.sigmf", path)):
        with pytest.raises(InputError, match="core:sha512"):
            api.open_recording(damaged)


def test_two_fast_channels_are_receivers_and_not_cells(tmp_path):
    both = np.stack([noise(6, 2000, seed) for seed in (1, 2)], -1)
    path = write_sigmf(tmp_path / "a", both.tobytes(), num_channels=2, sample_rate=2e6)
    np.testing.assert_array_equal(api.open_recording(path, prf_hz=1000).read(), both[..., 0])
    second = api.open_recording(path, cells=2000, channel=1)
    np.testing.assert_array_equal(second.read(), both[..., 1])
    assert second.stream.prf_hz == 1000
    with pytest.raises(InputError, match=r"fast time.*--cells"):
        api.open_recording(path)


def test_a_derived_prf_is_stated_and_an_option_beats_it(tmp_path):
    path = write_sigmf(tmp_path / "a", noise(20, 256).tobytes(), sample_rate=5e6)
    assert "derived as 19531.2 Hz" in command("info", path, "--cells", 256).stderr
    told = command("info", path, "--cells", 256, "--prf", 1000, "--json")
    assert (json.loads(told.stdout)["prf_hz"], told.stderr) == (1000, "")


@pytest.mark.parametrize("dated", [False, True])
def test_a_capture_for_each_gated_pulse_gives_the_prf(tmp_path, dated):
    pulses = [*range(300), *range(310, 610)]
    captures = [
        capture(4 * row, pulse / 1000) if dated else capture(4 * row, global_index=5000 * pulse)
        for row, pulse in enumerate(pulses)
    ]
    path = write_sigmf(tmp_path / "a", CLEAN.tobytes(), captures, sample_rate=5e6)
    recording = api.open_recording(path, cells=4)
    assert recording.stream.prf_hz == 1000
    np.testing.assert_array_equal(recording.read()[pulses], CLEAN)
