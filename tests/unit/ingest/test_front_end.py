"""The front end removes what the receiver and a big ship add, and nothing else."""

import numpy as np
import pytest
from seastare.stages.features.layout import make_layout
from seastare.stages.ingest.front_end import frames
from seastare.stages.ingest.front_end.chain import FrontEnd
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.records.stream import Block
from seastare.stages.simulator.scenario import make_scenario
from seastare.tools import api
from support import boat, floater, noise, scenario


def simulate(seconds=8, cells=48, sea="bursty", targets=(), receiver=None, waveform=None, **radar):
    table = scenario(seconds, cells, sea, targets, seed=11, falloff_exponent=0, **radar)
    table |= {"receiver": receiver or {}, "waveform": waveform}
    recording = simulated_recording(make_scenario(table))
    return recording.read(), recording.stream


def clean(samples, stream, size=1000):
    front_end, blocks, notes = FrontEnd(), [], []
    for pulse in range(0, len(samples), size):
        block, said = front_end.clean(Block(pulse, samples[pulse : pulse + size]), stream)
        blocks.append(block.samples)
        notes += said
    return np.concatenate(blocks), notes


def faults(notes):
    return {name: reason for note in notes for name, reason in note.faults.items()}


def late_error_db(samples, ideal, stream):
    """The error's strongest line in the last 4 s, over the ideal signal's spectrum there."""
    window = round(stream.prf_hz / 2)

    def spectrum(values):
        windows = values[-8 * window :].reshape(8, window, -1) * np.hanning(window)[:, None]
        return (abs(np.fft.fft(windows, axis=1)) ** 2).mean((0, 2))

    return 10 * np.log10((spectrum(samples - ideal) / spectrum(ideal)).max())


def test_a_clean_block_is_not_even_copied():
    samples, stream = simulate(targets=[floater(10), boat(30, 3, 45, length_m=90)])
    cleaned, notes = FrontEnd().clean(Block(0, samples), stream)
    assert cleaned.samples is samples and not notes


@pytest.mark.parametrize(
    ("receiver", "radar", "fault", "words"),
    [
        ({"hum_db": -3}, {"cells": 256}, "hum", "50 Hz"),
        ({"hum_db": 10, "hum_hz": 60}, {"cells": 8, "prf_hz": 500, "rf_ghz": 3}, "hum", "60 Hz"),
        ({"hum_db": 3}, {"cells": 16, "prf_hz": 20_000, "rf_ghz": 24}, "hum", "50 Hz"),
        ({"spur_db": -6, "spur_hz": -210.3}, {"prf_hz": 1700}, "spur", "-210 Hz"),
        ({"dc_db": 25}, {}, "dc_offset", "DC offset"),
        ({"leakage_db": 35, "leakage_drift_s": 12}, {}, "leakage", "cells 0-"),
    ],
)
def test_what_the_receiver_adds_is_removed_and_named(receiver, radar, fault, words):
    ideal, stream = simulate(**radar)
    spoilt, _ = simulate(receiver=receiver, **radar)
    cleaned, notes = clean(spoilt, stream)
    assert list(faults(notes)) == [fault] and words in faults(notes)[fault]
    assert late_error_db(cleaned, ideal, stream) < 0 < late_error_db(spoilt, ideal, stream)


def test_echoes_at_the_very_frequency_of_a_tone_are_kept():
    time_s = np.arange(10_000)[:, None] / 1000
    ideal = noise(10_000, 32)
    ideal[:, [7]] += 3 * np.exp(2j * np.pi * 50 * time_s)
    ideal[:, 20] += 3
    spoilt = (ideal + 2 + np.cos(2 * np.pi * 50 * time_s)).astype("c8")
    cleaned, notes = clean(spoilt, api.Stream(32, 1000))
    assert set(faults(notes)) == {"dc_offset", "hum"}
    assert abs(cleaned - ideal)[4000:].max() < 0.3


def test_an_offset_that_varies_by_cell_is_removed():
    ramp = np.linspace(-0.2, 0.2, 28) * (1 + 1j)
    cleaned, _ = clean((noise(15_000, 28) + ramp).astype("c8"), api.Stream(28, 1000))
    assert abs(cleaned[5000:].mean(0)).max() < 0.07


