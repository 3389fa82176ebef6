"""Finding the frequencies at which most cells hold a steady tone."""

import numpy as np
from numpy.typing import NDArray

from ...records.stream import Samples
from .frames import TINY, Complexes, Floats, finite, hann, joined

# Cells spread over the swath stand for all of it.
PROBES = 32
# Frames in one spectrum, and the weight that the spectra so far keep when another comes.
SPECTRUM_FRAMES = 8
MEMORY = 0.85
# Independent cells pass these levels in about one bin in 300,000.
IN_PHASE_LEVEL = 7.0
ANY_PHASE_LEVEL = 3.6
# Neighbouring cells share some sea, which raises both measures by up to this factor.
MAX_SHARING = 3.0
FLOOR_BINS = 32
# A few cells could never reach the level, so no more than this share of their most is asked.
MOST_ASKED = 0.85
# A Hann window's main lobe, each way.
LOBE_BINS = 2


class ToneSearch:
    """Compares the phases of each second's spectrum with those of the second before.

    A steady tone advances by the same angle in every cell, and the sea does not. Only phases are
    used, so a target counts as one cell however strong it is.
    """

    def __init__(self, cells: int, prf_hz: float, frame: int) -> None:
        count = min(PROBES, cells)
        self._probes = (2 * np.arange(count) + 1) * cells // (2 * count)
        self._prf_hz = prf_hz
        self._window = hann(SPECTRUM_FRAMES * frame)
        self._pieces: list[Samples] = []
        self._frames = 0
        self._earlier: Complexes | None = None
        bins = len(self._window)
        self._in_phase = np.zeros(bins, complex)
        self._any_phase = np.zeros(bins, complex)
        self._amplitude = np.zeros(bins)
        self._variance = 0.0

    def add(self, frame: list[Samples]) -> list[float]:
        """Take a frame's pieces. Once a second, returns the likely tones in hertz, best first."""
        self._pieces += [piece.take(self._probes, axis=1) for piece in frame]
        self._frames += 1
        if self._frames % SPECTRUM_FRAMES:
            return []
        samples, self._pieces = finite(joined(self._pieces)), []
        spectra = np.fft.fft(np.multiply(samples.T, self._window, order="C"), norm="forward")
        amplitude = np.abs(spectra) + np.float32(TINY)
        phasors = finite(spectra * (1 / amplitude))
        earlier, self._earlier = self._earlier, phasors
        if earlier is None:
            return []
        count = len(phasors)
        in_phase = phasors.sum(0) * earlier.sum(0).conj() / count
        any_phase = (phasors * earlier.conj()).sum(0) / count**0.5
        self._in_phase = MEMORY * self._in_phase + in_phase
        self._any_phase = MEMORY * self._any_phase + any_phase
        self._variance = MEMORY**2 * self._variance + 1
        self._amplitude = np.exp(np.log(amplitude).mean(0))
        return self._tones_hz()

    def _tones_hz(self) -> list[float]:
        spread, count = self._variance**0.5, len(self._probes)
        in_phase, any_phase = np.abs(self._in_phase) / spread, np.abs(self._any_phase) / spread
        sharing = _sharing(in_phase)
        in_phase /= np.minimum(IN_PHASE_LEVEL * sharing, MOST_ASKED * count)
        any_phase /= np.minimum(ANY_PHASE_LEVEL * sharing**0.5, count**0.5)
        evidence = np.maximum(in_phase, any_phase)
        peaks = np.flatnonzero((evidence > 1) & _is_peak(evidence * self._amplitude))
        peaks = peaks[np.argsort(-(evidence * self._amplitude)[peaks], kind="stable")]
        advance = np.where(in_phase > any_phase, self._in_phase, self._any_phase)[peaks]
        # The advance in phase places a tone within its bin.
        cycles_a_pulse = (peaks + np.angle(advance) / (2 * np.pi)) / len(evidence)
        return (((cycles_a_pulse + 0.5) % 1 - 0.5) * self._prf_hz).tolist()


def _sharing(in_phase: Floats) -> Floats:
    """In each bin, how far the measure's median nearby is over that of independent cells."""
    independent = 0.63
    bins = len(in_phase)
    groups = np.resize(in_phase, (-(-bins // FLOOR_BINS), FLOOR_BINS))
    floor = np.repeat(np.median(groups, 1), FLOOR_BINS)[:bins]
    return np.clip(floor / independent, 1, MAX_SHARING)


def _is_peak(values: Floats) -> NDArray[np.bool_]:
    shifts = range(-LOBE_BINS, LOBE_BINS + 1)
    return values >= np.max([np.roll(values, shift) for shift in shifts], axis=0)
