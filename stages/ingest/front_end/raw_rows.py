"""Noticing rows that are raw chirps or FMCW beats, and were given as range cells."""

from typing import NamedTuple

import numpy as np

from ...records.stream import Samples
from .frames import TINY, Complexes, Floats, columns, finite, mean_power

MIN_COLUMNS = 24
# A test reads this many pulses of a span of frames.
SPAN_FRAMES, TEST_PULSES = 4, 32
# All kinds of compression are tried on these spans, and on every so many after.
FIRST_SEARCHES, SEARCH_SPANS = (1, 8, 24), 240
# Range cells only get smoother when they are compressed, but for chance, which is greater in a
# narrow swath. Raw rows get this much rougher, and as much again for every so few cells.
SHARPER, NARROW_CELLS = 2.5, 28
# They must do so in this many spans, or in one by this factor more.
SPANS, FAR_SHARPER = 3, 3.0
# The finding stands until it has failed in this many spans running.
FAILED_SPANS = 20
# A chirp is tried on 1/n of the band, for n of 1, 2, 4, ..., where it spreads an echo over
# 4 to 64 of at most 512 coarser cells.
SPREADS = np.arange(4, 65, 3)
COARSE_CELLS = 512
# The sea must fill this many beats. Cells that overlap have a spectrum of a few steep bins.
MIN_BEATS = 12


class _Guess(NamedTuple):
    """A chirp that spreads an echo over `spread` cells of 1/`narrowing` of the band, or a beat."""

    narrowing: int = 0
    spread: int = 0


_BEATS = _Guess()


class RawRows:
    """Waves and targets make a range profile rough, and a raw row has them smeared out.

    So the rows are raw if some compression makes their profile much rougher.
    """

    def __init__(self, cells: int) -> None:
        self._cells = cells
        self._pieces: list[Samples] = []
        self._frames = 0
        self._guess: _Guess | None = None
        self._passes = 0
        self._failures = 0

    def learn(self, frame: list[Samples]) -> None:
        span = self._frames // SPAN_FRAMES + 1
        self._frames += 1
        searches = span in FIRST_SEARCHES or span % SEARCH_SPANS == 0
        if self._cells < MIN_COLUMNS or not (searches or self._guess):
            return
        stride = max(SPAN_FRAMES * sum(map(len, frame)) // TEST_PULSES, 1)
        self._pieces.append(columns(frame, range(self._cells), stride))
        if self._frames % SPAN_FRAMES == 0:
            rows, self._pieces = finite(np.concatenate(self._pieces)), []
            self._test(rows - rows.mean(0), searches and self._passes < SPANS)

    def findings(self) -> dict[str, str]:
        if self._passes < SPANS:
            return {}
        looks, option = (
            ("FMCW beats", "--fmcw")
            if self._guess == _BEATS
            else ("uncompressed chirps", "--chirp")
        )
        remedy = f"give {option} HZ,SECONDS and --sample-rate HZ"
        return {"uncompressed": f"the rows look like {looks}, so ranges are wrong: {remedy}"}

    def _test(self, rows: Complexes, searches: bool) -> None:
        if searches or self._guess is None:
            sharpening = _sharpening_by_guess(rows)
        elif self._guess == _BEATS:
            sharpening = {_BEATS: _as_beats(rows)}
        else:
            sharpening = _as_chirps(rows, self._guess.narrowing, [self._guess.spread])
        best = max(sharpening, key=lambda guess: sharpening[guess])
        enough = SHARPER * (1 + NARROW_CELLS / self._cells)
        if sharpening[best] > enough:
            self._guess = best
            self._passes += SPANS if sharpening[best] > FAR_SHARPER * enough else 1
            self._failures = 0
            return
        self._failures += 1
        if self._failures > (FAILED_SPANS if self._passes >= SPANS else SPANS):
            self._guess = None
            self._passes = 0


def _sharpening_by_guess(rows: Complexes) -> dict[_Guess, float]:
    found, narrowing = {_BEATS: _as_beats(rows)}, 1
    while rows.shape[1] >= narrowing * MIN_COLUMNS:
        # A chirp fits in a row, and the finer band has tried the short ones.
        spreads = SPREADS[SPREADS * narrowing**2 <= 2 * rows.shape[1]]
        spreads = spreads[spreads >= (SPREADS[-1] // 4 if narrowing > 1 else 0)].tolist()
        found |= _as_chirps(rows, narrowing, [*spreads, *(-spread for spread in spreads)])
        narrowing *= 2
    return found


def _as_beats(rows: Complexes) -> float:
    beats = _profile(np.fft.fft(rows, norm="ortho"))
    if np.count_nonzero(beats > np.quantile(beats, 0.9) / 8) < MIN_BEATS:
        return 0.0
    # The lowest beats are left out: cells that overlap have most of their power there.
    lowest = max(rows.shape[1] // 16, 2)
    return _roughness(beats[lowest:-lowest]) / _roughness(_profile(rows))


def _as_chirps(rows: Complexes, narrowing: int, spreads: list[int]) -> dict[_Guess, float]:
    if not spreads:
        return {}
    # With its default norm, NumPy transforms in double precision, at several times the cost.
    spectra = np.fft.fft(rows[:, : COARSE_CELLS * narrowing], norm="ortho")
    bins = spectra.shape[1] // narrowing
    cycles = np.fft.fftfreq(bins)
    band = spectra.take(np.rint(cycles * bins).astype(int), axis=1)
    plain = _roughness(_profile(np.fft.ifft(band)))
    found = {}
    for spread in spreads:
        focus = np.exp(1j * np.pi * spread * cycles**2).astype(np.complex64)
        found[_Guess(narrowing, spread)] = _roughness(_profile(np.fft.ifft(band * focus))) / plain
    return found


def _profile(rows: Complexes) -> Floats:
    return mean_power(rows).astype(np.float64)


def _roughness(profile: Floats) -> float:
    """How far each cell's power is from that two cells away."""
    return float(np.mean((profile[2:-2] - (profile[:-4] + profile[4:]) / 2) ** 2)) + TINY**2
