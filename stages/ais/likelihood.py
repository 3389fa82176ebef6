"""How well a track's past agrees with a vessel's.

Each sighting of the track is set against the vessel's fix that is nearest in time, carried to that
time by dead reckoning. With residuals r and variances v in range, bearing and radial speed,

    llr = sum over the three of  log(span / sqrt(2 pi v)) - r^2 / (2 v)

where an unrelated track would lie anywhere within the spans. A pair's score is a fading mean of
these, and not their sum: the errors of a hull's middle or of a fix last from one to the next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .decoding import Hull
from .traffic import FIXES, Fix

Array = NDArray[np.float64]

SIGHTINGS = 20
FADE_S = 45.0
# A short or stale past counts for less, as if it had this many more sightings that told nothing.
DOUBT = 0.5
# No one sighting counts for less than this, so that a turn or a wrong alias is outlived.
LEAST_LLR = -8.0
RANGE_SPAN_M, BEARING_SPAN_DEG, CROSS_SPAN_M, SPEED_SPAN_MPS = 1000.0, 10.0, 500.0, 10.0
FIX_SD_M = 6.0
# The errors of a vessel's own velocity, and of a track's radial speed, which the waves sway.
VELOCITY_SD_MPS, RADIAL_SD_MPS = 0.15, 0.6
# A vessel may turn at this rate, until it is going at this share of its speed some other way.
TURN_RAD_PER_S, MOST_TURNED = 0.01, 0.7
# The echo's middle lies about the hull's by this share of its length and beam.
HULL_SD_SHARE = 0.2
# Pairs further apart than this, and than their movements explain, are not scored.
GATE_M, GATE_DEG = 600.0, 6.0


class Sighting(NamedTuple):
    """Where a track was, just after a plot. `closing_mps` is positive towards the radar."""

    unix_s: float
    range_m: float
    bearing_deg: float
    closing_mps: float
    range_sd_m: float
    bearing_sd_deg: float


class Shape(NamedTuple):
    """How far a hull's middle is ahead and to starboard of its antenna, and its size."""

    ahead_m: float
    starboard_m: float
    length_m: float
    beam_m: float

    @classmethod
    def of(cls, hull: Hull | None, may_be_ship: bool) -> "Shape":
        """Until its static data comes, a ship may be long, with its antenna at either end."""
        if hull is None:
            return cls(0.0, 0.0, 250.0, 40.0) if may_be_ship else cls(0.0, 0.0, 20.0, 6.0)
        ahead_m, starboard_m = (hull.bow_m - hull.stern_m) / 2, (hull.starboard_m - hull.port_m) / 2
        return cls(ahead_m, starboard_m, hull.length_m, hull.beam_m)


class Offset(NamedTuple):
    """What the radar reads beyond AIS, with the variance of each."""

    range_m: float
    bearing_deg: float
    range_variance: float
    bearing_variance: float


class Agreement(NamedTuple):
    """For each pair of a row in `tracks` and one in `vessels`.

    `offsets` is (pairs, 4), as in `Offset`, with the bias left in. A track is `on_hull` if it lies
    within the vessel's outline.
    """

    tracks: NDArray[np.intp]
    vessels: NDArray[np.intp]
    score: Array
    offsets: Array
    on_hull: NDArray[np.bool_]


class _Expected(NamedTuple):
    """Where the radar would see a vessel. Each is (pairs, sightings)."""

    range_m: Array
    bearing_deg: Array
    closing_mps: Array
    range_variance: Array
    cross_variance: Array
    speed_variance: Array
    half_depth_m: Array
    half_width_m: Array


def agreement(
    pasts: Sequence[Sequence[Sighting]],
    fixes: Sequence[Sequence[Fix]],
    shapes: Sequence[Shape],
    bias: Offset,
    now_s: float,
) -> Agreement:
    """Score each track in `pasts` against each vessel near it."""
    latest_sightings = np.array([past[-1] for past in pasts])
    tracks, vessels = _near(latest_sightings, np.array([each[-1] for each in fixes]))
    if not len(tracks):
        return Agreement(tracks, vessels, np.empty(0), np.empty((0, 4)), np.empty(0, bool))
    seen = _padded(pasts, tracks, SIGHTINGS)
    unix_s, range_m, bearing_deg, closing_mps, range_sd_m, bearing_sd_deg = seen.transpose(2, 0, 1)
    counts = np.array([len(past) for past in pasts])[tracks, None]
    weight = np.exp(np.minimum(unix_s - now_s, 0) / FADE_S) * (np.arange(SIGHTINGS) < counts)
    expected = _expected(_padded(fixes, vessels, FIXES), np.array(shapes)[vessels], unix_s)

    degrees_per_m = np.degrees(1 / np.maximum(expected.range_m, 1.0))
    range_error = range_m - expected.range_m
    bearing_error = (bearing_deg - expected.bearing_deg + 180) % 360 - 180
    range_variance = range_sd_m**2 + expected.range_variance
    bearing_variance = bearing_sd_deg**2 + expected.cross_variance * degrees_per_m**2
    bearing_span = np.maximum(BEARING_SPAN_DEG, CROSS_SPAN_M * degrees_per_m)
    range_left, bearing_left = range_error - bias.range_m, bearing_error - bias.bearing_deg
    llr = (
        _llr(range_left, range_variance + bias.range_variance, RANGE_SPAN_M)
        + _llr(bearing_left, bearing_variance + bias.bearing_variance, bearing_span)
        + _llr(closing_mps - expected.closing_mps, expected.speed_variance, SPEED_SPAN_MPS)
    )
    total = weight.sum(1)
    score = (weight * np.maximum(llr, LEAST_LLR)).sum(1) / (total + DOUBT)

    def mean(values: Array) -> Array:
        return (weight * values).sum(1) / np.maximum(total, 1e-300)

    errors = range_error, bearing_error, range_variance, bearing_variance
    within_depth = np.abs(mean(range_left)) < mean(expected.half_depth_m)
    within_width = np.abs(mean(bearing_left)) < mean(
        expected.half_width_m * degrees_per_m + bearing_sd_deg
    )
    offsets = np.stack([mean(each) for each in errors], 1)
    return Agreement(tracks, vessels, score, offsets, within_depth & within_width)


