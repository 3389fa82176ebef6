"""A sector with little clutter of its own counts its neighbours' too, unless theirs is unlike."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...model.tail import CLUSTER, to_bins
from ..threshold.clutter_record import Loan
from .sector import Sector

# It borrows until it has enough windows to expect this many false alarms, within these counts.
WANTED_ALARMS, LEAST_WANTED, MOST_WANTED = 20.0, 4000, 30_000
# Two sectors are compared by how many of their windows pass the levels for these rates.
COMPARED_RATES = (0.1, 0.02, 0.004)
# They are unlike if the likelihood-ratio statistic is above this at any of them.
UNLIKE = 6.0


def wanted_windows(pfa: float) -> int:
    return round(min(max(WANTED_ALARMS / pfa, LEAST_WANTED), MOST_WANTED))


def borrow(sector: Sector, neighbours: Iterable[Sector]) -> Loan | None:
    """From the `neighbours`, nearest first. None once it has enough of its own."""
    control = sector.control
    wanted = wanted_windows(control.pfa)
    if control.record.windows >= wanted:
        return None
    own = control.lend(wanted)
    levels = to_bins(np.array([control.calibration.tail.threshold(r) for r in COMPARED_RATES]))
    ours = _passes(own, levels)
    missing = wanted - own.windows
    loans = [own.newest(0)]
    for neighbour in neighbours:
        if missing <= 0:
            break
        loan = neighbour.control.lend(wanted)
        counts = zip(ours, _passes(loan, levels), strict=True)
        if all(_statistic(a, own.windows, b, loan.windows) < UNLIKE for a, b in counts):
            loans.append(loan.newest(missing))
            missing -= loan.windows
    return Loan(*map(np.concatenate, zip(*loans, strict=True)))


def _passes(loan: Loan, levels: NDArray[np.int16]) -> list[int]:
    return [int(np.count_nonzero(loan.scores >= level)) for level in levels]


def _statistic(ours: int, our_windows: int, theirs: int, their_windows: int) -> float:
    """For two counts having one rate. Windows pass in clusters, which is allowed for."""
    rate = (ours + theirs) / max(our_windows + their_windows, 1)
    pairs = (ours, our_windows), (theirs, their_windows)
    return sum(2 * n * math.log(n / (rate * windows)) for n, windows in pairs if n) / CLUSTER
