"""Chips in a run: formed from the pulses, or sent by a camera."""

import io
import json
import signal
from itertools import pairwise

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from seastare.pipeline.errors import InputError
from seastare.pipeline.links import Links
from seastare.pipeline.stage import Wiring
from seastare.pipeline.wire import Message
from seastare.stages.assembly.settings import load_settings
from seastare.stages.classify.camera import Camera
from seastare.stages.classify.chip_tracks import unusable_for_chips
from seastare.stages.classify.settings import ClassifySettings
from seastare.stages.classify.ship import isar
from seastare.stages.classify.ship.dataset import list_images, survey
from seastare.stages.classify.ship.images import Origin
from seastare.stages.classify.ship.model import load_ship_model
from seastare.stages.classify.ship.simulated import simulated_chips
from seastare.stages.classify.stage import ClassifyStage
from seastare.stages.features.pulse_history import PulseHistory
from seastare.stages.publish.files.results import read_lines
from seastare.stages.records.messages import Inspect, Looks, LooksEnd
from seastare.stages.records.results import Classification, TrackReport
from seastare.stages.records.stream import Stream
from seastare.stages.simulator.radar import Radar
from seastare.tools import api
from seastare.tools.evaluate.against_truth import final_classes
from support import (
    finished,
    floater,
    lines,
    noise,
    report,
    scenario,
    seastare,
    started,
    wait_for,
    write_scenario,
)

FINE = Stream(1024, 1000.0, 9.39, 0.0, 1.0)


@pytest.fixture(scope="module")
def cargo():
    return next(simulated_chips("cargo ship", np.random.default_rng(3), Radar(cell_spacing_m=1.0)))


@given(st.integers(1, 90), st.integers(1, 299), st.integers(0, 299))
def test_a_cut_is_the_same_whatever_the_blocks_and_shards(block, split, cell):
    samples, recent, cuts = noise(200, 300), PulseHistory(40), {}
    for start, stop in ((0, 100), (110, 200)):
        for pulse, end in pairwise([*range(start, stop, block), stop]):
            recent.add(pulse, np.hsplit(samples[pulse:end], [split]))
            stops = [each for each in range(10, 201, 10) if pulse < each <= end]
            cuts |= {
                each: recent.dwell(each, cell) for each in stops if recent.holds(each - 40, each)
            }
    assert list(cuts) == [*range(40, 101, 10), *range(150, 201, 10)]
    for stop, cut in cuts.items():
        padded = np.pad(samples[stop - 40 : stop], ((0, 0), (128, 128)))
        np.testing.assert_array_equal(cut, padded[:, cell : cell + 256])


@pytest.mark.parametrize(("speed_mps", "prf_hz"), [(0, 1000), (7, 1000), (-18, 1500)])
def test_an_image_puts_each_point_at_its_range_and_doppler(speed_mps, prf_hz):
    """Though the hull walks through the cells, its Doppler aliases, and it rides the waves."""
    time_s, stream = np.arange(2 * prf_hz)[:, None] / prf_hz, Stream(256, prf_hz, 9.39, 0.0, 1.0)
    doppler_hz, samples = 2 * speed_mps / stream.wavelength_m, 0.1 * noise(len(time_s), 256)
    for cell, hertz in ((108, -3), (128, 0), (148, 3)):
        turns = (doppler_hz + hertz) * time_s + 3 * np.sin(2.5 * time_s)
        apart = np.arange(256) - cell + speed_mps * (time_s - 2)
        samples += np.exp(2j * np.pi * turns - 1.39 * apart**2)
    chip = isar.form_image(samples, stream, (doppler_hz + 5) % prf_hz)
    points = np.array([(32 + 12, 108), (32, 128), (32 - 12, 148)])
    apart = np.abs(np.argwhere(chip > 170)[:, None] - points)  # within 12 dB of the peak
    assert (apart <= (4, 2)).all(2).any(1).all() and chip[*points.T].min() > 200


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 1e-42, 1e38])
@pytest.mark.filterwarnings("error")
def test_dead_and_extreme_samples_still_give_an_image(value):
    assert isar.form_image(np.full((2000, 256), value, "c8"), FINE, 300).shape == (64, 256)


