"""Regressing every cell on a ship's cells, pulse by pulse, from one review to the next."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....records.stream import Samples
from ..frames import Floats, finite

# The sea is predicted from this many earlier pulses.
ORDER = 4
# They are spaced so that the sea fills this share of the band that they sample, but all lie
# within a quarter of a frame.
SEA_SHARE = 0.15
# A bin holds sea if it is this far over the noise.
SEA_LEVEL = 4.0


class Predictor(NamedTuple):
    """The sea is `taps` times the pulses `lag`, 2 `lag`, ... earlier, but for an `error` power."""

    taps: Samples
    lag: int
    error: float

    @classmethod
    def of_spectrum(cls, sea: Floats, pulses: int) -> "Predictor":
        """By the Yule-Walker equations. It may look back over at most `pulses`."""
        bins = len(sea)
        if pulses < bins // 4:
            return cls.of_white(float(sea.mean()))
        sea_bins = max(np.count_nonzero(sea > SEA_LEVEL * sea.min()), 1)
        lag = int(np.clip(SEA_SHARE * bins / sea_bins, 1, bins // (4 * ORDER)))
        cycles = np.outer(lag * np.arange(-ORDER, ORDER + 1), (np.arange(bins) + 0.5) / bins)
        correlation = np.exp(2j * np.pi * cycles) @ sea / bins
        steps = np.arange(1, ORDER + 1)
        wanted = correlation[ORDER + steps]
        taps = np.linalg.solve(correlation[ORDER + steps[:, None] - steps], wanted)
        error = float((correlation[ORDER] - np.vdot(wanted, taps)).real)
        return cls(taps.astype(np.complex64), lag, error)

    @classmethod
    def of_white(cls, sea_power: float) -> "Predictor":
        return cls(np.empty(0, np.complex64), 1, sea_power)


class Regression:
    """Starts from `weights` (ship's cells, cells), which have the `covariance`.

    A ship keeps turning new parts to the radar, so the weights go on learning. They learn from
    what the `predictor` cannot foretell, since the sea itself would swamp them. `before` is the
    pulses that came just before, and `spared` marks cells to leave alone besides the ship's.
    """

    def __init__(
        self,
        ship: range,
        weights: Samples,
        covariance: NDArray[np.complex128],
        predictor: Predictor,
        before: Samples,
        spared: NDArray[np.bool_],
    ) -> None:
        self.ship = ship
        self._weights = np.array([weights.real, weights.imag], np.float32)
        self._covariance = np.divide(covariance, predictor.error)
        self._predictor = predictor
        self._cleaned = ~spared
        self._cleaned[ship.start : ship.stop] = False
        # The latest pulses, as they came and as they left.
        self._came = finite(before[len(before) - len(predictor.taps) * predictor.lag :])
        self._left = self._came - self._came[:, ship.start : ship.stop] @ weights

    def subtract(self, samples: Samples, held: NDArray[np.bool_]) -> Samples:
        """From all but the `held` cells."""
        from ..kernels import cancel

        came = np.concatenate([self._came, finite(samples)], dtype=np.complex64)
        left = np.empty_like(came)
        memory = len(self._came)
        left[:memory] = self._left
        cancel(came, left, self.ship.start, self._weights, self._covariance, *self._predictor)
        self._came, self._left = came[len(samples) :], left[len(samples) :]
        # A zero or a NaN is a sign of a fault, and stays to be reported.
        cleaned = self._cleaned & ~held & (came[memory:] != 0)
        return np.where(cleaned, left[memory:], samples)
