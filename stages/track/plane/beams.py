"""A bearing finer than the beam, from an echo's power on neighbouring bearings."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...records.stream import turn_deg
from ..echoes import NEPERS_PER_DB

# Out and back, a beam loses this many decibels at one beamwidth from its axis, and the square of
# that share nearer in.
LOSS_DB = 24.0
# A window that is swept through a beam flattens that curve to this share.
FLATTENED = 0.75
# An echo's log power varies by this much between readings, for no reason but its own fading.
FADING = 0.7
# Bearings within this many beamwidths are one: an antenna does not come back to the very same spot.
JITTER = 0.3
# In beamwidths: a detected target lies this far from the axis, RMS, and at most this far,
OFF_AXIS, MOST_OFF_AXIS = 0.33, 0.6
# no bearing is better than this, and an echo that is spread wider than this is no point.
FINEST, WIDEST_POINT = 0.11, 0.55
# The middle of a wide echo moves by this share of its spread, as its parts fade.
WANDER = 0.4
# Readings that are weaker than the strongest by more than this are on the beam's sidelobes.
MAIN_LOBE_DB = 25.0
# Those within this of it show how wide a body is.
PLATEAU_DB = 9.0
# A reading further than this from a point, in beamwidths, is mostly of the sea.
SLOPE = 1.05
# The first sidelobe is this far down, out and back, at this many beamwidths. The others fall by
# 20 dB a decade, which is half of what a uniform aperture gives, down to this.
FIRST_SIDELOBE_DB, FIRST_SIDELOBE, FAR_SIDELOBES_DB = 26.0, 1.6, 45.0
# An echo may be this much stronger than the pattern says, or the ship's own this much weaker.
MARGIN_DB = 8.0
# An echo that is less than this under another is never taken for its skirt.
LEAST_SKIRT_DB = 10.0


class Reading(NamedTuple):
    """An echo's mean log power over `windows` windows, with the beam on one bearing."""

    bearing_deg: float
    log_power: float
    windows: int = 1

    def is_on(self, bearing_deg: float, beam_deg: float) -> bool:
        return abs(turn_deg(self.bearing_deg - bearing_deg)) <= JITTER * beam_deg

    def joined(self, other: "Reading") -> "Reading":
        windows = self.windows + other.windows
        share = other.windows / windows
        turned_deg = turn_deg(other.bearing_deg - self.bearing_deg)
        log_power = self.log_power + share * (other.log_power - self.log_power)
        return Reading(self.bearing_deg + share * turned_deg, log_power, windows)


class _Sample(NamedTuple):
    """A reading's angle from the strongest, in beamwidths, and how far its log power is `under`."""

    beams: float
    under: float

    @property
    def weight(self) -> float:
        return math.exp(-self.under / 2)


def strongest(readings: Iterable[Reading]) -> Reading:
    return max(readings, key=lambda reading: reading.log_power)


def bearing_of(readings: list[Reading], beam_deg: float) -> tuple[float, float]:
    """The bearing and its standard deviation. That of a body wider than the beam is its middle."""
    peak = strongest(readings)
    samples = [
        _Sample(turn_deg(each.bearing_deg - peak.bearing_deg) / beam_deg, under)
        for each in readings
        if (under := peak.log_power - each.log_power) < MAIN_LOBE_DB * NEPERS_PER_DB
    ]
    plateau = [each for each in samples if each.under < PLATEAU_DB * NEPERS_PER_DB]
    beams, spread = _centroid(plateau)
    if spread > WIDEST_POINT:
        variance = (WANDER * spread) ** 2
    else:
        beams, variance = _axis([each for each in samples if abs(each.beams - beams) < SLOPE])
    bearing_deg = (peak.bearing_deg + beams * beam_deg) % 360
    return bearing_deg, math.sqrt(variance + FINEST**2) * beam_deg


def _centroid(samples: list[_Sample]) -> tuple[float, float]:
    """Their weighted mean angle, and their RMS spread about it."""
    weight = sum(each.weight for each in samples)
    mean = sum(each.weight * each.beams for each in samples) / weight
    return mean, math.sqrt(sum(each.weight * (each.beams - mean) ** 2 for each in samples) / weight)


def _axis(samples: list[_Sample]) -> tuple[float, float]:
    """A point's angle and its variance, by a weighted least-squares fit of the beam's shape.

    With x a sample's angle from their centroid, and b the point's, log power + k x^2 = a + 2 k b x.
    The prior on b is all that a single bearing has.
    """
    centroid, _ = _centroid(samples)
    curvature = FLATTENED * LOSS_DB * NEPERS_PER_DB
    squares = products = 0.0
    for each in samples:
        x = each.beams - centroid
        squares += each.weight * x * x
        products += each.weight * x * (curvature * x * x - each.under)
    slope = 2 * curvature / FADING
    variance = 1 / (slope**2 * squares + OFF_AXIS**-2)
    offset = variance * slope * products / FADING
    return centroid + min(max(offset, -MOST_OFF_AXIS), MOST_OFF_AXIS), variance


def outshines(strong: list[Reading], weak: Reading, beam_deg: float) -> bool:
    """Whether `weak` can be only the skirt or a sidelobe of the echo that read `strong`."""
    return any(
        _least_loss_db(abs(turn_deg(each.bearing_deg - weak.bearing_deg)) / beam_deg)
        <= (each.log_power - weak.log_power) / NEPERS_PER_DB
        for each in strong
    )


def _least_loss_db(beams: float) -> float:
    """Infinite too near the axis for a skirt to be told from a fade."""
    sidelobe_db = FIRST_SIDELOBE_DB + 20 * math.log10(max(beams / FIRST_SIDELOBE, 1))
    loss_db = min(LOSS_DB * beams**2, sidelobe_db, FAR_SIDELOBES_DB) - MARGIN_DB
    return loss_db if loss_db >= LEAST_SKIRT_DB else math.inf
