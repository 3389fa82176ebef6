"""Tracks as ASTERIX category 062, edition 1.19."""

import math
import re
from datetime import datetime
from importlib import import_module
from typing import Any

from ...records.results import TrackReport
from ...records.stream import Stream
from .geography import course_and_speed, place_of, position_error, velocity_error

TICKS_PER_S, DAY_S = 128, 86_400
# The largest accuracies that item 500 can hold. Each stands for that much or more.
MOST_POSITION_M, MOST_COVARIANCE_M, MOST_VELOCITY_MPS = 32_767.5, 16_383.5, 63.75


def category() -> Any:
    """libasterix takes a second to import."""
    return import_module("asterix.generated").Cat_062_1_19


def time_of_day_s(utc: str) -> float:
    """In whole ticks. The last moments of a day round up to the start of the next."""
    moment = datetime.fromisoformat(utc)
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return round((moment - midnight).total_seconds() * TICKS_PER_S) / TICKS_PER_S % DAY_S


def _deviations(variances: list[float], most: float, unit: str) -> tuple[tuple[float, str], ...]:
    return tuple((min(math.sqrt(variance), most), unit) for variance in variances)


def _accuracies(track: TrackReport) -> dict[str, object]:
    """The parts of item 500. The covariance is sent as its signed square root."""
    parts: dict[str, object] = {}
    if position := position_error(track):
        *variances, covariance = position.covariance()
        parts["APC"] = _deviations(variances, MOST_POSITION_M, "m")
        root_m = min(math.sqrt(abs(covariance)), MOST_COVARIANCE_M)
        parts["COV"] = math.copysign(root_m, covariance), "m"
    if velocity := velocity_error(track):
        *variances, _ = velocity.covariance()
        parts["ATV"] = _deviations(variances, MOST_VELOCITY_MPS, "m/s")
    return parts


def _identification(track: TrackReport) -> str:
    """Item 245 holds eight letters, digits and spaces, so an MMSI does not fit."""
    return " ".join(re.findall("[A-Z0-9]+", track.name or ""))[:8]


class Cat062Encoder:
    def __init__(self, sac_sic: tuple[int, int]) -> None:
        self._source = sac_sic
        self._category = category()
        self._begun: set[int] = set()

    def __call__(self, track: TrackReport, stream: Stream) -> list[bytes]:
        """One data block of one record, from a track's confirmation to its end."""
        first, last = track.track not in self._begun, track.state == "ended"
        if first and track.state != "confirmed":
            return []
        (self._begun.discard if last else self._begun.add)(track.track)
        assert track.utc is not None and track.bearing_deg is not None
        place = place_of(track, stream)
        course_deg, speed_mps = course_and_speed(track)
        # North at the target is not quite north at the radar.
        course = math.radians(course_deg + place.away_deg - track.bearing_deg)
        record: dict[str, object] = {
            "010": self._source,
            "070": (time_of_day_s(track.utc), "s"),
            "105": ((place.latitude_deg, "°"), (place.longitude_deg, "°")),
            "185": ((speed_mps * math.sin(course), "m/s"), (speed_mps * math.cos(course), "m/s")),
            "040": track.track % 65536,
            # One sensor, confirmed; then whether this is the track's last message, or its first.
            "080": ((1, 0, 0, 0, 0, None), (0, int(last), int(first), 0, 0, 0, 0, None)),
        }
        if identification := _identification(track):
            record["245"] = 0, 0, identification
        if accuracies := _accuracies(track):
            record["500"] = accuracies
        return [
            self._category.create([self._category.cv_record.create(record)]).unparse().to_bytes()
        ]
