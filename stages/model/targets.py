"""Simulated target echoes, one window long, to add to clutter for training."""

import numpy as np
from numpy.typing import NDArray

from ..records.stream import Samples

Floats = NDArray[np.float64]

SCR_DB = (-20.0, 10.0)
# A few are ships, far above the clutter, so that the trees know those too.
STRONG_SHARE, STRONG_SCR_DB = 0.08, (10.0, 45.0)
UNDER_WAY_SHARE = 0.4
# A floater drifts with wind and current at some tenths of a metre a second.
DRIFT_HZ = 10.0
# Peak Doppler from riding waves in each span of periods, in seconds: swell, wind sea and chop.
# The faint line in IPIX's recording 17 sways by about this much.
WAVES = ((35.0, (4.0, 11.0)), (25.0, (1.2, 4.0)), (3.0, (0.4, 1.2)))
# A hull under way is moved less, down to this share.
LEAST_RESPONSE = 0.1
FADING_NEPERS, FADING_PERIODS_S = 0.6, (0.6, 4.0)
# A hull shows a second scatterer, a little off in Doppler.
HULL_SHARE, HULL_SPREAD_HZ = 0.2, 8.0
MAX_ACCELERATION_HZ_PER_S = 60.0


def _log_uniform(rng: np.random.Generator, limits: tuple[float, float], count: int) -> Floats:
    return np.exp(rng.uniform(*np.log(limits), size=count))


def _tones(time_s: Floats, periods_s: Floats, rng: np.random.Generator) -> NDArray[np.float32]:
    turns = np.outer(time_s, 1 / periods_s) + rng.random(len(periods_s))
    return np.sin((2 * np.pi * turns).astype(np.float32))


def _phasors(turns: Floats) -> Samples:
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.stack([np.cos(angle), np.sin(angle)], -1).view(np.complex64)[..., 0]


def _riding(time_s: Floats, count: int, prf_hz: float, rng: np.random.Generator) -> Samples:
    under_way = rng.random(count) < UNDER_WAY_SHARE
    mean_hz = np.where(
        under_way, prf_hz * (rng.random(count) - 0.5), rng.normal(0, DRIFT_HZ, count)
    )
    turns = np.outer(time_s, mean_hz)
    response = np.where(under_way, _log_uniform(rng, (LEAST_RESPONSE, 1), count), 1)
    response *= rng.random(count) ** 0.25  # calm days
    for most_hz, periods_s in WAVES:
        period_s, peak_hz = _log_uniform(rng, periods_s, count), most_hz * rng.random(count)
        turns += _tones(time_s, period_s, rng) * (response * peak_hz * period_s / (2 * np.pi))
    fading = _tones(time_s, _log_uniform(rng, FADING_PERIODS_S, count), rng)
    echo = _phasors(turns) * np.exp(fading * rng.normal(0, FADING_NEPERS, count).astype("f4"))
    hulls = np.flatnonzero(rng.random(count) < HULL_SHARE)
    beat = _phasors(np.outer(time_s, rng.normal(0, HULL_SPREAD_HZ, len(hulls))))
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
    kind: str, amplitude: Floats, window: int, prf_hz: float, rng: np.random.Generator
) -> Samples:
    """(window, len(amplitude)): targets that ride the waves, or that accelerate steadily."""
    time_s = np.linspace(-0.5, 0.5, window, endpoint=False) * (window / prf_hz)
    echo = (_riding if kind == "riding" else _accelerating)(time_s, len(amplitude), prf_hz, rng)
    scale = amplitude / np.sqrt(np.mean(echo.real**2 + echo.imag**2, 0))
    return echo * (scale * _phasors(rng.random(len(amplitude)))).astype(np.complex64)
