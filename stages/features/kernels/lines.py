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
    sqrt,
)
from . import plan as p
from .fft import fft
from .plan import BAND, CORE, FLOOR, PIECES, Plan
from .scratch import MARGIN, Scratch


@helper
def _box(values: Rows, out: Rows, size: int, half: int) -> None:
    """A circular moving average. Summed afresh each time: a running sum would lose weak bins."""
    for row in range(0, size, 2):
        shared = get(values, row)
        for step in range(1, half):
            shared += get(values, (row + step) & (size - 1)) + get(
                values, (row - step) & (size - 1)
            )
        shared += get(values, (row + half) & (size - 1))
        before, after = get(values, (row - half) & (size - 1)), (row + half + 1) & (size - 1)
        put(out, row, (shared + before) * (1 / (2 * half + 1)))
        put(out, row + 1, (shared + get(values, after)) * (1 / (2 * half + 1)))


@helper
def _whiten(start: int, plan: Plan, work: Scratch) -> tuple[Real, Real]:
    """Fill `spectrum` with the segment's spectrum over its own smooth `level`.

    Returns the energy, and the lowest level, which is that of the receiver's noise.
    """
    size = plan.segment_size
    for row in range(size):
        put(work.fft_data, row, 0j)
    for row in range(len(plan.taper)):
        put(work.fft_data, row, get(work.series, MARGIN + start + row) * plan.taper[row])
    fft(work.fft_data, work.fft_spare, size, plan.twiddles)
    spectrum = work.fft_data
    energy, noise = spread(FLOOR), spread(1e30)
    for row in range(size):
        energy += power(get(spectrum, row))
        put(work.magnitude, row, sqrt(power(get(spectrum, row))))
    _box(work.magnitude, work.smoothed, size, p.SMOOTH_BINS)
    _box(work.smoothed, work.level, size, p.SMOOTH_BINS)
    for row in range(size):
        level = get(work.level, row) + 1e-9
        noise = minimum(noise, level)
        put(work.level, row, level)
        put(work.spectrum, row, get(spectrum, row) * (1 / level))
    return energy, noise


@helper
def _signed(row: int) -> int:
    return row - BAND if row >= BAND // 2 else row


@helper
def _level_in_time(plan: Plan, work: Scratch) -> None:
    """From a band's bins, reversed in `fft_data`, to its samples in `band`, of unit energy.

    Each is weighted by the inverse of the power around it, so that a spike counts for little.
    """
    fft(work.fft_data, work.fft_spare, BAND, plan.twiddles)
    samples = work.fft_data
    total = spread(FLOOR)
    for row in range(BAND):
        put(work.magnitude, row, power(get(samples, row)))
        total += power(get(samples, row))
    _box(work.magnitude, work.smoothed, BAND, p.SMOOTH_SAMPLES)
    _box(work.smoothed, work.magnitude, BAND, p.SMOOTH_SAMPLES)
    energy = spread(FLOOR)
    for row in range(BAND):
        weight = total / (get(work.magnitude, row) + total * (p.LULL_SHARE / BAND))
        put(work.band, row, get(samples, row) * weight)
        energy += power(get(work.band, row))
    scale = 1 / sqrt(energy)
    for row in range(BAND):
        put(work.band, row, get(work.band, row) * scale)


@helper
def _strongest_bin(spectrum: Rows) -> tuple[Real, Real]:
    """The highest power in a band's core, at whole and half bins, and where it is."""
    whole, half, whole_at, half_at = spread(-1), spread(-1), spread(0), spread(0)
    offset, value = spread(-CORE), get(spectrum, BAND - CORE)
    for row in range(1 - CORE, CORE + 1):
        following = get(spectrum, row & (BAND - 1))
        on, between = power(value), power(value - following)
        whole_at, whole = if_greater(on, whole, offset, whole_at), maximum(on, whole)
        half_at, half = if_greater(between, half, offset, half_at), maximum(between, half)
        offset, value = offset + 1, following
    half *= p.INTERBIN
    return maximum(half, whole), if_greater(half, whole, half_at + 0.5, whole_at)


