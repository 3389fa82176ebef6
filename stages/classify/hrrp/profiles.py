"""Range profiles of any length, made ready for the network."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

CELLS = 256
Floats = NDArray[np.float32]


@lru_cache(maxsize=8)
def _resampling(cells: int) -> Floats:
    """(cells, CELLS): linear interpolation, widened when shrinking so that no peak is skipped."""
    step = cells / CELLS
    apart = np.abs(np.arange(cells)[:, None] + 0.5 - (np.arange(CELLS) + 0.5) * step)
    weights = np.maximum(1 - apart / max(step, 1), 0)
    return (weights / weights.sum(0)).astype(np.float32)


def prepare(profiles: Floats) -> Floats:
    """Amplitudes (n, cells) to (n, CELLS), free of scale and centred on the echo.

    The shift is by whole cells of the original, to the middle of what stands above the mean.
    The square root lets weak scatterers count beside a glint.
    """
    cells = profiles.shape[1]
    scaled = profiles / (profiles.max(1, keepdims=True) + np.float32(1e-37))
    excess = np.maximum(scaled - scaled.mean(1, keepdims=True), 0) ** 2
    middle = excess @ np.arange(cells, dtype=np.float32) / (excess.sum(1) + 1e-20)
    index = (np.arange(cells) + np.rint(middle).astype(np.intp)[:, None] - cells // 2) % cells
    roots = np.sqrt(scaled[np.arange(len(scaled))[:, None], index])
    roots = roots if cells == CELLS else roots @ _resampling(cells)
    roots -= roots.mean(1, keepdims=True)
    return roots / np.sqrt((roots * roots).mean(1, keepdims=True) + np.float32(1e-12))
