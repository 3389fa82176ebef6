"""Backbones from `transformers`: ResNet and DINOv2, by hub name or from a folder."""

import json
import re
from pathlib import Path
from typing import Any

import huggingface_hub
import safetensors.torch
import torch
import transformers
from torch import Tensor, nn

from ....pipeline.errors import InputError, describe

# timm's own code needs torchvision, so its ResNets' weights are renamed for `transformers`.
_BASIC: dict[str, object] = {"layer_type": "basic", "hidden_sizes": [64, 128, 256, 512]}
TIMM_RESNETS: dict[str, dict[str, object]] = {
    "resnet18": _BASIC | {"depths": [2, 2, 2, 2]},
    "resnet34": _BASIC | {"depths": [3, 4, 6, 3]},
    "resnet50": {},
}
_TIMM_NAMES = (
    (r"^conv1", "embedder.embedder.convolution"),
    (r"^bn1", "embedder.embedder.normalization"),
    (r"^layer(\d)", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers"),
    (r"\.conv(\d)", lambda found: f".layer.{int(found[1]) - 1}.convolution"),
    (r"\.bn(\d)", lambda found: f".layer.{int(found[1]) - 1}.normalization"),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
)
LAYERS = 4


class Backbone(nn.Module):
    """Gives a feature of `size` values, and LAYERS outputs from shallow to deep.

    An image's sides should be multiples of `step`.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        config = model.config
        self.convolutional: bool = config.model_type == "resnet"
        self.channels: int = config.num_channels
        self.size: int = config.hidden_sizes[-1] if self.convolutional else 2 * config.hidden_size
        self.step: int = 16 if self.convolutional else config.patch_size

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        states = self.model(images, output_hidden_states=True).hidden_states[1:]
        if self.convolutional:
            return states[-1].mean((2, 3)), list(states)
        chosen = [states[-(-len(states) * (n + 1) // LAYERS) - 1] for n in range(LAYERS)]
        last = self.model.layernorm(states[-1])
        features = torch.cat([last[:, 0], last[:, 1:].mean(1)], 1)
        return features, [self.model.layernorm(state[:, 0]) for state in chosen]

    def architecture(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string())
        return {key: value for key, value in config.items() if "label" not in key}


def untrained(architecture: dict[str, Any]) -> Backbone:
    return Backbone(
        transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**architecture))
    )


def _from_timm(folder: Path, architecture: str) -> Backbone:
    backbone = untrained({"model_type": "resnet"} | TIMM_RESNETS[architecture])
    state = {}
    for key, value in safetensors.torch.load_file(folder / "model.safetensors").items():
        for pattern, replacement in _TIMM_NAMES:
            key = re.sub(pattern, replacement, key)
        if not key.startswith("fc."):
            state[key] = value
    backbone.model.load_state_dict(state)
    return backbone


def load_backbone(name: str, width: int, channels: int) -> Backbone:
    """`none` is a new ResNet-10, whose first stage has that `width`."""
    if name == "none":
        sizes = {"embedding_size": width, "hidden_sizes": [width << n for n in range(LAYERS)]}
        kind = {"model_type": "resnet", "layer_type": "basic", "depths": [1] * LAYERS}
        return untrained(kind | sizes | {"num_channels": channels})
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        folder = Path(name)
        if not folder.is_dir():
            wanted = ["config.json", "*.safetensors*"]
            folder = Path(str(huggingface_hub.snapshot_download(name, allow_patterns=wanted)))
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("architecture") in TIMM_RESNETS:
            return _from_timm(folder, config["architecture"])
        if config.get("model_type") not in ("resnet", "dinov2"):
            raise ValueError(f"it is no ResNet or DINOv2, nor timm's {', '.join(TIMM_RESNETS)}")
        model, report = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
        if missing := report["missing_keys"]:
            raise ValueError(f"its weights lack {min(missing)}")
        return Backbone(model)
    except Exception as error:  # the hub, the network and the file formats each have their own
        raise InputError(
            f"cannot load the backbone {name} ({describe(error).splitlines()[0]}). Give --backbone"
            " a hub name, or a folder with config.json and model.safetensors"
        ) from None
