"""Which cells are a ship's, and what share of their echo the other cells hold."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....records.stream import Samples
from ..frames import TINY, Floats, finite, mean_power, median, power, quantile

# Sidelobes are expected at about this share of a cell's power, until the data says otherwise.
SIDELOBE_PRIOR = 1e-3
# A cell is a ship's if it is within this factor of the peak, or this far over the cells beside it.
HULL_LEVEL = 8.0
# What is this far under the peak is not taken for its hull.
DEPTH = 100.0
# A hull may have a gap this long, in cells or in metres.
GAP_CELLS, GAP_M = 3, 30.0
# The skirts of the main lobe have sidelobes too, and the ship moves on.
MARGIN_CELLS = 2
MAX_SHIP_CELLS = 128
# The cells on each side that stand for the ship's surroundings.
BESIDE_CELLS, FEWEST_BESIDE = 6, 2
ROUNDS = 5
# A sea that is narrow enough to be predicted is at least this far over the noise in its bins.
CALM_SEA_LEVEL = 30.0
# A prediction is plainly true if it removes this share of the power, or the second share of the
# power that stands out from the sea's spectrum.
PLAIN_SHARE, PLAIN_TRUSTED_SHARE = 0.9, 0.6
# A frame is distrusted from this many times the usual residual, once there are enough to compare.
SURPRISE = 2.0
ROBUST_ROUNDS = 3
ROBUST_FRAMES = 6
# Most fits are to one of a few lengths of history.
KEPT_TAPERS = 16


class Spectra(NamedTuple):
    """Of each cell, (bins, cells), under `taper`. White noise keeps its power."""

    values: Samples
    taper: NDArray[np.float32]


class Fit(NamedTuple):
    """A ship's `cells`, and the `weights` (ship's cells, cells) that give its sidelobes.

    `covariance` is that of one cell's weights. `left` is the power that remains in each cell, and
    `sea` the spectrum of what remains beside the ship.
    """

    cells: range
    weights: Samples
    covariance: NDArray[np.complex128]
    left: Floats
    sea: Floats


class Trial(NamedTuple):
    """The `agreement` is the power that a prediction removes, over the power that it predicts.

    That is 1 for a true prediction, and about -1 for one that is unrelated to the cells. It is
    `plain` if it removes more than a sea could explain, and `in_sea` if it lies at the sea's
    Dopplers.
    """

    agreement: float
    plain: bool
    in_sea: bool


def gap_cells(cell_spacing_m: float | None) -> int:
    cells = round(GAP_M / cell_spacing_m) if cell_spacing_m else 0
    return min(max(cells, GAP_CELLS), MAX_SHIP_CELLS // 8)


def spectra_of(samples: Samples, frame: int) -> Spectra:
    """In a whole number of bins for each pulse of a frame.

    The ends fade, or the sea would leak to the ship's Doppler. They are short, so that the latest
    pulses count.
    """
    taper = _taper(len(samples), frame)
    bins = -(-len(samples) // frame) * frame
    # With its default norm, NumPy transforms in double precision, at several times the cost.
    values = np.fft.fft(samples * (bins * taper)[:, None], bins, 0, norm="forward")
    return Spectra(np.asarray(values, np.complex64), taper)


@lru_cache(KEPT_TAPERS)
def _taper(pulses: int, frame: int) -> NDArray[np.float32]:
    from_end = np.minimum(np.arange(1, pulses + 1), np.arange(pulses, 0, -1))
    taper = np.sin(np.pi / 2 * np.minimum(from_end / (frame / 2), 1)) ** 2
    return (taper / np.linalg.norm(taper)).astype(np.float32)


def find_ship(
    spectra: Spectra, frame: int, seed: range, gap: int, sea: Floats | None
) -> Fit | None:
    """The fit to the ship whose peak is in `seed`, unless it leaves no cells beside it.

    A weak part of a hull may lie under the sidelobes of the rest. It shows once they are taken
    away, so the ship grows until nothing strong is left beside it. `sea` is from an earlier fit.
    """
    values, cells = spectra.values, spectra.values.shape[1]
    cell_power = mean_power(values)
    core = hull(cell_power, seed.start + int(cell_power[seed].argmax()), gap)
    fit = None
    for _ in range(ROUNDS):
        ship = widened(core, MARGIN_CELLS, cells)
        if len(ship) == cells:
            break
        if sea is None:
            sea = _sea_spectrum(power(values), ship, frame)
        fit = fit_to(spectra, ship, sea)
        settled, sea = (fit.sea > sea / 4).all(), fit.sea
        if not settled:
            continue
        # One side may be all hull.
        level = min(map(median, _sides(fit.left, ship)), default=np.inf)
        grown = _with_neighbours(ship, fit.left > HULL_LEVEL * level, gap)
        if grown == ship:
            break
        first = grown.start if grown.start < ship.start else core.start
        core = range(first, grown.stop if grown.stop > ship.stop else core.stop)
    return fit


def fit_to(spectra: Spectra, ship: range, sea: Floats) -> Fit:
    """Regress every cell on the ship's, trusting each Doppler as far as the `sea` there allows."""
    echo = spectra.values[:, ship.start : ship.stop]
    gain, covariance = _estimator(echo, sea)
    weights = gain @ spectra.values
    left = power(spectra.values - echo @ weights)
    return Fit(ship, weights, covariance, left.mean(0), _sea_spectrum(left, ship, len(sea)))


