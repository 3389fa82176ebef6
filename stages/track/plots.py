"""Neighbouring cells that show one echo, merged into a plot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import helper, kernel
from .echoes import NEPERS_PER_DB, Echoes
from .scales import Scales

# One body's cells agree in Doppler to within this, and so do its echoes a moment apart.
SAME_BODY_MPS = 0.8
# It takes this much evidence to jump a hole, or clutter would join on.
SURE_EVIDENCE = 2.0
# A hull's parts are within this of its loudest. What is weaker is a skirt or a sidelobe.
HULL_DEPTH_DB = 24.0
# An echo longer than any ship is mostly range sidelobes, and the hull stands this far over them.
LONGEST_SHIP_M, OVER_SIDELOBES_DB = 420.0, 8.0
# An end cell this much weaker than the next one in holds only that cell's skirt.
SKIRT_DB = 5.0


class Plot(NamedTuple):
    """Cells `first` to `last`; `cell` is their middle, and `extent` the body's length in cells."""

    first: int
    last: int
    cell: float
    extent: float
    doppler_hz: float
    evidence: float
    flutter: float


@helper
def apart_mps(first_hz: float, second_hz: float, scales: Scales) -> float:
    """The least difference in speed that two Dopplers can stand for."""
    turns = (first_hz - second_hz) / scales.prf_hz
    return abs(turns - np.floor(turns + 0.5)) * scales.prf_hz / scales.hz_per_mps


@helper
def _joins(cell: int, last: int, seed: int, echoes: Echoes, scales: Scales) -> bool:
    """Whether `cell` belongs to the body that has been followed from `seed` to `last`."""
    if apart_mps(echoes.doppler_hz[cell], echoes.doppler_hz[seed], scales) > SAME_BODY_MPS:
        return False
    # A ship's sidelobes, and its own length, can spoil the evidence of its cells.
    if echoes.loud[cell] and echoes.loud[seed]:
        return True
    return echoes.evidence[cell] > (SURE_EVIDENCE if abs(cell - last) > 1 else 0.0)


@kernel
def _members(seed: int, echoes: Echoes, floor: float, scales: Scales) -> NDArray[np.int64]:
    """Grow from `seed` over the cells that join it and have a log power over `floor`."""
    # They are gathered outwards from the seed's own place, which leaves room on both sides.
    members, first, stop = np.empty(scales.cells, np.int64), seed, seed + 1
    members[seed] = seed
    for direction in (-1, 1):
        cell, last = seed + direction, seed
        while 0 <= cell < scales.cells and abs(cell - last) <= scales.guard:
            if echoes.log_power[cell] > floor and _joins(cell, last, seed, echoes, scales):
                first, stop = (first - 1, stop) if direction < 0 else (first, stop + 1)
                members[first if direction < 0 else stop - 1] = cell
                last = cell
            cell += direction
    return members[first:stop]


@helper
def _end_of_body(end: int, inwards: int, loudest: int, log_power: NDArray[np.float32]) -> int:
    while end != loudest and log_power[end + inwards] - log_power[end] > SKIRT_DB * NEPERS_PER_DB:
        end += inwards
    return end


@kernel
def _outline(
    members: NDArray[np.int64], loudest: int, log_power: NDArray[np.float32]
) -> tuple[float, int]:
    """The middle of a body and its extent, in cells."""
    near = _end_of_body(members[0], 1, loudest, log_power)
    far = _end_of_body(members[-1], -1, loudest, log_power)
    if far - near >= 2:
        return (near + far) / 2, far - near
    moment, total = 0.0, np.float32(0)
    for cell in members:
        weight = np.exp(log_power[cell] - log_power[loudest])
        moment += cell * weight
        total += weight
    return moment / float(total), 1


def _hull(seed: int, echoes: Echoes, scales: Scales) -> tuple[NDArray[np.int64], int]:
    """The cells of the body that `seed` leads to, and the loudest of them."""
    members = _members(seed, echoes, -np.inf, scales)
    powers = echoes.log_power[members]
    place = powers.argmax()
    floor = float(powers[place]) - HULL_DEPTH_DB * NEPERS_PER_DB
    if int(members[-1] - members[0]) * scales.spacing_m > LONGEST_SHIP_M:
        sidelobes = float(np.sort(powers)[len(members) // 3])
        floor = max(floor, sidelobes + OVER_SIDELOBES_DB * NEPERS_PER_DB)
    loudest = int(members[place])
    return _members(loudest, echoes, floor, scales), loudest


def plot_around(seed: int, echoes: Echoes, scales: Scales) -> Plot:
    """The plot of the body whose echo is in `seed`. If that is a sidelobe, it lies outside."""
    members, loudest = _hull(seed, echoes, scales)
    middle, extent = _outline(members, loudest, echoes.log_power)
    return Plot(
        first=int(members[0]),
        last=int(members[-1]),
        cell=middle,
        extent=float(extent),
        doppler_hz=float(echoes.doppler_hz[loudest]),
        evidence=float(echoes.evidence[seed]),
        flutter=float(echoes.flutter[loudest]),
    )
