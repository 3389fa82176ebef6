"""The training loop: diffGrad on a cost-sensitive cross-entropy, resumable after any epoch."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_optimizer import DiffGrad
from torch import Tensor, nn

from ....pipeline.files import replacing
from ...assess.layers import separability_loss
from .network import Network
from .profiles import CELLS
from .settings import HrrpSettings

SAVE_S = 5.0
WARM_UP_SHARE = 0.05
SOFTNESS = 2.0


class Examples(NamedTuple):
    """Prepared profiles, and their classes' indices."""

    inputs: Tensor
    classes: Tensor

    def part(self, rows: Any) -> "Examples":
        return Examples(self.inputs[rows], self.classes[rows])


def weights_of(network: Network) -> dict[str, Any]:
    return {
        f"weights/{name}": value.cpu().numpy().copy()
        for name, value in network.state_dict().items()
    }


def load_weights(network: Network, arrays: Any) -> Network:
    network.load_state_dict(
        {name: torch.from_numpy(arrays[f"weights/{name}"]) for name in network.state_dict()}
    )
    return network


@torch.no_grad()
def logits_of(network: Network, inputs: Tensor) -> Tensor:
    return torch.cat([network.eval()(batch) for batch in inputs.split(512)])


class Fitter(NamedTuple):
    """`weights` are the classes' in the loss, and `cells` is the profiles' original length.

    With a `teacher`, the network also learns that one's softened answers.
    """

    settings: HrrpSettings
    weights: Tensor
    cells: int
    teacher: Network | None = None

    def fit(
        self,
        network: Network,
        examples: Examples,
        epochs: int,
        rate: float = 1.0,
        kept: Path | None = None,
        advance: Callable[[float], object] = lambda share: None,
    ) -> Network:
        """`rate` scales the learning rate. Progress is saved to `kept`, and taken up from there."""
        settings = self.settings
        optimiser = DiffGrad(
            network.parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            weight_decouple=True,
        )
        batches, saved = math.ceil(len(examples.inputs) / settings.batch), time.monotonic()
        done = _restore(kept, network, optimiser) if kept and kept.exists() else 0
        advance(done / epochs)
        network.train()
        for epoch in range(done, epochs):
            rng = np.random.default_rng([settings.seed, epoch])
            for index, rows in enumerate(
                np.array_split(rng.permutation(len(examples.inputs)), batches)
            ):
                share = (epoch * batches + index + 0.5) / (epochs * batches)
                schedule = min(share / WARM_UP_SHARE, 1) * math.cos(share * math.pi / 2) ** 2
                optimiser.param_groups[0]["lr"] = settings.learning_rate * rate * schedule
                optimiser.zero_grad()
                self._loss(network, examples.part(rows), rng).backward()
                optimiser.step()
            advance(1 / epochs)
            if kept and (time.monotonic() - saved > SAVE_S or epoch + 1 == epochs):
                _save(kept, network, optimiser, epoch + 1)
                saved = time.monotonic()
        return network.eval()

    def _loss(self, network: Network, batch: Examples, rng: np.random.Generator) -> Tensor:
        settings, (inputs, classes), count = self.settings, batch, len(batch.inputs)

        def drawn(values: Any) -> Tensor:
            return torch.as_tensor(values, device=inputs.device)

        reach = round(settings.shift_cells * CELLS / self.cells)
        index = (np.arange(CELLS) + rng.integers(-reach, reach + 1, (count, 1))) % CELLS
        noise = rng.standard_normal((count, CELLS), np.float32) * np.float32(settings.noise)
        inputs = inputs.gather(1, drawn(index)) + drawn(noise)
        targets = nn.functional.one_hot(classes, len(self.weights)).float()
        if settings.mixup:
            other = drawn(rng.uniform(0, settings.mixup, (count, 1)).astype(np.float32))
            inputs, targets = (each.lerp(each.roll(1, 0), other) for each in (inputs, targets))
        layers = network.layers(inputs)
        logits = network.head(layers[-1].flatten(1))
        loss = nn.functional.cross_entropy(logits, targets, self.weights)
        if self.teacher and (share := settings.search.distil):
            taught = (logits_of(self.teacher, inputs) / SOFTNESS).softmax(1)
            loss = loss.lerp(
                SOFTNESS**2 * nn.functional.cross_entropy(logits / SOFTNESS, taught), share
            )
        if settings.separability:
            loss = loss + settings.separability * separability_loss(
                layers, classes, settings.separability_scheme
            )
        return loss


def _save(path: Path, network: Network, optimiser: Any, epochs: int) -> None:
    state = optimiser.state_dict()
    arrays = {
        f"optimiser/{index}/{name}": value.cpu().numpy()
        for index, values in state["state"].items()
        for name, value in values.items()
    }
    with replacing(path) as file:
        np.savez(
            file,
            epochs=epochs,
            steps=state["param_groups"][0]["step"],
            **weights_of(network),
            **arrays,
        )


def _restore(path: Path, network: Network, optimiser: Any) -> int:
    with np.load(path) as arrays:
        load_weights(network, arrays)
        state = optimiser.state_dict()
        for key in (key for key in arrays if key.startswith("optimiser/")):
            _, index, name = key.split("/")
            state["state"].setdefault(int(index), {})[name] = torch.from_numpy(arrays[key])
        state["param_groups"][0]["step"] = int(arrays["steps"])
        optimiser.load_state_dict(state)
        return int(arrays["epochs"])
