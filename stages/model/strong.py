"""Strong echoes, which are targets whatever the trees have learnt."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..features.kernels.constants import Constants
from ..features.settings import FeatureSettings
from ..numerics.jit import kernel, read_only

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


@cache
def _columns(features: FeatureSettings) -> tuple[int, ...]:
    lines = (f"{line}_{name}" for line in ("slow", "fast") for name in ("weakest_power", "gain"))
    return tuple(map(features.names.index, ("RAA", *lines)))


@kernel
def _fill_floors(values: Floats, columns: tuple[int, ...], out: Floats) -> None:
    """An amplitude too small to be strong is passed over, which spares most of the logarithms."""
    for window in range(len(values)):
        level_db, amplitude = np.float32(-np.inf), values[window, columns[0]]
        if amplitude > 10 ** ((NO_LINE_DB + STRONG_DB - 1) / 20):
            level_db = np.float32(20) * math.log10(amplitude) - np.float32(NO_LINE_DB)
        for line in (1, 3):
            lasting_db = values[window, columns[line]] * _DB_PER_NEPER
            is_coherent = values[window, columns[line + 1]] >= STRONG_GAIN
            lasting_db -= np.float32(0 if is_coherent else INCOHERENT_DB)
            level_db = lasting_db if lasting_db > level_db else level_db
        excess_db = level_db - np.float32(STRONG_DB)
        floor = min(np.float32(LEAST_EVIDENCE) + excess_db, MOST_EVIDENCE)
        out[window] = floor if excess_db >= 0 else -np.inf


def least_evidence(values: Floats, features: FeatureSettings) -> Floats:
    """The floor under each window's log likelihood ratio: minus infinity unless it is strong.

    `values` is (..., n). Only version 2's features can tell.
    """
    if not features.has_bank:
        return np.full(values.shape[:-1], -np.inf, np.float32)
    flat = read_only(np.asarray(values, np.float32).reshape(-1, values.shape[-1]))
    floors = np.empty(len(flat), np.float32)
    _fill_floors(flat, _columns(features), floors)
    return floors.reshape(values.shape[:-1])


def is_strong(values: Floats, features: FeatureSettings) -> NDArray[np.bool_]:
    return least_evidence(values, features) > -np.inf
