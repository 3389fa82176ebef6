"""M of a network's layers: as a report, and as a loss. Takes NumPy arrays or torch tensors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from .separability import measure_m
from .volume import Array, group_of, log_measure, namespace

Scheme = Literal["layers", "mean"]


def _averaged(values: Array, size: int) -> Array:
    """Adaptive average pooling of the last axis, to any size."""
    length = int(values.shape[-1])
    index = np.arange(size)
    starts = index * length // size
    stops = -(-(index + 1) * length // size)
    inside = (np.arange(length)[:, None] >= starts) & (np.arange(length)[:, None] < stops)
    weights = inside / inside.sum(0)
    return values @ namespace(values).asarray(weights, dtype=values.dtype, device=values.device)


def shrunk(layer: Array, size: int) -> Array:
    """(batch, channels, ...), with each further axis averaged down to at most `size`."""
    for axis in range(2, layer.ndim):
        length = min(int(layer.shape[axis]), size)
        layer = _averaged(layer.swapaxes(axis, layer.ndim - 1), length).swapaxes(
            axis, layer.ndim - 1
        )
    return layer


def pooled(layer: Array) -> Array:
    """(batch, channels, ...) to (batch, features), with each further axis averaged down to 2."""
    return shrunk(layer, 2).reshape(len(layer), -1)


def separability_loss(layers: Sequence[Array], labels: Array, scheme: Scheme = "layers") -> Array:
    """log2 M over a batch, to add to the cross-entropy with a weight. Lower is more separable.

    `layers` sums it over the layers. `mean` takes that of their mean feature, after averaging each
    to the narrowest one's length. A batch of one class gives 0.
    """
    xp = namespace(layers[0])
    # Doubles, because a batch's scatter is singular and its determinant delicate.
    features = [
        pooled(layer) * xp.ones(1, dtype=xp.float64, device=layer.device) for layer in layers
    ]
    if scheme == "mean":
        narrowest = min(each.shape[1] for each in features)
        features = [xp.stack([_averaged(each, narrowest) for each in features]).mean(0)]
    classes = [labels == each for each in xp.unique(labels)]
    logs = (log_measure([group_of(each[rows]) for rows in classes]) for each in features)
    return sum(logs) / math.log(2)


def layer_report(layers: Mapping[str, Array], labels: Any) -> dict[str, float]:
    """M of each named layer's pooled output, one class against another."""

    def on_host(values: Array) -> Any:
        return values if isinstance(values, np.ndarray) else values.detach().cpu().numpy()

    return {
        name: measure_m(on_host(pooled(layer)), on_host(labels)) for name, layer in layers.items()
    }