def chip(track, time_s, image=None, **body):
    image = np.eye(8, dtype="u1") if image is None else image
    name = "file" if image.ndim == 1 else "chip"
    return Message("chip", body={"track": track, "time_s": time_s} | body, arrays={name: image})


def encoded(image):
    image.save(file := io.BytesIO(), "PNG")
    return np.frombuffer(file.getvalue(), "u1")


def test_every_chip_and_every_cue_is_accounted_for():
    camera = Camera("camera")
    assert not list(camera.receive(chip(1, 1.0)))
    assert [each.track for each in camera.cue(1.0, [report(n, 1.0) for n in (1, 2, 3, 4)])] == [1]
    fates = {
        "corrupt": [
            None,
            Message("chip"),
            Message("chip", body={"track": 2, "time_s": 1.0}),
            chip(2, 1.0, kind="sar"),
            chip(2, 1.0, np.full((4, 4), np.nan, "f4")),
            chip(2, 1.0, np.ones((4, 4), "c8")),
            chip(2, 1.0, np.ones((4, 0), "u1")),
            chip(2, 1.0, np.ones((4, 4, 5), "u1")),
            chip(2, 1.0, encoded(Image.effect_noise((64, 64), 50))[:900]),
        ],
        "oversized": [
            chip(2, 1.0, np.ones((2100, 2100), "u1")),
            chip(2, 1.0, np.ones(17 << 20, "u1")),
            chip(2, 1.0, encoded(Image.new("1", (5000, 5000)))),
        ],
        "late": [chip(1, 1.0), chip(9, 0.5)],
        "used": [chip(2, 1.004, encoded(Image.new("RGB", (9, 9))))],
    }
    for fate, messages in fates.items():
        for message in messages:
            before = camera.counts[fate]
            assert len(list(camera.receive(message))) == (fate == "used")
            assert camera.counts[fate] == before + 1
    list(camera.cue(2.0, [report(3, 2.0, "ended")]))
    list(camera.cue(7.0, [report(4, 7.0)]))
    assert not [used for m in (chip(4, 1.0), *[chip(4, 99.0)] * 20) for used in camera.receive(m)]
    assert (camera.counts["missing"], camera.counts["late"]) == (2, 3 + 4)
    camera.finish()
    counts = camera.counts
    assert counts.pop("missing") == 3 and counts.pop("received") == sum(counts.values())


def test_a_model_for_another_sensor_is_refused():
    model, settings = load_ship_model("simulator"), ClassifySettings(ship_model="simulator")
    assert unusable_for_chips(model.card, settings, FINE) is None
    assert "too coarse" in unusable_for_chips(
        model.card, settings, Stream(14, 1000.0, 9.39, 0.0, 15.0)
    )
    for cause, stream in {
        "cells of 1 m, and this stream has cells of 2 m": Stream(99, 1000.0, 9.39, 0.0, 2.0),
        "9.39 GHz, and this stream has a carrier of 3 GHz": Stream(99, 1000.0, 3.0, 0.0, 1.0),
        "--rf-ghz": Stream(99, 1000.0, None, 0.0, 1.0),
        "--cell-spacing-m": Stream(99, 1000.0),
    }.items():
        with pytest.raises(InputError, match=cause):
            unusable_for_chips(model.card, settings, stream)


def test_the_unseen_vessel_is_unknown_and_the_others_are_named(tmp_path):
    replay = "replay", "demo", "--ship-model", "simulator", "--out"
    out, looks = tmp_path / "a", tmp_path / "looks"
    seastare(*replay, out, "--stop", 14, "--workers", 1, "--save-looks", looks)
    answers, truth = lines(out, "classifications"), api.open_recording("demo").contents.truth()
    found = final_classes(
        read_lines(out, "tracks", TrackReport),
        read_lines(out, "classifications", Classification),
        truth,
        30,
        "fused",
    )
    named = {name: [name] for name in ("buoy", "small boat", "fishing vessel", "ferry")}
    assert {name[:-2]: each for name, each in found.items()} == named | {
        "sailing ship": ["unknown"]
    }
    saved = list_images(looks)
    imaged = [each for each in answers if each["classifier"] == "ship"]
    assert len(saved.names) == len(imaged) and survey(saved).origin == Origin("isar", 1.0, 9.39)
    (config := tmp_path / "c.toml").write_text("[run]\nblock = 333\n")
    seastare(*replay, tmp_path / "b", "--stop", 8, "--workers", 3, "--config", config)
    again = lines(tmp_path / "b", "classifications")
    assert len(again) > 5 and again == answers[: len(again)]


