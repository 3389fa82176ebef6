"""A user's own function of a window of samples, as a feature."""

import inspect

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ...pipeline.plugins import blaming, load
from ..records.stream import Samples

GROUP = "seastare.features"
Floats = NDArray[np.float32]


class WindowFunction:
    """It takes a window (pulses, cells), and gives a number for each cell.

    It is also given `prf_hz` and `rf_ghz` if it has parameters of those names.
    """

    def __init__(self, name: str, prf_hz: float, rf_ghz: float, group: str = GROUP) -> None:
        self.name = name
        self._function = load(name, group)
        with blaming(name):
            wanted = inspect.signature(self._function).parameters
        radar = {"prf_hz": prf_hz, "rf_ghz": rf_ghz}
        self._radar = {key: value for key, value in radar.items() if key in wanted}

    def __call__(self, samples: Samples) -> Floats:
        """Zero for a dead cell, where the function may give anything."""
        cells = samples.shape[1]
        with blaming(self.name), np.errstate(all="ignore"):
            # A copy, so that a function that works in place harms nothing.
            given = np.asarray(self._function(samples.copy(), **self._radar))
        if given.shape != (cells,):
            raise InputError(
                f"the plug-in {self.name} returned the shape {given.shape} for a window of"
                f" {samples.shape}. It must return one number for each cell: ({cells},)"
            )
        if given.dtype.kind not in "fiub":
            raise InputError(f"the plug-in {self.name} returned {given.dtype}, not real numbers")
        with np.errstate(over="ignore"):
            values = given.astype(np.float32)
        for cell in np.flatnonzero(~np.isfinite(values)):
            if samples[:, cell].any() and np.isfinite(samples[:, cell]).all():
                raise InputError(
                    f"the plug-in {self.name} returned {given[cell]} for a cell with sound samples."
                    " It must return finite numbers that fit in a float32"
                )
            values[cell] = 0
        return values


class PluggedFeatures:
    """Each function gives two features: its value, and that less its references' median."""

    def __init__(self, names: tuple[str, ...], prf_hz: float, rf_ghz: float) -> None:
        self._functions = [WindowFunction(name, prf_hz, rf_ghz) for name in names]
        self._checked = False

    def profile(self, window: Samples) -> Floats:
        """(cells, functions)"""
        values = np.column_stack([function(window) for function in self._functions])
        if not self._checked and window.shape[1] > 1:
            self._checked = True
            self._require_cells_apart(window, values)
        return values

    def _require_cells_apart(self, window: Samples, values: Floats) -> None:
        """Workers share out the swath, so results would otherwise depend on their number."""
        for function, whole in zip(self._functions, values.T, strict=True):
            apart = function(window[:, ::2])
            if not np.allclose(apart, whole[::2], rtol=1e-3, atol=1e-3 * np.abs(whole).max()):
                raise InputError(
                    f"the plug-in {function.name} gives a cell another value among other cells."
                    " A feature must depend on that cell's pulses alone, along axis 0"
                )


def plugged_features(
    own: Floats, tested: NDArray[np.int64], clutter: Floats, references: NDArray[np.int64]
) -> Floats:
    """(tested, 2 * functions), from `PluggedFeatures.profile`. `references` is padded with -1."""
    used = references >= 0
    ranked = np.sort(np.where(used[..., None], clutter[references], np.inf), axis=1)
    count = used.sum(1)
    median = ranked[np.arange(len(tested)), count // 2]
    pairs = np.stack([own[tested], own[tested] - median], axis=2)
    pairs[count == 0] = 0
    return pairs.reshape(len(tested), 2 * own.shape[1])
