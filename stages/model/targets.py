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
KINDS = (0.45, 0.45, 0.08, 0.02)
# The same for faint echoes, which stand a chance only where they are clear of the sea's Doppler.
FAINT_KINDS = (0.0, 0.45, 0.47, 0.08)
# A floater drifts with wind and current.
DRIFT_MPS, SLOW_MPS, BOAT_MPS = 0.16, 3.0, 20.0
# Peak speed from riding waves in each span of periods, in seconds: swell, wind sea and chop.
# The faint line in IPIX's recording 17 sways by about this much.
WAVES = ((0.56, (4.0, 11.0)), (0.4, (1.2, 4.0)), (0.05, (0.4, 1.2)))
# A hull under way is moved less, down to this share.
LEAST_RESPONSE = 0.1
# A floater lies low, so waves change its echo sooner than a hull's.
FADING_NEPERS, FADING_PERIODS_S, HULL_FADING_PERIODS_S = 0.6, (0.6, 4.0), (1.0, 8.0)
# A crest hides this share of floaters for a part of the window, by this much and this quickly.
SHADOWED_SHARE, SHADOW_DB, SHADOW_EDGE_S = 0.2, (6.0, 25.0), (0.02, 0.12)
# This share is jerked by steep chop or by a mooring, at up to this peak speed and these periods.
JERKED_SHARE, JERKS = 0.3, (0.16, (0.3, 1.0))
# This share rolls, so that up to this much of its power is in glints, which spread by this much.
ROLLING_SHARE, GLINT_SHARE, GLINT_SPREAD_MPS, GLINTS = 0.3, 0.7, (0.03, 0.15), 4
# A hull shows a second scatterer, a little off in Doppler.
HULL_SHARE, HULL_SPREAD_MPS = 0.2, 0.13
# A ship has up to this many scatterers in a cell, whose speeds spread by up to this much.
SHIP_SCATTERERS, SHIP_SWAY_MPS = 5, 0.15
# The paper's own targets, at any carrier.
MAX_ACCELERATION_HZ_PER_S = 60.0


def _log_uniform(rng: np.random.Generator, limits: tuple[float, float], count: int) -> Floats:
    return np.exp(rng.uniform(*np.log(limits), size=count))


def _tones(time_s: Floats, periods_s: Floats, rng: np.random.Generator) -> NDArray[np.float32]:
    angle = np.outer(time_s.astype(np.float32), (2 * np.pi / periods_s).astype(np.float32))
    return np.sin(angle + 2 * np.pi * rng.random(len(periods_s), np.float32))


def _phasors(turns: NDArray[np.floating]) -> Samples:
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    phasors = np.empty(angle.shape, np.complex64)
    phasors.real, phasors.imag = np.cos(angle), np.sin(angle)
    return phasors


def _ride(
    time_s: Floats, most_hz: Floats, periods_s: tuple[float, float], rng: np.random.Generator
) -> NDArray[np.float32]:
    """The phase in turns, (pulses, targets), from a wave whose peak Doppler is up to `most_hz`."""
    period_s = _log_uniform(rng, periods_s, len(most_hz))
    peak_hz = most_hz * rng.random(len(most_hz))
    return _tones(time_s, period_s, rng) * (peak_hz * period_s / (2 * np.pi)).astype(np.float32)


def _shadows(time_s: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The amplitude of targets that go behind a crest, or come out, within the window."""
    edge_s = _log_uniform(rng, SHADOW_EDGE_S, count) * rng.choice([-1, 1], count)
    hidden = (1 + np.tanh((time_s[:, None] - rng.choice(time_s, count)) / edge_s)) / 2
    return 10 ** (-hidden * rng.uniform(*SHADOW_DB, count) / 20)


def _glints(time_s: Floats, count: int, to_hz: float, rng: np.random.Generator) -> Samples:
    """What rolling multiplies an echo by: a steady part, and glints that widen the line."""
    spread_hz = _log_uniform(rng, GLINT_SPREAD_MPS, count) * to_hz
    share = GLINT_SHARE * rng.random(count)
    glints = sum(
        _phasors(np.outer(time_s, rng.normal(0, spread_hz)) + rng.random(count))
        for _ in range(GLINTS)
    )
    return np.sqrt(1 - share) + np.sqrt(share / GLINTS) * glints


def _tossed(time_s: Floats, count: int, to_hz: float, rng: np.random.Generator) -> Samples:
    """What the echoes of floaters are multiplied by, over and above riding the waves."""
    factor = np.ones((len(time_s), count), np.complex64)
    shadowed, jerked, rolling = (
        np.flatnonzero(rng.random(count) < share)
        for share in (SHADOWED_SHARE, JERKED_SHARE, ROLLING_SHARE)
    )
    most_mps, periods_s = JERKS
    most_hz = np.full(len(jerked), most_mps * to_hz)
    factor[:, shadowed] *= _shadows(time_s, len(shadowed), rng)
    factor[:, jerked] *= _phasors(_ride(time_s, most_hz, periods_s, rng))
    factor[:, rolling] *= _glints(time_s, len(rolling), to_hz, rng)
    return factor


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
        turns += _ride(time_s, response * most_mps * to_hz, periods_s, rng)
    fading_s = np.where(
        kind > 0,
        _log_uniform(rng, HULL_FADING_PERIODS_S, count),
        _log_uniform(rng, FADING_PERIODS_S, count),
    )
    fading = _tones(time_s, fading_s, rng) * rng.normal(0, FADING_NEPERS, count).astype("f4")
    echo = _phasors(turns) * np.exp(fading)
    floaters = np.flatnonzero(kind == 0)
    echo[:, floaters] *= _tossed(time_s, len(floaters), to_hz, rng)
    hulls = np.flatnonzero((kind > 0) & (rng.random(count) < HULL_SHARE))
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
