"""The most coherent chirp in a cell, after whitening by the cell's own clutter.

Sea clutter decorrelates in some 10 ms; a rigid target stays coherent for the whole segment.
Two lines are described: the best near zero Doppler, where floaters are, and the best elsewhere.
"""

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
from .fft import fft
from .plan import Plan
from .scratch import Scratch
from .whitening import add_to_profile, around, keep_spectra, level_in_time, whiten


@helper
def _signed(row: int) -> int:
    return row - BAND if row >= BAND // 2 else row


@helper
def _bin(row: Real, plan: Plan) -> Real:
    """As `around`, for a row in each lane."""
    size = plan.segment_size
    return if_greater(0, row, row + size, if_greater(row, size - 1, row - size, row))


@helper
def _strongest_bin(spectrum: Rows, low: int, high: int) -> tuple[Real, Real]:
    """The highest power from offset `low` to `high`, at whole and half bins, and where it is."""
    whole, half, whole_at, half_at = spread(-1), spread(-1), spread(0), spread(0)
    offset, value = spread(low), get(spectrum, low & (BAND - 1))
    for row in range(low + 1, high + 1):
        following = get(spectrum, row & (BAND - 1))
        on, between = power(value), power(value - following)
        whole_at, whole = if_greater(on, whole, offset, whole_at), maximum(on, whole)
        half_at, half = if_greater(between, half, offset, half_at), maximum(between, half)
        offset, value = offset + 1, following
    half *= c.INTERBIN
    return maximum(half, whole), if_greater(half, whole, half_at + 0.5, whole_at)


@helper
def _search(first: int, stop: int, plan: Plan, work: Scratch) -> tuple[Real, Real, Real, Real]:
    """The middle bin, offset, sweep and bend of the strongest chirp in bands `first` to `stop`."""
    best, middle, offset, sweep, bend = spread(-1), spread(0), spread(0), spread(0), spread(0)
    for index in range(first, stop):
        band, low, high = plan.bands[index], plan.cores[index, 0], plan.cores[index, 1]
        for row in range(BAND):
            source = around(band + _signed(row), plan.segment_size)
            put(work.fft_data, -row & (BAND - 1), get(work.spectrum, source))
        level_in_time(plan, work)
        for chirp in range(plan.fast_chirps if first else len(plan.chirps)):
            for row in range(BAND):
                put(work.fft_data, row, get(work.band, row) * plan.dechirps[chirp, row])
            fft(work.fft_data, work.fft_spare, BAND, plan.twiddles)
            found, at = _strongest_bin(work.fft_data, low, high)
            middle = if_greater(found, best, band, middle)
            offset = if_greater(found, best, at, offset)
            sweep = if_greater(found, best, plan.chirps[chirp, 0], sweep)
            bend = if_greater(found, best, plan.chirps[chirp, 1], bend)
            best = maximum(found, best)
    return middle, offset, sweep, bend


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
def _demodulate(
    middle: Real, offset: Real, sweep: Real, bend: Real, plan: Plan, work: Scratch
) -> None:
    """Bring each lane's line to zero frequency, and sum it into `pieces`: whitened, then raw.

    Leaves the whitened band in `band`, and the raw band's spectrum, with the line in bin 0,
    in `fft_data`.
    """
    for row in range(BAND):
        put(
            work.fft_data,
            -row & (BAND - 1),
            gather(work.spectrum, _bin(middle + _signed(row), plan)),
        )
    level_in_time(plan, work)
    for row in range(BAND):
        at = _bin(middle + _signed(row), plan)
        put(work.fft_data, -row & (BAND - 1), gather(work.spectrum, at) * gather(work.level, at))
    fft(work.fft_data, work.fft_spare, BAND, plan.twiddles)
    for row in range(2 * PIECES):
        put(work.pieces, row, 0j)
    for row in range(BAND):
        piece, shapes = row // (BAND // PIECES), plan.shapes
        turn = phasor(0 - offset * shapes[0, row] - sweep * shapes[1, row] - bend * shapes[2, row])
        sample = get(work.fft_data, row) * turn * (1 / BAND)
        put(work.fft_data, row, sample)
        put(work.pieces, piece, get(work.pieces, piece) + get(work.band, row) * turn)
        put(work.pieces, PIECES + piece, get(work.pieces, PIECES + piece) + sample)
    fft(work.fft_data, work.fft_spare, BAND, plan.twiddles)


