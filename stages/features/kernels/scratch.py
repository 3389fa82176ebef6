"""Working memory for one tile of cells, allocated once and reused."""

from collections.abc import Callable
from typing import NamedTuple

from ...numerics.lanes import LANES, Rows, rows
from .constants import BAND, LAGS, PIECES, TIME_TAPS
from .fft import power_of_two
from .plan import Plan

# Zeros either side of the series, as far as the time-frequency image reaches.
MARGIN = TIME_TAPS // 2 + LAGS


class Scratch(NamedTuple):
    series: Rows
    fft_data: Rows
    fft_spare: Rows
    magnitude: Rows
    smoothed: Rows
    level: Rows
    spectrum: Rows
    band: Rows
    unweighted: Rows
    raw: Rows
    pieces: Rows
    slices: Rows
    profile: Rows


def make_scratch(plan: Plan, allocate: Callable[..., Rows] = rows) -> Scratch:
    # `gather` needs a power of two of rows.
    longest = power_of_two(max(len(plan.twiddles), plan.window, plan.segment_size))
    return Scratch(
        series=allocate(plan.window + 2 * MARGIN, 2),
        fft_data=allocate(longest, 2),
        fft_spare=allocate(longest, 2),
        magnitude=allocate(longest),
        smoothed=allocate(longest),
        level=allocate(longest),
        spectrum=allocate(longest, 2),
        band=allocate(BAND, 2),
        unweighted=allocate(BAND, 2),
        raw=allocate(BAND, 2),
        pieces=allocate(3 * PIECES, 2),
        slices=allocate(plan.frequencies * LANES),
        profile=allocate(plan.columns),
    )
