"""The lines and the Doppler filters in plain array code, for `ArrayBackend`."""

from typing import Any

import numpy as np
import scipy.fft
import scipy.ndimage

from ..kernels import columns as col
from ..kernels import constants as c
from ..kernels.constants import BAND, CORE, FLOOR, PIECES
from ..kernels.plan import Plan

Array = Any
# SciPy's own annotations do not say that these return arrays.
fft: Any = scipy.fft
ndimage: Any = scipy.ndimage


def _power(values: Array) -> Array:
    return values.real**2 + values.imag**2


class ArrayLines:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._offsets = np.fft.fftfreq(BAND, 1 / BAND).round().astype(np.int64)

    def _smooth(self, values: Array, half: int) -> Array:
        box = np.ones(2 * half + 1, np.float32) / (2 * half + 1)
        triangle = np.convolve(box, box)
        return ndimage.correlate1d(values, triangle, axis=-1, mode="wrap")

    def _level(self, magnitude: Array) -> Array:
        half = self._plan.smooth_bins
        if self._plan.version == 1:
            return self._smooth(magnitude, half) + 1e-9
        mean = np.exp(self._smooth(np.log(magnitude + 1e-9), half))
        return mean * self._smooth(np.minimum(magnitude / mean, c.MOST_OVER_LEVEL), half) + 1e-9

    def _level_in_time(self, samples: Array) -> Array:
        total = _power(samples).sum(-1, keepdims=True) + FLOOR
        local = self._smooth(_power(samples), c.SMOOTH_SAMPLES)
        samples = samples * (total / (local + total * (c.LULL_SHARE / BAND)))
        return samples * (1 / np.sqrt(_power(samples).sum(-1, keepdims=True) + FLOOR))

    def describe(self, series: Array, columns: Array) -> None:
        """Fill the lines', levels' and filters' `columns` for `series` (cells, pulses)."""
        plan = self._plan
        cuts = [series[:, start : start + len(plan.taper)] for start in plan.segments]
        by_segment = len(cuts), len(series), -1
        spectrum = fft.fft(np.concatenate(cuts) * plan.taper, plan.segment_size)
        level = self._level(np.abs(spectrum))
        bins = (plan.bands[:, None] + self._offsets) % plan.segment_size
        unweighted = fft.ifft((spectrum * (1 / level))[:, bins], norm="forward")
        bands = self._level_in_time(unweighted)
        kept = [np.log(level[:, plan.levels] / len(plan.taper)), self._filters(spectrum)]
        columns[:, col.LEVELS :] = np.concatenate(kept, 1).reshape(by_segment).mean(0)
        if plan.version > 1:
            halves = self._half_evidence(bands[:, 0]).reshape(by_segment)
            columns[:, col.HALVES] = halves.sum(2).mean(0)
            columns[:, col.BETTER_HALF] = halves.max(2).mean(0)
        rows = np.arange(len(spectrum))
        for line, first, stop in ((col.SLOW_LINE, 0, 1), (col.FAST_LINE, 1, len(plan.bands))):
            chirps = plan.fast_chirps if first else len(plan.chirps)
            heights, offsets = self._search(bands, slice(first, stop), chirps)
            best = heights.argmax(1)
            band, offset = first + best // chirps, offsets[rows, best]
            raw = fft.ifft(np.take_along_axis(spectrum, bins[band], 1))
            shape = np.concatenate([offset[:, None], plan.chirps[best % chirps]], 1)
            found = self._describe_line(bands[rows, band], unweighted[rows, band], raw, shape)
            if plan.version == 1:
                found[:, col.RIDGE] = self._ridge(bands[rows, band])
            else:
                found[:, col.EVIDENCE] = np.log(np.exp(heights).sum(1))
            at = plan.bands[band] + offset
            here = level[rows, np.floor(at).astype(np.int64) % plan.segment_size]
            found[:, col.LEVEL] = np.log(here / level.min(1))
            found[:, col.SHARE] = found[:, col.POWER] - np.log(_power(spectrum).sum(1) + FLOOR)
            found[:, [col.POWER, col.WEAKEST_POWER]] -= 2 * np.log(len(plan.taper))
            found[:, col.TURNS] = (at / plan.segment_size + 0.5) % 1 - 0.5
            found = found.reshape(by_segment)
            columns[:, line : line + col.LINE_COLUMNS] = found.mean(0)
            columns[:, line + col.ENDS : line + col.LINE_COLUMNS] = found[:, :, col.ENDS :].min(0)
            strongest = found[:, :, col.GAIN].argmax(0)
            columns[:, line + col.TURNS] = found[strongest, rows[: len(series)], col.TURNS]

    def _filters(self, spectrum: Array) -> Array:
        plan, half = self._plan, self._plan.filter_half_bins
        tapered = spectrum - plan.hann * (np.roll(spectrum, 1, 1) + np.roll(spectrum, -1, 1))
        bins = (self._plan.filters[:, None] + np.arange(-half, half + 1)) % plan.segment_size
        return _power(tapered)[:, bins].sum(2) / len(plan.taper) ** 2

    def _priors(self, which: slice) -> Array:
        """The log odds (bands, 2 CORE) of each offset: minus infinity where it is not searched."""
        cores = self._plan.cores[which]
        offsets = np.arange(-CORE, CORE)
        searched = (cores[:, :1] <= offsets) & (offsets < cores[:, 1:])
        return np.where(searched, self._plan.bin_priors[which], -np.inf)

    def _search(self, bands: Array, which: slice, chirps: int) -> tuple[Array, Array]:
        """The most gain plus log odds of each band with each chirp in turn, and its offset."""
        plan = self._plan
        core = np.arange(-CORE, CORE + 1) % BAND
        bins = fft.fft(bands[:, which, None] * plan.dechirps[:chirps])[..., core]
        priors = self._priors(which)[:, None]
        between = c.INTERBIN * _power(bins[..., :-1] - bins[..., 1:])
        both = np.concatenate([_power(bins[..., :-1]) + priors, between + priors], -1)
        place = both.argmax(-1).reshape(len(bands), -1)
        offsets = place % (2 * CORE) - CORE + 0.5 * (place >= 2 * CORE)
        heights = both.max(-1) + plan.chirp_priors[:chirps]
        return heights.reshape(place.shape), offsets.astype(np.float32)

    def _half_evidence(self, band: Array) -> Array:
        """(lines, 2): the evidence for a slow line in each half of `band`."""
        plan = self._plan
        core = np.arange(-CORE, CORE) % BAND
        bins = fft.fft(band[:, None, None] * plan.half_dechirps)[..., core]
        heights = (_power(bins) + self._priors(slice(1))).max(-1) + plan.half_priors
        return np.log(np.exp(heights).sum(-1))

    def _ridge(self, band: Array) -> Array:
        frames = np.arange(0, BAND - c.FRAME + 1, c.FRAME // 4)[:, None] + np.arange(c.FRAME)
        spectra = fft.fft(band[:, frames] * self._plan.frame_taper, 2 * c.FRAME)
        gains = np.log1p(_power(spectra) * c.RIDGE_GAIN)
        paths = gains[:, 0]
        for frame in range(1, len(frames)):
            beside = np.maximum(np.roll(paths, 1, 1), np.roll(paths, -1, 1))
            paths = np.maximum(paths, beside) + gains[:, frame]
        return paths.max(1)

    def _describe_line(self, whitened: Array, unweighted: Array, raw: Array, shape: Array) -> Array:
        """`shape` (lines, 3) holds each line's offset, sweep and bend."""
        templates = self._plan.refinements
        turn = np.exp(-2j * np.pi * (shape @ self._plan.shapes))
        pieces = (whitened * turn).reshape(len(raw), PIECES, -1).sum(2)
        template = templates[_power(pieces @ templates.T).argmax(1)]
        pieces *= template
        raw_pieces = (raw * turn).reshape(len(raw), PIECES, -1).sum(2) * template
        total = pieces.sum(1)
        gain, strength = _power(total) + FLOOR, _power(raw_pieces.sum(1)) + FLOOR
        quarters = pieces.reshape(len(raw), 4, -1).sum(2)
        around, (near, far) = _power(fft.fft(raw * turn)), c.SIDE_BINS
        above = around[:, near : far + 1].mean(1) + FLOOR
        below = around[:, BAND - far : BAND - near + 1].mean(1) + FLOOR
        found = np.zeros((len(raw), col.LINE_COLUMNS), np.float32)
        found[:, col.GAIN] = gain
        found[:, col.STEADINESS] = gain / ((_power(pieces).sum(1) + FLOOR) * PIECES)
        found[:, col.WEAKEST] = (quarters * total.conj()[:, None]).real.min(1) / gain
        found[:, col.RAW_STEADINESS] = strength / ((_power(raw_pieces).sum(1) + FLOOR) * PIECES)
        found[:, col.OVER_HIGH] = np.log(strength / np.maximum(above, below))
        found[:, col.OVER_LOW] = np.log(strength / np.minimum(above, below))
        found[:, col.SWEEP] = np.abs(shape[:, 1])
        found[:, col.POWER] = np.log(strength)
        raw_quarters = _power(raw_pieces.reshape(len(raw), 4, -1).sum(2)) + FLOOR
        found[:, col.WEAKEST_POWER] = np.log(16 * raw_quarters.min(1))
        envelope = (unweighted * turn).reshape(len(raw), PIECES, -1).sum(2) * template
        self._describe_envelope(envelope, found)
        return found

    def _describe_envelope(self, pieces: Array, found: Array) -> None:
        eighths = _power(pieces.reshape(len(pieces), 8, -1).sum(2)) + FLOOR
        energy = _power(pieces).sum(1) + FLOOR
        shares = _power(pieces) / energy[:, None]
        found[:, col.ENDS] = np.log(np.minimum(eighths[:, 0], eighths[:, -1]) / eighths.max(1))
        found[:, col.DEPTH] = np.log(eighths.min(1) / eighths.max(1))
        found[:, col.DURATION] = np.minimum(1 / (((shares**2).sum(1) + FLOOR) * PIECES), 1)
        terms = pieces @ self._plan.envelopes.T
        fitted = _power(terms).sum(1) + FLOOR
        along = (terms * terms[:, :1].conj()).real / (_power(terms[:, :1]) + FLOOR)
        unfitted = np.maximum(energy - fitted, energy * c.LEAST_UNFITTED)
        found[:, col.CLARITY] = np.log(fitted / unfitted)
        found[:, col.TILT], found[:, col.BOW] = np.abs(along[:, 1]), along[:, 2]
