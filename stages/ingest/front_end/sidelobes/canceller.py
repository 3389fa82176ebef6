"""Watching for one strong ship, and cancelling its range sidelobes in the other cells."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ....records.stream import Samples, Stream
from ..frames import TINY, columns, finite, joined
from . import fitting
from .regression import Predictor, Regression
from .watch import Arrival, JumpWatch, Mask, Profile

# The ship's cells and weights are reviewed after this many frames, and fitted to this many.
REVIEW_FRAMES = 2
HISTORY_FRAMES = 40
MAX_HISTORY_BYTES = 96 << 20
# With this much history, the whole swath's weights are refitted only after so many reviews.
SETTLED_FRAMES, REFIT_REVIEWS = 12, 4
# A window overlaps this many reviews.
WINDOW_REVIEWS = 4
# A cell stays the ship's for this many reviews. Their first fit is old enough to have forgotten
# even a calm sea.
KEPT_REVIEWS = 6
# An echo is tried from this far over the sea, and followed down to the second figure.
CONTRAST, KEPT_CONTRAST = 12.0, 4.0
# A patch of sea may be as strong, so under this contrast an echo must first last so many reviews.
SURE_CONTRAST, LASTING_REVIEWS = 60.0, 4
# The evidence is a running mean of the trials' agreement.
EVIDENCE_STEP = 0.25
# Cancelling starts above the first level, and an echo is given up below the second.
PROVEN, DISPROVEN = 0.45, -0.15
# After that, only an echo this much stronger is tried for so many frames.
REST_CONTRAST, REST_FRAMES = 4.0, 12


class _Review(NamedTuple):
    """A `fit` to the cells `around` an echo, and the cells that this review `found` it in."""

    around: range
    fit: fitting.Fit
    found: range

    @property
    def cells(self) -> range:
        return self.around[self.fit.cells.start : self.fit.cells.stop]


class ShipCanceller:
    """Idle until an echo is proven to have sidelobes. From then on `ship` gives its cells.

    The proof is that weights fitted to earlier pulses predict the cells beside the echo. `held`
    marks the cells of the ships that other cancellers have, which this one leaves alone.

    The ship's cells reach a little beyond its hull. Those ends keep their sidelobes, and are listed
    in `shadowed`, so that they are not tested.
    """

    def __init__(self, header: Stream, frame: int) -> None:
        self._cells, self._frame = header.cells, frame
        self._gap = fitting.gap_cells(header.cell_spacing_m)
        most_frames = max(MAX_HISTORY_BYTES // (8 * frame * header.cells), REVIEW_FRAMES)
        self._history: deque[list[Samples]] = deque(maxlen=min(HISTORY_FRAMES, most_frames))
        self._pieces: list[Samples] = []
        self._frames = 0
        self._unreviewed = 0
        self._jumps = JumpWatch(self._gap)
        self._arrival: Arrival | None = None
        self._profile: Profile | None = None
        self._reviews: deque[_Review] = deque(maxlen=KEPT_REVIEWS)
        # An echo that is there at the start may have lasted already.
        self._lasted = np.full(header.cells, LASTING_REVIEWS)
        self._evidence = 0.0
        self._rest_until = 0
        self._rest_contrast = CONTRAST
        self._regression: Regression | None = None
        self._stale_reviews = 0
        self._cancelled_frames = 0
        self._spared: deque[range] = deque(maxlen=WINDOW_REVIEWS)
        self.shadowed: list[int] = []

    @property
    def ship(self) -> range | None:
        return self._regression.ship if self._regression else None

    @property
    def certain(self) -> bool:
        """Whether even old fits have borne the sidelobes out."""
        return self._cancelled_frames > 2 * KEPT_REVIEWS * REVIEW_FRAMES and self._evidence > PROVEN

    def subtract(self, samples: Samples, held: Mask) -> Samples:
        first_row = 0
        if not self.ship and (arrival := self._jumps.arrival(samples, held, self._profile)):
            self._meet(arrival)
            first_row = arrival.row
        self._pieces.append(samples[first_row:])
        if not self._regression:
            return samples
        cleaned = self._regression.subtract(samples[first_row:], held)
        return joined([samples[:first_row], cleaned]) if first_row else cleaned

    def learn(self, held: Mask) -> None:
        """Call at the end of each frame."""
        self._jumps.end_frame(watched_all=not self.ship)
        if self._arrival and self._arrival.was_a_spike(self._pieces):
            self._forget()
        self._arrival = None
        self._history.append(self._pieces)
        self._pieces = []
        self._frames += 1
        self._unreviewed += 1
        self._cancelled_frames = self._cancelled_frames + 1 if self.ship else 0
        # Sidelobes pass until they are proven, so a stream's start and a trial are hurried.
        on_trial = self._reviews and not self.ship
        if on_trial or self._frames == 1 or self._unreviewed == REVIEW_FRAMES:
            self._review(held)
            self._unreviewed = 0

    def _meet(self, arrival: Arrival) -> None:
        assert self._profile is not None
        self._forget()
        self._history.clear()
        self._pieces = []
        self._unreviewed = REVIEW_FRAMES - 1
        self._arrival = arrival
        cells = arrival.cells
        self._regression = Regression(
            cells,
            np.zeros((len(cells), self._cells), np.complex64),
            np.diag(np.full(len(cells), fitting.SIDELOBE_PRIOR, complex)),
            Predictor.of_white(fitting.level_beside(self._profile.power, cells) + TINY),
            before=np.empty((0, self._cells), np.complex64),
            spared=np.zeros(self._cells, bool),
        )

    def _review(self, held: Mask) -> None:
        recent = [piece for frame in list(self._history)[-self._unreviewed :] for piece in frame]
        self._profile = profile = Profile.of(recent, held)
        peak = self._peak(profile)
        if peak is None:
            self._forget()
            return
        self._weigh(recent)
        if self._evidence < DISPROVEN:
            self._give_up(float(profile.contrast[peak]))
            return
        seed = self._followed or fitting.hull(profile.power, peak, self._gap)
        around = fitting.widened(seed, 2 * fitting.BESIDE_CELLS + self._gap, self._cells)
        pieces = [piece for frame in self._history for piece in frame]
        spectra = fitting.spectra_of(finite(columns(pieces, around)), self._frame)
        if not (review := self._fit(spectra, around, seed)):
            self._give_up(float(profile.contrast[peak]))
            return
        self._reviews.append(review)
        if not self.ship and self._evidence <= PROVEN:
            return
        self._stale_reviews += 1
        settled = len(self._history) >= SETTLED_FRAMES and review.cells == self.ship
        if not settled or self._stale_reviews >= REFIT_REVIEWS:
            self._cancel(review, spectra, spared=profile.power > profile.power[peak])
            self._stale_reviews = 0
        self._shade(profile)

    @property
    def _followed(self) -> range | None:
        return self._reviews[-1].cells if self._reviews else self.ship

    def _peak(self, profile: Profile) -> int | None:
        """The cell of the echo that is being followed, or else of the likeliest ship."""
        contrast = profile.contrast
        self._lasted = (self._lasted + 1) * (contrast > CONTRAST)
        likely = profile.moving & ((self._lasted >= LASTING_REVIEWS) | (contrast > SURE_CONTRAST))
        best = int((contrast * likely).argmax())
        wanted = self._rest_contrast if self._frames < self._rest_until else CONTRAST
        stands_out = likely[best] and contrast[best] > wanted
        if known := self._followed:
            peak = known.start + int(contrast[known.start : known.stop].argmax())
            # The stronger ship must be cancelled first.
            outshone = profile.power[best] > fitting.HULL_LEVEL * profile.power[peak]
            if contrast[peak] > KEPT_CONTRAST and not (stands_out and outshone):
                return peak
            self._forget()
        return best if stands_out else None

    def _weigh(self, recent: list[Samples]) -> None:
        """A new fit gives a quick answer, but a calm sea can fool it. An old one cannot be."""
        if not self._reviews:
            return
        trial = _tried(self._reviews[-1], recent, self._frame)
        if trial.plain:
            self._evidence = trial.agreement
            return
        if trial.in_sea:
            if len(self._reviews) < KEPT_REVIEWS:
                return
            trial = _tried(self._reviews[0], recent, self._frame)
        self._evidence += EVIDENCE_STEP * (trial.agreement - self._evidence)

    def _fit(self, spectra: fitting.Spectra, around: range, seed: range) -> _Review | None:
        """To the cells in which this review or a recent one has found the ship."""
        sea = self._reviews[-1].fit.sea if self._reviews else None
        fit = fitting.find_ship(spectra, self._frame, _within(seed, around), self._gap, sea)
        if fit is None:
            return None
        found = around[fit.cells.start : fit.cells.stop]
        spans = [found, *(review.found for review in self._reviews if self.ship)]
        cells = _within(range(min(s.start for s in spans), max(s.stop for s in spans)), around)
        if cells != fit.cells and len(cells) < len(around):
            fit = fitting.fit_to(spectra, cells, fit.sea)
        return _Review(around, fit, found)

    def _cancel(self, review: _Review, spectra: fitting.Spectra, spared: Mask) -> None:
        for pieces in self._history:
            pieces[:] = [joined(pieces)]
        frames = [pieces[0] for pieces in self._history]
        weights = fitting.weights_of_swath(frames, review.cells, spectra, review.fit)
        predictor = Predictor.of_spectrum(review.fit.sea, len(frames[-1]))
        self._regression = Regression(
            review.cells, weights, review.fit.covariance, predictor, frames[-1], spared
        )

    def _shade(self, profile: Profile) -> None:
        assert self.ship is not None
        self._spared.append(self.ship)
        hull = fitting.above_sidelobes(profile.power, self.ship)
        self.shadowed = sorted(set().union(*self._spared) - set(hull))

    def _give_up(self, contrast: float) -> None:
        self._rest_until = self._frames + REST_FRAMES
        self._rest_contrast = max(REST_CONTRAST * contrast, CONTRAST)
        self._forget()

    def _forget(self) -> None:
        self._regression = None
        self._spared.clear()
        self.shadowed = []
        self._reviews.clear()
        self._evidence = 0.0
        while len(self._history) > REVIEW_FRAMES:
            self._history.popleft()


def _tried(review: _Review, recent: list[Samples], frame: int) -> fitting.Trial:
    spectra = fitting.spectra_of(finite(columns(recent, review.around)), frame)
    return fitting.tried(spectra, review.fit)


def _within(cells: range, around: range) -> range:
    """Counted from the start of `around`, and cut to it."""
    return range(max(cells.start - around.start, 0), min(cells.stop, around.stop) - around.start)
