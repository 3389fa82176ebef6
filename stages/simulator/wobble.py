"""Slow random changes, such as bobbing, fading and drift."""

import numpy as np
from numpy.typing import NDArray

TONES = 5


class Wobble:
    """A smooth random signal of unit variance: a few tones with periods in a range.

    It is worked out at every `stride`th time that is asked for, and interpolated between.
    """

    def __init__(
        self, periods_s: tuple[float, float], rng: np.random.Generator, stride: int = 1
    ) -> None:
        self._radians_per_s = 2 * np.pi / np.exp(rng.uniform(*np.log(periods_s), size=TONES))
        self._phase = rng.uniform(0, 2 * np.pi, TONES)
        self._stride = stride

    def __call__(self, time_s: NDArray[np.float64]) -> NDArray[np.float64]:
        knots_s = np.append(time_s[: -1 : self._stride], time_s[-1])
        angle = np.outer(knots_s, self._radians_per_s) + self._phase
        return np.interp(time_s, knots_s, np.cos(angle).sum(1) * (2 / TONES) ** 0.5)
