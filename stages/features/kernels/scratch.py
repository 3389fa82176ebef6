"""Working memory for one tile of cells, allocated once and reused."""

from typing import NamedTuple

from ...numerics.lanes import LANES, Rows, rows
from .plan import BAND, LAGS, PIECES, PROFILE_COLUMNS, TIME_TAPS, Plan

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
    pieces: Rows
    slices: Rows
    profile: Rows


def make_scratch(plan: Plan) -> Scratch:
    return Scratch(
        series=rows(plan.window + 2 * MARGIN, 2),
        fft_data=rows(len(plan.twiddles), 2),
        fft_spare=rows(len(plan.twiddles), 2),
        magnitude=rows(plan.size),
        smoothed=rows(plan.size),
        level=rows(plan.segment_size),
        spectrum=rows(plan.segment_size, 2),
        band=rows(BAND, 2),
        pieces=rows(2 * PIECES, 2),
        slices=rows(plan.frequencies * LANES),
        profile=rows(PROFILE_COLUMNS),
    )
