"""The features in plain array code: the kernels' oracle on NumPy, and the GPU path on CuPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import columns as col
from ..kernels import constants as c
from ..kernels.constants import BAND, CORE, FLOOR, LAGS, PIECES, TIME_TAPS
from ..kernels.plan import Plan
from .interface import WORKING_BYTES, Profile

Array = Any  # of NumPy or of CuPy


def _power(values: Array) -> Array:
    return values.real**2 + values.imag**2


class ArrayBackend:
    """`xp`, `fft` and `ndimage` are NumPy's and SciPy's modules, or CuPy's matches for them."""

    # Images are compared a few at a time, to stay in the cache.
    working_bytes, pass_bytes = WORKING_BYTES, 1 << 18

    def __init__(self, plan: Plan, xp: Any, fft: Any, ndimage: Any) -> None:
        self.xp, self._fft, self._ndimage = xp, fft, ndimage
        self._plan = plan
        self._tables: Any = Plan._make(
            xp.asarray(item) if isinstance(item, np.ndarray) else item for item in plan
        )
        self._offsets = xp.asarray(np.fft.fftfreq(BAND, 1 / BAND).round().astype(np.int64))
        # Smoothing in time is a matrix product, with a row for each slice.
        taps = np.arange(plan.samples) - plan.centres[:, None] + TIME_TAPS // 2
        inside = (taps >= 0) & (taps < TIME_TAPS)
        self._smoother = xp.asarray(plan.time_taper[taps.clip(0, TIME_TAPS - 1)] * inside)
        bytes_per_cell = 384 * plan.window + 24 * len(plan.centres) * plan.frequencies
        self.max_cells = self.working_bytes // bytes_per_cell

    def download(self, values: Array) -> NDArray[Any]:
        return values

    def profile(self, samples: NDArray[np.complex64], slot: int = 0) -> Profile:
        return Profile(*self._profile(samples))

    def ridges(
        self,
        own: Profile,
        tested: NDArray[np.int64],
        others: Profile,
        references: NDArray[np.int64],
        gains: NDArray[np.float32],
    ) -> NDArray[np.float32]:
        xp = self.xp
        tables = [xp.asarray(each) for each in (tested, references, gains)]
        step = max(self.pass_bytes // own.images[0].nbytes, 1)
        parts = [
            self._ridges(
                self._z_scores(own.images, others.images, *(t[at : at + step] for t in tables))
            )
            for at in range(0, len(tested), step)
        ]
        result = self.download(xp.concatenate(parts)) if parts else np.empty((0, 3), np.float32)
        return result * (references[:, 1:2] >= 0)

    def _ridges(self, score: Array) -> Array:
        xp = self.xp
        intensity = score.max(2).sum(1)
        rows = score.reshape(-1, score.shape[2])
        for _ in range(self._plan.points):
            rows[xp.arange(len(rows)), rows.argmax(1)] = -xp.inf
        regions = self._regions(xp.isneginf(rows).reshape(score.shape))
        return xp.stack([intensity, *regions], 1).astype(xp.float32)

    def _profile(self, samples: Array) -> tuple[Array, Array]:
        xp = self.xp
        series, peak = self._normalise(xp.ascontiguousarray(samples.T))
        columns = xp.zeros((len(series), self._plan.columns), xp.float32)
        columns[:, col.PEAK] = peak
        self._amplitude_features(xp.abs(series), columns)
        if len(self._plan.segments):
            self._lines(series, columns)
        samples, presum = self._plan.samples, self._plan.presum
        series = series[:, : samples * presum].reshape(len(series), samples, presum).mean(2)
        self._doppler_features(series, columns)
        # Alternating signs put zero Doppler in the middle.
        taper = self._tables.lag_taper * (1 - 2 * (xp.arange(LAGS) % 2)).astype(xp.float32)
        return columns, self._fft.hfft(self._lag_products(series) * taper, self._plan.frequencies)

    def _z_scores(
        self, images: Array, others: Array, tested: Array, references: Array, gains: Array
    ) -> Array:
        xp = self.xp
        table, scale = references.T, gains.T[..., None, None]
        used = (table >= 0).astype(xp.float32)[..., None, None]
        count = xp.maximum(used.sum(0), 2)
        origin = others[table[0]] * scale[0]
        total, squares = xp.zeros_like(origin), xp.zeros_like(origin)
        for rank in range(1, len(table)):
            difference = (others[table[rank]] * scale[rank] - origin) * used[rank]
            total += difference
            squares += difference**2
        variance = xp.maximum((squares - total**2 / count) / (count - 1), FLOOR)
        return (images[tested] - origin - total / count) / xp.sqrt(variance)

    def _regions(self, marked: Array) -> tuple[Array, Array]:
        xp = self.xp
        within_image = np.zeros((3, 3, 3), bool)
        within_image[1] = True
        labels = self._ndimage.label(marked, xp.asarray(within_image))[0][marked]
        size = xp.bincount(labels)[labels].reshape(len(marked), -1)
        return xp.rint((1 / size).sum(1)), size.max(1)

    def _normalise(self, series: Array) -> tuple[Array, Array]:
        xp = self.xp
        peak = xp.abs(series.view(xp.float32)).max(1)
        live = xp.isfinite(peak) & (peak > c.SMALLEST_PEAK) & (series != series[:, :1]).any(1)
        series = xp.where(live[:, None], series, 0) * (1 / xp.where(live, peak, 1))[:, None]
        return series, xp.where(live, peak, 0)

    def _amplitude_features(self, amplitude: Array, columns: Array) -> None:
        columns[:, col.AMPLITUDE] = amplitude.mean(1)
        for lag, weight in zip(self._plan.hurst_lags, self._plan.hurst_weights, strict=True):
            squares = ((amplitude[:, lag:] - amplitude[:, :-lag]) ** 2).mean(1)
            columns[:, col.HURST] += self.xp.log(squares + FLOOR) * weight

    def _doppler_features(self, series: Array, columns: Array) -> None:
        xp, size, tables = self.xp, self._plan.size, self._tables
        spectrum = xp.abs(self._fft.fft(series, size))
        peak_bin = spectrum.argmax(1)
        surround = xp.take_along_axis(spectrum, (peak_bin[:, None] + tables.surround) % size, 1)
        share = spectrum / (spectrum.sum(1, keepdims=True) + FLOOR)
        circle = tables.twiddles[:: len(tables.twiddles) // size].conj()
        centroid = (spectrum**2 * circle).sum(1) / ((spectrum**2).sum(1) + FLOOR)
        columns[:, col.PEAK_HEIGHT] = spectrum.max(1) / (surround.mean(1) + 1e-9)
        columns[:, col.ENTROPY] = -(share * xp.log(share + FLOOR)).sum(1)
        columns[:, col.PEAK_TURNS] = (peak_bin / size + 0.5) % 1 - 0.5
        columns[:, col.CENTROID_RE], columns[:, col.CENTROID_IM] = centroid.real, centroid.imag

    def _lag_products(self, series: Array) -> Array:
        """x(t + lag) x*(t - lag), smoothed in time: (cells, slices, lags)."""
        xp, plan = self.xp, self._plan
        pulses = xp.ascontiguousarray(series.T)
        conjugates = pulses.conj()
        smoothed = xp.empty((len(series), len(plan.centres), LAGS), xp.complex64)
        for lag in range(LAGS):
            products = (pulses[2 * lag :] * conjugates[: plan.samples - 2 * lag]).view(xp.float32)
            sums = self._smoother[:, lag : plan.samples - lag] @ products
            smoothed[:, :, lag] = sums.view(xp.complex64).T
        return smoothed

    def _smooth(self, values: Array, half: int) -> Array:
        box = np.ones(2 * half + 1, np.float32) / (2 * half + 1)
        triangle = self.xp.asarray(np.convolve(box, box))
        return self._ndimage.correlate1d(values, triangle, axis=-1, mode="wrap")

    def _level_in_time(self, bins: Array) -> Array:
        xp = self.xp
        samples = self._fft.ifft(bins, norm="forward")
        total = _power(samples).sum(-1, keepdims=True) + FLOOR
        local = self._smooth(_power(samples), c.SMOOTH_SAMPLES)
        samples *= total / (local + total * (c.LULL_SHARE / BAND))
        return samples * (1 / xp.sqrt(_power(samples).sum(-1, keepdims=True) + FLOOR))

    def _lines(self, series: Array, columns: Array) -> None:
        xp, plan, tables = self.xp, self._plan, self._tables
        cuts = [series[:, start : start + len(plan.taper)] for start in plan.segments]
        spectrum = self._fft.fft(xp.concatenate(cuts) * tables.taper, plan.segment_size)
        level = self._smooth(xp.abs(spectrum), plan.smooth_bins) + 1e-9
        bins = (tables.bands[:, None] + self._offsets) % plan.segment_size
        bands = self._level_in_time((spectrum * (1 / level))[:, bins])
        kept = [xp.log(level[:, tables.levels] / len(plan.taper)), self._filters(spectrum)]
        columns[:, col.LEVELS :] = (
            xp.concatenate(kept, 1).reshape(len(cuts), len(series), -1).mean(0)
        )
        rows = xp.arange(len(spectrum))
        for line, first, stop in ((col.SLOW_LINE, 0, 1), (col.FAST_LINE, 1, len(plan.bands))):
            chirps = plan.fast_chirps if first else len(plan.chirps)
            heights, offsets = self._search(
                bands[:, first:stop], tables.cores[first:stop], tables.dechirps[:chirps]
            )
            best = heights.argmax(1)
            band, offset = first + best // chirps, offsets[rows, best]
            raw = self._fft.ifft(xp.take_along_axis(spectrum, bins[band], 1))
            shape = xp.concatenate([offset[:, None], tables.chirps[best % chirps]], 1)
            found = self._describe(bands[rows, band], raw, shape)
            found[:, col.RIDGE] = self._ridge(bands[rows, band])
            at = tables.bands[band] + offset
            here = level[rows, xp.floor(at).astype(xp.int64) % plan.segment_size]
            found[:, col.LEVEL] = xp.log(here / level.min(1))
            found[:, col.SHARE] = found[:, col.POWER] - xp.log(_power(spectrum).sum(1) + FLOOR)
            found[:, [col.POWER, col.WEAKEST_POWER]] -= 2 * np.log(len(plan.taper))
            found[:, col.TURNS] = (at / plan.segment_size + 0.5) % 1 - 0.5
            found = found.reshape(len(cuts), len(series), -1)
            columns[:, line : line + col.LINE_COLUMNS] = found.mean(0)
            columns[:, line + col.ENDS : line + col.LINE_COLUMNS] = found[:, :, col.ENDS :].min(0)
            strongest = found[:, :, col.GAIN].argmax(0)
            columns[:, line + col.TURNS] = found[strongest, rows[: len(series)], col.TURNS]

    def _filters(self, spectrum: Array) -> Array:
        xp, plan, half = self.xp, self._plan, self._plan.filter_half_bins
        tapered = spectrum - plan.hann * (xp.roll(spectrum, 1, 1) + xp.roll(spectrum, -1, 1))
        bins = (self._tables.filters[:, None] + xp.arange(-half, half + 1)) % plan.segment_size
        return _power(tapered)[:, bins].sum(2) / len(plan.taper) ** 2

    def _search(self, bands: Array, cores: Array, dechirps: Array) -> tuple[Array, Array]:
        """The highest power of each band with each chirp in turn, and its offset in bins."""
        xp = self.xp
        core = xp.arange(-CORE, CORE + 1) % BAND
        bins = self._fft.fft(bands[:, :, None] * dechirps)[..., core]
        halves = c.INTERBIN * _power(bins[..., :-1] - bins[..., 1:])
        both = xp.concatenate([_power(bins[..., :-1]), halves], -1)
        whole = xp.arange(2 * 2 * CORE) % (2 * CORE) - CORE
        searched = (cores[:, :1] <= whole) & (whole < cores[:, 1:])
        both = xp.where(searched[:, None], both, -1)
        place = both.argmax(-1).reshape(len(bands), -1)
        offsets = place % (2 * CORE) - CORE + 0.5 * (place >= 2 * CORE)
        return both.max(-1).reshape(place.shape), offsets.astype(xp.float32)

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

    def _describe(self, whitened: Array, raw: Array, shape: Array) -> Array:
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
        self._describe_envelope(raw_pieces, found)
        return found

    def _describe_envelope(self, pieces: Array, found: Array) -> None:
        xp = self.xp
        eighths = _power(pieces.reshape(len(pieces), 8, -1).sum(2)) + FLOOR
        quarters = _power(pieces.reshape(len(pieces), 4, -1).sum(2)) + FLOOR
        shares = _power(pieces) / (_power(pieces).sum(1, keepdims=True) + FLOOR)
        found[:, col.ENDS] = xp.log(xp.minimum(eighths[:, 0], eighths[:, -1]) / eighths.max(1))
        found[:, col.DEPTH] = xp.log(eighths.min(1) / eighths.max(1))
        found[:, col.DURATION] = xp.minimum(1 / (((shares**2).sum(1) + FLOOR) * PIECES), 1)
        found[:, col.WEAKEST_POWER] = xp.log(16 * quarters.min(1))
