"""The training loop: diffGrad on a cost-sensitive cross-entropy, resumable after any epoch."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pytorch_optimizer import DiffGrad
from torch import Tensor, nn

from ...assess.layers import separability_loss
from ..epochs import Advance, batches, cosine_rate
from .network import Network
from .profiles import CELLS
from .settings import HrrpSettings

SOFTNESS = 2.0


class Examples(NamedTuple):
    """Prepared profiles, and their classes' indices."""

    inputs: Tensor
    classes: Tensor

    def part(self, rows: NDArray[Any]) -> "Examples":
        return Examples(self.inputs[rows], self.classes[rows])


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
        advance: Advance = lambda share: None,
    ) -> Network:
        """`rate` scales the learning rate. Progress is saved to `kept`, and taken up from there."""
        settings = self.settings
        optimiser = DiffGrad(
            network.parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            weight_decouple=True,
        )
        network.train()
        count = len(examples.inputs)
        for rows, share, rng in batches(
            network, optimiser, count, settings.batch, epochs, settings.seed, kept, advance
        ):
            optimiser.param_groups[0]["lr"] = settings.learning_rate * rate * cosine_rate(share)
            optimiser.zero_grad()
            self._loss(network, examples.part(rows), rng).backward()
            optimiser.step()
        return network.eval()

    def _loss(self, network: Network, batch: Examples, rng: np.random.Generator) -> Tensor:
        settings = self.settings
        inputs, classes = batch
        count = len(batch.inputs)

        def drawn(values: NDArray[np.generic]) -> Tensor:
            return torch.as_tensor(values, device=inputs.device)

        reach = round(settings.shift_cells * CELLS / self.cells)
        index = (np.arange(CELLS) + rng.integers(-reach, reach + 1, (count, 1))) % CELLS
        inputs = inputs.gather(1, drawn(index))
        if settings.noise:
            noise = rng.standard_normal((count, CELLS), np.float32) * np.float32(settings.noise)
            inputs = inputs + drawn(noise)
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
