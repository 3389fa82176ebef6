"""The transmitter's leakage: a slowly drifting echo that starts in the first cell."""

import numpy as np

from ...records.stream import Samples
from .frames import TINY, Complexes, Floats, finite, hann, joined, power

# Leakage is looked for in at most this many cells, and in no more than half of the swath.
MAX_CELLS = 64
SPAN_FRAMES = 4
# The sea's level near zero Doppler is read from these bins of a span's spectrum.
SIDE_BINS = (-5, -4, -3, 3, 4, 5)
# A cell has a line at zero Doppler if that is this much stronger than the bins beside it.
LINE_LEVEL = 10.0
# Leakage fades with range: by this factor a cell on average, and never rising by the second.
FALL = 1.4
RISE = 4.0
# It changes by under the first share of its power in a span, and in time by more than the second.
MAX_CHANGE = 0.3
MIN_DRIFT = 0.03
STEADY_SPANS = 4
# A line that has not drifted by then is land. One that is missing for so long has gone.
TRIAL_SPANS = 20
GONE_SPANS = 6
# The count of cells that it reaches is averaged over this many spans.
MEAN_SPANS = 20
# Only a line that is there within these first spans is removed before it has drifted.
START_SPANS = 2
# The notch is this wide for a line at LINE_LEVEL. The power that it leaves of a drift falls as the
# fourth power of its width, so it follows the fourth root of the line's power, within these limits.
NOTCH_HZ, NARROWEST_HZ, WIDEST_HZ = 0.4, 0.05, 2.0


class Leakage:
    """A narrow notch at zero Doppler, in the first `cells` cells.

    Land there is steady, and a buoy bobs. Leakage is between the two: it holds still for a second,
    and drifts over many. A line that fades with range from the start is removed at once, and is
    given back if it proves to be steady. For one span from when removal starts, the cells are
    `shadowed`, since their windows still hold some of it.
    """

    def __init__(self, cells: int, prf_hz: float, frame: int) -> None:
        self._watched = min(cells // 2, MAX_CELLS)
        self._radians_a_hz = 2 * np.pi / prf_hz
        self._notch_hz = np.full(self._watched, NOTCH_HZ)
        pulses = SPAN_FRAMES * frame
        cycles = np.outer((0, *SIDE_BINS), np.arange(pulses) / pulses)
        self._filters = (np.exp(-2j * np.pi * cycles) * hann(pulses)).astype(np.complex64)
        self._pieces: list[Samples] = []
        self._frames = 0
        self._first = self._last = 0j
        self._seen_spans = 0
        self._missing_spans = 0
        self._drifts = False
        # The notch's two integrators, for each cell.
        self._state = np.zeros((2, self._watched), complex)
        self._mean_cells = 0.0
        self.cells = 0
        self.shadowed: list[int] = []

    def subtract(self, samples: Samples, out: Samples) -> Samples:
        """Into `out`, which may be the `samples`, if there is anything to remove."""
        self._pieces.append(samples[:, : self._watched].copy())
        if not self.cells:
            return samples
        from .kernels import notch

        if out is not samples:
            out[:] = samples
        corners = np.asarray(self._radians_a_hz * self._notch_hz[: self.cells], np.float64)
        notch(out, corners, self._state)
        return out

    def learn(self) -> None:
        """Call at the end of each frame."""
        self._frames += 1
        if self._frames % SPAN_FRAMES:
            return
        spectrum = finite(self._filters @ joined(self._pieces)).astype(complex)
        self._pieces = []
        self.shadowed = []
        line, beside = spectrum[0], power(spectrum[1:]).mean(0)
        reach = _reach(power(line), beside)
        change = abs(line[0] - self._last) ** 2 / (abs(line[0]) ** 2 + TINY)
        self._last = complex(line[0])
        if not reach or (self._seen_spans and change > MAX_CHANGE):
            self._miss()
            return
        self._missing_spans = 0
        self._seen_spans += 1
        if self._seen_spans == 1:
            self._first = self._last
        drift = abs(self._last - self._first) ** 2
        moved = drift > MIN_DRIFT * abs(self._first) ** 2 + 2 * LINE_LEVEL * beside[0]
        self._drifts |= bool(moved and reach > 1 and self._seen_spans >= STEADY_SPANS)
        fades = reach > 2 and power(line)[0] > power(line)[reach - 1] * FALL ** (reach - 1)
        span = self._frames // SPAN_FRAMES
        on_trial = fades and span <= TRIAL_SPANS and span - self._seen_spans < START_SPANS
        if self._drifts or on_trial:
            self._cover(_with_tail(reach, power(line), beside), line)
            self._notch_hz = _notch_hz(power(line), beside)
        else:
            self.cells = 0

    def findings(self) -> dict[str, str]:
        if not (self.cells and self._drifts):
            return {}
        where = f"in cells 0-{self.cells - 1}"
        return {"leakage": f"the transmitter leaks into the receiver {where}; it is being removed"}

    def _miss(self) -> None:
        self._missing_spans += 1
        if not self._drifts or self._missing_spans > GONE_SPANS:
            self._seen_spans = 0
            self._drifts = False
            self.cells = 0

    def _cover(self, found_cells: int, line: Complexes) -> None:
        """Notch as many cells as are found on average. The sea hides more or fewer of them."""
        if self.cells:
            self._mean_cells += (found_cells - self._mean_cells) / min(self._seen_spans, MEAN_SPANS)
        else:
            self._mean_cells = found_cells
            self.shadowed = list(range(found_cells))
        cells = round(self._mean_cells)
        self._state[0, self.cells : cells] = line[self.cells : cells]
        self._state[1, self.cells : cells] = 0
        self.cells = cells


def _reach(line: Floats, beside: Floats) -> int:
    """How many cells from the first have a line that does not rise with range."""
    leaks = (line > LINE_LEVEL * beside) & (line <= RISE * np.minimum.accumulate(line))
    return int(np.argmin(np.append(leaks, False)))


def _notch_hz(line: Floats, beside: Floats) -> Floats:
    """No wider than each cell needs, since it harms a floater. A line that rises is no leakage."""
    level = np.minimum.accumulate(line) / (LINE_LEVEL * beside + TINY)
    return np.clip(NOTCH_HZ * level**0.25, NARROWEST_HZ, WIDEST_HZ)


def _with_tail(reach: int, line: Floats, beside: Floats) -> int:
    """The faint end of the leakage is under the sea for now. An echo beyond it is left alone."""
    tail = slice(reach, reach + max(reach // 2, 2))
    echoes = line[tail] > np.maximum(LINE_LEVEL * beside[tail], line[reach - 1])
    return reach + int(np.argmax(np.append(echoes, True)))