def _llr(error: Array, variance: Array, span: Array | float) -> Array:
    return np.log(span / np.sqrt(2 * np.pi * variance)) - error**2 / (2 * variance)


def _padded(
    lists: Sequence[Sequence[tuple[float, ...]]], rows: NDArray[np.intp], length: int
) -> Array:
    """(rows, length, fields). A list that is too short repeats its last entry."""
    used, places = np.unique(rows, return_inverse=True)
    table = np.empty((len(used), length, len(lists[0][0])))
    for place, row in enumerate(used):
        entries = lists[row]
        table[place, : len(entries)] = entries
        table[place, len(entries) :] = entries[-1]
    return table[places]


def _near(sightings: Array, fixes: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of each pair that is worth scoring, from each one's latest."""
    seen_s, range_m, bearing_deg, _, _, bearing_sd_deg = sightings.T[..., None]
    fixed_s, east_m, north_m, east_mps, north_mps, _, _, speed_sd_mps = fixes.T
    moved_m = np.abs(seen_s - fixed_s) * (np.hypot(east_mps, north_mps) + speed_sd_mps)
    gate_m = GATE_M + moved_m
    vessel_range_m = np.hypot(east_m, north_m)
    apart_deg = np.abs((bearing_deg - np.degrees(np.arctan2(east_m, north_m)) + 180) % 360 - 180)
    beyond_m = np.radians(apart_deg - GATE_DEG - 3 * bearing_sd_deg) * range_m
    tracks, vessels = np.nonzero((np.abs(range_m - vessel_range_m) < gate_m) & (beyond_m < gate_m))
    return tracks, vessels


def _expected(fixes: Array, shapes: Array, unix_s: Array) -> _Expected:
    """`fixes` is (pairs, FIXES, fields), `shapes` (pairs, fields), `unix_s` (pairs, sightings)."""
    nearest = np.abs(unix_s[:, :, None] - fixes[:, None, :, 0]).argmin(2)
    chosen = np.take_along_axis(fixes, nearest[:, :, None], 1).transpose(2, 0, 1)
    fixed_s, east_m, north_m, east_mps, north_mps, heading_rad, time_sd_s, speed_sd_mps = chosen
    ahead_m, starboard_m, length_m, beam_m = shapes.T[..., None]

    # With no heading, the hull may lie any way round its antenna.
    headed = ~np.isnan(heading_rad)
    heading_rad = np.nan_to_num(heading_rad)
    swing_variance = np.where(headed, 0, (ahead_m**2 + (HULL_SD_SHARE * length_m) ** 2) / 2)
    sine, cosine = np.sin(heading_rad) * headed, np.cos(heading_rad) * headed
    since_s = unix_s - fixed_s
    east_m = east_m + east_mps * since_s + ahead_m * sine + starboard_m * cosine
    north_m = north_m + north_mps * since_s + ahead_m * cosine - starboard_m * sine
    bearing_rad = np.arctan2(east_m, north_m)

    speed_mps = np.hypot(east_mps, north_mps)
    turned_mps = speed_mps * np.minimum(TURN_RAD_PER_S * np.abs(since_s), MOST_TURNED)
    velocity_variance = VELOCITY_SD_MPS**2 + speed_sd_mps**2
    reckoning_variance = (
        FIX_SD_M**2
        + (speed_mps * time_sd_s) ** 2
        + (velocity_variance + (turned_mps / 2) ** 2) * since_s**2
        + swing_variance
    )
    along = np.abs(np.cos(heading_rad - bearing_rad)) * headed
    across = np.abs(np.sin(heading_rad - bearing_rad)) * headed
    depth_m, width_m = length_m * along + beam_m * across, length_m * across + beam_m * along
    return _Expected(
        range_m=np.hypot(east_m, north_m),
        bearing_deg=np.degrees(bearing_rad),
        closing_mps=-(east_mps * np.sin(bearing_rad) + north_mps * np.cos(bearing_rad)),
        range_variance=reckoning_variance + (HULL_SD_SHARE * depth_m) ** 2,
        cross_variance=reckoning_variance + (HULL_SD_SHARE * width_m) ** 2,
        speed_variance=RADIAL_SD_MPS**2 + velocity_variance + turned_mps**2,
        half_depth_m=depth_m / 2,
        half_width_m=width_m / 2,
    )
