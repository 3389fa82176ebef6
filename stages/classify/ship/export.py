"""The trained network as ONNX, with the backbone in 8-bit integers."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from ...assess.layers import shrunk
from .images import Pixels
from .network import Heads, Trunk

OPSET = 20
# A layer leaves the network averaged down to this many places a side.
LAYER_SIDE = 4


class _Deployed(nn.Module):
    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        features, layers, crop = self.trunk(image)
        return features, crop, *(shrunk(layer, LAYER_SIDE) for layer in layers)


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, pixels: Pixels) -> None:
        self._feeds = ({"input": each[None].astype(np.float32)} for each in pixels)

    def get_next(self) -> Any:
        return next(self._feeds, None)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser give advice that is meant for whoever wrote this."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _traced(network: nn.Module, example: Tensor, **options: Any) -> bytes:
    file: Any = io.BytesIO()
    with _quietly(), torch.no_grad():
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            file,
            input_names=["input"],
            opset_version=OPSET,
            dynamo=False,
            **options,
        )
    return file.getvalue()


def heads_to_onnx(heads: Heads, size: int) -> bytes:
    return _traced(heads, torch.ones(2, size), dynamic_axes={"input": {0: "images"}})


def trunk_to_onnx(trunk: Trunk, pixels: Pixels, int8: bool) -> bytes:
    """For one image at a time, so that no answer depends on its neighbours in a batch.

    A ResNet's ranges are set on `pixels`; a transformer's follow each image. Weights keep to
    7 bits, because processors without VNNI overflow on 8 and would answer differently.
    """
    plain = _traced(_Deployed(trunk), torch.from_numpy(pixels[:1]).float())
    if not int8:
        return plain
    model = onnx.load_from_string(plain)
    inside = [node.name for node in model.graph.node if "/backbone/model/" in node.name]
    with tempfile.TemporaryDirectory() as folder, _quietly():
        path = Path(folder) / "trunk.onnx"
        if trunk.backbone.convolutional:
            unsigned = quantization.QuantType.QUInt8
            quantization.quantize_static(
                model,
                path,
                _Calibration(pixels),
                activation_type=unsigned,
                per_channel=True,
                reduce_range=True,
                nodes_to_quantize=inside,
            )
        else:
            quantization.quantize_dynamic(
                model,
                path,
                ["MatMul"],
                per_channel=True,
                reduce_range=True,
                nodes_to_quantize=inside,
            )
        return path.read_bytes()
