"""From spans of range to cells."""

import numpy as np
from numpy.typing import NDArray


def covered(spans: NDArray[np.float64], cells: int) -> NDArray[np.bool_]:
    """The cells that any part of a span falls in."""
    each = np.arange(cells)[:, None]
    return np.logical_or.reduce((each > spans[:, 0] - 0.5) & (each < spans[:, 1] + 0.5), 1)
