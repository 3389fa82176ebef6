"""Working memory for one tile of cells, allocated once and reused."""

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
    pieces: Rows
    slices: Rows
    profile: Rows


def make_scratch(plan: Plan) -> Scratch:
    # `gather` needs a power of two of rows.
    longest = power_of_two(max(len(plan.twiddles), plan.window, plan.segment_size))
    return Scratch(
        series=rows(plan.window + 2 * MARGIN, 2),
        fft_data=rows(longest, 2),
        fft_spare=rows(longest, 2),
        magnitude=rows(longest),
        smoothed=rows(longest),
        level=rows(longest),
        spectrum=rows(longest, 2),
        band=rows(BAND, 2),
        unweighted=rows(BAND, 2),
        pieces=rows(3 * PIECES, 2),
        slices=rows(plan.frequencies * LANES),
        profile=rows(plan.columns),
    )