@helper
def _search(first: int, stop: int, plan: Plan, work: Scratch) -> tuple[Real, Real, Real, Real]:
    """The middle bin, offset, sweep and bend of the strongest chirp in bands `first` to `stop`."""
    best, middle, offset, sweep, bend = spread(-1), spread(0), spread(0), spread(0), spread(0)
    for band in plan.bands[first:stop]:
        for row in range(BAND):
            source = (band + _signed(row)) & (plan.segment_size - 1)
            put(work.fft_data, -row & (BAND - 1), get(work.spectrum, source))
        _level_in_time(plan, work)
        for chirp in range(plan.fast_chirps if first else len(plan.chirps)):
            for row in range(BAND):
                put(work.fft_data, row, get(work.band, row) * plan.dechirps[chirp, row])
            fft(work.fft_data, work.fft_spare, BAND, plan.twiddles)
            found, at = _strongest_bin(work.fft_data)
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
    size, paths, best = 2 * p.FRAME, work.smoothed, spread(0)
    for row in range(size):
        put(paths, row, 0)
    for start in range(0, BAND - p.FRAME + 1, p.FRAME // 4):
        for row in range(p.FRAME):
            put(work.fft_data, row, get(work.band, start + row) * plan.frame_taper[row])
            put(work.fft_data, p.FRAME + row, 0j)
        fft(work.fft_data, work.fft_spare, size, plan.twiddles)
        below, first = get(paths, size - 1), get(paths, 0)
        for row in range(size):
            here, above = get(paths, row), get(paths, row + 1) if row + 1 < size else first
            gain = log(1 + power(get(work.fft_data, row)) * p.RIDGE_GAIN)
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
        put(work.fft_data, -row & (BAND - 1), gather(work.spectrum, middle + _signed(row)))
    _level_in_time(plan, work)
    for row in range(BAND):
        at = middle + _signed(row)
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
    near, far = p.SIDE_BINS
    above, below = spread(FLOOR), spread(FLOOR)
    for row in range(near, far + 1):
        above += power(get(spectrum, row)) * (1 / (far + 1 - near))
        below += power(get(spectrum, BAND - row)) * (1 / (far + 1 - near))
    return above, below


@helper
def _add(profile: Rows, row: int, value: Real, share: float) -> None:
    put(profile, row, get(profile, row) + value * share)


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
    out, share = work.profile, 1 / len(plan.segments)
    _add(out, line + p.GAIN, gain, share)
    _add(out, line + p.STEADINESS, gain / (_piece_sums(work.pieces, 0, PIECES)[1] * PIECES), share)
    _add(out, line + p.WEAKEST, weakest, share)
    _add(out, line + p.RAW_STEADINESS, strength / (raw_energy * PIECES), share)
    _add(out, line + p.OVER_HIGH, log(strength / maximum(above, below)), share)
    _add(out, line + p.OVER_LOW, log(strength / minimum(above, below)), share)
    _add(out, line + p.LEVEL, log(gather(work.level, floor(middle + offset)) / noise), share)
    _add(out, line + p.SHARE, log(strength / energy), share)
    _add(out, line + p.SWEEP, absolute(sweep), share)
    _add(out, line + p.RIDGE, ridge, share)
    _add(out, line + p.POWER, log(strength) - 2 * log(spread(len(plan.taper))), share)
    turns = (middle + offset) * (1 / plan.segment_size)
    return gain, turns - floor(turns + 0.5)


@helper
def describe_lines(plan: Plan, work: Scratch) -> None:
    """Both lines' columns, averaged over segments. A frequency is that of the best segment."""
    slow_best, fast_best = spread(-1), spread(-1)
    for start in plan.segments:
        energy, noise = _whiten(start, plan, work)
        for row in range(p.LEVEL_BINS):
            level = get(work.level, row * plan.segment_size // p.LEVEL_BINS) / len(plan.taper)
            _add(work.profile, p.LEVELS + row, log(level), 1 / len(plan.segments))
        for band in range(2):
            line = p.FAST_LINE if band else p.SLOW_LINE
            stop, best = (len(plan.bands), fast_best) if band else (1, slow_best)
            gain, turns = _describe(line, band, stop, energy, noise, plan, work)
            kept = if_greater(gain, best, turns, get(work.profile, line + p.TURNS))
            put(work.profile, line + p.TURNS, kept)
            if band:
                fast_best = maximum(gain, best)
            else:
                slow_best = maximum(gain, best)
