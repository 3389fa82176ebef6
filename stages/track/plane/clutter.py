"""How thickly the sea gives sightings like a given one: a clutter map, learnt as the beam scans."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import kernel
from .kalman import folded

# Sightings are forgotten over this time. They are kept by zones of range, so many in each.
MEMORY_S, ZONE_M, KEPT = 180.0, 1000.0, 2048
# A shower or a squall comes on faster than that, so they are also counted over this time.
LATELY_S = 20.0
# Sightings are alike if their Dopplers are within this.
ALIKE_MPS = 0.75
# The water near a sighting is within this range and bearing. The zone's own rate counts for this
# many sightings there.
NEAR_M, NEAR_DEG, ZONE_WEIGHT = 200.0, 4, 2.0
# A target's strength is not known beforehand. Judging it by the sightings that are at least as
# strong flatters it, by about this factor.
STRENGTHS = 2.0

_ROW = np.dtype(
    [
        (name, np.float64)
        for name in ("number", "watched_s", "range_m", "bearing_deg", "doppler_mps", "strength")
    ]
)


class Mark(NamedTuple):
    """A sighting on the map. `watched_s` is the map's clock when it was made."""

    number: int
    watched_s: float
    range_m: float
    bearing_deg: float
    doppler_mps: float
    strength: float


@kernel
def _count(
    rows: NDArray, mark: Mark, own: NDArray[np.int64], blind_mps: float, watched_s: float
) -> tuple[float, float, float]:
    """The weight of the marks like `mark`, but for those numbered `own`: all, lately, and near."""
    alike = lately = near = 0.0
    for row in rows:
        if row.strength < mark.strength:
            continue
        if abs(folded(row.doppler_mps - mark.doppler_mps, blind_mps)) > ALIKE_MPS:
            continue
        if (own == row.number).any():
            continue
        weight = math.exp((row.watched_s - watched_s) / MEMORY_S)
        alike += weight
        lately += math.exp((row.watched_s - watched_s) / LATELY_S)
        is_near = abs(folded(row.bearing_deg - mark.bearing_deg, 360.0)) <= NEAR_DEG + 0.5
        if is_near and abs(row.range_m - mark.range_m) <= NEAR_M:
            near += weight
    return alike, lately, near


class _Zone:
    """A ring of the latest marks."""

    def __init__(self) -> None:
        self.rows: NDArray[Any] = np.zeros(KEPT, _ROW)
        self.count = 0

    @property
    def filled(self) -> NDArray[Any]:
        return self.rows[: self.count]


class ClutterMap:
    """`watched_s` is its clock, which runs only while the beam gives windows."""

    def __init__(self, first_m: float, swath_m: float, blind_mps: float) -> None:
        self._first_m = first_m
        self._swath_m = swath_m
        self._zone_m = swath_m / max(round(swath_m / ZONE_M), 1)
        self._blind_mps = blind_mps
        self._zones: defaultdict[int, _Zone] = defaultdict(_Zone)
        self.watched_s = 0.0
        self._marks = 0.0
        # For each degree of bearing: the time spent there, as it stood at the time beside it.
        self._spent_s = [0.0] * 360
        self._spent_at_s = [0.0] * 360

    def watch(self, bearing_deg: float, seconds: float) -> None:
        self.watched_s += seconds
        self._marks *= math.exp(-seconds / MEMORY_S)
        degree = round(bearing_deg) % 360
        self._spent_s[degree] = self._spent_on(degree) + seconds
        self._spent_at_s[degree] = self.watched_s

    def add(self, mark: Mark) -> None:
        zone = self._zone_of(mark)
        zone.rows[zone.count % KEPT] = mark
        zone.count += 1
        self._marks += 1

    def strike(self, mark: Mark) -> None:
        """Take a sighting off the map, since it was a target's."""
        rows = self._zone_of(mark).filled
        rows["strength"][rows["number"] == mark.number] = -np.inf

    @property
    def rate(self) -> float:
        """Sightings of every kind, each second."""
        return (self._marks + 1) / self._remembered_s(self.watched_s)

    def density(self, mark: Mark, own: NDArray[np.int64]) -> float:
        """Of clutter like `mark`, for each second of watching, metre of range and metre a second.

        It is the greatest of the rates in its zone, there of late, and near it.
        """
        zone = self._zone_of(mark)
        alike, lately, near = _count(zone.filled, mark, own, self._blind_mps, self.watched_s)
        oldest_s = zone.rows["watched_s"][zone.count % KEPT]
        in_zone = (alike + 1) / (self._remembered_s(self.watched_s - oldest_s) * self._zone_m)
        of_late = max(lately - 1, 0) / (LATELY_S * self._zone_m)
        nearby = 0.0
        if near:
            degree = round(mark.bearing_deg)
            spent_s = sum(map(self._spent_on, range(degree - NEAR_DEG, degree + NEAR_DEG + 1)))
            exposure = spent_s * min(2 * NEAR_M, self._zone_m)
            nearby = (near + ZONE_WEIGHT) / (exposure + ZONE_WEIGHT / in_zone)
        return STRENGTHS * max(in_zone, of_late, nearby) / (2 * ALIKE_MPS)

    def share(self, density: float) -> float:
        """That `density` as a share of all sightings, for each metre a second."""
        return density * self._swath_m / self.rate

    def _zone_of(self, mark: Mark) -> _Zone:
        within_m = min(max(mark.range_m - self._first_m, 0), self._swath_m - 1e-3)
        return self._zones[int(within_m / self._zone_m)]

    def _spent_on(self, degree: int) -> float:
        age_s = self.watched_s - self._spent_at_s[degree % 360]
        return self._spent_s[degree % 360] * math.exp(-age_s / MEMORY_S)

    @staticmethod
    def _remembered_s(seconds: float) -> float:
        return max(-MEMORY_S * math.expm1(-seconds / MEMORY_S), 0.1)
