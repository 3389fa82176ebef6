"""Strong echoes, which are targets whatever the trees have learnt."""

import math

import numpy as np
from numpy.typing import NDArray

from ..features.kernels.constants import Constants
from ..features.settings import FeatureSettings

Floats = NDArray[np.float32]

# An echo is strong if a line this coherent stays this far over the references' power for the whole
# window.
STRONG_GAIN, STRONG_DB = 25.0, 13.0
# A spike of the sea can outlast a window, so a line that is less coherent must be this much
# stronger, and an echo with no lasting line, such as a hull's that beats, this much.
INCOHERENT_DB, NO_LINE_DB = 9.0, 18.0
# Its log likelihood ratio is then at least this, and more by one for each decibel, up to the most.
LEAST_EVIDENCE, MOST_EVIDENCE = 6.0, 20.0
_DB_PER_NEPER = np.float32(10 / math.log(10))


def strong_constants() -> Constants:
    return {
        "strong_gain": STRONG_GAIN,
        "strong_db": (STRONG_DB, INCOHERENT_DB, NO_LINE_DB),
        "strong_evidence": (LEAST_EVIDENCE, MOST_EVIDENCE),
    }


def _excess_db(values: Floats, features: FeatureSettings) -> Floats:
    """How far each window (..., n) is over being strong. Only version 2's features can tell."""
    if not features.has_bank:
        return np.full(values.shape[:-1], -np.inf, np.float32)
    column = features.names.index
    amplitude = np.maximum(values[..., column("RAA")], 1e-9)
    level_db = 20 * np.log10(amplitude) - NO_LINE_DB
    for line in ("slow", "fast"):
        lasting_db = values[..., column(f"{line}_weakest_power")] * _DB_PER_NEPER
        coherent = values[..., column(f"{line}_gain")] >= STRONG_GAIN
        level_db = np.maximum(level_db, np.where(coherent, lasting_db, lasting_db - INCOHERENT_DB))
    return level_db - np.float32(STRONG_DB)


def is_strong(values: Floats, features: FeatureSettings) -> NDArray[np.bool_]:
    return _excess_db(values, features) >= 0


def least_evidence(values: Floats, features: FeatureSettings) -> Floats:
    """The floor under each window's log likelihood ratio: minus infinity unless it is strong."""
    excess_db = _excess_db(values, features)
    floor = np.minimum(LEAST_EVIDENCE + excess_db, MOST_EVIDENCE)
    return np.where(excess_db >= 0, floor, np.float32(-np.inf))
