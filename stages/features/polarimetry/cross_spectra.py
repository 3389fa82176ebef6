"""Each cell's covariance between channels, in bands of Doppler."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel, read_only
from ...numerics.lanes import (
    LANES,
    Real,
    Rows,
    conjugate,
    get,
    if_greater,
    imag,
    maximum,
    put,
    real,
    rows,
    spread,
    transpose,
)
from ...records.stream import POLS, Samples
from ..kernels.constants import FLOOR
from ..kernels.fft import fast_size, mixed_fft
from ..kernels.scratch import MARGIN
from ..kernels.spectrum import load_tile, normalise

# A Hermitian matrix of up to this size is packed into LANES numbers: element (i, j) above the
# diagonal has its real part at SIDE i + j, and its imaginary part at SIDE j + i.
SIDE = len(POLS)
BAND_BINS, LINE_BINS = 8, 3
# The window is tapered by a raised cosine over this share of it at each end.
TAPER_SHARE = 0.25
# After a cell's bands come their sum, and how alike its channels' spectra are in shape.
WHOLE, SHAPES = -2, -1


class CrossSpectra(NamedTuple):
    """`bands` (cells, bands + 2, LANES) are packed matrices, in units of each cell's `peak`.

    `lines` (cells, channels, LINE_BINS, channels) holds every channel's bins around each channel's
    own line, which lies at `line_turns` (cells, channels) a pulse. A dead channel is all zeros.
    """

    peak: NDArray[np.float32]
    bands: NDArray[np.float32]
    lines: Samples
    line_turns: NDArray[np.float32]


class _Work(NamedTuple):
    taper: NDArray[np.float32]
    twiddles: NDArray[np.complex64]
    series: Rows
    spectra: Rows
    spare: Rows
    peaks: Rows
    matrices: Rows


@helper
def _transform(channels: Samples, first: int, work: _Work) -> Real:
    """Fill `spectra` for one tile of cells, on one scale for each cell, and return that scale."""
    count, pulses = channels.shape[:2]
    size, highest = len(work.twiddles), spread(0)
    for channel in range(count):
        load_tile(channels[channel], first, work.series)
        peak = normalise(work.series, pulses)
        put(work.peaks, channel, peak)
        highest = maximum(highest, peak)
        spectrum = work.spectra[channel]
        for row in range(pulses):
            put(spectrum, row, get(work.series, MARGIN + row) * work.taper[row])
        for row in range(pulses, size):
            put(spectrum, row, 0j)
        mixed_fft(spectrum, work.spare, work.twiddles)
    for channel in range(count):
        put(work.peaks, channel, if_greater(highest, 0, get(work.peaks, channel) / highest, 0))
    return highest


@helper
def _band_matrices(count: int, bands: int, work: _Work) -> None:
    size, whole = len(work.twiddles), bands * LANES
    for i in range(count):
        for j in range(i, count):
            one, other = work.spectra[i], work.spectra[j]
            gain, total = get(work.peaks, i) * get(work.peaks, j), spread(0j)
            for band in range(bands):
                start, stop = band * size // bands, (band + 1) * size // bands
                product = spread(0j)
                for row in range(start, stop):
                    product += get(one, row) * conjugate(get(other, row))
                product = product * (gain * (1 / (stop - start)))
                total += product
                put(work.matrices, band * LANES + SIDE * j + i, imag(product))
                put(work.matrices, band * LANES + SIDE * i + j, real(product))
            put(work.matrices, whole + SIDE * j + i, imag(total) * (1 / bands))
            put(work.matrices, whole + SIDE * i + j, real(total) * (1 / bands))


@helper
def _shapes(count: int, bands: int, work: _Work) -> None:
    """The sum over bands of u_i u_j, where u is a band's power over the channel's mean, less 1."""
    matrices, whole = work.matrices, bands * LANES
    for i in range(count):
        for j in range(i, count):
            ours, theirs = (SIDE + 1) * i, (SIDE + 1) * j
            our_mean, their_mean = get(matrices, whole + ours), get(matrices, whole + theirs)
            our_scale, their_scale = 1 / (our_mean + FLOOR), 1 / (their_mean + FLOOR)
            total = spread(0)
            for row in range(0, whole, LANES):
                our_excess = (get(matrices, row + ours) - our_mean) * our_scale
                total += our_excess * (get(matrices, row + theirs) - their_mean) * their_scale
            put(matrices, whole + LANES + SIDE * i + j, total)
            put(matrices, whole + LANES + SIDE * j + i, total)


@kernel
def _cross_spectra(channels: Samples, work: _Work, out: CrossSpectra) -> None:
    count, _, cells = channels.shape
    size, matrices = len(work.twiddles), out.bands.shape[1]
    for first in range(0, cells, LANES):
        put(out.peak.reshape(-1, LANES), first // LANES, _transform(channels, first, work))
        _band_matrices(count, matrices - 2, work)
        _shapes(count, matrices - 2, work)
        flat = out.bands.reshape(-1, LANES)
        for matrix in range(matrices):
            transpose(work.matrices, matrix * LANES, flat, first * matrices + matrix, matrices)
        for lane in range(min(LANES, cells - first)):
            for line in range(count):
                middle = round(out.line_turns[first + lane, line] * size)
                for step in range(LINE_BINS):
                    row = (middle + step - LINE_BINS // 2) % size
                    for channel in range(count):
                        parts, gain = work.spectra[channel, row], work.peaks[channel, lane]
                        value = complex(parts[0, lane], parts[1, lane])
                        out.lines[first + lane, line, step, channel] = gain * value


class CrossSpectrometer:
    """Not safe to share between threads: it keeps its working memory."""

    def __init__(self, window: int) -> None:
        size = fast_size(window)
        self.bands = max(size // BAND_BINS, 2)
        from_end = 0.5 - np.abs((np.arange(window) + 0.5) / window - 0.5)
        taper = np.sin(np.pi / 2 * np.minimum(from_end / TAPER_SHARE, 1)) ** 2
        self._work = _Work(
            taper=(taper / np.linalg.norm(taper)).astype(np.float32),
            twiddles=np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64),
            series=rows(window + 2 * MARGIN, 2),
            spectra=rows(SIDE, size, 2),
            spare=rows(size, 2),
            peaks=rows(SIDE),
            matrices=rows((self.bands + 2) * LANES),
        )

    def __call__(self, channels: Samples, line_turns: NDArray[np.float32]) -> CrossSpectra:
        """`channels` is (channels, pulses, cells), and `line_turns` (cells, channels) a pulse."""
        count, _, cells = channels.shape
        padded = -(-cells // LANES) * LANES
        out = CrossSpectra(
            np.empty(padded, np.float32),
            np.empty((padded, self.bands + 2, LANES), np.float32),
            np.empty((cells, count, LINE_BINS, count), np.complex64),
            line_turns,
        )
        _cross_spectra(read_only(channels), self._work, out)
        return out._replace(peak=out.peak[:cells], bands=out.bands[:cells])