def test_land_over_most_of_the_swath_is_kept():
    samples, stream = simulate()
    samples[:, :30] += 100 * np.exp(1j * np.arange(30) ** 2)
    assert np.array_equal(clean(samples, stream)[0], samples)


@pytest.mark.parametrize(
    ("scr_db", "sidelobe_db", "speed_mps", "start_s", "radar"),
    [
        (60, -25, -5, 0, {}),
        (45, -35, 7, 2, {"prf_hz": 2000, "rf_ghz": 5.6}),
        (25, -40, -9, 1, {"prf_hz": 500, "rf_ghz": 1.3}),
    ],
)
def test_a_ships_sidelobes_are_cancelled(scr_db, sidelobe_db, speed_mps, start_s, radar):
    ship = boat(44, speed_mps, scr_db, length_m=90, start_s=start_s)
    scene = {"cells": 64, "targets": [ship, boat(20, 3, -6)], **radar}
    ideal, stream = simulate(**scene)
    spoilt, _ = simulate(sidelobe_db=sidelobe_db, sidelobe_reach_m=2000, **scene)
    cleaned, notes = clean(spoilt, stream)
    assert list(faults(notes)) == ["range_sidelobes"]
    assert np.array_equal(cleaned[:4000, 44], spoilt[:4000, 44])
    before, after = (
        late_error_db(each[:, :28], ideal[:, :28], stream) for each in (spoilt, cleaned)
    )
    assert after < 12 and after < before - 10


def test_letting_a_ship_go_is_noted_since_the_level_may_step():
    ship = boat(44, 2, 45, length_m=90, stop_s=3)
    _, notes = clean(*simulate(5, 64, targets=[ship], sidelobe_db=-35))
    assert any(note.adjusted and note.pulse > 3000 for note in notes)


def test_blocks_of_any_size_give_the_same_and_no_pulse_depends_on_a_later_one():
    receiver = {"hum_db": 0, "dc_db": 12, "leakage_db": 30}
    ship = boat(30, 3, 45, length_m=60, start_s=3)
    samples, stream = simulate(6, targets=[ship], receiver=receiver, sidelobe_db=-30)
    samples[4321, 5] = np.nan
    whole, notes = clean(samples, stream, 6000)
    assert np.isnan(whole).sum() == 1
    for size in (7, 333):
        cut, said = clean(samples, stream, size)
        assert np.array_equal(cut, whole, equal_nan=True) and said == notes
    assert np.array_equal(clean(samples[:3010], stream)[0], whole[:3010])


def test_it_starts_afresh_after_a_gap():
    samples, stream = simulate(4, receiver={"dc_db": 20})
    front_end = FrontEnd()
    front_end.clean(Block(0, samples[:2000]), stream)
    after_gap, _ = front_end.clean(Block(2100, samples[2100:]), stream)
    assert np.array_equal(after_gap.samples, clean(samples[2100:], stream)[0])


RATE_HZ = 299_792_458 / 30
WAVEFORMS = [
    ("chirp", 8e6, 6.4e-6, RATE_HZ),
    ("chirp", -9e6, 3e-6, 2 * RATE_HZ),
    ("fmcw", RATE_HZ, 0.8e-3, 80e3),
    ("fmcw", -RATE_HZ, 0.5e-3, 100e3),
]


@pytest.mark.parametrize(("kind", "bandwidth_hz", "duration_s", "rate_hz"), WAVEFORMS)
def test_raw_rows_are_reported_until_they_are_compressed(kind, bandwidth_hz, duration_s, rate_hz):
    sweep = {"bandwidth_hz": bandwidth_hz, "duration_s": duration_s, "sample_rate_hz": rate_hz}
    raw, stream = simulate(3, 32, targets=[floater(10, 15)], waveform={"kind": kind, **sweep})
    assert f"--{kind} " in faults(clean(raw, stream)[1])["uncompressed"]
    options = {kind: (bandwidth_hz, duration_s), "sample_rate_hz": rate_hz, "first_range_m": 1000}
    recording = api.from_array(raw, 1000, **options)
    cells = recording.read()
    assert recording.stream.range_m((abs(cells) ** 2).mean(0).argmax()) == pytest.approx(
        1150, abs=1
    )
    assert np.array_equal(np.concatenate([block.samples for block in recording.blocks(7)]), cells)
    assert not faults(clean(cells, recording.stream)[1])


