"""Everything that depends on one cell's samples alone, a tile of cells at a time."""

from ...numerics.by_address import by_address
from ...numerics.jit import helper, kernel
from ...numerics.lanes import (
    LANES,
    Real,
    Rows,
    absolute,
    floor,
    gather,
    get,
    if_greater,
    imag,
    log,
    maximum,
    power,
    put,
    read_samples,
    real,
    share_lanes,
    spread,
    sqrt,
    transpose,
)
from ...records.stream import Samples
from . import columns as col
from . import constants as c
from .constants import FLOOR
from .fft import fft
from .lines import describe_lines
from .plan import Plan
from .scratch import MARGIN, Scratch
from .time_frequency import draw_images


@helper
def load_tile(samples: Samples, first: int, series: Rows) -> None:
    pulses, cells = samples.shape
    if first + LANES <= cells:
        for pulse in range(pulses):
            put(series, MARGIN + pulse, read_samples(samples, pulse * cells + first))
        return
    for pulse in range(pulses):
        put(series, MARGIN + pulse, 0j)
        share_lanes()
        for lane in range(cells - first):
            series[MARGIN + pulse, 0, lane] = samples[pulse, first + lane].real
            series[MARGIN + pulse, 1, lane] = samples[pulse, first + lane].imag
    share_lanes()


@helper
def normalise(series: Rows, pulses: int) -> Real:
    """Scale each cell to a peak of 1 and return the peak; zero a constant or non-finite cell."""
    peak, change, poison, start = spread(0), spread(0), spread(0j), get(series, MARGIN)
    for row in range(MARGIN, MARGIN + pulses):
        value = get(series, row)
        peak = maximum(maximum(absolute(real(value)), absolute(imag(value))), peak)
        change += absolute(real(value - start)) + absolute(imag(value - start))
        poison += value * 0
    peak = if_greater(change + real(poison) + imag(poison), 0, peak, 0)
    peak = if_greater(peak, c.SMALLEST_PEAK, peak, 0)
    scale = 1 / peak
    for row in range(MARGIN, MARGIN + pulses):
        put(series, row, if_greater(peak, 0, get(series, row) * scale, 0j))
    return peak


@helper
def _mean_square_step(values: Rows, count: int, lag: int) -> Real:
    """In four sums that take turns, so that no addition waits for the one before it."""
    sums = spread(0), spread(0), spread(0), spread(0)
    for row in range(count - lag):
        step = get(values, row + lag) - get(values, row)
        sums = sums[1], sums[2], sums[3], sums[0] + step * step
    return (sums[0] + sums[1] + sums[2] + sums[3]) / (count - lag)


@helper
def _amplitude_features(plan: Plan, work: Scratch) -> None:
    total, slope = spread(0), spread(0)
    for row in range(plan.window):
        amplitude = sqrt(power(get(work.series, MARGIN + row)))
        put(work.magnitude, row, amplitude)
        total += amplitude
    for index in range(len(plan.hurst_lags)):
        mean_square = _mean_square_step(work.magnitude, plan.window, plan.hurst_lags[index])
        slope += log(mean_square + FLOOR) * plan.hurst_weights[index]
    put(work.profile, col.AMPLITUDE, total / plan.window)
    put(work.profile, col.HURST, slope)


@helper
def _presum(plan: Plan, series: Rows) -> None:
    """Average each `plan.presum` pulses into one sample, in place, and renew the margin."""
    if plan.presum == 1:
        return
    for row in range(plan.samples):
        total = spread(0j)
        for pulse in range(row * plan.presum, (row + 1) * plan.presum):
            total += get(series, MARGIN + pulse)
        put(series, MARGIN + row, total * (1 / plan.presum))
    for row in range(plan.samples, plan.samples + MARGIN):
        put(series, MARGIN + row, 0j)


@helper
def _doppler_features(plan: Plan, work: Scratch) -> None:
    for row in range(plan.size):
        sample = get(work.series, MARGIN + row) if row < plan.samples else spread(0j)
        put(work.fft_data, row, sample)
    fft(work.fft_data, work.fft_spare, plan.size, plan.twiddles)
    spectrum = work.fft_data
    total, energy, moment = spread(FLOOR), spread(FLOOR), spread(0j)
    peak, peak_bin, turn = spread(-1), spread(0), len(plan.twiddles) // plan.size
    for row in range(plan.size):
        strength = power(get(spectrum, row))
        magnitude = sqrt(strength)
        put(work.magnitude, row, magnitude)
        total, energy = total + magnitude, energy + strength
        moment += strength * plan.twiddles[row * turn].conjugate()
        peak_bin, peak = if_greater(magnitude, peak, row, peak_bin), maximum(magnitude, peak)
    entropy, surround, scale = spread(0), spread(0), 1 / total
    for row in range(plan.size):
        share = get(work.magnitude, row) * scale
        entropy -= share * log(share + FLOOR)
    for offset in plan.surround:
        surround += gather(work.magnitude[: plan.size], peak_bin + offset)
    turns = peak_bin / plan.size
    put(work.profile, col.PEAK_HEIGHT, peak / (surround / len(plan.surround) + 1e-9))
    put(work.profile, col.ENTROPY, entropy)
    put(work.profile, col.PEAK_TURNS, turns - floor(turns + 0.5))
    put(work.profile, col.CENTROID_RE, real(moment) / energy)
    put(work.profile, col.CENTROID_IM, imag(moment) / energy)


@helper
def profile_tile(
    samples: Samples, first: int, plan: Plan, work: Scratch, out: Rows, images: Rows
) -> None:
    """The LANES cells from `first`."""
    parts = plan.columns // LANES
    for row in range(plan.columns):
        put(work.profile, row, 0)
    load_tile(samples, first, work.series)
    put(work.profile, col.PEAK, normalise(work.series, plan.window))
    _amplitude_features(plan, work)
    describe_lines(plan, work)
    _presum(plan, work.series)
    _doppler_features(plan, work)
    draw_images(plan, work, images, first)
    for part in range(parts):
        transpose(work.profile, part * LANES, out, first * parts + part, parts)


@kernel
def profile_cells(samples: Samples, plan: Plan, work: Scratch, out: Rows, images: Rows) -> None:
    """Fill `out` and `images`, both flattened to (rows, LANES), with room for whole tiles."""
    plan_at, work_at = by_address(plan), by_address(work)
    for first in range(0, samples.shape[1], LANES):
        profile_tile(samples, first, plan_at, work_at, out, images)
