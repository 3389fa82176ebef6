"""The sea and the targets as several polarisations see them."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..records.stream import Pol, Samples
from .bursts import Bursts
from .clutter import Clutter
from .receiver import amplitude_of
from .scenario import ELEMENT, Scenario, Sea, Target
from .surface import Field, Scatterers
from .wobble import Wobble

Complexes = NDArray[np.complex128]

# A drawn target's VV over its HH has this standard deviation, and its HV lies within this span.
LIKE_SPREAD_DB, CROSS_DB = 4.0, (-20.0, 0.0)
# As a target rolls, each element strays by this RMS share, over periods such as these.
ROLL_SHARE, ROLL_PERIODS_S = 0.3, (1.5, 8.0)
# That is worked out once in this many pulses.
ROLL_STRIDE = 16
# From one burst to the next, each element's power varies by this much, and its phase by this.
BURST_SPREAD_DB, BURST_SPREAD_RADIANS = 3.0, 0.6


def _phasors(radians: NDArray[np.float64] | float) -> Complexes:
    return np.exp(1j * np.asarray(radians))


class Scattering:
    """One target's scattering matrix, over time."""

    def __init__(self, target: Target, channels: tuple[Pol, ...], rng: np.random.Generator) -> None:
        like_db = rng.normal(0, LIKE_SPREAD_DB) / 2
        drawn_db, drawn_deg = (-like_db, rng.uniform(*CROSS_DB), like_db), rng.uniform(0, 360, 3)
        amplitude = 10 ** (np.array(target.scattering_db or drawn_db) / 20)
        self._mean = amplitude * _phasors(np.radians(target.scattering_deg or drawn_deg))
        self._rolls = [Wobble(ROLL_PERIODS_S, rng, ROLL_STRIDE) for _ in range(2 * len(self._mean))]
        self._elements = [ELEMENT[channel] for channel in channels]

    def add_to(self, channels: Samples, echo: Samples, time_s: NDArray[np.float64]) -> None:
        """Add the target's `echo` (pulses, cells) to `channels` (channels, pulses, cells)."""
        lit = np.flatnonzero(echo.any(0))
        if not len(lit):
            return
        roll = np.column_stack([each(time_s) for each in self._rolls]).view(complex) / 2**0.5
        matrix = self._mean * (1 + ROLL_SHARE * roll) / np.hypot(1, ROLL_SHARE)
        channels[..., lit] += echo[:, lit] * matrix.T[self._elements, :, None]


def _turned(field: Field, gain: Complexes | complex) -> Field:
    """`field` (pulses, 2, cells) times a complex gain, which may be one for each cell."""
    real, imaginary = np.float32(np.real(gain)), np.float32(np.imag(gain))
    i, q = field[:, 0], field[:, 1]
    return np.stack([real * i - imaginary * q, real * q + imaginary * i], 1, dtype=np.float32)


def _with_breaking(sea: Sea, scatterers: Scatterers, gain: float) -> tuple[Sea, Scatterers]:
    """The same sea at the same mean power, with its breaking water `gain` times as prominent."""
    whitecaps = gain * sea.whitecap_share
    spikes = sea.spike_share * 10 ** (sea.spike_db / 10)
    kinds = np.array([1, gain, 1]) * (1 + spikes) / (1 + gain * spikes)
    return (
        replace(sea, whitecap_share=whitecaps / (whitecaps + 1 - sea.whitecap_share)),
        scatterers._replace(power=scatterers.power * kinds.astype(np.float32)[:, None, None]),
    )


class PolarisedClutter:
    """All channels see the same waves and bursts, and each has speckle of its own.

    VV shares some of its speckle with HH, and VH with HV. Like and cross share none, as on any
    surface that looks the same in a mirror.
    """

    def __init__(self, scenario: Scenario, step_pulses: int, rng: np.random.Generator) -> None:
        self._channels: tuple[Pol, ...] = scenario.radar.channels or ()
        self._polarimetry = polarimetry = scenario.polarimetry
        self._rng, bursts = rng.spawn(2)
        self._speckles: dict[Pol, Clutter] = {
            channel: Clutter(scenario, step_pulses, *rng.spawn(2)) for channel in self._channels
        }
        self._bursts = Bursts(scenario.radar, bursts)
        self._power_db = np.array([0, polarimetry.cross_db, polarimetry.vv_db])
        self._breaking_db = np.array([0, polarimetry.cross_breaking_db, polarimetry.vv_breaking_db])
        self._burst_gains = self._drawn_burst_gains(scenario.radar.cells)

    def speckle(self, sea: Sea, scatterers: Scatterers) -> Field:
        """Fills each channel's filters, and returns the last one's speckle."""
        return [each.speckle(sea, scatterers) for each in self._speckles.values()][-1]

    def advance(self, pulse: int, sea: Sea, scatterers: Scatterers) -> list[Field]:
        """As `Clutter.advance`, for each channel."""
        polarimetry, calm = self._polarimetry, replace(sea, bursts_per_s=0.0)
        fields: dict[Pol, Field] = {}
        for channel, speckle in self._speckles.items():
            gain = 10 ** (self._breaking_db[ELEMENT[channel]] / 10)
            fields[channel] = speckle.advance(pulse, *_with_breaking(calm, scatterers, gain))
        like = polarimetry.like_correlation * _phasors(np.radians(polarimetry.like_phase_deg))
        for first, second, shared in (
            ("hh", "vv", like),
            ("hv", "vh", polarimetry.cross_correlation),
        ):
            if first in fields and second in fields:
                fields[second] *= np.float32(max(1 - abs(shared) ** 2, 0) ** 0.5)
                fields[second] += _turned(fields[first], shared)
        for channel, field in fields.items():
            field *= np.float32(amplitude_of(self._power_db[ELEMENT[channel]]))
        self._add_bursts(fields, pulse, sea)
        return list(fields.values())

    def leave(self) -> None:
        self._bursts.leave()

    def _add_bursts(self, fields: dict[Pol, Field], pulse: int, sea: Sea) -> None:
        bursts = np.zeros_like(next(iter(fields.values())))
        self._bursts.add_to(bursts, pulse, sea)
        lit = np.flatnonzero(bursts.any((0, 1)))
        for channel, field in fields.items():
            field[..., lit] += _turned(bursts[..., lit], self._burst_gains[ELEMENT[channel], lit])
        over = lit[~bursts[-1][:, lit].any(0)]
        self._burst_gains[:, over] = self._drawn_burst_gains(len(over))

    def _drawn_burst_gains(self, cells: int) -> Complexes:
        """(elements, cells): a mirror, but for its tilt, with a cross-polar echo at any phase."""
        rng = self._rng
        decibels = rng.normal(self._power_db + self._breaking_db, BURST_SPREAD_DB, (cells, 3))
        radians = rng.normal(0, BURST_SPREAD_RADIANS, (cells, 3))
        decibels[:, 0] = radians[:, 0] = 0
        radians[:, 1] = rng.uniform(0, 2 * np.pi, cells)
        radians[:, 2] += np.radians(self._polarimetry.like_phase_deg)
        return (10 ** (decibels / 20) * _phasors(radians)).T
