"""Pictures of what a ship model looks at, and of its feature space."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.manifold import TSNE

from ...pipeline.files import replacing
from ...stages.classify.ship.dataset import Folder
from ...stages.classify.ship.model import ShipModel, Traced
from ...stages.classify.ship.scores import unit
from ...stages.classify.ship.scoring import true_classes
from ..outputs import PICTURE_MARKS

SHOWN, MAX_POINTS = 10, 1500
CORNERS = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1], [1, 1, 1, 1, 1]])


def _in_pixels(crop: NDArray[Any], places: NDArray[Any], shape: Any) -> NDArray[Any]:
    """The transformer's `places` (3, n), from -1 to 1, as (column, row) in the image."""
    return ((crop @ places + 1) * np.array([[shape.width], [shape.height]]) - 1) / 2


def _crops(figure: Any, model: ShipModel, folder: Folder, traced: Traced) -> None:
    shape, rows = model.card.shape, np.unique(folder.labels, return_index=True)[1][:SHOWN]
    grid = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in (shape.width, shape.height)))
    places = np.stack([*grid, np.ones_like(grid[0])]).reshape(3, -1)
    for row, axes in zip(rows, figure.subplots(2, len(rows), squeeze=False).T, strict=True):
        pixels, crop = model.prepared(folder.read(row)[0]), traced.crops[row]
        taken = _in_pixels(crop, places, shape)[::-1]
        cropped = [ndimage.map_coordinates(each, taken, order=1, mode="nearest") for each in pixels]
        for each, image in zip(
            axes, (pixels, np.reshape(cropped, shape[2:] + shape[:2])), strict=True
        ):
            each.imshow(image.transpose(1, 2, 0), cmap="gray", vmin=0, vmax=255)
            each.set_axis_off()
        axes[0].plot(*_in_pixels(crop, CORNERS, shape), color="orange")
        axes[0].set_title(folder.labels[row], fontsize=9)
    figure.suptitle(
        "Each image, and below it the spatial transformer's crop"
        if model.card.settings.transformer
        else "This model has no spatial transformer, so it takes the whole image"
    )


def _space(axes: Any, model: ShipModel, folder: Folder, traced: Traced) -> None:
    rows = np.random.default_rng(0).permutation(len(folder.names))[:MAX_POINTS]
    features, labels = unit(traced.features[rows]), folder.labels[rows]
    known = true_classes(model, folder.labels)[rows] < len(model.card.classes)
    points = features[:, :2]
    if len(rows) > 3:
        embedder = TSNE(perplexity=min(30, len(rows) / 3), init="random", random_state=0)
        points = embedder.fit_transform(features)
    for name in np.unique(labels).tolist():
        own = labels == name
        style = ("o", name) if known[own].all() else ("x", f"{name} (unknown)")
        axes.plot(*points[own].T, style[0], markersize=4, label=style[1])
    axes.set(title="The feature space, by t-SNE", xticks=[], yticks=[])
    axes.legend(
        axes.lines[:30], [line.get_label() for line in axes.lines[:30]], bbox_to_anchor=(1, 1)
    )


def draw(model: ShipModel, folder: Folder, traced: Traced, path: Path) -> None:
    with matplotlib.rc_context({"text.parse_math": False}), replacing(path) as file:
        figure = Figure((12, 10), layout="constrained")
        above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=(1, 2.2))[:, 0]
        _crops(above, model, folder, traced)
        _space(below.subplots(), model, folder, traced)
        figure.savefig(file, format="png", metadata=PICTURE_MARKS["png"])
