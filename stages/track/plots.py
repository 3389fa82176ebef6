"""Neighbouring cells that show one echo, merged into a plot."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# One body's cells agree in Doppler to within this, and so do its echoes a moment apart.
SAME_BODY_HZ = 50.0


class Echoes(NamedTuple):
    """One window of every cell. `evidence` is a log likelihood ratio, target over clutter."""

    evidence: NDArray[np.float32]
    doppler_hz: NDArray[np.float32]
    log_power: NDArray[np.float32]


class Plot(NamedTuple):
    """Cells `first` to `last`; `cell` is their centre of power, and `extent` is in cells."""

    first: int
    last: int
    cell: float
    extent: float
    doppler_hz: float
    evidence: float


def folded_hz(doppler_hz: float, prf_hz: float) -> float:
    return (doppler_hz + prf_hz / 2) % prf_hz - prf_hz / 2


def plot_around(seed: int, echoes: Echoes, gap: int, prf_hz: float) -> Plot:
    """Grow from `seed` over cells with evidence at its Doppler, across holes of under `gap`."""
    evidence, doppler_hz = echoes.evidence, float(echoes.doppler_hz[seed])
    members = [seed]
    for direction in (-1, 1):
        cell, last = seed + direction, seed
        while 0 <= cell < len(evidence) and abs(cell - last) <= gap:
            apart_hz = folded_hz(float(echoes.doppler_hz[cell]) - doppler_hz, prf_hz)
            # It takes more to jump a hole, or clutter would join on.
            if evidence[cell] > 2 * (abs(cell - last) > 1) and abs(apart_hz) < SAME_BODY_HZ:
                members.append(cell)
                last = cell
            cell += direction
    levels = echoes.log_power[members].tolist()
    loudest = max(levels)
    weights = [math.exp(level - loudest) for level in levels]
    total = sum(weights)
    centre = sum(cell * weight for cell, weight in zip(members, weights, strict=True)) / total
    moment = sum((c - centre) ** 2 * w for c, w in zip(members, weights, strict=True)) / total
    extent = math.sqrt(12 * moment + 1)
    return Plot(min(members), max(members), centre, extent, doppler_hz, float(evidence[seed]))
