"""What a track's motion tells of it: its aspect, whether it is under way, and whether it floats."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ...records.results import TrackReport
from ...records.stream import Stream
from ..hrrp.aspects import ANY_ASPECT, ASPECTS_DEG, belief_from, belief_near

# Equally likely speeds of a vessel under way, of any class: log-normal about 4.5 m/s.
SPEEDS_MPS: NDArray[np.float64] = 4.5 * np.exp(0.65 * ndtri((np.arange(48) + 0.5) / 48))
# This share of vessels lie at anchor or drift, and this share of buoys seem to move.
AT_REST_SHARE, ADRIFT_SHARE = 0.12, 0.01
# Waves and tide move a measured speed by about this much.
SWAY_MPS = 0.35
# A course means something once the speed is this many standard deviations from zero.
SIGNIFICANT = 2.5
# Land stays within this of zero Doppler, or within the second figure where that is more.
STILL_MPS, STILL_HZ = 0.016, 0.5
# X band, for a stream that does not state its carrier.
DEFAULT_WAVELENGTH_M = 0.032
# An echo is fixed while it has been still in this share of its latest reports.
FIXED_SHARE, REMEMBERED_REPORTS = 0.6, 20


class Motion(NamedTuple):
    """`belief` weighs the aspects. `moored_odds` is how much better a buoy fits than a vessel."""

    belief: NDArray[np.float64]
    moored_odds: float


def _speed_likelihood(
    speed_mps: float, error_mps: float, shares: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """For a vessel that shows each of those `shares` of its speed, and for a buoy."""

    def density(true_mps: NDArray[np.float64]) -> NDArray[np.float64]:
        spread_mps = np.hypot(error_mps, 0.1 * true_mps)
        either_way = np.stack([speed_mps - true_mps, speed_mps + true_mps])
        return np.exp(-((either_way / spread_mps) ** 2) / 2).sum(0) / spread_mps

    at_rest = float(density(np.zeros(1))[0])
    under_way = density(np.outer(shares, SPEEDS_MPS)).mean(1) + 1e-12
    vessel = AT_REST_SHARE * at_rest + (1 - AT_REST_SHARE) * under_way
    return vessel, (1 - ADRIFT_SHARE) * at_rest + ADRIFT_SHARE * float(under_way.mean())


def _is_under_way(report: TrackReport) -> bool:
    error_mps = np.hypot(report.ground_speed_sd_mps or 0, SWAY_MPS)
    return (report.ground_speed_mps or 0) > SIGNIFICANT * error_mps


def motion_of(report: TrackReport) -> Motion:
    """By the course if there is one. A staring beam has only the speed along it.

    That is still evidence: a vessel that closes fast is not beam-on.
    """
    if _is_under_way(report) and report.course_deg is not None and report.bearing_deg is not None:
        error_mps = float(np.hypot(report.ground_speed_sd_mps or 0, SWAY_MPS))
        vessel, buoy = _speed_likelihood(report.ground_speed_mps or 0, error_mps, np.ones(1))
        belief = belief_near(report.course_deg - report.bearing_deg, report.course_sd_deg or 0)
        return Motion(belief, buoy / float(vessel[0]))
    if report.speed_mps is None:
        return Motion(ANY_ASPECT, 1.0)
    vessel, buoy = _speed_likelihood(report.speed_mps, SWAY_MPS, np.cos(np.radians(ASPECTS_DEG)))
    return Motion(belief_from(vessel), buoy / float(vessel.mean()))


class Stillness:
    """Whether an echo is fixed, as a rock or a breakwater is. Anything afloat sways.

    The tracker's flag takes some seconds to rise, and a breaking wave can lower it.
    """

    def __init__(self) -> None:
        self._reports = 0
        self._still_share = 0.0
        self.is_fixed = False

    def add(self, report: TrackReport, stream: Stream) -> None:
        limit_hz = max(2 * STILL_MPS / (stream.wavelength_m or DEFAULT_WAVELENGTH_M), STILL_HZ)
        is_still = report.stationary or abs(report.doppler_hz) <= limit_hz
        self._reports = min(self._reports + 1, REMEMBERED_REPORTS)
        self._still_share += (is_still - self._still_share) / self._reports
        is_steady = report.stationary or self._still_share > FIXED_SHARE
        self.is_fixed = is_steady and not _is_under_way(report)
