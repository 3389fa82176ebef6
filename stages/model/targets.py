"""Simulated target echoes, one window long, to add to clutter for training."""

import numpy as np
from numpy.typing import NDArray

from ..features.bands import ASSUMED_GHZ, hz_per_mps
from ..records.stream import Samples

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

SCR_DB = (-20.0, 10.0)
# A few are ships, far above the clutter, so that the trees know those too.
STRONG_SHARE, STRONG_SCR_DB = 0.08, (10.0, 45.0)
# Shares of floaters; of slow craft, among the sea's own speeds; of boats; and of anything at all.
KINDS = (0.58, 0.3, 0.1, 0.02)
# The same for faint echoes, which stand a chance only where they are clear of the sea's Doppler.
FAINT_KINDS = (0.0, 0.45, 0.47, 0.08)
# A floater drifts with wind and current.
DRIFT_MPS, SLOW_MPS, BOAT_MPS = 0.16, 3.0, 20.0
# Peak speed from riding waves in each span of periods, in seconds: swell, wind sea and chop.
# The faint line in IPIX's recording 17 sways by about this much.
WAVES = ((0.56, (4.0, 11.0)), (0.4, (1.2, 4.0)), (0.05, (0.4, 1.2)))
# A hull under way is moved less, down to this share.
LEAST_RESPONSE = 0.1
FADING_NEPERS, FADING_PERIODS_S = 0.6, (0.6, 4.0)
# A hull shows a second scatterer, a little off in Doppler.
HULL_SHARE, HULL_SPREAD_MPS = 0.2, 0.13
# A ship has up to this many scatterers in a cell, whose speeds spread by up to this much.
SHIP_SCATTERERS, SHIP_SWAY_MPS = 5, 0.15
# The paper's own targets, at any carrier.
MAX_ACCELERATION_HZ_PER_S = 60.0


def _log_uniform(rng: np.random.Generator, limits: tuple[float, float], count: int) -> Floats:
    return np.exp(rng.uniform(*np.log(limits), size=count))


def _tones(time_s: Floats, periods_s: Floats, rng: np.random.Generator) -> NDArray[np.float32]:
    turns = np.outer(time_s, 1 / periods_s) + rng.random(len(periods_s))
    return np.sin((2 * np.pi * turns).astype(np.float32))


def _phasors(turns: Floats) -> Samples:
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.stack([np.cos(angle), np.sin(angle)], -1).view(np.complex64)[..., 0]


def _riding(
    time_s: Floats, faint: Mask, prf_hz: float, to_hz: float, rng: np.random.Generator
) -> Samples:
    count = len(faint)
    usual, clear = (rng.choice(len(KINDS), count, p=shares) for shares in (KINDS, FAINT_KINDS))
    kind = np.where(faint, clear, usual)
    fastest_mps = np.array([0, SLOW_MPS, BOAT_MPS, prf_hz / to_hz / 2])[kind]
    mean_mps = fastest_mps * rng.uniform(-1, 1, count) + rng.normal(0, DRIFT_MPS, count)
    turns = np.outer(time_s, mean_mps * to_hz)
    response = np.where(kind > 0, _log_uniform(rng, (LEAST_RESPONSE, 1), count), 1)
    response *= rng.random(count) ** 0.25  # calm days
    for most_mps, periods_s in WAVES:
        period_s, peak_hz = (
            _log_uniform(rng, periods_s, count),
            most_mps * to_hz * rng.random(count),
        )
        turns += _tones(time_s, period_s, rng) * (response * peak_hz * period_s / (2 * np.pi))
    fading = _tones(time_s, _log_uniform(rng, FADING_PERIODS_S, count), rng)
    echo = _phasors(turns) * np.exp(fading * rng.normal(0, FADING_NEPERS, count).astype("f4"))
    hulls = np.flatnonzero(rng.random(count) < HULL_SHARE)
    beat = _phasors(np.outer(time_s, rng.normal(0, HULL_SPREAD_MPS * to_hz, len(hulls))))
    echo[:, hulls] *= 1 + beat * (rng.random(len(hulls)) * _phasors(rng.random(len(hulls))))
    return echo


def _accelerating(time_s: Floats, count: int, prf_hz: float, rng: np.random.Generator) -> Samples:
    rate = rng.uniform(-MAX_ACCELERATION_HZ_PER_S, MAX_ACCELERATION_HZ_PER_S, count)
    doppler_hz = prf_hz * (rng.random(count) - 0.5)
    return _phasors(np.outer(time_s, doppler_hz) + np.outer(time_s**2 / 2, rate))


def draw_scr_db(count: int, rng: np.random.Generator) -> Floats:
    strong = rng.random(count) < STRONG_SHARE
    return np.where(strong, rng.uniform(*STRONG_SCR_DB, count), rng.uniform(*SCR_DB, count))


def echoes(
    kind: str,
    amplitude: Floats,
    window: int,
    prf_hz: float,
    rng: np.random.Generator,
    rf_ghz: float = ASSUMED_GHZ,
    faint: Mask | None = None,
) -> Samples:
    """(window, len(amplitude)): targets that ride the waves, or that accelerate steadily.

    Those that are `faint` are all under way.
    """
    time_s = np.linspace(-0.5, 0.5, window, endpoint=False) * (window / prf_hz)
    if kind == "riding":
        faint = np.zeros(len(amplitude), bool) if faint is None else faint
        echo = _riding(time_s, faint, prf_hz, hz_per_mps(rf_ghz), rng)
    else:
        echo = _accelerating(time_s, len(amplitude), prf_hz, rng)
    scale = amplitude / np.sqrt(np.mean(echo.real**2 + echo.imag**2, 0))
    return echo * (scale * _phasors(rng.random(len(amplitude)))).astype(np.complex64)


def hull_echoes(
    cells: int, window: int, prf_hz: float, rf_ghz: float, rng: np.random.Generator
) -> Samples:
    """(window, cells), each of unit power: a ship's scatterers, which share its speed but sway."""
    time_s = np.linspace(-0.5, 0.5, window, endpoint=False) * (window / prf_hz)
    sway_hz = SHIP_SWAY_MPS * rng.random() * hz_per_mps(rf_ghz)
    body = np.zeros((window, cells), np.complex64)
    for _ in range(rng.integers(1, SHIP_SCATTERERS + 1)):
        turns = np.outer(time_s, rng.normal(0, sway_hz, cells)) + rng.random(cells)
        body += _phasors(turns) * rng.rayleigh(1, cells).astype(np.float32)
    body *= echoes("riding", np.ones(1), window, prf_hz, rng, rf_ghz)
    return body / np.sqrt(np.mean(np.abs(body) ** 2, 0))
