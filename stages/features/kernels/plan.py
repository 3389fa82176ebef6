"""The constants and tables that the kernels and their array twin share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..settings import FeatureSettings

# Cells are scaled to a peak of 1, so this is far below any real signal and safe to divide by.
FLOOR = 1e-18
# A smaller peak has no float32 reciprocal to speak of, and the cell counts as dead.
SMALLEST_PEAK = 1e-36
PEAK_SURROUND_HZ = (5.0, 50.0)
TIME_TAPS, LAGS, KAISER_BETA = 31, 32, 5.0

# A wave-riding target follows one smooth curve in Doppler for about this long.
COHERENT_S = 0.512
# The fastest change of Doppler searched for: a boat's, and that of a floater tossed by short waves.
FAST_CHIRP_HZ_PER_S, SLOW_CHIRP_HZ_PER_S = 64.0, 110.0
# The spectrum is searched in bands of BAND bins, each answering for CORE bins either side of its
# middle. The rest is room for a chirp's sweep.
BAND, CORE = 64, 24
SWEEP_STEP_BINS, MAX_SWEEPS = 4.0, 7
# Near zero Doppler the search also tries these bends, in turns of the cubic phase in `_shapes`.
BENDS = (-1.2, 1.2)
# The ridge is followed through frames of this many samples of a band, each a quarter of it apart.
FRAME = 16
# Its power is compressed as log(1 + RIDGE_GAIN x), which is linear up to twice the mean.
RIDGE_GAIN = 5.0
# The clutter spectrum is a triangular average, twice through a box of this half width.
SMOOTH_BINS = 7
# The same for the clutter's power in time, in samples of a band.
SMOOTH_SAMPLES = 4
# No moment's power counts as less than this share of the mean, or lulls would get all the weight.
LULL_SHARE = 0.5
# Two neighbouring bins, subtracted and scaled so, stand in for the bin half-way between them.
INTERBIN = 0.55
# A line is refined on this many sums of neighbouring samples.
PIECES = 16
# Bins either side of a line from which the clutter beside it is taken.
SIDE_BINS = (3, 10)

# Columns of a cell's profile, which depends on that cell's samples alone. Frequencies are in turns
# a pulse. PEAK is the scale divided out; it is 0 for a dead cell.
PEAK, AMPLITUDE, HURST, PEAK_HEIGHT, ENTROPY, PEAK_TURNS, CENTROID_RE, CENTROID_IM = range(8)
# Columns of each line, from SLOW_LINE and FAST_LINE.
GAIN, STEADINESS, WEAKEST, RAW_STEADINESS, OVER_HIGH, OVER_LOW, LEVEL, SHARE = range(8)
SWEEP, RIDGE, POWER, TURNS = range(8, 12)
LINE_COLUMNS = 12
SLOW_LINE, FAST_LINE = 8, 8 + LINE_COLUMNS
# From LEVELS on: the logarithm of the smooth clutter spectrum, from zero Doppler upwards.
LEVELS, LEVEL_BINS = 32, 64
PROFILE_COLUMNS = LEVELS + LEVEL_BINS


class Plan(NamedTuple):
    window: int
    size: int  # the window, zero-padded to a power of two
    hurst_lags: NDArray[np.int64]
    hurst_weights: NDArray[np.float32]  # the least-squares slope, as weights on log mean squares
    surround: NDArray[np.int64]  # bins from the Doppler peak
    twiddles: NDArray[np.complex64]
    centres: NDArray[np.int64]  # of time slices
    frequencies: int
    points: int
    time_taper: NDArray[np.float32]
    lag_taper: NDArray[np.float32]
    segments: NDArray[np.int64]  # first pulses of the stretches searched for lines; may be empty
    taper: NDArray[np.float32]  # over one segment
    segment_size: int
    bands: NDArray[np.int64]  # middle bins; the first is zero Doppler
    chirps: NDArray[np.float32]  # (n, 2): sweep in bins over a segment, and bend
    fast_chirps: int  # how many of them are tried away from zero Doppler
    shapes: NDArray[np.float32]  # (3, BAND): phase in turns for one unit of offset, sweep and bend
    dechirps: NDArray[np.complex64]  # (n, BAND)
    frame_taper: NDArray[np.float32]
    refinements: NDArray[np.complex64]  # (templates, PIECES)


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _surround(size: int, prf_hz: float) -> NDArray[np.int64]:
    distance = np.abs(np.fft.fftfreq(size, 1 / size))
    near, far = np.array(PEAK_SURROUND_HZ) * size / prf_hz
    near = min(near, size / 4)
    return np.flatnonzero((distance >= near) & (distance <= max(far, near + 3)))


def _edge_taper(length: int) -> NDArray[np.float32]:
    """Flat but for 6% at each end, which keeps strong clutter from leaking over the spectrum."""
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(from_edge / (0.06 * length), 1), dtype=np.float32) ** 2


def _shapes(samples: int) -> NDArray[np.float64]:
    time = (np.arange(samples) + 0.5) / samples - 0.5
    return np.stack([time, time**2 / 2, 8 * time**3 - 1.2 * time])


def _chirps(segment_s: float) -> tuple[NDArray[np.float64], int]:
    """Gentlest first, and how many of them a boat needs."""
    fast, slow = (
        min(round(rate * segment_s**2 / SWEEP_STEP_BINS), MAX_SWEEPS)
        for rate in (FAST_CHIRP_HZ_PER_S, SLOW_CHIRP_HZ_PER_S)
    )
    sweeps = sorted(np.arange(-slow, slow + 1) * SWEEP_STEP_BINS, key=abs)
    bends = (0, *BENDS) if slow > 2 else (0,)
    return np.array([(sweep, bend) for bend in bends for sweep in sweeps]), 2 * fast + 1


def _refinements() -> NDArray[np.complex64]:
    """Small changes of offset, sweep and bend around a line found on the coarse grid."""
    grid = np.meshgrid([-1 / 3, 0, 1 / 3], [-2, 0, 2], [-0.6, -0.3, 0, 0.3, 0.6])
    return np.exp(-2j * np.pi * np.reshape(grid, (3, -1)).T @ _shapes(PIECES)).astype("c8")


def make_plan(settings: FeatureSettings, prf_hz: float) -> Plan:
    window, size = settings.window, _power_of_two(settings.window)
    lags = window // np.array([32, 16, 8, 4])
    log_lags = np.log(lags) - np.log(lags).mean()
    slices = window // settings.slice_step
    length = min(window, max(128, 2 ** round(np.log2(COHERENT_S * prf_hz))))
    segment_size = _power_of_two(length)
    segments = round(window / length + 0.25) if settings.chirps else 0
    bands = -(-segment_size // (2 * CORE))
    chirps, fast_chirps = _chirps(segment_size / prf_hz)
    circle = max(size, settings.frequencies)
    return Plan(
        window=window,
        size=size,
        hurst_lags=lags,
        hurst_weights=(log_lags / np.sum(log_lags**2) / 2).astype("f4"),
        surround=_surround(size, prf_hz),
        twiddles=np.exp(-2j * np.pi * np.arange(circle) / circle).astype("c8"),
        centres=((np.arange(slices) + 0.5) * window / slices).astype(np.int64),
        frequencies=settings.frequencies,
        points=settings.points,
        time_taper=np.kaiser(TIME_TAPS, KAISER_BETA).astype("f4"),
        lag_taper=np.kaiser(2 * LAGS - 1, KAISER_BETA)[LAGS - 1 :].astype("f4"),
        segments=np.linspace(0, window - length, segments).round().astype(np.int64),
        taper=_edge_taper(length),
        segment_size=segment_size,
        bands=(np.arange(bands) * segment_size / bands).round().astype(np.int64),
        chirps=chirps.astype("f4"),
        fast_chirps=fast_chirps,
        shapes=_shapes(BAND).astype("f4"),
        dechirps=np.exp(-2j * np.pi * chirps @ _shapes(BAND)[1:]).astype("c8"),
        frame_taper=np.hanning(FRAME + 2)[1:-1].astype("f4"),
        refinements=_refinements(),
    )
