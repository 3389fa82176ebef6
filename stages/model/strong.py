"""Strong echoes, which are targets whatever the trees have learnt."""

import math

import numpy as np
from numpy.typing import NDArray

from ..features.settings import FeatureSettings

Floats = NDArray[np.float32]

# An echo is strong if one line stays this far over the references' power for the whole window.
STRONG_DB = 15.0
# Its log likelihood ratio is then at least this, and more by one for each decibel, up to the most.
LEAST_EVIDENCE, MOST_EVIDENCE = 5.0, 20.0
_DB_PER_NEPER = np.float32(10 / math.log(10))


def lasting_power_db(values: Floats, features: FeatureSettings) -> Floats:
    """The stronger line's power in its weakest quarter of the window, over the references' power.

    Minus infinity for features (..., n) that do not measure it.
    """
    if not features.has_bank:
        return np.full(values.shape[:-1], -np.inf, np.float32)
    slow, fast = (features.names.index(f"{line}_weakest_power") for line in ("slow", "fast"))
    return np.maximum(values[..., slow], values[..., fast]) * _DB_PER_NEPER


def is_strong(values: Floats, features: FeatureSettings) -> NDArray[np.bool_]:
    return lasting_power_db(values, features) >= STRONG_DB


def least_evidence(values: Floats, features: FeatureSettings) -> Floats:
    """The floor under each window's log likelihood ratio: minus infinity unless it is strong."""
    excess_db = lasting_power_db(values, features) - STRONG_DB
    floor = np.minimum(LEAST_EVIDENCE + excess_db, MOST_EVIDENCE)
    return np.where(excess_db >= 0, floor, np.float32(-np.inf))
