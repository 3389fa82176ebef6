"""Tracks as ASTERIX category 062, edition 1.19."""

import math
from datetime import datetime
from importlib import import_module
from typing import Any

from ...records.results import TrackReport
from ...records.stream import Stream
from .geography import place_of

TICKS_PER_S, DAY_S = 128, 86_400


def category() -> Any:
    """libasterix takes a second to import."""
    return import_module("asterix.generated").Cat_062_1_19


def time_of_day_s(utc: str) -> float:
    """In whole ticks. The last moments of a day round up to the start of the next."""
    moment = datetime.fromisoformat(utc)
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return round((moment - midnight).total_seconds() * TICKS_PER_S) / TICKS_PER_S % DAY_S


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
        assert track.utc is not None and track.speed_mps is not None
        place = place_of(track, stream)
        away, opening = math.radians(place.away_deg), -track.speed_mps
        record = {
            "010": self._source,
            "070": (time_of_day_s(track.utc), "s"),
            "105": ((place.latitude, "°"), (place.longitude, "°")),
            "185": ((opening * math.sin(away), "m/s"), (opening * math.cos(away), "m/s")),
            "040": track.track % 65536,
            # One sensor, confirmed; then whether this is the track's last message, or its first.
            "080": ((1, 0, 0, 0, 0, None), (0, int(last), int(first), 0, 0, 0, 0, None)),
        }
        return [
            self._category.create([self._category.cv_record.create(record)]).unparse().to_bytes()
        ]
