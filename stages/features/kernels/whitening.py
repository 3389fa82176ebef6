"""A segment's spectrum: whitened by the cell's own clutter, and summed into Doppler filters."""

from numpy.typing import NDArray

from ...numerics.jit import helper, inlined
from ...numerics.lanes import Real, Rows, absolute, exp, get, log, minimum, power, put, spread, sqrt
from . import columns as col
from . import constants as c
from .constants import BAND, FLOOR
from .fft import fft_64, mixed_fft
from .plan import Plan
from .scratch import MARGIN, Scratch


@helper
def around(row: int, size: int) -> int:
    """A row that lies less than one turn outside a circle of `size` rows, brought onto it."""
    return row + size if row < 0 else row - size if row >= size else row


@inlined
def _box(values: Rows, out: Rows, size: int, half: int) -> None:
    """A circular moving average. Summed afresh each time: a running sum would lose weak bins."""
    for row in range(0, size, 2):
        shared = get(values, row)
        if half <= row < size - half - 1:  # the usual case, which is quicker without `around`
            for step in range(1, half):
                shared += get(values, row + step) + get(values, row - step)
        else:
            for step in range(1, half):
                above, below = around(row + step, size), around(row - step, size)
                shared += get(values, above) + get(values, below)
        shared += get(values, around(row + half, size))
        before, after = around(row - half, size), around(row + half + 1, size)
        put(out, row, (shared + get(values, before)) * (1 / (2 * half + 1)))
        put(out, row + 1, (shared + get(values, after)) * (1 / (2 * half + 1)))


@helper
def _box_in_time(values: Rows, out: Rows) -> None:
    _box(values, out, BAND, c.SMOOTH_SAMPLES)


@helper
def _running_box(values: Rows, out: Rows, size: int, half: int) -> None:
    """The same, sooner, for values that are all of one order."""
    total = spread(0)
    for row in range(-half, half + 1):
        total += get(values, around(row, size))
    for row in range(size):
        put(out, row, total * (1 / (2 * half + 1)))
        total += get(values, around(row + half + 1, size)) - get(values, around(row - half, size))


@helper
def _geometric_level(plan: Plan, work: Scratch) -> None:
    """Fill `level` with the geometric mean of `magnitude`, times the mean of what that leaves.

    The first follows the sea's steep skirts, and a line hardly raises it. The second takes out its
    bias at the sea's peak.
    """
    size, half = plan.segment_size, plan.smooth_bins
    for row in range(size):
        put(work.level, row, log(get(work.magnitude, row) + 1e-9))
    _running_box(work.level, work.smoothed, size, half)
    _running_box(work.smoothed, work.level, size, half)
    for row in range(size):
        mean = exp(get(work.level, row))
        put(work.level, row, mean)
        over = get(work.magnitude, row) / mean
        put(work.magnitude, row, minimum(over, spread(c.MOST_OVER_LEVEL)))
    _running_box(work.magnitude, work.smoothed, size, half)
    _running_box(work.smoothed, work.magnitude, size, half)
    for row in range(size):
        put(work.level, row, get(work.level, row) * absolute(get(work.magnitude, row)))


@helper
def whiten(start: int, plan: Plan, work: Scratch) -> tuple[Real, Real]:
    """Fill `spectrum` with the segment's spectrum over its own smooth `level`.

    Leaves the plain spectrum in `fft_data`.

    Returns the energy, and the lowest level, which is that of the receiver's noise.
    """
    size = plan.segment_size
    for row in range(len(plan.taper), size):
        put(work.fft_data, row, 0j)
    for row in range(len(plan.taper)):
        put(work.fft_data, row, get(work.series, MARGIN + start + row) * plan.taper[row])
    mixed_fft(work.fft_data, work.fft_spare, plan.segment_twiddles)
    spectrum = work.fft_data
    energy, noise = spread(FLOOR), spread(1e30)
    for row in range(size):
        energy += power(get(spectrum, row))
        put(work.magnitude, row, sqrt(power(get(spectrum, row))))
    if plan.version > 1:
        _geometric_level(plan, work)
    else:
        _box(work.magnitude, work.smoothed, size, plan.smooth_bins)
        _box(work.smoothed, work.level, size, plan.smooth_bins)
    for row in range(size):
        level = get(work.level, row) + 1e-9
        noise = minimum(noise, level)
        put(work.level, row, level)
        put(work.spectrum, row, get(spectrum, row) * (1 / level))
    return energy, noise


@helper
def band_fft(source: Rows, weights: NDArray, out: Rows, plan: Plan, work: Scratch) -> None:
    fft_64(source, weights, out, work.fft_spare, plan.band_twiddles)


@helper
def level_in_time(plan: Plan, work: Scratch) -> None:
    """From a band's bins, reversed in `fft_data`, to its samples in `band`, of unit energy.

    Each is weighted by the inverse of the power around it, so that a spike counts for little.
    Leaves the samples as they were before that in `unweighted`.
    """
    samples = work.unweighted
    band_fft(work.fft_data, plan.no_weights, samples, plan, work)
    total = spread(FLOOR)
    for row in range(BAND):
        put(work.magnitude, row, power(get(samples, row)))
        total += power(get(samples, row))
    _box_in_time(work.magnitude, work.smoothed)
    _box_in_time(work.smoothed, work.magnitude)
    energy = spread(FLOOR)
    for row in range(BAND):
        weight = total / (get(work.magnitude, row) + total * (c.LULL_SHARE / BAND))
        put(work.band, row, get(samples, row) * weight)
        energy += power(get(work.band, row))
    scale = 1 / sqrt(energy)
    for row in range(BAND):
        put(work.band, row, get(work.band, row) * scale)


@helper
def add_to_profile(profile: Rows, row: int, value: Real, share: float) -> None:
    put(profile, row, get(profile, row) + value * share)


@helper
def keep_spectra(plan: Plan, work: Scratch) -> None:
    """Add one segment's share of the levels and the filters to the profile, just after `whiten`."""
    size, share, length = plan.segment_size, 1 / len(plan.segments), len(plan.taper)
    for index in range(len(plan.levels)):
        level = get(work.level, plan.levels[index])
        add_to_profile(work.profile, col.LEVELS + index, log(level / length), share)
    for row in range(size if len(plan.filters) else 0):
        value = get(work.fft_data, row)
        if plan.hann:
            below, above = around(row - 1, size), around(row + 1, size)
            value -= (get(work.fft_data, below) + get(work.fft_data, above)) * plan.hann
        put(work.magnitude, row, power(value))
    first, half = col.LEVELS + len(plan.levels), plan.filter_half_bins
    scale = share / (length * length)
    for index in range(len(plan.filters)):
        total, middle = spread(0), plan.filters[index]
        for row in range(middle - half, middle + half + 1):
            total += get(work.magnitude, around(row, size))
        add_to_profile(work.profile, first + index, total, scale)
