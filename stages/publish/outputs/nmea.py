"""Tracks as NMEA 0183 sentences: TTM (range and true bearing) and TLL (latitude and longitude)."""

from collections import deque
from collections.abc import Sequence

from ...ais.lines import checksum
from ...records.results import TrackReport
from ...records.stream import Stream
from ..settings import OutputSettings
from .geography import course_and_speed, place_of

MILE_M = 1852.0
TALKER = "RA"
TARGET_NUMBERS = range(100)
MAX_CHARACTERS = 82
# In a field, each of these is sent as ^ and its code in hexadecimal.
RESERVED = "$*,!\\^~"


def _sentence(kind: str, *fields: str) -> bytes:
    body = ",".join([TALKER + kind, *fields])
    return f"${body}*{checksum(body):02X}\r\n".encode()


def _named(kind: str, before: Sequence[str], name: str, after: Sequence[str]) -> bytes:
    """With as much of the name as the sentence has room for."""
    room, field = MAX_CHARACTERS - len(_sentence(kind, *before, "", *after)), ""
    for character in name:
        is_plain = " " <= character <= "}" and character not in RESERVED
        escaped = character if is_plain else f"^{ord(character) % 256:02X}"
        if len(field) + len(escaped) > room:
            break
        field += escaped
    return _sentence(kind, *before, field, *after)


def _name_of(track: TrackReport) -> str:
    if track.mmsi is not None:
        return track.name or f"{track.mmsi:09d}"
    return f"S{track.track} NO AIS" if track.ais == "unmatched" else f"S{track.track}"


def _angle(degrees: float, width: int, signs: str) -> tuple[str, str]:
    whole, rest = divmod(round(abs(degrees) * 600_000), 600_000)
    return f"{whole:0{width}d}{rest / 10_000:07.4f}", signs[degrees < 0]


def _direction(degrees: float) -> str:
    return f"{round(degrees, 1) % 360:.1f}"


class NmeaEncoder:
    """Target numbers have two digits, so a track waits while all hundred are in use."""

    def __init__(self, settings: OutputSettings) -> None:
        self._settings = settings
        self._numbers: dict[int, int] = {}
        self._free = deque([*TARGET_NUMBERS[1:], 0])

    def __call__(self, track: TrackReport, stream: Stream) -> list[bytes]:
        if track.track not in self._numbers:
            if track.state != "confirmed" or not self._free:
                return []
            self._numbers[track.track] = self._free.popleft()
        number, ended = f"{self._numbers[track.track]:02d}", track.state == "ended"
        if ended:
            self._free.append(self._numbers.pop(track.track))
        name = _name_of(track)
        status = "L" if ended else "T"
        utc = track.utc[11:22].replace(":", "") if track.utc else ""
        wanted = self._settings.sentences_for(stream)
        sentences = []
        if "TTM" in wanted:
            assert track.range_m is not None and track.bearing_deg is not None
            where = f"{track.range_m / MILE_M:.3f}", _direction(track.bearing_deg), "T"
            course_deg, speed_mps = course_and_speed(track)
            motion = f"{speed_mps * 3600 / MILE_M:.1f}", _direction(course_deg), "T"
            # The closest approach is left empty: it matters to a ship, and not to a fixed site.
            before = number, *where, *motion, "", "", "N"
            sentences.append(_named("TTM", before, name, (status, "", utc, "A")))
        if "TLL" in wanted:
            place = place_of(track, stream)
            where = *_angle(place.latitude_deg, 2, "NS"), *_angle(place.longitude_deg, 3, "EW")
            sentences.append(_named("TLL", (number, *where), name, (utc, status, "")))
        return sentences
