"""Random changes to a training batch that suit the view."""

import numpy as np
import torch
from torch import Tensor

from .images import SYMMETRIES, Pixels, turned
from .network import warped
from .settings import ShipSettings

GAIN = 0.08


def _spliced(
    images: Tensor, targets: Tensor, share: float, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Some images take half of another. Halves of two classes are of none, and teach doubt."""
    count = round(share * len(images))
    height, width = images.shape[2:]
    others = rng.permutation(len(images))[:count]
    angle = rng.uniform(0, 2 * np.pi, (count, 1, 1, 1))
    side = (
        np.cos(angle) * np.linspace(-1, 1, width)
        + np.sin(angle) * np.linspace(-1, 1, height)[:, None]
    )
    own = torch.as_tensor(side > 0, device=images.device)
    images[:count] = torch.where(own, images[:count], images[others])
    targets[:count] *= targets[others]
    return images, targets


def augmented(
    pixels: Pixels, members: Tensor, settings: ShipSettings, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Images on the device of the one-hot `members`, whose rows become 0 where they are spliced."""
    count = len(pixels)
    height, width = pixels.shape[2:]
    symmetries = SYMMETRIES[settings.view]
    pixels = np.stack([turned(each, symmetries[rng.integers(len(symmetries))]) for each in pixels])
    gains = np.exp(rng.normal(0, GAIN, (count, 1, 1, 1))).astype(np.float32)
    images = torch.as_tensor((pixels * gains).clip(0, 255), device=members.device)
    images, members = _spliced(images, members.clone(), settings.splice, rng)
    angle, zoom, right, down = rng.uniform(-1, 1, (4, count))
    angle = angle * np.radians(settings.turn_deg)
    scale = np.exp(zoom * settings.zoom)
    cosine = scale * np.cos(angle)
    sine = scale * np.sin(angle)
    reach = 2 * settings.shift
    matrices = np.array(
        [
            [cosine, -sine * height / width, reach * right],
            [sine * width / height, cosine, reach * down],
        ],
        np.float32,
    ).transpose(2, 0, 1)
    return warped(images, torch.as_tensor(matrices, device=images.device), "reflection"), members
