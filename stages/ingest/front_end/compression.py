"""From raw samples to range cells: pulse compression, and the range transform of FMCW."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ...records.stream import LIGHT_MPS, MAX_CELLS, Samples, Stream
from .frames import Complexes, power

# A Taylor taper, which costs 0.9 dB of signal to noise and widens the main lobe by a third.
TAYLOR_NBAR, TAYLOR_SIDELOBE_DB = 5, 35
# A tapered main lobe ends within this many untapered half-power widths of its peak.
MAIN_LOBE_WIDTHS = 2


class Compression:
    """For rows that are already cells. The other kinds keep the power of white noise too."""

    def header(self, raw: Stream) -> Stream:
        """The header of the cells, from that of the raw rows."""
        return raw

    def __call__(self, rows: Samples) -> Samples:
        return rows

    def load(self) -> None:
        """Import what it needs, which takes long enough to hold up a live feed."""


class _Tapered(Compression):
    def load(self) -> None:
        _taper(2)


class MatchedFilter(_Tapered):
    """Cell k is the echo that starts at sample k. Only echoes that end within the row are kept."""

    def __init__(self, replica: Complexes, sample_rate_hz: float) -> None:
        self._replica = replica
        self._spacing_m = LIGHT_MPS / (2 * sample_rate_hz)
        self._spectrum: Samples = np.empty(0, np.complex64)

    def header(self, raw: Stream) -> Stream:
        length = len(self._replica)
        if length > raw.cells:
            raise InputError(
                f"the transmitted pulse is {length:,} samples long, but a row has only"
                f" {raw.cells:,}. Its length is in seconds, and --sample-rate is in hertz"
            )
        return replace(raw, cells=raw.cells - length + 1, cell_spacing_m=self._spacing_m)

    def __call__(self, rows: Samples) -> Samples:
        from scipy import fft

        size = fft.next_fast_len(rows.shape[1])
        if len(self._spectrum) != size:
            self._spectrum = np.fft.fft(self._filter, size).conj().astype(np.complex64)
        with np.errstate(all="ignore"):
            spectra = np.asarray(fft.fft(rows, size)) * self._spectrum
        cells = rows.shape[1] - len(self._replica) + 1
        return np.ascontiguousarray(np.asarray(fft.ifft(spectra, overwrite_x=True))[:, :cells])

    @cached_property
    def _filter(self) -> Complexes:
        """Tapered only where that helps: it does for a linear chirp, and not for a phase code."""
        replica = self._replica
        tapered = replica * _taper(len(replica))
        plain_response, tapered_response = (_response(replica, each) for each in (replica, tapered))
        main_lobe = MAIN_LOBE_WIDTHS * np.count_nonzero(plain_response > 0.5)
        sidelobes = slice(main_lobe + 1, -main_lobe)
        helps = tapered_response[sidelobes].sum() < plain_response[sidelobes].sum()
        chosen = tapered if helps else replica
        return chosen / np.linalg.norm(chosen)


class RangeTransform(_Tapered):
    """Cell k is the beat of k cycles in a sweep, or of -k if the sweep falls.

    Samples after the sweep's end, such as those of its flyback, are not used. The transform is
    circular, so its last beat holds the main lobe of cell 0, and is no cell.
    """

    def __init__(self, bandwidth_hz: float, duration_s: float, sample_rate_hz: float) -> None:
        self._falls = bandwidth_hz < 0
        self._length = _length(duration_s, sample_rate_hz)
        self._hz_a_sample = abs(bandwidth_hz) / (duration_s * sample_rate_hz)
        self._window = np.empty(0, np.float32)

    def header(self, raw: Stream) -> Stream:
        beats = min(raw.cells, self._length)
        if beats < 2:
            raise InputError(
                "a row of one sample has no beat. Give --axes if its sides are swapped"
            )
        spacing_m = LIGHT_MPS / (2 * beats * self._hz_a_sample)
        return replace(raw, cells=beats - 1, cell_spacing_m=spacing_m)

    def __call__(self, rows: Samples) -> Samples:
        from scipy import fft

        rows = rows[:, : self._length]
        if len(self._window) != rows.shape[1]:
            taper = _taper(rows.shape[1])
            self._window = (taper / np.linalg.norm(taper)).astype(np.float32)
        with np.errstate(all="ignore"):
            tapered = rows * self._window
        beats = fft.ifft(tapered, norm="forward") if self._falls else fft.fft(tapered)
        return np.ascontiguousarray(np.asarray(beats)[:, :-1])


def linear_chirp(bandwidth_hz: float, duration_s: float, sample_rate_hz: float) -> Complexes:
    """Centred on zero frequency."""
    if abs(bandwidth_hz) > 1.01 * sample_rate_hz:
        raise InputError(
            f"a chirp of {abs(bandwidth_hz):g} Hz does not fit in a --sample-rate of"
            f" {sample_rate_hz:g} Hz. Give --chirp HZ,SECONDS"
        )
    time_s = np.arange(_length(duration_s, sample_rate_hz)) / sample_rate_hz - duration_s / 2
    return np.exp(1j * np.pi * bandwidth_hz / duration_s * time_s**2)


def _length(duration_s: float, sample_rate_hz: float) -> int:
    samples = duration_s * sample_rate_hz
    if not 1.5 <= samples <= MAX_CELLS:
        raise InputError(
            f"a sweep of {duration_s:g} s at a --sample-rate of {sample_rate_hz:g} Hz is"
            f" {samples:.3g} samples, and must be 2 to {MAX_CELLS:,}. Give it as HZ,SECONDS"
        )
    return round(samples)


def _taper(length: int) -> NDArray[np.float64]:
    from scipy.signal import windows

    return np.asarray(windows.taylor(length, TAYLOR_NBAR, TAYLOR_SIDELOBE_DB))


def _response(replica: Complexes, matched: Complexes) -> NDArray[np.floating]:
    """Power against delay, over that at the peak, which comes first."""
    size = 2 * len(replica)
    response = power(np.fft.ifft(np.fft.fft(replica, size) * np.fft.fft(matched, size).conj()))
    return response / response[0]
