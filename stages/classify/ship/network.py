"""The network of Liu Changyuan, Li Ting and Lan Chaofeng: a trunk, and two branches."""

import torch
from torch import Tensor, nn

from .backbones import Backbone
from .images import Shape
from .settings import ShipSettings

# ImageNet's, which the pretrained backbones expect.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# The most that the transformer may change an entry of its matrix, so that it cannot lose the ship.
MAX_WARP = 0.25
GLIMPSE = 4
NECK = 256
COSINE_SCALE = 16.0
MARGIN = 5.0
# Share of the way that a centre moves towards its class's features in a batch.
CENTRE_RATE = 0.5


def grid_of(matrices: Tensor, height: int, width: int) -> Tensor:
    """Where each pixel is taken from, for `grid_sample`, given affine `matrices` (n, 2, 3)."""
    rows, columns = (
        (2 * torch.arange(n, device=matrices.device) + 1) / n - 1 for n in (height, width)
    )
    ones = torch.ones(height, width, device=matrices.device)
    places = torch.stack([ones * columns, ones * rows[:, None], ones]).flatten(1)
    return (matrices @ places).transpose(1, 2).reshape(-1, height, width, 2)


def warped(images: Tensor, matrices: Tensor, padding: str) -> Tensor:
    grid = grid_of(matrices, int(images.shape[2]), int(images.shape[3]))
    return nn.functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)


def _zeroed(layer: nn.Linear) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Locator(nn.Module):
    """The spatial transformer's affine crop (n, 2, 3). It starts as the whole image."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        places = -(-shape.height // (4 * GLIMPSE)) * -(-shape.width // (4 * GLIMPSE))
        self.layers = nn.Sequential(
            nn.AvgPool2d(GLIMPSE, ceil_mode=True),
            *(nn.Conv2d(shape.channels, 8, 5, 2, 2), nn.ReLU()),
            *(nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(16 * places, 32), nn.LayerNorm(32), nn.ReLU(), _zeroed(nn.Linear(32, 6))),
        )

    def forward(self, images: Tensor) -> Tensor:
        change = MAX_WARP * self.layers(images).tanh().reshape(-1, 2, 3)
        return torch.eye(2, 3, device=images.device) + change


class _Mixing(nn.Linear):
    """A 1 x 1 convolution. On so few channels, torch's own takes longer than the whole backbone."""

    def forward(self, input: Tensor) -> Tensor:
        mixed = self.weight.expand(len(input), -1, -1) @ input.flatten(2) + self.bias[:, None]
        return mixed.reshape(len(input), -1, *input.shape[2:])


class _Filtering(nn.Conv2d):
    """Filters each channel alone, with the batch passed as more channels, for the same reason."""

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__(
            channels, channels, kernel, padding=kernel // 2, groups=channels, bias=False
        )

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight.repeat(len(input), 1, 1, 1)
        planes = input.flatten(0, 1)[None]
        filtered = nn.functional.conv2d(planes, weight, padding=self.padding, groups=len(weight))
        return filtered.reshape(input.shape)