@pytest.mark.parametrize("bandwidth_hz", [1e7, -1e7])
def test_the_nearest_beat_does_not_wrap_round_to_the_far_end(bandwidth_hz):
    beats = np.ones((4, 64), np.complex64)
    cells = api.from_array(
        beats, 1000, fmcw=(bandwidth_hz, 8e-4), sample_rate_hz=8e4, axes="pulses,cells"
    ).read()
    assert abs(cells[0, 2:]).max() < 0.03 * abs(cells[0, 0])


def test_strong_leakage_leaves_no_line_and_spares_a_floater_beyond_it():
    ideal, stream = simulate(14, targets=[floater(12)])
    spoilt, _ = simulate(14, targets=[floater(12)], receiver={"leakage_db": 35})
    cleaned, notes = clean(spoilt, stream)
    # The sea's own share in the notch is an error of 0 dB.
    assert late_error_db(cleaned[:, :1], ideal[:, :1], stream) < 2
    assert np.array_equal(cleaned[:, 12:], spoilt[:, 12:])
    assert notes[0].pulse < 512 and 0 in notes[0].shadowed and not notes[1].shadowed


def test_a_phase_code_from_a_file_is_matched_with_no_taper(tmp_path):
    barker = np.array([1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1], "c8")
    np.save(tmp_path / "pulse.npy", barker)
    raw = np.zeros((100, 50), "c8")
    raw[:, 20:33] = barker
    cells = api.from_array(raw, 1000, replica=tmp_path / "pulse.npy", sample_rate_hz=1e7).read()
    assert cells[0] == pytest.approx(np.correlate(raw[0], barker) / 13**0.5, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"chirp": (1e6, 1e-6)}, "needs --sample-rate"),
        ({"chirp": (1e6, 1e-4), "sample_rate_hz": 1e7}, "a row has only 50"),
        ({"chirp": (2e7, 1e-6), "sample_rate_hz": 1e7}, "does not fit"),
        ({"fmcw": (1e6, 10), "sample_rate_hz": 1e7}, "HZ,SECONDS"),
        ({"fmcw": (0, 1e-3), "sample_rate_hz": 1e4}, "not zero"),
        ({"fmcw": (1e6, 1e-3), "chirp": (1e6, 1e-6), "sample_rate_hz": 1e7}, "not both"),
    ],
)
def test_a_sweep_that_cannot_be_right_is_refused(options, words):
    with pytest.raises(api.InputError, match=words):
        api.from_array(noise(100, 50), 1000, **options).read()


def test_an_echo_that_flashes_once_a_turn_is_reported():
    samples, stream = simulate(14)
    from_beam_s = np.arange(len(samples)) / 1000 % 2.5 - 1.06
    samples[:, 10] += 100 * np.exp(-((from_beam_s / 0.008) ** 2))
    assert "every 2.5 s" in faults(clean(samples, stream)[1])["antenna_turning"]


def test_a_recordings_windows_do_not_span_a_move(tmp_path):
    bearing_deg = np.repeat([10.0, 40.0], [7100, 6900])
    np.savez(tmp_path / "a.npz", samples=noise(14_000, 8), prf_hz=1000, bearing_deg=bearing_deg)
    recording = api.open_recording(tmp_path / "a.npz")
    features = api.Settings().for_stream(recording.stream).features
    windows = recording.windows(
        features.window, features.window // 2, make_layout(features, 8, None)
    )
    assert [window.pulse for window in windows] == api.features(recording).pulse.tolist()


@pytest.mark.parametrize("count", [1, 2, 7, 12, 125])
def test_the_quick_sums_are_numpys(count):
    rng = np.random.default_rng(count)
    rows = rng.normal(size=(16, 2 * count)).astype(np.float32).view(np.complex64)
    powers = frames.mean_power(rows)
    assert np.allclose(powers, np.mean(np.abs(rows) ** 2, 0), rtol=1e-5)
    for share in (0, 0.25, 1 / 3, 0.5, 1):
        assert np.isclose(frames.quantile(powers, share), np.quantile(powers, share), rtol=1e-6)
    powers[0] = np.nan
    assert np.isnan(frames.median(powers))
