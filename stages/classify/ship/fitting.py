"""The two stages of training."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...assess.layers import separability_loss
from ..epochs import Advance, Indices, batches, cosine_rate
from .augment import augmented
from .images import Pixels
from .network import Base, Meta, Trunk
from .settings import ShipSettings

# Unless the epochs are set, a stage sees about this many examples, within these many epochs.
TRUNK_EXAMPLES, HEAD_EXAMPLES, EPOCHS = 100_000, 30_000, (4, 80)
# The front sits before weights that already work, and a fast one throws them off.
FRONT_RATE = 0.1


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Fitter(NamedTuple):
    """`members` (n, classes) is one-hot, on the device. Progress is saved to `kept`."""

    settings: ShipSettings
    members: Tensor
    kept: Path
    advance: Advance

    def whole(self, trunk: Trunk, base: Base, pixels: Pixels) -> None:
        """Stage one: the front, the backbone and the base branch together."""
        settings = self.settings
        half = _has_bfloat16(self.members.device)

        def loss(rows: Indices, rng: np.random.Generator) -> Tensor:
            images, members = augmented(pixels[rows], self.members[rows], settings, rng)
            features, layers, _ = trunk(images, half)
            total = self._base_loss(base, features, members)
            real = members.any(1)
            if settings.separability and real.any():
                total = total + settings.separability * separability_loss(
                    [layer[real].float() for layer in layers],
                    members[real].argmax(1),
                    settings.separability_scheme,
                )
            return total

        trunk.backbone.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
        self._fit(nn.ModuleList([trunk, base]), loss, settings.epochs, TRUNK_EXAMPLES)

    def base(self, base: Base, features: Tensor) -> None:
        """Stage one, on a frozen backbone's features."""

        def loss(rows: Indices, rng: np.random.Generator) -> Tensor:
            return self._base_loss(base, features[rows], self.members[rows])

        self._fit(base, loss, self.settings.epochs, HEAD_EXAMPLES)

    def meta(self, features: Tensor) -> Meta:
        """Stage two, on what stage one has learnt, which stays as it is."""
        members = self.members
        settings = self.settings
        meta = Meta(members.T @ features / members.sum(0)[:, None])

        def loss(rows: Indices, rng: np.random.Generator) -> Tensor:
            margin = meta.margin_loss(features[rows], members[rows])
            return (
                self._entropy(meta(features[rows]), members[rows]) + settings.margin_loss * margin
            )

        self._fit(meta, loss, settings.meta_epochs, HEAD_EXAMPLES)
        return meta

    def _entropy(self, logits: Tensor, members: Tensor) -> Tensor:
        """Each class counts alike, however few its images. An image of none gets a flat target."""
        weights = self.members.mean() / self.members.mean(0)
        none = 1 - members.sum(1)
        targets = members + none[:, None] / members.shape[1]
        each = nn.functional.cross_entropy(
            logits, targets, reduction="none", label_smoothing=self.settings.smoothing
        )
        return (each * (members @ weights + none)).mean()

    def _base_loss(self, base: Base, features: Tensor, members: Tensor) -> Tensor:
        features = base.neck(features)
        pull = self.settings.centre_loss * base.centre_loss(features, members)
        return self._entropy(base.classify(features), members) + pull

    def _fit(
        self,
        network: nn.Module,
        loss: Callable[[Indices, np.random.Generator], Tensor],
        epochs: int,
        examples: int,
    ) -> None:
        settings = self.settings
        count = len(self.members)
        epochs = epochs or int(np.clip(examples // count, *EPOCHS))
        groups: dict[float, list[Tensor]] = {}
        for name, parameter in network.to(self.members.device).train().named_parameters():
            front = ".locator." in name or ".multiscale." in name
            groups.setdefault(FRONT_RATE if front else 1, []).append(parameter)
        optimiser = torch.optim.AdamW(
            [{"params": each} for each in groups.values()],
            weight_decay=settings.weight_decay,
            fused=True,
        )
        for rows, share, rng in batches(
            network,
            optimiser,
            count,
            settings.batch,
            epochs,
            settings.seed,
            self.kept,
            self.advance,
        ):
            steps = settings.step_epochs
            rate = 0.1 ** (share * epochs // steps) if steps else cosine_rate(share)
            for group, own in zip(optimiser.param_groups, groups, strict=True):
                group["lr"] = settings.learning_rate * rate * own
            optimiser.zero_grad()
            loss(rows, rng).backward()
            optimiser.step()
        network.eval()