def test_a_stage_that_starts_mid_stream_shows_and_counts_its_chips(tmp_path_factory, cargo):
    folder = tmp_path_factory.mktemp("s")
    endpoints = {name: f"ipc://{folder}/{name}" for name in ("classify", "publish", "chips")}
    settings = load_settings(classify={"ship_model": "simulator", "chips": endpoints["chips"]})
    with Links() as links:
        publish = links.bind(zmq.PULL, endpoints["publish"], 100)
        stage = ClassifyStage(Wiring("classify", endpoints, links, None, True), settings.classify)
        stage._on_inspect(Inspect(7), None)
        looks = Looks(FINE, [report(6, 90.0, "ended"), report(7, 90.0, doppler_hz=99.0)])
        stage._on_looks(looks, Message.of(looks, 90_000, {"profiles": np.ones((1, 1024), "f4")}))
        camera = links.connect(zmq.PUSH, endpoints["chips"], 10)
        camera.socket.send(b"noise")
        camera.send(chip(7, 90.0, cargo.repeat(2, 0).repeat(2, 1)))
        wait_for(lambda: stage._read_chip() or stage.counts["chips_used"])
        stage._on_inspect(Inspect(7), None)
        stage._on_end(LooksEnd(), None)
        results, detail, end = (publish.receive(60) for _ in range(3))
    assert results.body["classifications"][0]["label"] == "cargo ship"
    assert detail.body["part"] == {"part": "chip", "track": 7, "kind": "isar", "time_s": 90.0}
    assert detail.arrays["chip"].shape == (64, 256) and detail.arrays["chip"].dtype == np.uint8
    assert end.body["counts"] == stage.counts and stage.counts["chips_corrupt"] == 1


def test_a_camera_answers_a_live_run_and_bad_chips_stop_nothing(tmp_path_factory, cargo):
    out = tmp_path_factory.mktemp("c")
    path = write_scenario(out / "s.toml", scenario(3600, 32, targets=[floater(10, 10)]))
    feed, chips, published = (f"ipc://{out}/{name}" for name in ("feed", "chips", "published"))
    options = "--ship-model", "simulator", "--chips", chips, "--publish", published
    with (
        started("simulate", path, "--bind", feed, "--speed", 4) as source,
        started("run", feed, "--out", out, *options) as run,
        Links() as links,
    ):
        news, camera = links.connect(zmq.SUB, published, 1000), links.connect(zmq.PUSH, chips, 99)
        news.socket.subscribe(b"")
        counts, cues = {}, 0
        while not all(
            counts.get(f"chips_{fate}")
            for fate in ("used", "late", "missing", "corrupt", "oversized")
        ):
            message = news.receive(90)
            if message.topic == "health" and message.body["stage"] == "classify":
                counts = message.body
            for cue in message.body["records"] if message.topic == "tracks" else ():
                track, time_s, cues = cue["track"], cue["time_s"], cues + 1
                answers = [
                    chip(track, time_s, encoded(Image.fromarray(cargo))),
                    chip(track, 0.0),
                    chip(track, time_s, np.arange(99, dtype="u1")),
                    chip(track, time_s, np.ones(17 << 20, "u1")),
                ]
                camera.offer(answers[cues % 4])
                assert cues < 400, json.dumps(counts)
        source.send_signal(signal.SIGINT)
        finished(run)
    answers = lines(out, "classifications")
    assert {(each["classifier"], each["label"]) for each in answers} == {
        ("ship", "cargo ship"),
        ("fused", "cargo ship"),
    }
    assert lines(out, "detections")[-1]["time_s"] > answers[0]["time_s"]
