import json
from collections import Counter

import h5py
import numpy as np
import pytest
from commands import command, refused
from hypothesis import given
from hypothesis import strategies as st
from ipix_files import through_receiver, write_ipix
from scipy.io import netcdf_file
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.front_end.iq import IqCorrection
from seastare.tools import api
from support import confirmed, data, lines, noise, seastare

CHANNELS = {pol: noise(4000, 14, seed) for seed, pol in enumerate(("hh", "hv", "vh", "vv"))}


def likeness(one, other):
    return abs(np.vdot(one, other)) / np.linalg.norm(one) / np.linalg.norm(other)


@pytest.mark.parametrize("campaign", ["OHGR - Dartmouth", "Grimsby"])
@pytest.mark.parametrize("pols", [("hh", "hv", "vh", "vv"), ("hh", "hv"), ("vv", "vh")])
def test_each_polarisation_comes_back(tmp_path, campaign, pols):
    path = write_ipix(tmp_path / "a.CDF", {pol: CHANNELS[pol] for pol in pols}, campaign)
    assert api.open_recording(path).channels.used == pols[:1]
    for pol in CHANNELS:
        if pol in pols:
            assert likeness(api.open_recording(path, pol=pol).read(), CHANNELS[pol]) > 0.998
        else:
            with pytest.raises(InputError, match=f"no {pol}"):
                api.open_recording(path, pol=pol)


def test_the_header_is_read_and_options_beat_it(tmp_path):
    path = write_ipix(tmp_path / "a.cdf", CHANNELS)
    info = json.loads(command("info", path, "--json", "--bearing-deg", 5).stdout)
    assert (
        info.items()
        >= {
            "pulses": 4000,
            "cells": 14,
            "prf_hz": 1000,
            "rf_ghz": 9.39,
            "first_range_m": 2574,
            "cell_spacing_m": 15,
            "bearing_deg": 5,
            "start_time": "1993-11-08T22:09:02Z",
        }.items()
    )
    assert info["site"] == [44.62, -63.43]


def test_adc_order_is_read_or_said_aloud(tmp_path):
    stated = write_ipix(tmp_path / "a.cdf", CHANNELS, adc_order=(2, 3, 0, 1))
    assert likeness(api.open_recording(stated).read(), CHANNELS["hh"]) > 0.998
    silent = write_ipix(tmp_path / "b.cdf", CHANNELS, "Grimsby", adc_order=(2, 3, 0, 1))
    assert "ADCs 0 (I) and 1 (Q)" in command("info", silent).stderr
    told = api.open_recording(silent, adc_order=(2, 3, 0, 1))
    assert likeness(told.read(), CHANNELS["hh"]) > 0.998
    assert "--adc-order" in refused("info", silent, "--adc-order", "0,0,1,2")


def test_a_spin_is_refused_but_a_dwell_after_it_can_be_picked(tmp_path):
    azimuth = np.r_[np.linspace(300, 359.9, 1500), np.resize([359.95, 0.05], 2500)]
    path = write_ipix(tmp_path / "a.cdf", CHANNELS, azimuth=azimuth)
    message = refused("replay", path, "--stop", 1.4, "--out", tmp_path / "out")
    assert "0.9 degrees for under 128 pulses" in message
    dwell = api.open_recording(path, start_s=1.7)
    assert dwell.pulses > 2000 and dwell.stream.start_time.second == 3
    assert likeness(dwell.read(), CHANNELS["hh"][1700:]) > 0.998


def test_corrupt_azimuths_are_not_a_scan(tmp_path):
    azimuth, rng = np.full(4000, 128.0), np.random.default_rng(0)
    azimuth[rng.integers(4000, size=60)] = rng.uniform(0, 360, 60)
    azimuth[1000:1400], azimuth[2000:2300] = 1e30, rng.uniform(0, 360, 300)
    path = write_ipix(tmp_path / "a.cdf", CHANNELS, azimuth=azimuth)
    assert api.open_recording(path).stream.bearing_deg == 128


def received(samples):
    return (through_receiver(samples, 136, 40) @ [1, 1j]).astype("c8")


def test_correction_removes_the_mirror_and_keeps_the_contrast():
    tone = np.exp(2j * np.pi * 0.125 * np.arange(4096))[:, None]
    clean = (noise(4096, 9) + tone) * np.arange(1, 10)
    clean[:, 0] += 5  # a steady echo, which is no offset
    fixed = IqCorrection(9)(received(clean))[2048:]
    spectrum = np.abs(
        np.fft.fft(fixed[:, 8])
        - np.fft.fft(clean[2048:, 8]) * fixed[:, 8].std() / clean[2048:, 8].std()
    )
    assert spectrum[-256] < 0.01 * np.abs(np.fft.fft(fixed[:, 8])[256])
    np.testing.assert_allclose(fixed.std(0) / fixed[:, 0].std(), np.arange(1, 10), rtol=0.06)
    assert abs(fixed[:, 0].mean()) > 2 * fixed[:, 0].std()


@given(st.lists(st.integers(1, 299), unique=True, max_size=6))
def test_correction_is_causal_and_ignores_block_size(cuts):
    raw, correct = received(noise(300, 5)), IqCorrection(5)
    pieced = np.concatenate([correct(part) for part in np.split(raw, sorted(cuts))])
    np.testing.assert_array_equal(pieced, IqCorrection(5)(raw))


def test_the_floating_sphere_is_detected_and_tracked(tmp_path):
    seastare("replay", data("ipix/dartmouth30.cdf"), "--out", tmp_path)
    counts = Counter(line["cell"] for line in lines(tmp_path, "detections"))
    assert counts[6] >= 100
    assert counts[6] >= 10 * max((count for cell, count in counts.items() if cell != 6), default=0)
    [track] = confirmed(lines(tmp_path, "tracks")).values()
    times = np.array([line["time_s"] for line in track if line["cell"] == 6])
    assert times[0] < 15 and np.minimum(np.diff(times), 1).sum() > 0.9 * (131 - times[0])


def test_an_antenna_that_steps_is_followed(tmp_path):
    azimuth = np.r_[np.full(1900, 128.0), np.full(2100, 140.0)]
    azimuth[[300, 2500, 2501]] = 17, 1e30, 300
    path = write_ipix(tmp_path / "a.cdf", CHANNELS, azimuth=azimuth)
    recording = api.open_recording(path)
    assert recording.stream.bearing_deg == 128
    assert recording.contents.changes == ((1900, {"bearing_deg": 140}),)
    assert api.open_recording(path, start_s=2).stream.bearing_deg == 140
    with pytest.raises(InputError, match="one --bearing-deg cannot be right"):
        api.detect(api.open_recording(path, bearing_deg=5))


def test_a_copy_in_netcdf_4_reads_the_same(tmp_path):
    classic = write_ipix(tmp_path / "a.cdf", CHANNELS)
    with netcdf_file(classic, mmap=False) as old, h5py.File(tmp_path / "a.nc", "w") as new:
        for name, variable in old.variables.items():
            new[name] = variable.data
        for name in ("Campaign", "Data_collection_date", "TX_polarization"):
            new.attrs[name] = np.bytes_(getattr(old, name))
    first, second = (api.open_recording(path, pol="vv") for path in (classic, tmp_path / "a.nc"))
    assert first.stream == second.stream
    np.testing.assert_array_equal(first.read(), second.read())
