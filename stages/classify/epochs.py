"""What both trainers share: the device, the schedule, and resuming after any epoch."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.optim import Optimizer

from ...pipeline.files import cache_folder, replacing
from ...pipeline.wire import Arrays

Advance = Callable[[float], object]
Indices = NDArray[np.intp]
N = TypeVar("N", bound=nn.Module)
SAVE_S = 5.0
WARM_UP_SHARE = 0.05


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def identity_of(settings: msgspec.Struct, *arrays: NDArray[Any]) -> bytes:
    """A digest of all that a training depends on."""
    digest = hashlib.sha256(msgspec.json.encode(settings))
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


def progress_folder(identity: bytes) -> Path:
    return cache_folder() / "progress" / hashlib.sha256(identity).hexdigest()[:24]


def cosine_rate(share: float) -> float:
    """The share of the learning rate, at that share of the training."""
    return min(share / WARM_UP_SHARE, 1) * math.cos(share * math.pi / 2) ** 2


def weights_of(network: nn.Module) -> Arrays:
    return {
        f"weights/{name}": value.cpu().numpy().copy()
        for name, value in network.state_dict().items()
    }


def load_weights(network: N, arrays: Mapping[str, NDArray[Any]]) -> N:
    network.load_state_dict(
        {name: torch.from_numpy(arrays[f"weights/{name}"]) for name in network.state_dict()}
    )
    return network


def batches(
    network: nn.Module,
    optimiser: Optimizer,
    count: int,
    batch: int,
    epochs: int,
    seed: int,
    kept: Path | None,
    advance: Advance,
) -> Iterator[tuple[Indices, float, np.random.Generator]]:
    """Each batch's rows among `count`, the share of the training done, and its random numbers.

    Progress is saved to `kept` between epochs, and taken up from there.
    """
    steps = math.ceil(count / batch)
    saved = time.monotonic()
    done = _restore(kept, network, optimiser) if kept and kept.exists() else 0
    advance(done / epochs)
    for epoch in range(done, epochs):
        rng = np.random.default_rng([seed, epoch])
        for index, rows in enumerate(np.array_split(rng.permutation(count), steps)):
            yield rows, (epoch * steps + index + 0.5) / (epochs * steps), rng
        advance(1 / epochs)
        if kept and (time.monotonic() - saved > SAVE_S or epoch + 1 == epochs):
            _save(kept, network, optimiser, epoch + 1)
            saved = time.monotonic()


def _save(path: Path, network: nn.Module, optimiser: Optimizer, epochs: int) -> None:
    state = optimiser.state_dict()
    arrays = {
        f"optimiser/{index}/{name}": value.cpu().numpy()
        for index, values in state["state"].items()
        for name, value in values.items()
    }
    steps = state["param_groups"][0].get("step", 0)  # where diffGrad keeps its count
    with replacing(path) as file:
        np.savez(
            file, allow_pickle=False, epochs=epochs, steps=steps, **weights_of(network), **arrays
        )


def _restore(path: Path, network: nn.Module, optimiser: Optimizer) -> int:
    with np.load(path) as arrays:
        load_weights(network, arrays)
        state = optimiser.state_dict()
        parameters = [each for group in optimiser.param_groups for each in group["params"]]
        for key in (key for key in arrays if key.startswith("optimiser/")):
            _, index, name = key.split("/")
            value = torch.from_numpy(arrays[key])
            parameter = parameters[int(index)]
            if value.shape == parameter.shape:  # a fused optimiser needs them laid out alike
                value = torch.empty_like(parameter).copy_(value)
            state["state"].setdefault(int(index), {})[name] = value
        state["param_groups"][0]["step"] = int(arrays["steps"])
        optimiser.load_state_dict(state)
        return int(arrays["epochs"])
