"""The lines and the Doppler filters in plain array code, for `ArrayBackend`."""

from typing import Any

import numpy as np

from ..kernels import columns as col
from ..kernels import constants as c
from ..kernels.constants import BAND, CORE, FLOOR, PIECES
from ..kernels.plan import Plan

Array = Any  # of NumPy or of CuPy


def _power(values: Array) -> Array:
    return values.real**2 + values.imag**2


class ArrayLines:
    """`tables` is `plan`, with its arrays where `xp` keeps them."""

    def __init__(self, plan: Plan, tables: Any, xp: Any, fft: Any, ndimage: Any) -> None:
        self.xp, self._fft, self._ndimage = xp, fft, ndimage
        self._plan, self._tables = plan, tables
        self._offsets = xp.asarray(np.fft.fftfreq(BAND, 1 / BAND).round().astype(np.int64))

    def _smooth(self, values: Array, half: int) -> Array:
        box = np.ones(2 * half + 1, np.float32) / (2 * half + 1)
        triangle = self.xp.asarray(np.convolve(box, box))
        return self._ndimage.correlate1d(values, triangle, axis=-1, mode="wrap")

    def _level(self, magnitude: Array) -> Array:
        xp, half = self.xp, self._plan.smooth_bins
        if self._plan.version == 1:
            return self._smooth(magnitude, half) + 1e-9
        mean = xp.exp(self._smooth(xp.log(magnitude + 1e-9), half))
        return mean * self._smooth(xp.minimum(magnitude / mean, c.MOST_OVER_LEVEL), half) + 1e-9

    def _level_in_time(self, samples: Array) -> Array:
        xp = self.xp
        total = _power(samples).sum(-1, keepdims=True) + FLOOR
        local = self._smooth(_power(samples), c.SMOOTH_SAMPLES)
        samples = samples * (total / (local + total * (c.LULL_SHARE / BAND)))
        return samples * (1 / xp.sqrt(_power(samples).sum(-1, keepdims=True) + FLOOR))

    def describe(self, series: Array, columns: Array) -> None:
        """Fill the lines', levels' and filters' `columns` for `series` (cells, pulses)."""
        xp, plan, tables = self.xp, self._plan, self._tables
        cuts = [series[:, start : start + len(plan.taper)] for start in plan.segments]
        by_segment = len(cuts), len(series), -1
        spectrum = self._fft.fft(xp.concatenate(cuts) * tables.taper, plan.segment_size)
        level = self._level(xp.abs(spectrum))
        bins = (tables.bands[:, None] + self._offsets) % plan.segment_size
        unweighted = self._fft.ifft((spectrum * (1 / level))[:, bins], norm="forward")
        bands = self._level_in_time(unweighted)
        kept = [xp.log(level[:, tables.levels] / len(plan.taper)), self._filters(spectrum)]
        columns[:, col.LEVELS :] = xp.concatenate(kept, 1).reshape(by_segment).mean(0)
        if plan.version > 1:
            halves = self._half_evidence(bands[:, 0]).reshape(by_segment)
            columns[:, col.HALVES] = halves.sum(2).mean(0)
            columns[:, col.BETTER_HALF] = halves.max(2).mean(0)
        rows = xp.arange(len(spectrum))
        for line, first, stop in ((col.SLOW_LINE, 0, 1), (col.FAST_LINE, 1, len(plan.bands))):
            chirps = plan.fast_chirps if first else len(plan.chirps)
            heights, offsets = self._search(bands, slice(first, stop), chirps)
            best = heights.argmax(1)
            band, offset = first + best // chirps, offsets[rows, best]
            raw = self._fft.ifft(xp.take_along_axis(spectrum, bins[band], 1))
            shape = xp.concatenate([offset[:, None], tables.chirps[best % chirps]], 1)
            found = self._describe_line(bands[rows, band], unweighted[rows, band], raw, shape)
            if plan.version == 1:
                found[:, col.RIDGE] = self._ridge(bands[rows, band])
            else:
                found[:, col.EVIDENCE] = xp.log(xp.exp(heights).sum(1))
            at = tables.bands[band] + offset
            here = level[rows, xp.floor(at).astype(xp.int64) % plan.segment_size]
            found[:, col.LEVEL] = xp.log(here / level.min(1))
            found[:, col.SHARE] = found[:, col.POWER] - xp.log(_power(spectrum).sum(1) + FLOOR)
            found[:, [col.POWER, col.WEAKEST_POWER]] -= 2 * np.log(len(plan.taper))
            found[:, col.TURNS] = (at / plan.segment_size + 0.5) % 1 - 0.5
            found = found.reshape(by_segment)
            columns[:, line : line + col.LINE_COLUMNS] = found.mean(0)
            columns[:, line + col.ENDS : line + col.LINE_COLUMNS] = found[:, :, col.ENDS :].min(0)
            strongest = found[:, :, col.GAIN].argmax(0)
            columns[:, line + col.TURNS] = found[strongest, rows[: len(series)], col.TURNS]

    def _filters(self, spectrum: Array) -> Array:
        xp, plan, half = self.xp, self._plan, self._plan.filter_half_bins
        tapered = spectrum - plan.hann * (xp.roll(spectrum, 1, 1) + xp.roll(spectrum, -1, 1))
        bins = (self._tables.filters[:, None] + xp.arange(-half, half + 1)) % plan.segment_size
        return _power(tapered)[:, bins].sum(2) / len(plan.taper) ** 2

    def _priors(self, which: slice) -> Array:
        """The log odds (bands, 2 CORE) of each offset: minus infinity where it is not searched."""
        xp, cores = self.xp, self._tables.cores[which]
        offsets = xp.arange(-CORE, CORE)
        searched = (cores[:, :1] <= offsets) & (offsets < cores[:, 1:])
        return xp.where(searched, self._tables.bin_priors[which], -xp.inf)

    def _search(self, bands: Array, which: slice, chirps: int) -> tuple[Array, Array]:
        """The most gain plus log odds of each band with each chirp in turn, and its offset."""
        xp, tables = self.xp, self._tables
        core = xp.arange(-CORE, CORE + 1) % BAND
        bins = self._fft.fft(bands[:, which, None] * tables.dechirps[:chirps])[..., core]
        priors = self._priors(which)[:, None]
        between = c.INTERBIN * _power(bins[..., :-1] - bins[..., 1:])
        both = xp.concatenate([_power(bins[..., :-1]) + priors, between + priors], -1)
        place = both.argmax(-1).reshape(len(bands), -1)
        offsets = place % (2 * CORE) - CORE + 0.5 * (place >= 2 * CORE)
        heights = both.max(-1) + tables.chirp_priors[:chirps]
        return heights.reshape(place.shape), offsets.astype(xp.float32)

    def _half_evidence(self, band: Array) -> Array:
        """(lines, 2): the evidence for a slow line in each half of `band`."""
        xp, tables = self.xp, self._tables
        core = xp.arange(-CORE, CORE) % BAND
        bins = self._fft.fft(band[:, None, None] * tables.half_dechirps)[..., core]
        heights = (_power(bins) + self._priors(slice(1))).max(-1) + tables.half_priors
        return xp.log(xp.exp(heights).sum(-1))

    def _ridge(self, band: Array) -> Array:
        xp = self.xp
        frames = xp.arange(0, BAND - c.FRAME + 1, c.FRAME // 4)[:, None] + xp.arange(c.FRAME)
        spectra = self._fft.fft(band[:, frames] * self._tables.frame_taper, 2 * c.FRAME)
        gains = xp.log1p(_power(spectra) * c.RIDGE_GAIN)
        paths = gains[:, 0]
        for frame in range(1, len(frames)):
            beside = xp.maximum(xp.roll(paths, 1, 1), xp.roll(paths, -1, 1))
            paths = xp.maximum(paths, beside) + gains[:, frame]
        return paths.max(1)

    def _describe_line(self, whitened: Array, unweighted: Array, raw: Array, shape: Array) -> Array:
        """`shape` (lines, 3) holds each line's offset, sweep and bend."""
        xp, templates = self.xp, self._tables.refinements
        turn = xp.exp(-2j * np.pi * (shape @ self._tables.shapes))
        pieces = (whitened * turn).reshape(len(raw), PIECES, -1).sum(2)
        template = templates[_power(pieces @ templates.T).argmax(1)]
        pieces *= template
        raw_pieces = (raw * turn).reshape(len(raw), PIECES, -1).sum(2) * template
        total = pieces.sum(1)
        gain, strength = _power(total) + FLOOR, _power(raw_pieces.sum(1)) + FLOOR
        quarters = pieces.reshape(len(raw), 4, -1).sum(2)
        around, (near, far) = _power(self._fft.fft(raw * turn)), c.SIDE_BINS
        above = around[:, near : far + 1].mean(1) + FLOOR
        below = around[:, BAND - far : BAND - near + 1].mean(1) + FLOOR
        found = xp.zeros((len(raw), col.LINE_COLUMNS), xp.float32)
        found[:, col.GAIN] = gain
        found[:, col.STEADINESS] = gain / ((_power(pieces).sum(1) + FLOOR) * PIECES)
        found[:, col.WEAKEST] = (quarters * total.conj()[:, None]).real.min(1) / gain
        found[:, col.RAW_STEADINESS] = strength / ((_power(raw_pieces).sum(1) + FLOOR) * PIECES)
        found[:, col.OVER_HIGH] = xp.log(strength / xp.maximum(above, below))
        found[:, col.OVER_LOW] = xp.log(strength / xp.minimum(above, below))
        found[:, col.SWEEP] = xp.abs(shape[:, 1])
        found[:, col.POWER] = xp.log(strength)
        raw_quarters = _power(raw_pieces.reshape(len(raw), 4, -1).sum(2)) + FLOOR
        found[:, col.WEAKEST_POWER] = xp.log(16 * raw_quarters.min(1))
        envelope = (unweighted * turn).reshape(len(raw), PIECES, -1).sum(2) * template
        self._describe_envelope(envelope, found)
        return found

    def _describe_envelope(self, pieces: Array, found: Array) -> None:
        xp = self.xp
        eighths = _power(pieces.reshape(len(pieces), 8, -1).sum(2)) + FLOOR
        energy = _power(pieces).sum(1) + FLOOR
        shares = _power(pieces) / energy[:, None]
        found[:, col.ENDS] = xp.log(xp.minimum(eighths[:, 0], eighths[:, -1]) / eighths.max(1))
        found[:, col.DEPTH] = xp.log(eighths.min(1) / eighths.max(1))
        found[:, col.DURATION] = xp.minimum(1 / (((shares**2).sum(1) + FLOOR) * PIECES), 1)
        terms = pieces @ self._tables.envelopes.T
        fitted = _power(terms).sum(1) + FLOOR
        along = (terms * terms[:, :1].conj()).real / (_power(terms[:, :1]) + FLOOR)
        unfitted = xp.maximum(energy - fitted, energy * c.LEAST_UNFITTED)
        found[:, col.CLARITY] = xp.log(fitted / unfitted)
        found[:, col.TILT], found[:, col.BOW] = xp.abs(along[:, 1]), along[:, 2]
