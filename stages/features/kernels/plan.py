"""The tables that the kernels and their array twin share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..settings import FeatureSettings
from . import columns as col
from . import constants as c
from .constants import BAND, CORE, KAISER_BETA, LAGS, PIECES, TIME_TAPS
from .fft import power_of_two, twiddles_64
from .scales import Scales

# Filters narrower than this lie within the leakage of the sea, unless a Hann taper keeps it out.
_UNTAPERED_HALF_BINS = 2


class Plan(NamedTuple):
    version: int
    window: int
    columns: int  # of a profile
    hurst_lags: NDArray[np.int64]
    hurst_weights: NDArray[np.float32]  # the least-squares slope, as weights on log mean squares
    presum: int
    samples: int  # of the window, once its pulses are presummed
    size: int  # those, zero-padded to a power of two
    surround: NDArray[np.int64]  # bins from the Doppler peak
    twiddles: NDArray[np.complex64]
    band_twiddles: NDArray[np.complex64]
    no_weights: NDArray[np.complex64]  # BAND ones
    centres: NDArray[np.int64]  # of time slices
    frequencies: int
    points: int
    time_taper: NDArray[np.float32]
    lag_taper: NDArray[np.float32]
    segments: NDArray[np.int64]  # first pulses of the stretches searched for lines; may be empty
    taper: NDArray[np.float32]  # over one segment
    segment_size: int
    segment_twiddles: NDArray[np.complex64]
    smooth_bins: int
    levels: NDArray[np.int64]  # the bins at which the smooth spectrum is kept
    filters: NDArray[np.int64]  # the Doppler filters' middle bins; may be empty
    filter_half_bins: int
    hann: float  # the share of its two neighbours that is taken from a bin, which tapers a filter
    bands: NDArray[np.int64]  # middle bins; the first is searched for the slow line
    cores: NDArray[np.int64]  # (bands, 2): the first offset searched in each, and one past the last
    chirps: NDArray[np.float32]  # (n, 2): sweep in bins over a segment, and bend
    bin_priors: NDArray[np.float32]  # (bands, 2 CORE): a line's log odds, from offset -CORE up
    chirp_priors: NDArray[np.float32]
    fast_chirps: int  # how many of them are tried away from zero Doppler
    shapes: NDArray[np.float32]  # (3, BAND): phase in turns for one unit of offset, sweep and bend
    dechirps: NDArray[np.complex64]  # (n, BAND)
    half_dechirps: NDArray[np.complex64]  # (2, m, BAND): zero outside each half; m may be 0
    half_priors: NDArray[np.float32]
    envelopes: NDArray[np.float32]  # (3, PIECES): level, tilted and bowed, and orthonormal
    frame_taper: NDArray[np.float32]
    refinements: NDArray[np.complex64]  # (templates, PIECES)
    nudges: NDArray[np.float32]  # (templates, 3): the offset, sweep and bend of each
    piece_shapes: NDArray[np.float32]  # (3, PIECES), as `shapes`


def _surround(span_hz: tuple[float, float], size: int, rate_hz: float) -> NDArray[np.int64]:
    distance = np.abs(np.fft.fftfreq(size, 1 / size))
    near, far = np.array(span_hz) * size / rate_hz
    near = min(near, size / 4)
    return np.flatnonzero((distance >= near) & (distance <= max(far, near + 3)))


def _edge_taper(length: int) -> NDArray[np.float32]:
    """Flat but for 6% at each end, which keeps strong clutter from leaking over the spectrum."""
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(from_edge / (0.06 * length), 1), dtype=np.float32) ** 2


def _shapes(samples: int) -> NDArray[np.float64]:
    time = (np.arange(samples) + 0.5) / samples - 0.5
    return np.stack([time, time**2 / 2, 8 * time**3 - 1.2 * time])


def _chirps(scales: Scales, segment_s: float) -> tuple[NDArray[np.float64], int]:
    """Gentlest first, and how many of them a boat needs."""
    fast, slow = (
        min(round(rate * segment_s**2 / c.SWEEP_STEP_BINS), c.MAX_SWEEPS)
        for rate in (scales.fast_hz_per_s, scales.slow_hz_per_s)
    )
    sweeps = sorted(np.arange(-slow, slow + 1) * c.SWEEP_STEP_BINS, key=abs)
    bends = (0, *c.BENDS) if slow > 2 else (0,)
    most_bent = max(sweeps) * (c.BENT_SWEEP_SHARE if scales.bins_per_mps else 1)
    chirps = [
        (sweep, bend) for bend in bends for sweep in sweeps if not bend or abs(sweep) <= most_bent
    ]
    return np.array(chirps), 2 * fast + 1


def _log_odds(bins: NDArray, bins_per_unit: float, prior: tuple[float, float]) -> NDArray:
    """Of a speed or an acceleration. Version 1 has no such unit, and favours no line."""
    scale, order = prior
    if not bins_per_unit:
        return np.zeros(bins.shape)
    return -order * np.log1p((bins / bins_per_unit / scale) ** 2)


def _bin_priors(bands: NDArray[np.int64], scales: Scales) -> NDArray[np.float32]:
    size = scales.segment_size
    bins = (bands[:, None] + np.arange(-CORE, CORE) + size // 2) % size - size // 2
    slow = _log_odds(bins[:1], scales.bins_per_mps, c.SLOW_PRIOR)
    fast = _log_odds(bins[1:], scales.bins_per_mps, c.FAST_PRIOR)
    return np.concatenate([slow, fast], dtype=np.float32)


def _chirp_priors(chirps: NDArray, scales: Scales, segment_s: float) -> NDArray[np.float32]:
    odds = _log_odds(chirps[:, 0], scales.bins_per_mps * segment_s, c.SWEEP_PRIOR)
    if scales.bins_per_mps:
        odds[chirps[:, 1] != 0] += c.BEND_PRIOR
    return odds.astype(np.float32)


def _half_chirps(chirps: NDArray[np.float64], scales: Scales) -> NDArray[np.float64]:
    most = int(chirps[:, 0].max() / c.HALF_SWEEP_STEP_BINS)
    sweeps = np.arange(-most, most + 1) * c.HALF_SWEEP_STEP_BINS if scales.bins_per_mps else []
    return np.column_stack([sweeps, np.zeros_like(sweeps)]).astype(np.float64)


def _dechirps(chirps: NDArray[np.float64]) -> NDArray[np.complex64]:
    return np.exp(-2j * np.pi * chirps @ _shapes(BAND)[1:]).astype(np.complex64)


def _halves() -> NDArray[np.float32]:
    """(2, 1, BAND): each keeps one half of a band, at the energy of the whole."""
    return np.repeat(np.eye(2, dtype=np.float32) * 2**0.5, BAND // 2, 1)[:, None]


def _envelopes() -> NDArray[np.float32]:
    time = _shapes(PIECES)[0]
    shapes = np.stack([np.ones(PIECES), time, time**2 - np.mean(time**2)])
    return (shapes / np.linalg.norm(shapes, axis=1, keepdims=True)).astype(np.float32)


def _nudges() -> NDArray[np.float64]:
    """Small changes of offset, sweep and bend around a line found on the coarse grid."""
    grid = np.meshgrid([-1 / 3, 0, 1 / 3], [-2, 0, 2], [-0.6, -0.3, 0, 0.3, 0.6])
    return np.column_stack([axis.ravel() for axis in grid])


def _bands(size: int, slow_bins: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """What the slow line leaves of the band at zero Doppler is searched for the fast one."""
    count = -(-size // (2 * CORE))
    spans = [(0, -slow_bins, slow_bins)]
    if slow_bins < CORE:
        spans += [(0, -CORE, -slow_bins), (0, slow_bins, CORE)]
    spans += [(round(band * size / count), -CORE, CORE) for band in range(1, count)]
    table = np.array(spans, np.int64)
    return table[:, 0].copy(), table[:, 1:].copy()


def _circle(size: int) -> NDArray[np.complex64]:
    return np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)


def make_plan(settings: FeatureSettings, scales: Scales, prf_hz: float) -> Plan:
    window, samples = settings.window, settings.window // scales.presum
    size, segment_size = power_of_two(samples), scales.segment_size
    lags = window // np.array([32, 16, 8, 4])
    log_lags = np.log(lags) - np.log(lags).mean()
    bands, cores = _bands(segment_size, scales.slow_bins)
    segment_s = segment_size / prf_hz
    chirps, fast_chirps = _chirps(scales, segment_s)
    half_chirps = _half_chirps(chirps, scales)
    return Plan(
        version=settings.version,
        window=window,
        columns=col.LEVELS + scales.levels + scales.filters,
        hurst_lags=lags,
        hurst_weights=(log_lags / np.sum(log_lags**2) / 2).astype("f4"),
        presum=scales.presum,
        samples=samples,
        size=size,
        surround=_surround(scales.surround_hz, size, prf_hz / scales.presum),
        twiddles=_circle(max(size, settings.frequencies)),
        band_twiddles=twiddles_64(),
        no_weights=np.ones(BAND, np.complex64),
        centres=((np.arange(scales.slices) + 0.5) * samples / scales.slices).astype(np.int64),
        frequencies=settings.frequencies,
        points=settings.points,
        time_taper=np.kaiser(TIME_TAPS, KAISER_BETA).astype("f4"),
        lag_taper=np.kaiser(2 * LAGS - 1, KAISER_BETA)[LAGS - 1 :].astype("f4"),
        segments=np.linspace(0, window - scales.segment, scales.segments).round().astype(np.int64),
        taper=_edge_taper(scales.segment),
        segment_size=segment_size,
        segment_twiddles=_circle(segment_size),
        smooth_bins=scales.smooth_bins,
        levels=np.arange(scales.levels) * segment_size // scales.levels,
        filters=np.linspace(0, segment_size, scales.filters, False).round().astype(np.int64),
        filter_half_bins=scales.filter_half_bins,
        hann=0.5 if scales.filter_half_bins < _UNTAPERED_HALF_BINS else 0.0,
        bands=bands,
        cores=cores,
        chirps=chirps.astype("f4"),
        bin_priors=_bin_priors(bands, scales),
        chirp_priors=_chirp_priors(chirps, scales, segment_s),
        fast_chirps=fast_chirps,
        shapes=_shapes(BAND).astype("f4"),
        dechirps=_dechirps(chirps),
        half_dechirps=_dechirps(half_chirps) * _halves(),
        half_priors=_chirp_priors(half_chirps, scales, segment_s),
        envelopes=_envelopes(),
        frame_taper=np.hanning(c.FRAME + 2)[1:-1].astype("f4"),
        refinements=np.exp(-2j * np.pi * _nudges() @ _shapes(PIECES)).astype("c8"),
        nudges=_nudges().astype("f4"),
        piece_shapes=_shapes(PIECES).astype("f4"),
    )
