"""Cells that hold only a ship's range sidelobes, in which no track may start.

A sidelobe is a weaker copy of a loud echo, and so has its Doppler. A second target may have that
too, but it stands alone or above its surroundings, where sidelobes come in a level crowd.
What cancelling leaves of them may stand alone, but follows every sway of the ship's Doppler.
"""

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import helper, kernel
from .echoes import NEPERS_PER_DB, Echoes
from .plots import SURE_EVIDENCE
from .scales import Scales

Mask = NDArray[np.bool_]

# A copy is this much weaker than the loudest echo in its bin of speed, or in a neighbouring bin.
WEAKER_DB, BIN_MPS = 9.0, 0.25
# A copy that is this much weaker, by bins this fine, needs no crowd. No two craft ride so alike.
RESIDUE_DB, RESIDUE_BIN_MPS = 20.0, 0.03
# A crowd is this many other copies within this many pools either side.
CROWD, CROWD_POOLS = 4, 10
# A target is this much louder than most of this many pools, on each side.
STANDS_OUT_DB, SIDE_POOLS = 10.0, 20


@helper
def _bin_of(doppler_hz: float, bins: int, scales: Scales) -> int:
    return int(np.floor(doppler_hz / scales.prf_hz * bins)) % bins


@kernel
def _copies(echoes: Echoes, scales: Scales, weaker_db: float, bin_mps: float) -> Mask:
    bins = max(int(scales.prf_hz / scales.hz_per_mps / bin_mps), 1)
    loudest, copies = np.empty(bins), np.empty(len(echoes.evidence), np.bool_)
    for each in range(bins):
        loudest[each] = -np.inf
    for cell in range(len(copies)):
        if echoes.evidence[cell] > SURE_EVIDENCE:
            own = _bin_of(echoes.doppler_hz[cell], bins, scales)
            for each in range(own - 1, own + 2):
                loudest[each % bins] = max(loudest[each % bins], echoes.log_power[cell])
    for cell in range(len(copies)):
        copies[cell] = False
        if echoes.evidence[cell] > 0:
            level = loudest[_bin_of(echoes.doppler_hz[cell], bins, scales)]
            copies[cell] = echoes.log_power[cell] < level - weaker_db * NEPERS_PER_DB
    return copies


@helper
def _is_in_a_crowd(cell: int, copies: Mask, pool: int) -> bool:
    others = 0
    for other in range(cell - CROWD_POOLS * pool, cell + CROWD_POOLS * pool + 1, pool):
        others += other != cell and 0 <= other < len(copies) and copies[other]
    return others >= CROWD


@helper
def _stands_out(cell: int, log_power: NDArray[np.float32], pool: int) -> bool:
    level = log_power[cell] - STANDS_OUT_DB * NEPERS_PER_DB
    for stride in (-pool, pool):
        loud = 0
        for other in range(cell + stride, cell + (SIDE_POOLS + 1) * stride, stride):
            loud += 0 <= other < len(log_power) and log_power[other] > level
        if loud > SIDE_POOLS // 2:
            return False
    return True


@kernel
def _add_crowds(copies: Mask, log_power: NDArray[np.float32], pool: int, found: Mask) -> None:
    for cell in range(len(copies)):
        if copies[cell] and _is_in_a_crowd(cell, copies, pool):
            found[cell] |= not _stands_out(cell, log_power, pool)


def sidelobe_cells(echoes: Echoes, scales: Scales) -> Mask:
    found = _copies(echoes, scales, RESIDUE_DB, RESIDUE_BIN_MPS)
    _add_crowds(_copies(echoes, scales, WEAKER_DB, BIN_MPS), echoes.log_power, scales.pool, found)
    return found
