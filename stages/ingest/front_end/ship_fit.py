"""Which cells are a ship's, and what share of their echo the other cells hold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.stream import Samples
from .frames import TINY, Floats, power

# Sidelobes are expected at about this share of a cell's power, until the data says otherwise.
SIDELOBE_PRIOR = 1e-3
# A cell is a ship's if it is within this factor of the peak, or this far over the cells beside it.
HULL_LEVEL = 8.0
# A hull may have a gap this long, in cells or in metres.
GAP_CELLS, GAP_M = 3, 30.0
# The skirts of the main lobe have sidelobes too, and the ship moves on.
MARGIN_CELLS = 2
MAX_SHIP_CELLS = 128
# The cells on each side that stand for the ship's surroundings.
BESIDE_CELLS = 6
ROUNDS = 4


class Spectra(NamedTuple):
    """Of each cell, (bins, cells), under `taper`. White noise keeps its power."""

    values: Samples
    taper: NDArray[np.float32]


class Fit(NamedTuple):
    """A ship's `cells`, and the `weights` (ship's cells, cells) that give its sidelobes.

    `sea` is the spectrum of what is left beside it, and `covariance` that of a cell's weights.
    """

    cells: range
    weights: Samples
    covariance: NDArray[np.complex128]
    sea: Floats


def gap_cells(cell_spacing_m: float | None) -> int:
    cells = round(GAP_M / cell_spacing_m) if cell_spacing_m else 0
    return min(max(cells, GAP_CELLS), MAX_SHIP_CELLS // 8)


def spectra_of(samples: Samples, frame: int) -> Spectra:
    """In a whole number of bins for each pulse of a frame.

    The ends fade, or the sea would leak to the ship's Doppler. They are short, so that the latest
    pulses count.
    """
    pulses = len(samples)
    from_end = np.minimum(np.arange(1, pulses + 1), np.arange(pulses, 0, -1))
    taper = np.sin(np.pi / 2 * np.minimum(from_end / (frame / 2), 1)) ** 2
    taper = (taper / np.linalg.norm(taper)).astype(np.float32)
    bins = -(-pulses // frame) * frame
    return Spectra(np.asarray(np.fft.fft(samples * taper[:, None], bins, 0), np.complex64), taper)


def fit_ship(spectra: Spectra, frame: int, peak: int, gap: int, sea: Floats | None) -> Fit:
    """Regress every cell on the ship at `peak`, trusting each Doppler as far as the sea allows.

    A weak part of a hull may lie under the sidelobes of the rest. It shows once they are taken
    away, so the ship grows until nothing strong is left beside it. `sea` is from an earlier fit.
    """
    values, cells = spectra.values, spectra.values.shape[1]
    core = hull(power(values).mean(0), peak, gap)
    ship = widened(core, MARGIN_CELLS, cells)
    if sea is None:
        sea = _sea_spectrum(power(values), ship, frame)
    rounds = 0
    while True:
        rounds += 1
        ship = widened(core, MARGIN_CELLS, cells)
        gain, covariance = _estimator(values[:, ship.start : ship.stop], sea)
        weights = gain @ values
        left = power(values - values[:, ship.start : ship.stop] @ weights)
        earlier, sea = sea, _sea_spectrum(left, ship, frame)
        cell_power = left.mean(0)
        grown = _grown(ship, cell_power > HULL_LEVEL * level_beside(cell_power, ship), gap)
        if rounds == ROUNDS or (grown == ship and (sea > earlier / 4).all()):
            return Fit(ship, weights, covariance, sea)
        first = grown.start if grown.start < ship.start else core.start
        core = range(first, grown.stop if grown.stop > ship.stop else core.stop)


def pulse_gains(spectra: Spectra, fit: Fit) -> Samples:
    """The matrix (ship's cells, pulses) that gives any cell's weights from its samples."""
    gain, _ = _estimator(spectra.values[:, fit.cells.start : fit.cells.stop], fit.sea)
    return np.asarray(np.fft.fft(gain)[:, : len(spectra.taper)] * spectra.taper, np.complex64)


def agreement(spectra: Spectra, ship: range, weights: Samples, sea: Floats) -> Floats:
    """For each cell, the power that subtracting its prediction removes, over the power predicted.

    That is 1 for a true prediction, and about -1 for one that has nothing to do with the cell.
    """
    seen = spectra.values * _each_bin(sea**-0.5, len(spectra.values))
    predicted = seen[:, ship.start : ship.stop] @ weights
    shared = (seen * predicted.conj()).real.sum(0)
    return np.nan_to_num(np.clip(2 * shared / (power(predicted).sum(0) + TINY) - 1, -1, 1), nan=-1)


def level_beside(cell_power: Floats, ship: range) -> float:
    cells = _beside(ship, len(cell_power))
    return float(np.median(cell_power[cells])) if cells else np.inf


def widened(ship: range, margin: int, cells: int) -> range:
    return range(max(ship.start - margin, 0), min(ship.stop + margin, cells))


def hull(cell_power: Floats, peak: int, gap: int) -> range:
    """The cells around `peak` that are too strong to be its sidelobes."""
    ship = _grown(range(peak, peak + 1), cell_power > cell_power[peak] / HULL_LEVEL, gap)
    return _grown(ship, cell_power > HULL_LEVEL * level_beside(cell_power, ship), gap)


def _estimator(echo: Samples, sea: Floats) -> tuple[Samples, NDArray[np.complex128]]:
    """The gain and the covariance of generalised ridge regression on `echo` (bins, cells)."""
    weighted = (echo / _each_bin(sea.astype(float), len(echo))).conj().T
    information = weighted @ echo
    # Samples have 24 bits, so nothing 120 dB under the ship is known.
    ridge = max(1 / SIDELOBE_PRIOR, 1e-12 * information.trace().real)
    covariance = np.linalg.inv(information + ridge * np.eye(len(information)))
    covariance = (covariance + covariance.conj().T) / 2
    return (covariance @ weighted).astype(np.complex64), covariance


def _sea_spectrum(bin_power: Floats, ship: range, frame: int) -> Floats:
    """In `frame` bins. The fit takes some sea with it, so no bin is put under the noise."""
    cells = _beside(ship, bin_power.shape[1]) or list(ship)
    spectrum = bin_power[:, cells].reshape(frame, -1).mean(1)
    return np.maximum(spectrum, np.quantile(spectrum, 0.25) + np.float32(TINY))


def _each_bin(spectrum: Floats, bins: int) -> Floats:
    return np.repeat(spectrum, bins // len(spectrum))[:, None]


def _beside(ship: range, cells: int) -> list[int]:
    return [cell for cell in widened(ship, BESIDE_CELLS, cells) if cell not in ship]


def _grown(ship: range, strong: NDArray[np.bool_], gap: int) -> range:
    first, stop = ship.start, ship.stop
    while stop - first < MAX_SHIP_CELLS:
        if len(farther := np.flatnonzero(strong[stop : stop + gap + 1])):
            stop += int(farther[0]) + 1
        elif len(nearer := np.flatnonzero(strong[max(first - gap - 1, 0) : first][::-1])):
            first -= int(nearer[0]) + 1
        else:
            break
    return range(first, stop)
