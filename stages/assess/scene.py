"""What training learns about its examples: how hard they are, and which features matter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .separability import measure_m

# The ranking is made on this many windows of each class.
RANKED_ROWS = 600


def thinned(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """At most that many, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def difficulty(clutter: NDArray[Any], targets: NDArray[Any]) -> float:
    """M for clutter against targets, in equal numbers."""
    count = min(len(clutter), len(targets))
    both = [thinned(rows, count) for rows in (clutter, targets)]
    return measure_m(np.concatenate(both), np.repeat([0, 1], count))


def ranked_features(clutter: NDArray[Any], targets: NDArray[Any]) -> list[int]:
    """Best first, by UFSER, which is not told which rows are which."""
    from .ranking import rank_features

    both = [thinned(rows, RANKED_ROWS) for rows in (clutter, targets)]
    # Ranks, because strong targets put some features many decades above the rest.
    values = np.concatenate(both)
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in values.T])
    return rank_features(ranks.astype(float)).order.tolist()
