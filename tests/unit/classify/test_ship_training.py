"""The network, its export, and training. These need the extra `train`."""

import csv
import json

import numpy as np
import pytest
from commands import command
from PIL import Image
from support import refusal

torch = pytest.importorskip("torch")

from seastare.pipeline.errors import InputError  # noqa: E402
from seastare.stages.classify import epochs  # noqa: E402
from seastare.stages.classify.archive import session_of  # noqa: E402
from seastare.stages.classify.ship.backbones import load_backbone, untrained  # noqa: E402
from seastare.stages.classify.ship.dataset import list_labelled, survey  # noqa: E402
from seastare.stages.classify.ship.export import trunk_to_onnx  # noqa: E402
from seastare.stages.classify.ship.images import Shape  # noqa: E402
from seastare.stages.classify.ship.model import trace  # noqa: E402
from seastare.stages.classify.ship.network import Meta, Multiscale, Trunk  # noqa: E402
from seastare.stages.classify.ship.scores import unit  # noqa: E402
from seastare.stages.classify.ship.settings import load_ship_settings  # noqa: E402
from seastare.stages.classify.ship.training import Training  # noqa: E402

TINY_DINO = {
    "model_type": "dinov2",
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 56,
}
COLOURS = {"=red": (200, 40, 40), "Green": (40, 200, 40), "blue": (40, 40, 200)}


def hulls(root, colours, count, seed):
    """A bar of the class's colour on a noisy sea, in images of several sizes."""
    rng = np.random.default_rng(seed)
    for name, colour in colours.items():
        (root / name).mkdir(parents=True)
        for index in range(count):
            image = rng.integers(0, 60, (30 + index % 3, 44, 3), np.uint8)
            image[rng.integers(4, 8) : rng.integers(22, 26), 4:40] = colour
            Image.fromarray(image).save(root / name / f"{index:02}.png")
    return root


def test_the_front_starts_as_the_identity():
    torch.manual_seed(0)
    backbone, images = load_backbone("none", 4, 3), 255 * torch.rand(3, 3, 32, 48)
    whole, bare = (
        Trunk(backbone, Shape(32, 48, 3), load_ship_settings(config)).eval()(images)[0]
        for config in ("sar", "camera")
    )
    torch.testing.assert_close(whole, bare, atol=1e-4, rtol=1e-3)


def test_the_fast_front_is_plain_convolution():
    torch.manual_seed(0)
    (mixing, filtering, _), images = Multiscale(3).paths[1], torch.randn(4, 3, 9, 11)
    mixed = torch.nn.functional.conv2d(images, mixing.weight[..., None, None], mixing.bias)
    expected = torch.nn.functional.conv2d(mixed, filtering.weight, padding=2, groups=3)
    torch.testing.assert_close(filtering(mixing(images)), expected)


def test_the_meta_embedding_doubts_what_is_far_from_every_centre():
    torch.manual_seed(0)
    features = 10 * torch.eye(3, 8)[0] + torch.outer(torch.tensor([1.0, 30.0]), torch.eye(8)[7])
    near, far = Meta(10 * torch.eye(3, 8))(features).softmax(1).amax(1)
    assert near > 0.99 > far


@pytest.mark.parametrize("config", ["sar", "camera"])
def test_onnx_agrees_with_torch(config):
    torch.manual_seed(0)
    backbone = load_backbone("none", 8, 3) if config == "sar" else untrained(TINY_DINO)
    trunk = Trunk(backbone, Shape(42, 84, 3), load_ship_settings(config)).eval()
    for parameter in trunk.parameters():  # so that the front does something
        parameter.data += 0.02 * torch.randn_like(parameter)
    pixels = np.random.default_rng(0).integers(0, 256, (6, 3, 42, 84), np.uint8)
    expected = trunk(torch.from_numpy(pixels).float())[0].detach().numpy()
    plain, small = (trunk_to_onnx(trunk, pixels, int8) for int8 in (False, True))
    np.testing.assert_allclose(trace(session_of(plain), pixels).features, expected, atol=1e-3)
    cosines = (unit(trace(session_of(small), pixels).features) * unit(expected)).sum(1)
    assert cosines.min() > 0.99 and len(small) < 0.8 * len(plain)


