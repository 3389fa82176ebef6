"""Images, folders, scores and the commands that need no torch."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest
from commands import command, refused
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from seastare.configs import FOLDER
from seastare.pipeline.errors import InputError
from seastare.stages.classify.ship.dataset import folds_of, list_images, list_labelled, survey
from seastare.stages.classify.ship.images import (
    SYMMETRIES,
    Origin,
    OversizedError,
    Shape,
    prepare,
    read_image,
    save_chip,
    turned,
)
from seastare.stages.classify.ship.model import load_ship_model
from seastare.stages.classify.ship.scores import threshold_for, thresholds_for
from seastare.stages.classify.ship.scoring import figures, openness, oscr
from seastare.stages.classify.ship.settings import PRESETS, ShipSettings, load_ship_settings

GREY = np.random.default_rng(0).integers(0, 200, (24, 40), np.uint8)


def read(path):
    return read_image(io.BytesIO(path.read_bytes()))


def write(root, *names, pixels=GREY):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name, "PNG")


def test_the_presets_load_and_camera_is_the_defaults(tmp_path):
    (own := tmp_path / "own.toml").write_text('preset = "isar"\nseed = 3\n')
    assert load_ship_settings(str(own)) == load_ship_settings("isar", seed=3)
    found = {path.stem: load_ship_settings(path.stem) for path in PRESETS.glob("*.toml")}
    assert found["camera"] == ShipSettings() and found["isar"].backbone == found["sar"].backbone
    with pytest.raises(InputError, match="need frozen = false"):
        load_ship_settings(transformer=True)


def test_every_way_to_store_an_image_gives_the_same_input(tmp_path):
    plain, exif = Image.fromarray(GREY), Image.Exif()
    exif[0x0112] = 6
    ways = {
        "rgb.bmp": plain.convert("RGB"),
        "alpha.png": plain.convert("RGBA"),
        "palette.gif": plain.convert("P"),
        "16.png": Image.fromarray(GREY.astype("u2") * 257),
        "12.tif": Image.fromarray(GREY.astype("u2") * 16),
        "big-endian.tif": Image.fromarray((GREY.astype("u2") * 257).astype(">u2")),
        "decibels.tif": Image.fromarray(GREY.astype("f4") / 4 - 60),
    }
    for name, image in ways.items():
        image.save(tmp_path / name)
    for name in ("turned.png", "turned.tif"):
        plain.rotate(90, expand=True).save(tmp_path / name, exif=exif)
    for path in tmp_path.iterdir():
        for channels in (1, 3):
            found = prepare(read(path)[0], Shape(24, 40, channels), 1.0)
            expected = np.broadcast_to(GREY * (255 / GREY.max()), found.shape)
            np.testing.assert_allclose(found, expected, atol=0.51, err_msg=path.name)


def test_what_is_transparent_is_black_and_a_huge_image_is_refused_unread(tmp_path):
    Image.fromarray(np.dstack([GREY, 255 * (GREY > 100)]).astype("u1")).save(tmp_path / "a.png")
    assert ((read(tmp_path / "a.png")[0][..., 0] > 0) == (GREY > 100)).all()
    Image.new("1", (9000, 9000)).save(tmp_path / "b.png")
    with pytest.raises(OversizedError, match="64 million"):
        read(tmp_path / "b.png")


def test_only_overhead_views_are_turned():
    mast = np.array([[0, 1, 2], [0, 0, 0], [0, 0, 0]], "u1")
    views = {view: [turned(mast, each) for each in SYMMETRIES[view]] for view in SYMMETRIES}
    assert all(each[0].any() for each in views["side"]) and len(views["side"]) == 2
    assert {np.rot90(mast, n).tobytes() for n in range(4)} < {
        e.tobytes() for e in views["overhead"]
    }


def test_folders_as_people_have_them(tmp_path):
    root, notes = tmp_path / "set/Train", []
    write(root, "Tug/b.PNG", "tug/may/a.jpg", "Tug/._b.png", ".cache/c.png", "cover.png")
    write(tmp_path, "elsewhere/1.png")
    (root / "ferry").symlink_to(tmp_path / "elsewhere")
    (root / "Tug/loop").symlink_to(root)
    (root / "Tug/Thumbs.db").touch()
    found = list_labelled(tmp_path / "set", "train", notes.append)
    assert [*map(str, found.names)] == ["Tug/b.PNG", "ferry/1.png", "tug/may/a.jpg"]
    assert found.labels.tolist() == ["Tug", "ferry", "Tug"] and "Thumbs.db" in notes[1]
    assert len(list_images(root).names) == 4 and survey(found).origin.kind == "camera"


def test_a_vessels_folder_stays_in_one_fold(tmp_path):
    write(
        tmp_path, *(f"a/{n // 3}/{n}.png" for n in range(30)), *(f"b/{n:02}.png" for n in range(20))
    )
    folds = folds_of(list_labelled(tmp_path, "train"), 5)
    assert (np.ptp(folds[:30].reshape(10, 3), axis=1) == 0).all()
    assert folds[30:].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4] * 2


def test_a_class_of_few_vessels_is_held_out_by_vessel_too(tmp_path):
    three, one = (f"a/{n // 10}/{n}.png" for n in range(30)), (f"b/0/{n}.png" for n in range(10))
    write(tmp_path, *three, *one)
    folds = folds_of(list_labelled(tmp_path, "train"), 10)
    assert folds[:30].tolist() == [0] * 10 + [1] * 10 + [2] * 10
    assert folds[30:].tolist() == list(range(10))


def test_bad_folders_are_refused_before_training(tmp_path):
    cases = {
        "needs a folder for each class": ["1.png"],
        "none called unknown": ["a/1.png", "Unknown/1.png"],
        "'b' has only one image": ["a/1.png", "a/2.png", "b/1.png"],
        "b/2.png: it cannot be read": ["a/1.png", "a/2.png", "b/1.png", "b/2.png"],
    }
    for index, (cause, names) in enumerate(cases.items()):
        write(root := tmp_path / str(index), *names)
        (root / names[-1]).write_bytes((root / names[-1]).read_bytes()[:300])
        assert cause in refused("ship", "train", root, "--out", tmp_path / "m")
    save_chip(root / "b/1.png", GREY, Origin("isar", 1.0))
    save_chip(root / "b/2.png", GREY, Origin("isar", 2.0))
    with pytest.raises(InputError, match=r"cells of 1 m, and b/2\.png has cells of 2 m"):
        survey(list_labelled(root, "train"))


@pytest.mark.parametrize("held", [19, 60, 400])
def test_the_threshold_accepts_its_share_of_new_known_ships(held):
    draws = np.random.default_rng(held).random((2000, held))
    assert 0.948 < np.mean([1 - threshold_for(each, 0.95) for each in draws]) < 0.955
    assert threshold_for(draws[0], 1) == -np.inf


def test_the_thresholds_hold_for_each_class_in_the_worst_condition():
    rng, classes = np.random.default_rng(0), np.repeat([0, 1], [1900, 100])
    usual = rng.normal(-3.0 * classes)
    scores = np.stack([usual, usual - 1])
    found = thresholds_for(scores, classes, 3, 0.95)
    passed = scores[1] >= found[classes]
    assert passed[:1900].mean() >= 0.95 and 0.95 <= passed[1900:].mean() < 1
    assert found[0] == found[2] == threshold_for(scores[1], 0.95)


@given(st.integers(0, 1000))
def test_oscr_is_the_area_under_its_curve(seed):
    rng, known = np.random.default_rng(seed), np.arange(30) < 18
    right, score = known & (rng.random(30) < 0.7), rng.integers(0, 9, 30)
    passed = score >= np.arange(9, -1, -1)[:, None]
    area = np.trapezoid((passed & right).sum(1) / 18, (passed & ~known).sum(1) / 12)
    assert oscr(right, known, score) == pytest.approx(area)


def test_the_figures_of_a_small_case():
    truth, likeliest = np.array([0, 0, 0, 1, 2, 2]), np.array([0, 0, 1, 1, 0, 1])
    found = figures(truth, likeliest, np.array([9, 2, 8, 7, 1, 6]), 5, 2)
    assert (found.accuracy, found.open_errors, found.auroc) == (0.75, 3, 0.875)
    assert found.mean_recall == pytest.approx(5 / 6) and found.macro_f1 == pytest.approx(0.5)
    assert openness(7, 3) == pytest.approx(0.0925, abs=1e-4)


def test_the_bundled_model_on_new_vessels(tmp_path):
    chips, out = tmp_path / "chips", tmp_path / "p.csv"
    command("ship", "simulate", "--count", 4, "--strangers", "--seed", 5, "--out", chips)
    found = json.loads(command("ship", "evaluate", "simulator", chips, "--json").stdout)
    assert found["accuracy"] > 0.8 and found["auroc"] > 0.9
    assert [each["unknown_classes"] for each in found["by_openness"]] == [0, 1]
    command("ship", "predict", "simulator", chips, "--out", out)
    rows = list(csv.DictReader(out.read_text().splitlines()))
    truths = [row["item"].split("/")[0].replace("sailing ship", "unknown") for row in rows]
    assert sum(r["label"] != t for r, t in zip(rows, truths, strict=True)) == found["open_errors"]
    assert all((float(row["confidence"]) < 0.5) == (row["label"] == "unknown") for row in rows)
    assert (FOLDER / "models/ship.zip").stat().st_size < 5e6
    assert "exists" in refused("ship", "predict", "simulator", chips, "--out", out)


def test_other_and_newer_models_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"not a ship model.*seastare-hrrp"):
        load_ship_model(FOLDER / "models/hrrp.zip")
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("card.json", '{"format": "seastare-ship", "version": 2}')
    with pytest.raises(InputError, match=r"version 2, and this release reads .* 1"):
        load_ship_model(tmp_path / "m")
