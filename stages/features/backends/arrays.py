"""The features in plain array code: the kernels' oracle, and the benchmark's baseline."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import columns as col
from ..kernels import constants as c
from ..kernels.constants import FLOOR, LAGS, TIME_TAPS
from ..kernels.plan import Plan
from .array_lines import Array, ArrayLines, fft, ndimage
from .interface import WORKING_BYTES, Profile

# Images are compared a few at a time, to stay in the cache.
PASS_BYTES = 1 << 18


class ArrayBackend:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._lines = ArrayLines(plan)
        # Smoothing in time is a matrix product, with a row for each slice.
        taps = np.arange(plan.samples) - plan.centres[:, None] + TIME_TAPS // 2
        inside = (taps >= 0) & (taps < TIME_TAPS)
        self._smoother = plan.time_taper[taps.clip(0, TIME_TAPS - 1)] * inside
        bytes_per_cell = 384 * plan.window + 24 * len(plan.centres) * plan.frequencies
        self.max_cells = WORKING_BYTES // bytes_per_cell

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
        tables = tested, references, gains
        step = max(PASS_BYTES // own.images[0].nbytes, 1)
        parts = [
            self._ridges(
                self._z_scores(own.images, others.images, *(t[at : at + step] for t in tables))
            )
            for at in range(0, len(tested), step)
        ]
        result = np.concatenate(parts) if parts else np.empty((0, 3), np.float32)
        return result * (references[:, 1:2] >= 0)

    def _ridges(self, score: Array) -> Array:
        intensity = score.max(2).sum(1)
        rows = score.reshape(-1, score.shape[2])
        for _ in range(self._plan.points):
            rows[np.arange(len(rows)), rows.argmax(1)] = -np.inf
        regions = self._regions(np.isneginf(rows).reshape(score.shape))
        return np.stack([intensity, *regions], 1).astype(np.float32)

    def _profile(self, samples: Array) -> tuple[Array, Array]:
        series, peak = self._normalise(np.ascontiguousarray(samples.T))
        columns = np.zeros((len(series), self._plan.columns), np.float32)
        columns[:, col.PEAK] = peak
        self._amplitude_features(np.abs(series), columns)
        if len(self._plan.segments):
            self._lines.describe(series, columns)
        samples, presum = self._plan.samples, self._plan.presum
        series = series[:, : samples * presum].reshape(len(series), samples, presum).mean(2)
        self._doppler_features(series, columns)
        # Alternating signs put zero Doppler in the middle.
        taper = self._plan.lag_taper * (1 - 2 * (np.arange(LAGS) % 2)).astype(np.float32)
        return columns, fft.hfft(self._lag_products(series) * taper, self._plan.frequencies)

    def _z_scores(
        self, images: Array, others: Array, tested: Array, references: Array, gains: Array
    ) -> Array:
        table, scale = references.T, gains.T[..., None, None]
        used = (table >= 0).astype(np.float32)[..., None, None]
        count = np.maximum(used.sum(0), 2)
        origin = others[table[0]] * scale[0]
        total, squares = np.zeros_like(origin), np.zeros_like(origin)
        for rank in range(1, len(table)):
            difference = (others[table[rank]] * scale[rank] - origin) * used[rank]
            total += difference
            squares += difference**2
        variance = np.maximum((squares - total**2 / count) / (count - 1), FLOOR)
        return (images[tested] - origin - total / count) / np.sqrt(variance)

    def _regions(self, marked: Array) -> tuple[Array, Array]:
        within_image = np.zeros((3, 3, 3), bool)
        within_image[1] = True
        labels = ndimage.label(marked, within_image)[0][marked]
        size = np.bincount(labels)[labels].reshape(len(marked), -1)
        return np.rint((1 / size).sum(1)), size.max(1)

    def _normalise(self, series: Array) -> tuple[Array, Array]:
        peak = np.abs(series.view(np.float32)).max(1)
        live = np.isfinite(peak) & (peak > c.SMALLEST_PEAK) & (series != series[:, :1]).any(1)
        series = np.where(live[:, None], series, 0) * (1 / np.where(live, peak, 1))[:, None]
        return series, np.where(live, peak, 0)

    def _amplitude_features(self, amplitude: Array, columns: Array) -> None:
        columns[:, col.AMPLITUDE] = amplitude.mean(1)
        for lag, weight in zip(self._plan.hurst_lags, self._plan.hurst_weights, strict=True):
            squares = ((amplitude[:, lag:] - amplitude[:, :-lag]) ** 2).mean(1)
            columns[:, col.HURST] += np.log(squares + FLOOR) * weight

    def _doppler_features(self, series: Array, columns: Array) -> None:
        plan, size = self._plan, self._plan.size
        spectrum = np.abs(fft.fft(series, size))
        peak_bin = spectrum.argmax(1)
        surround = np.take_along_axis(spectrum, (peak_bin[:, None] + plan.surround) % size, 1)
        share = spectrum / (spectrum.sum(1, keepdims=True) + FLOOR)
        circle = plan.twiddles[:: len(plan.twiddles) // size].conj()
        centroid = (spectrum**2 * circle).sum(1) / ((spectrum**2).sum(1) + FLOOR)
        columns[:, col.PEAK_HEIGHT] = spectrum.max(1) / (surround.mean(1) + 1e-9)
        columns[:, col.ENTROPY] = -(share * np.log(share + FLOOR)).sum(1)
        columns[:, col.PEAK_TURNS] = (peak_bin / size + 0.5) % 1 - 0.5
        columns[:, col.CENTROID_RE], columns[:, col.CENTROID_IM] = centroid.real, centroid.imag

    def _lag_products(self, series: Array) -> Array:
        """x(t + lag) x*(t - lag), smoothed in time: (cells, slices, lags)."""
        plan = self._plan
        pulses = np.ascontiguousarray(series.T)
        conjugates = pulses.conj()
        smoothed = np.empty((len(series), len(plan.centres), LAGS), np.complex64)
        for lag in range(LAGS):
            products = (pulses[2 * lag :] * conjugates[: plan.samples - 2 * lag]).view(np.float32)
            sums = self._smoother[:, lag : plan.samples - lag] @ products
            smoothed[:, :, lag] = sums.view(np.complex64).T
        return smoothed