def test_training_resumes_to_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setenv("SEASTARE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(epochs, "SAVE_S", 0)
    folder, shares = list_labelled(hulls(tmp_path / "a", COLOURS, 10, 0), "train"), []
    changes = {"side": 32, "width": 4, "epochs": 4, "meta_epochs": 2, "separability": 0.01}
    given = folder, survey(folder), load_ship_settings("sar", view="overhead", **changes)

    def interrupt(share):
        shares.append(share)
        if len(shares) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Training(*given, interrupt).train()
    resumed = Training(*given, shares.append).train()
    assert shares[4] == pytest.approx(2 * shares[1]) and sum(shares[4:]) == pytest.approx(1)
    assert resumed.networks == Training(*given).train().networks
    assert not list((tmp_path / "cache/progress").iterdir())


def test_train_evaluate_and_predict_with_a_backbone_from_a_folder(tmp_path):
    torch.manual_seed(0)
    untrained(TINY_DINO).model.save_pretrained(tmp_path / "dino")
    hulls(tmp_path / "set/train", COLOURS, 20, 0)
    test = hulls(tmp_path / "set/test", COLOURS | {"white": (230, 230, 230)}, 10, 1)
    (config := tmp_path / "c.toml").write_text("side = 40\nepochs = 15\nmeta_epochs = 5\n")
    model, options = tmp_path / "m", ("--backbone", tmp_path / "dino", "--config", config)
    command("ship", "train", tmp_path / "set", "--out", model, *options)
    report = command("ship", "evaluate", model, test, "--json", "--out", tmp_path / "a.png")
    found = json.loads(report.stdout)
    assert found["accuracy"] == 1 and found["auroc"] > 0.95 and found["kind"] == "camera"
    assert found["confusion"]["white"] == [0, 0, 0, 10] and len(found["separability"]) == 4
    assert Image.open(tmp_path / "a.png").size == (1200, 1000)
    command("ship", "predict", model, test, "--out", tmp_path / "p.csv", "--accept", 1)
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert (rows[0]["item"], rows[0]["label"], len(rows)) == ("'=red/00.png", "'=red", 40)
    assert "unknown" not in {row["label"] for row in rows}
    assert "--chips" in refusal("replay", "demo", "--out", tmp_path / "o", "--ship-model", model)
    (tmp_path / "dino/model.safetensors").unlink()
    with pytest.raises(InputError, match="cannot load the backbone"):
        load_backbone(str(tmp_path / "dino"), 8, 3)


def test_radar_chips_that_differ_only_in_level_are_told_apart(tmp_path):
    rng = np.random.default_rng(0)
    for part, count in (("train", 20), ("test", 5)):
        for name, gain in (("faint", 1), ("bright", 3)):
            (folder := tmp_path / "set" / part / name).mkdir(parents=True)
            for index in range(count):
                chip = rng.rayleigh(10 * gain, (24, 24)).astype("f4")
                chip[11:14, 6:18] *= 20
                Image.fromarray(chip).save(folder / f"{index:02}.tif")
    (config := tmp_path / "c.toml").write_text(
        'preset = "sar"\nside = 32\nwidth = 4\nepochs = 2\nmeta_epochs = 2\nint8 = false\n'
    )
    command("ship", "train", tmp_path / "set", "--out", tmp_path / "m", "--config", config)
    found = command("ship", "evaluate", tmp_path / "m", tmp_path / "set", "--json").stdout
    assert json.loads(found)["accuracy"] == 1


@pytest.mark.figures
@pytest.mark.timeout(3600)
def test_the_papers_preset_trains_from_the_hubs_weights(tmp_path):
    folder = list_labelled(hulls(tmp_path, COLOURS, 20, 0), "train")
    settings = load_ship_settings("paper", epochs=8, meta_epochs=5)
    model = Training(folder, survey(folder), settings).train()
    assert model.card.architecture["depths"] == [3, 4, 6, 3]
    assert model.arrays["held_out/right"].all()
