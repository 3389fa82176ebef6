"""The 1D-CNN of Xiang et al. (doi 10.13700/j.bh.1001-5965.2020.0437), and its ONNX form."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from .profiles import CELLS

KERNEL = 5
POOL = 3


class Block(nn.Module):
    def __init__(self, before: int, after: int, activation: str) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(before, after, KERNEL, bias=False)
        self.norm = nn.BatchNorm1d(after)
        self._mish = activation == "mish"

    def forward(self, values: Tensor) -> Tensor:
        values = self.norm(self.convolution(values))
        if self._mish:
            return nn.functional.max_pool1d(nn.functional.mish(values), POOL)
        return nn.functional.max_pool1d(values, POOL).relu()  # the same, on a third of the values


class Network(nn.Module):
    """Four unpadded blocks take 256 cells to 84, 26, 7 and 1."""

    def __init__(self, channels: Sequence[int], classes: int, activation: str) -> None:
        super().__init__()
        self.channels = tuple(channels)
        self.activation = activation
        self.blocks: Any = nn.ModuleList(
            Block(*pair, activation) for pair in pairwise((1, *channels))
        )
        self.head = nn.Linear(channels[-1], classes)

    def layers(self, profiles: Tensor) -> list[Tensor]:
        outputs = [profiles[:, None]]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return outputs[1:]

    def forward(self, profiles: Tensor) -> Tensor:
        return self.head(self.layers(profiles)[-1].flatten(1))

    def narrowed(self, channels: Sequence[int]) -> "Network":
        """A smaller network, with the weights of the channels that the next layer leans on most."""
        small = Network(channels, self.head.out_features, self.activation)
        state = self.state_dict()
        readers = [
            *(block.convolution.weight for block in self.blocks[1:]),
            self.head.weight[..., None],
        ]
        before = torch.zeros(1, dtype=torch.long)
        for index, (block, reader, count) in enumerate(
            zip(self.blocks, readers, channels, strict=True)
        ):
            importance = block.norm.weight.abs() * reader.norm(dim=(0, 2))
            kept = importance.topk(count).indices.sort().values
            for name in ("weight", "bias", "running_mean", "running_var"):
                state[f"blocks.{index}.norm.{name}"] = state[f"blocks.{index}.norm.{name}"][kept]
            state[f"blocks.{index}.convolution.weight"] = block.convolution.weight[kept][:, before]
            before = kept
        small.load_state_dict(state | {"head.weight": self.head.weight[:, before]})
        return small.to(self.head.weight.device)


class Size(NamedTuple):
    """`multiply_adds` are for one profile, and `parameters` are those that are trained."""

    multiply_adds: int
    parameters: int
    channels: int


def size_of(channels: Sequence[int], classes: int) -> Size:
    operations = channels[-1] * classes
    parameters = (channels[-1] + 1) * classes
    length = CELLS
    for before, after in pairwise((1, *channels)):
        operations += (length - KERNEL + 1) * KERNEL * before * after
        parameters += (KERNEL * before + 2) * after
        length = (length - KERNEL + 1) // POOL
    return Size(operations, parameters, sum(channels))


def to_onnx(network: Network) -> bytes:
    """With the norms folded in, and as images of one row, which ONNX Runtime runs fastest."""
    nodes = []
    constants = []
    current = "profiles"

    def add(kind: str, *weights: Any, name: str | None = None, **attributes: Any) -> None:
        nonlocal current
        names = [f"constant{len(constants) + index}" for index in range(len(weights))]
        constants.extend(
            numpy_helper.from_array(np.asarray(w.detach().cpu()), n)
            for w, n in zip(weights, names, strict=True)
        )
        output = name or f"step{len(nodes)}"
        nodes.append(helper.make_node(kind, [current, *names], [output], **attributes))
        current = output

    for block in network.blocks:
        scale = block.norm.weight / (block.norm.running_var + block.norm.eps).sqrt()
        weight = (block.convolution.weight * scale[:, None, None])[:, :, None]
        add("Conv", weight, block.norm.bias - block.norm.running_mean * scale)
        add(network.activation.title())
        add("MaxPool", kernel_shape=[1, POOL], strides=[1, POOL])
    add("Flatten", name="embedding")
    add("Gemm", network.head.weight, network.head.bias, name="logits", transB=1)
    shapes = {
        "profiles": [1, 1, CELLS],
        "logits": [network.head.out_features],
        "embedding": [network.channels[-1]],
    }
    given, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])
        for name, shape in shapes.items()
    )
    graph = helper.make_graph(nodes, "hrrp", [given], outputs, constants)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8
    ).SerializeToString()
