"""Watching for one strong ship, and cancelling its range sidelobes in the other cells."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.stream import Samples, Stream
from . import ship_fit
from .frames import TINY, Floats, columns, finite, joined, power
from .regression import Predictor, Regression

Mask = NDArray[np.bool_]

# The ship's cells and weights are reviewed after this many frames, and fitted to this many.
REVIEW_FRAMES = 2
HISTORY_FRAMES = 16
MAX_HISTORY_BYTES = 96 << 20
# A review reads about this many pulses of the whole swath.
SWATH_ROWS = 16
# The sea's level is read in zones of at least this many cells.
ZONE_CELLS = 64
# An echo is looked into from this far over the sea, and followed down to the second figure.
CONTRAST, KEPT_CONTRAST = 12.0, 4.0
# An echo with less of its power than this away from zero Doppler is land.
MOVING_SHARE = 0.2
# The evidence is a running mean of `ship_fit.agreement`. It takes these steps before and after
# cancelling starts. It starts above the first level, is not tried below the second, and stops below
# the third.
EVIDENCE_STEPS = (0.5, 0.2)
PROVEN, UNLIKELY, DISPROVEN = 0.35, -0.25, -0.5
# After an echo that had no sidelobes, only one this much stronger is tried for so many frames.
REST_CONTRAST, REST_FRAMES = 4.0, 12
# A ship has come at once if a pulse has this much more energy than any just before, and a
# peak this far over its surroundings, which have themselves risen by the third figure.
JUMP, JUMP_CONTRAST, JUMP_BESIDE = 3.0, 40.0, 3.0
JUMP_MARGIN_CELLS = 3


class _Tried(NamedTuple):
    """A fit to the cells `around` an echo, to be tried on the pulses that come after it."""

    around: range
    fit: ship_fit.Fit

    @property
    def cells(self) -> range:
        return self.around[self.fit.cells.start : self.fit.cells.stop]


class _Rest(NamedTuple):
    until_frame: int
    contrast: float


class ShipCanceller:
    """Idle until an echo is proven to have sidelobes. From then on `ship` gives its cells.

    The proof is that weights fitted to earlier pulses predict the cells beside the echo. `held`
    marks the cells of the ships that other cancellers have, which this one leaves alone.
    """

    def __init__(self, header: Stream, frame: int) -> None:
        self._cells, self._frame = header.cells, frame
        self._gap = ship_fit.gap_cells(header.cell_spacing_m)
        most_frames = max(MAX_HISTORY_BYTES // (8 * frame * header.cells), REVIEW_FRAMES)
        self._history: deque[list[Samples]] = deque(maxlen=min(HISTORY_FRAMES, most_frames))
        self._pieces: list[Samples] = []
        self._frames = 0
        self._cell_power: Floats | None = None
        self._energy = 0.0
        self._jump_energy = np.inf
        self._arrived: tuple[int, float] | None = None
        self._tried: _Tried | None = None
        self._rest = _Rest(0, CONTRAST)
        self.evidence = 0.0
        self.reviews = 0
        self._regression: Regression | None = None

    @property
    def ship(self) -> range | None:
        return self._regression.ship if self._regression else None

    def subtract(self, samples: Samples, held: Mask) -> Samples:
        first_row = 0 if self.ship else self._arrival(samples, held)
        self._pieces.append(samples[first_row:])
        if not self._regression:
            return samples
        cleaned = self._regression.subtract(samples[first_row:], held)
        return joined([samples[:first_row], cleaned]) if first_row else cleaned

    def learn(self, held: Mask) -> None:
        """Call at the end of each frame."""
        if not self._pieces:
            return
        if self._arrived and self._was_a_spike(*self._arrived):
            self._forget()
        self._arrived = None
        self._history.append(self._pieces)
        self._pieces = []
        self._frames += 1
        self._jump_energy, self._energy = JUMP * self._energy or np.inf, 0.0
        if self._frames % REVIEW_FRAMES == 0:
            self._review(held)

    def _arrival(self, samples: Samples, held: Mask) -> int:
        """Start on a ship that has come at once, and return its first row; or else zero.

        Only the first jump in a frame is looked into.
        """
        energy = _energies(samples[:, ~held] if held.any() else samples)
        self._energy = max(self._energy, float(np.fmax.reduce(energy, initial=0)))
        jumps = np.flatnonzero(energy > self._jump_energy)
        if not len(jumps) or self._cell_power is None:
            return 0
        self._jump_energy = np.inf
        row = int(jumps[0])
        now = np.where(held, 0, power(finite(samples[row]).astype(complex)))
        peak = int(now.argmax())
        cells = ship_fit.widened(ship_fit.hull(now, peak, self._gap), JUMP_MARGIN_CELLS, len(now))
        rise = now / (self._cell_power + TINY)
        stands_out = all(
            each[peak] > JUMP_CONTRAST * ship_fit.level_beside(each, cells) for each in (now, rise)
        )
        if not (stands_out and ship_fit.level_beside(rise, cells) > JUMP_BESIDE):
            return 0
        self._forget()
        self._history.clear()
        self._pieces = []
        self._frames = REVIEW_FRAMES - 1
        self._arrived = peak, float(now[peak])
        self._regression = Regression(
            cells,
            np.zeros((len(cells), self._cells), np.complex64),
            np.diag(np.full(len(cells), ship_fit.SIDELOBE_PRIOR, complex)),
            Predictor.of_white(ship_fit.level_beside(self._cell_power, cells) + TINY),
            before=samples[:row],
            spared=np.zeros_like(held),
        )
        return row

    def _was_a_spike(self, peak: int, first_power: float) -> bool:
        since = power(finite(columns(self._pieces, range(peak, peak + 1))))
        return bool(len(since) == 1 or np.median(since[1:]) < first_power / JUMP_CONTRAST)

    def _review(self, held: Mask) -> None:
        recent = [piece for frame in list(self._history)[-REVIEW_FRAMES:] for piece in frame]
        stride = max(REVIEW_FRAMES * self._frame // SWATH_ROWS, 1)
        some = finite(columns(recent, range(self._cells), stride))
        self._cell_power = total = power(some).mean(0)
        contrast = np.where(held, 0, total) / (_sea_level(total) + TINY)
        peak = self._peak(total, contrast, total - power(some.mean(0)) > MOVING_SHARE * total)
        if peak is None:
            self._forget()
            return
        if tried := self._tried:
            step = EVIDENCE_STEPS[bool(self.ship)]
            self.evidence += step * (self._agreement(tried, recent) - self.evidence)
        if self.evidence < (DISPROVEN if self.ship else UNLIKELY):
            self._forget()
            self._rest = _Rest(self._frames + REST_FRAMES, REST_CONTRAST * float(contrast[peak]))
            return
        known = self.ship or ship_fit.hull(total, peak, self._gap)
        around = ship_fit.widened(known, 2 * ship_fit.BESIDE_CELLS + self._gap, self._cells)
        spectra = ship_fit.spectra_of(finite(columns(self._all_pieces(), around)), self._frame)
        sea = tried.fit.sea if tried else None
        fit = ship_fit.fit_ship(spectra, self._frame, peak - around.start, self._gap, sea)
        self._tried = _Tried(around, fit)
        if self.ship or self.evidence > PROVEN:
            self.reviews += 1
            self._regression = Regression(
                self._tried.cells,
                self._weights_of_swath(ship_fit.pulse_gains(spectra, fit)),
                fit.covariance,
                Predictor.of_spectrum(fit.sea),
                before=self._history[-1][0],
                spared=total > total[peak] / ship_fit.HULL_LEVEL,
            )

    def _peak(self, total: Floats, contrast: Floats, moving: Mask) -> int | None:
        """The cell of the echo that is being followed, or else of the likeliest ship."""
        best = int((contrast * moving).argmax())
        resting = self._frames < self._rest.until_frame
        stands_out = moving[best] and contrast[best] > (
            self._rest.contrast if resting else CONTRAST
        )
        if known := self.ship or (self._tried and self._tried.cells):
            peak = known.start + int(contrast[known.start : known.stop].argmax())
            # The stronger ship must be cancelled first.
            outshone = stands_out and total[best] > ship_fit.HULL_LEVEL * total[peak]
            if contrast[peak] > KEPT_CONTRAST and not outshone:
                return peak
            self._forget()
        return best if stands_out else None

    def _agreement(self, tried: _Tried, recent: list[Samples]) -> float:
        """Sidelobes lie on both sides of a ship, and a hull on one side of its bridge."""
        spectra = ship_fit.spectra_of(finite(columns(recent, tried.around)), self._frame)
        ship, count = tried.fit.cells, ship_fit.BESIDE_CELLS
        each = ship_fit.agreement(spectra, ship, tried.fit.weights, tried.fit.sea)
        sides = each[: ship.start][-count:], each[ship.stop :][:count]
        return float(min((side.mean() for side in sides if len(side) > 2), default=-1))

    def _weights_of_swath(self, gains: Samples) -> Samples:
        weights, row = np.zeros((len(gains), self._cells), np.complex64), 0
        for frame in self._history:
            frame[:] = [joined(frame)]
            weights += finite(gains[:, row : row + len(frame[0])] @ frame[0])
            row += len(frame[0])
        return weights

    def _forget(self) -> None:
        self._regression = None
        self._tried = None
        self.evidence = 0.0
        self.reviews = 0
        while len(self._history) > REVIEW_FRAMES:
            self._history.popleft()

    def _all_pieces(self) -> list[Samples]:
        return [piece for frame in self._history for piece in frame]


def _energies(samples: Samples) -> Floats:
    parts = np.ascontiguousarray(samples).view(np.float32)
    return np.vecdot(parts, parts)


def _sea_level(cell_power: Floats) -> Floats:
    """For each cell, the power that a third of the cells in its zone are under."""
    cells = len(cell_power)
    size = min(ZONE_CELLS, cells)
    # The last zone ends with the swath, so it may overlap the one before.
    starts = np.minimum(np.arange(0, cells, size), cells - size)
    zones = cell_power[starts[:, None] + np.arange(size)]
    return np.repeat(np.partition(zones, size // 3)[:, size // 3], size)[:cells]