def weights_of_swath(frames: list[Samples], ship: range, spectra: Spectra, fit: Fit) -> Samples:
    """Every cell's weights on the `ship`, from the `frames` that gave the `spectra`.

    A burst of sea at the ship's Doppler would pull its cell's weights, and leave a false line there
    for as long as it stayed in the history. So each frame of each cell counts for less if its
    residual is far above that cell's usual one.
    """
    gain, _ = _estimator(spectra.values[:, fit.cells.start : fit.cells.stop], fit.sea)
    gain = np.asarray(np.fft.fft(gain)[:, : len(spectra.taper)] * spectra.taper, np.complex64)
    gains = np.split(gain, np.cumsum([len(frame) for frame in frames[:-1]]), axis=1)
    # Each frame's share of the weights, (frames, ship's cells, cells).
    shares = np.array([each @ finite(frame) for each, frame in zip(gains, frames, strict=True)])
    leverage = np.ascontiguousarray(shares[:, :, ship.start : ship.stop])
    weights = plain = shares.sum(0)
    variances, axes = np.linalg.eigh(fit.covariance)
    whitener = (axes / np.sqrt(np.abs(variances))).conj().T.astype(np.complex64)
    expected = np.abs(np.trace(leverage, axis1=1, axis2=2))[:, None] + np.float32(TINY)
    for _ in range(ROBUST_ROUNDS if len(frames) >= ROBUST_FRAMES else 0):
        pulls = shares - leverage @ weights
        surprise = power(whitener @ pulls).sum(1) / expected
        usual = np.partition(surprise, len(frames) // 2, axis=0)[len(frames) // 2]
        distrust = 1 - np.minimum(SURPRISE * usual / (surprise + np.float32(TINY)), 1)
        weights = plain - (distrust[:, None] * pulls).sum(0)
    return np.asarray(finite(weights), np.complex64)


def tried(spectra: Spectra, fit: Fit) -> Trial:
    """A fit's prediction of the cells beside the ship, on later `spectra` of the same cells.

    Sidelobes lie on both sides of a ship, and a hull on one side of its bridge, so the worse side
    counts.
    """
    ship, seen = fit.cells, spectra.values
    predicted = seen[:, ship.start : ship.stop] @ fit.weights
    seen_power = power(seen)
    removed = seen_power - power(seen - predicted)
    trust = _each_bin(1 / fit.sea.astype(float), len(seen))
    trusted = (trust * removed).sum(0)
    agreement = trusted / ((trust * power(predicted)).sum(0) + TINY)
    agreement = np.fmax(np.minimum(agreement, 1), -1)  # NaN becomes -1
    share = level_beside(removed.sum(0) / (seen_power.sum(0) + TINY), ship)
    trusted_share = trusted / ((trust * seen_power).sum(0) + TINY)
    spectrum = seen_power[:, ship.start : ship.stop].sum(1)
    sea_bins = trust[:, 0] < trust.max() / CALM_SEA_LEVEL
    return Trial(
        float(min((side.mean() for side in _sides(agreement, ship)), default=-1)),
        plain=share > PLAIN_SHARE or level_beside(trusted_share, ship) > PLAIN_TRUSTED_SHARE,
        in_sea=bool(spectrum[sea_bins].sum() > spectrum.sum() / 2),
    )


def level_beside(cell_power: Floats, ship: range) -> float:
    cells = _beside(ship, len(cell_power))
    return float(median(cell_power[cells])) if cells else np.inf


def widened(ship: range, margin: int, cells: int) -> range:
    return range(max(ship.start - margin, 0), min(ship.stop + margin, cells))


def hull(cell_power: Floats, peak: int, gap: int) -> range:
    """The cells around `peak` that are too strong to be its sidelobes."""
    over_sidelobes = HULL_LEVEL * quantile(cell_power, 1 / 3)
    level = min(max(over_sidelobes, cell_power[peak] / HULL_LEVEL), cell_power[peak] / 2)
    ship = _grown(range(peak, peak + 1), cell_power > level, gap)
    return _with_neighbours(ship, cell_power > HULL_LEVEL * level_beside(cell_power, ship), gap)


def above_sidelobes(cell_power: Floats, ship: range) -> range:
    """From the first to the last of the ship's cells that plainly hold an echo of their own."""
    own = cell_power[ship]
    level = np.clip(HULL_LEVEL * level_beside(cell_power, ship), own.max() / DEPTH, own.max() / 4)
    strong = np.flatnonzero(own >= level)
    return ship[strong[0] : strong[-1] + 1]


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
    beside = bin_power[:, _beside(ship, bin_power.shape[1])]
    spectrum = beside.reshape(frame, -1).mean(1)
    return np.maximum(spectrum, quantile(spectrum, 0.25) + np.float32(TINY))


def _each_bin(spectrum: Floats, bins: int) -> Floats:
    return np.repeat(spectrum, bins // len(spectrum))[:, None]


def _beside(ship: range, cells: int) -> list[int]:
    return [cell for cell in widened(ship, BESIDE_CELLS, cells) if cell not in ship]


def _sides(values: Floats, ship: range) -> list[Floats]:
    """The values beside the ship, on each side that has enough cells."""
    sides = values[: ship.start][-BESIDE_CELLS:], values[ship.stop :][:BESIDE_CELLS]
    return [side for side in sides if len(side) >= FEWEST_BESIDE]


def _with_neighbours(ship: range, strong: NDArray[np.bool_], gap: int) -> range:
    """Only as far as one gap, or a dip in the sidelobes would let it swallow them all."""
    near = np.zeros_like(strong)
    reach = widened(ship, gap + 1, len(strong))
    near[reach.start : reach.stop] = True
    return _grown(ship, strong & near, gap)


def _grown(ship: range, strong: NDArray[np.bool_], gap: int) -> range:
    first, stop = ship.start, ship.stop
    while stop - first < MAX_SHIP_CELLS:
        if any(farther := strong[stop : stop + gap + 1].tolist()):
            stop += farther.index(True) + 1
        elif any(nearer := strong[max(first - gap - 1, 0) : first][::-1].tolist()):
            first -= nearer.index(True) + 1
        else:
            break
    return range(first, stop)