class Multiscale(nn.Module):
    """Two parallel paths, joined and added to the image, so that it starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.paths = nn.ModuleList(
            nn.Sequential(
                _Mixing(channels, channels), _Filtering(channels, kernel), nn.BatchNorm2d(channels)
            )
            for kernel in (3, 5)
        )
        self.join = _zeroed(_Mixing(2 * channels, channels))

    def forward(self, images: Tensor) -> Tensor:
        return images + self.join(torch.cat([path(images) for path in self.paths], 1))


class Trunk(nn.Module):
    """Images (n, channels, height, width) from 0 to 255 in; the feature, layers and crop out.

    With `half`, the backbone computes in bfloat16.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: Backbone, shape: Shape, settings: ShipSettings) -> None:
        super().__init__()
        self.backbone = backbone
        self.locator = Locator(shape) if settings.transformer else None
        self.multiscale = Multiscale(shape.channels) if settings.multiscale else nn.Identity()
        for name, values in (("mean", MEAN), ("deviation", DEVIATION)):
            levels = 255 * torch.tensor(values)[:, None, None]
            self.register_buffer(name, levels if shape.channels == 3 else levels.mean(0, True))

    def forward(self, images: Tensor, half: bool = False) -> tuple[Tensor, list[Tensor], Tensor]:
        images = (images - self.mean) / self.deviation
        crop = self.locator(images) if self.locator else torch.eye(2, 3)[None]
        images = self.multiscale(warped(images, crop, "border") if self.locator else images)
        images = images.expand(-1, self.backbone.channels, -1, -1)
        if self.training:
            images = images.clone(memory_format=torch.channels_last)
        with torch.autocast(images.device.type, torch.bfloat16, half):
            features, layers = self.backbone(images)
        return features.float(), layers, crop


class Base(nn.Module):
    """The branch of stage one. A frozen backbone gets a neck, for the centre loss to shape."""

    centres: Tensor

    def __init__(self, size: int, classes: int, frozen: bool) -> None:
        super().__init__()
        self.neck = nn.Sequential(nn.Linear(size, NECK), nn.GELU()) if frozen else nn.Identity()
        self.classify = nn.Linear(NECK if frozen else size, classes)
        self.register_buffer("centres", torch.zeros_like(self.classify.weight))

    def centre_loss(self, features: Tensor, members: Tensor) -> Tensor:
        """Half the mean squared distance to the own centre, after which the centres move.

        `members` (n, classes) is one-hot, or zero for an image of no class.
        """
        apart = (features - members @ self.centres) * members.sum(1, keepdim=True)
        with torch.no_grad():
            self.centres += CENTRE_RATE * (members.T @ apart) / (1 + members.sum(0)[:, None])
        return apart.square().sum(1).mean() / 2


class Meta(nn.Module):
    """The branch of stage two, after Liu et al.'s OLTR.

        f_meta = (f + tanh(FC(f)) softmax(FC(f)) C) / min_k |f - C_k|

    Far from every centre, f_meta is short, and the cosine classifier's answers are flat.
    """

    def __init__(self, centres: Tensor) -> None:
        super().__init__()
        classes, size = centres.shape
        self.centres = nn.Parameter(centres.clone())
        self.recall, self.gate = nn.Linear(size, classes), nn.Linear(size, size)
        self.directions = nn.Parameter(nn.functional.normalize(centres - centres.mean(0)))

    def _distances(self, features: Tensor) -> Tensor:
        squares = features.square().sum(1, keepdim=True) + self.centres.square().sum(1)
        return (squares - 2 * features @ self.centres.T).clamp(min=1e-4).sqrt()

    def _enriched(self, features: Tensor) -> Tensor:
        memory = self.recall(features).softmax(1) @ self.centres
        return features + self.gate(features).tanh() * memory

    def forward(self, features: Tensor) -> Tensor:
        meta = self._enriched(features) / self._distances(features).amin(1, keepdim=True)
        squashed = meta / (1 + meta.norm(dim=1, keepdim=True))
        return COSINE_SCALE * squashed @ nn.functional.normalize(self.directions).T

    def margin_loss(self, features: Tensor, members: Tensor) -> Tensor:
        """The own centre should be nearer than any other by MARGIN."""
        distances = self._distances(self._enriched(features))
        own = (distances * members).sum(1)
        other = (distances + 1e9 * members).amin(1)
        return (own - other + MARGIN).relu().mean()


class Heads(nn.Module):
    """The trunk's feature in; each branch's logits out."""

    def __init__(self, base: Base, meta: Meta) -> None:
        super().__init__()
        self.base = base
        self.meta = meta

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        features = self.base.neck(features)
        return self.base.classify(features), self.meta(features)
