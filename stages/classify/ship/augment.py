"""Random changes to a training batch that suit the view, and set ones that test a threshold."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from .images import SYMMETRIES, Pixels, turned
from .network import warped
from .settings import ShipSettings

GAIN = 0.08


class Shift(NamedTuple):
    """How a radar chip changes from one pass to another.

    `contrast` multiplies each pixel's decibels under the peak, and `stretch` the chip's size.
    `speckle` is the spread of a new factor on each pixel's level, in nepers.
    """

    contrast: float
    stretch: float
    turn_deg: float
    speckle: float


# A background 20 dB under the peak moves by 1.5 dB each way, as it does with the wind or the
# incidence. The rest is a few degrees of viewing angle.
SHIFTS = (Shift(1.075, 1.03, 2.0, 0.1), Shift(0.925, 0.97, -2.0, 0.1))
SPECKLE_PIXELS = 2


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
    images = torch.as_tensor(pixels, device=members.device)
    images = (images * torch.as_tensor(gains, device=images.device)).clip(0, 255)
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


def shifted(pixels: Pixels, shift: Shift) -> Pixels:
    """Images (n, channels, height, width) as another pass might show them."""
    rng = np.random.default_rng(0)
    turn = np.radians(shift.turn_deg)
    matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) / shift.stretch
    middle = (np.array(pixels.shape[2:]) - 1) / 2
    offset: Any = middle - matrix @ middle
    found = np.empty_like(pixels)
    for place in np.ndindex(pixels.shape[:2]):
        plane = ndimage.affine_transform(
            pixels[place] / 255, matrix, offset, order=1, mode="mirror"
        )
        speckle = ndimage.uniform_filter(rng.standard_normal(plane.shape), SPECKLE_PIXELS)
        plane = plane**shift.contrast * np.exp(shift.speckle * SPECKLE_PIXELS * speckle)
        found[place] = np.rint(255 * plane.clip(0, 1))
    return found