@helper
def _refine(plan: Plan, work: Scratch) -> Complex:
    """Turn `pieces` by the template that adds the whitened ones up best, and return that sum."""
    best, total = spread(-1), spread(0j)
    for template in plan.refinements:
        value = spread(0j)
        for piece in range(PIECES):
            value += get(work.pieces, piece) * template[piece]
        for piece in range(PIECES):
            kept = if_greater(power(value), best, template[piece], get(work.band, piece))
            put(work.band, piece, kept)
        total, best = if_greater(power(value), best, value, total), maximum(power(value), best)
    for row in range(2 * PIECES):
        put(work.pieces, row, get(work.pieces, row) * get(work.band, row % PIECES))
    return total


@helper
def _piece_sums(pieces: Rows, first: int, count: int) -> tuple[Complex, Real]:
    total, energy = spread(0j), spread(FLOOR)
    for row in range(first, first + count):
        total += get(pieces, row)
        energy += power(get(pieces, row))
    return total, energy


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
def _describe_envelope(line: int, is_first: bool, plan: Plan, work: Scratch) -> None:
    """Whether the raw line lasts the segment, as a target does and a burst of clutter does not."""
    pieces, eighth = work.pieces, PIECES // 8
    total, squares = spread(FLOOR), spread(FLOOR)
    for piece in range(PIECES, 2 * PIECES):
        total += power(get(pieces, piece))
    for piece in range(PIECES, 2 * PIECES):
        share = power(get(pieces, piece)) / total
        squares += share * share
    least, most, ends, weakest = spread(1e30), spread(FLOOR), spread(1e30), spread(1e30)
    for piece in range(PIECES, 2 * PIECES, eighth):
        strength = power(_piece_sums(pieces, piece, eighth)[0]) + FLOOR
        least, most = minimum(least, strength), maximum(most, strength)
        if piece in (PIECES, 2 * PIECES - eighth):
            ends = minimum(ends, strength)
    for piece in range(PIECES, 2 * PIECES, 2 * eighth):
        weakest = minimum(weakest, power(_piece_sums(pieces, piece, 2 * eighth)[0]) + FLOOR)
    weakest_power = log(weakest) + 2 * log(spread(4 / len(plan.taper)))
    duration = minimum(1 / (squares * PIECES), spread(1))
    found = log(ends / most), log(least / most), duration, weakest_power
    for column, value in enumerate(found, line + col.ENDS):
        put(work.profile, column, value if is_first else minimum(value, get(work.profile, column)))


@helper
def _describe(
    line: int, first: int, stop: int, energy: Real, noise: Real, plan: Plan, work: Scratch
) -> tuple[Real, Real]:
    """Add one segment's share of a line's columns to the profile; return its gain and frequency."""
    middle, offset, sweep, bend = _search(first, stop, plan, work)
    _demodulate(middle, offset, sweep, bend, plan, work)
    above, below = _sides(work.fft_data)
    ridge = _ridge(plan, work)
    total = _refine(plan, work)
    gain = power(total) + FLOOR
    weakest = spread(1)
    for piece in range(0, PIECES, PIECES // 4):
        quarter = _piece_sums(work.pieces, piece, PIECES // 4)[0]
        weakest = minimum(weakest, real(quarter * conjugate(total)) / gain)
    raw_total, raw_energy = _piece_sums(work.pieces, PIECES, PIECES)
    strength = power(raw_total) + FLOOR
    level = gather(work.level, _bin(floor(middle + offset), plan))
    out, share = work.profile, 1 / len(plan.segments)
    add_to_profile(out, line + col.GAIN, gain, share)
    add_to_profile(
        out, line + col.STEADINESS, gain / (_piece_sums(work.pieces, 0, PIECES)[1] * PIECES), share
    )
    add_to_profile(out, line + col.WEAKEST, weakest, share)
    add_to_profile(out, line + col.RAW_STEADINESS, strength / (raw_energy * PIECES), share)
    add_to_profile(out, line + col.OVER_HIGH, log(strength / maximum(above, below)), share)
    add_to_profile(out, line + col.OVER_LOW, log(strength / minimum(above, below)), share)
    add_to_profile(out, line + col.LEVEL, log(level / noise), share)
    add_to_profile(out, line + col.SHARE, log(strength / energy), share)
    add_to_profile(out, line + col.SWEEP, absolute(sweep), share)
    add_to_profile(out, line + col.RIDGE, ridge, share)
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
            _describe_envelope(line, start == 0, plan, work)
            kept = if_greater(gain, best, turns, get(work.profile, line + col.TURNS))
            put(work.profile, line + col.TURNS, kept)
            if band:
                fast_best = maximum(gain, best)
            else:
                slow_best = maximum(gain, best)
