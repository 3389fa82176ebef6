"""The most coherent chirp in a cell, after whitening by the cell's own clutter.

Sea clutter decorrelates in some 10 ms; a rigid target stays coherent for the whole segment.
Two lines are described: the best near zero Doppler, where floaters are, and the best elsewhere.
"""

from numpy.typing import NDArray

from ...numerics.jit import helper
from ...numerics.lanes import (
    Complex,
    Real,
    Rows,
    absolute,
    conjugate,
    floor,
    gather,
    get,
    if_greater,
    log,
    maximum,
    minimum,
    phasor,
    power,
    put,
    real,
    spread,
)
from . import columns as col
from . import constants as c
from .constants import BAND, FLOOR, PIECES
from .envelope import RAW, UNWEIGHTED, describe_envelope, piece_sums
from .fft import fft
from .plan import Plan
from .scratch import Scratch
from .search import search, search_halves, signed
from .whitening import add_to_profile, around, band_fft, keep_spectra, level_in_time, whiten


@helper
def _bin(row: Real, plan: Plan) -> Real:
    """As `around`, for a row in each lane."""
    size = plan.segment_size
    return if_greater(0, row, row + size, if_greater(row, size - 1, row - size, row))


@helper
def _ridge(plan: Plan, work: Scratch) -> Real:
    """The best path through the spectrogram of `band`, moving at most one bin a frame.

    It needs no coherence between frames, so it holds a line that no chirp fits.
    """
    size, paths, best = 2 * c.FRAME, work.smoothed, spread(0)
    for row in range(size):
        put(paths, row, 0)
    for start in range(0, BAND - c.FRAME + 1, c.FRAME // 4):
        for row in range(c.FRAME):
            put(work.fft_data, row, get(work.band, start + row) * plan.frame_taper[row])
            put(work.fft_data, c.FRAME + row, 0j)
        fft(work.fft_data, work.fft_spare, size, plan.twiddles)
        below, first = get(paths, size - 1), get(paths, 0)
        for row in range(size):
            here, above = get(paths, row), get(paths, row + 1) if row + 1 < size else first
            gain = log(1 + power(get(work.fft_data, row)) * c.RIDGE_GAIN)
            put(paths, row, maximum(maximum(below, here), above) + gain)
            below, best = here, maximum(get(paths, row), best)
    return best


@helper
def _turn(offset: Real, sweep: Real, bend: Real, shapes: NDArray, row: int) -> Complex:
    """What takes a line's phase out of one sample."""
    return phasor(0 - offset * shapes[0, row] - sweep * shapes[1, row] - bend * shapes[2, row])


@helper
def _take_bands(middle: Real, first: int, stop: int, plan: Plan, work: Scratch) -> None:
    """Fill `band`, `unweighted` and `raw` with each lane's own band, of those just searched."""
    for row in range(BAND):
        whitened, level = spread(0j), spread(0)
        for index in range(first, stop):
            source = around(plan.bands[index] + signed(row), plan.segment_size)
            apart = absolute(middle - plan.bands[index])
            whitened = if_greater(apart, 0, whitened, get(work.spectrum, source))
            level = if_greater(apart, 0, level, get(work.level, source))
        put(work.fft_data, -row & (BAND - 1), whitened)
        put(work.raw, -row & (BAND - 1), whitened * level)
    if stop - first > 1:  # or the search has left the other two
        level_in_time(plan, work)
    band_fft(work.raw, plan.no_weights, work.raw, plan, work)


@helper
def _demodulate(offset: Real, sweep: Real, bend: Real, plan: Plan, work: Scratch) -> None:
    """Bring each lane's line to zero frequency, and sum it into the three sets of `pieces`.

    Leaves the raw band's spectrum, with the line in bin 0, in `raw`.
    """
    for piece in range(PIECES):
        whitened, raw, unweighted = spread(0j), spread(0j), spread(0j)
        for row in range(piece * (BAND // PIECES), (piece + 1) * (BAND // PIECES)):
            turn = _turn(offset, sweep, bend, plan.shapes, row)
            sample = get(work.raw, row) * turn * (1 / BAND)
            put(work.raw, row, sample)
            whitened += get(work.band, row) * turn
            raw += sample
            unweighted += get(work.unweighted, row) * turn
        put(work.pieces, piece, whitened)
        put(work.pieces, RAW + piece, raw)
        put(work.pieces, UNWEIGHTED + piece, unweighted)
    band_fft(work.raw, plan.no_weights, work.raw, plan, work)


@helper
def _refine(plan: Plan, work: Scratch) -> Complex:
    """Turn `pieces` by the template that adds the whitened ones up best, and return that sum."""
    best, total = spread(-1), spread(0j)
    offset, sweep, bend = spread(0), spread(0), spread(0)
    for template in range(len(plan.refinements)):
        value = spread(0j)
        for piece in range(PIECES):
            value += get(work.pieces, piece) * plan.refinements[template, piece]
        gain = power(value)
        offset = if_greater(gain, best, plan.nudges[template, 0], offset)
        sweep = if_greater(gain, best, plan.nudges[template, 1], sweep)
        bend = if_greater(gain, best, plan.nudges[template, 2], bend)
        total, best = if_greater(gain, best, value, total), maximum(gain, best)
    for piece in range(PIECES):
        turn = _turn(offset, sweep, bend, plan.piece_shapes, piece)
        for row in range(piece, len(work.pieces), PIECES):
            put(work.pieces, row, get(work.pieces, row) * turn)
    return total


@helper
def _sides(spectrum: Rows) -> tuple[Real, Real]:
    """Mean power just above and just below bin 0."""
    near, far = c.SIDE_BINS
    above, below = spread(FLOOR), spread(FLOOR)
    for row in range(near, far + 1):
        above += power(get(spectrum, row)) * (1 / (far + 1 - near))
        below += power(get(spectrum, BAND - row)) * (1 / (far + 1 - near))
    return above, below


@helper
def _describe(
    line: int, first: int, stop: int, energy: Real, noise: Real, plan: Plan, work: Scratch
) -> tuple[Real, Real]:
    """Add one segment's share of a line's columns to the profile; return its gain and frequency."""
    middle, offset, sweep, bend, evidence = search(first, stop, plan, work)
    if not first and plan.version > 1:
        search_halves(plan, work)
    _take_bands(middle, first, stop, plan, work)
    _demodulate(offset, sweep, bend, plan, work)
    above, below = _sides(work.raw)
    if plan.version == 1:
        evidence = _ridge(plan, work)
    total = _refine(plan, work)
    gain = power(total) + FLOOR
    weakest = spread(1)
    for piece in range(0, PIECES, PIECES // 4):
        quarter = piece_sums(work.pieces, piece, PIECES // 4)[0]
        weakest = minimum(weakest, real(quarter * conjugate(total)) / gain)
    raw_total, raw_energy = piece_sums(work.pieces, RAW, PIECES)
    strength = power(raw_total) + FLOOR
    level = gather(work.level, _bin(floor(middle + offset), plan))
    out, share = work.profile, 1 / len(plan.segments)
    add_to_profile(out, line + col.GAIN, gain, share)
    add_to_profile(
        out, line + col.STEADINESS, gain / (piece_sums(work.pieces, 0, PIECES)[1] * PIECES), share
    )
    add_to_profile(out, line + col.WEAKEST, weakest, share)
    add_to_profile(out, line + col.RAW_STEADINESS, strength / (raw_energy * PIECES), share)
    add_to_profile(out, line + col.OVER_HIGH, log(strength / maximum(above, below)), share)
    add_to_profile(out, line + col.OVER_LOW, log(strength / minimum(above, below)), share)
    add_to_profile(out, line + col.LEVEL, log(level / noise), share)
    add_to_profile(out, line + col.SHARE, log(strength / energy), share)
    add_to_profile(out, line + col.SWEEP, absolute(sweep), share)
    add_to_profile(out, line + col.EVIDENCE, evidence, share)
    add_to_profile(out, line + col.POWER, log(strength) - 2 * log(spread(len(plan.taper))), share)
    turns = (middle + offset) * (1 / plan.segment_size)
    return gain, turns - floor(turns + 0.5)


@helper
def describe_lines(plan: Plan, work: Scratch) -> None:
    """Both lines' columns, averaged over segments. A frequency is that of the best segment."""
    slow_best, fast_best = spread(-1), spread(-1)
    for start in plan.segments:
        energy, noise = whiten(start, plan, work)
        keep_spectra(plan, work)
        for band in range(2):
            line = col.FAST_LINE if band else col.SLOW_LINE
            stop, best = (len(plan.bands), fast_best) if band else (1, slow_best)
            gain, turns = _describe(line, band, stop, energy, noise, plan, work)
            describe_envelope(line, start == 0, plan, work)
            kept = if_greater(gain, best, turns, get(work.profile, line + col.TURNS))
            put(work.profile, line + col.TURNS, kept)
            if band:
                fast_best = maximum(gain, best)
            else:
                slow_best = maximum(gain, best)
