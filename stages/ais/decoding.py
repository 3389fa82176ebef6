"""AIS sentences in, and the positions and particulars in them out. ITU-R M.1371 defines them."""

import re
from typing import Any, NamedTuple

from pyais.exceptions import AISBaseException
from pyais.messages import AISSentence

from ..records.vessels import StationKind
from .lines import Heard, is_intact

KNOT_MPS = 1852 / 3600
# The parts of one message are sent together. A part that has waited this long has lost the rest.
PARTS_WAIT_S = 10.0
_WELL_FORMED = re.compile(r"[!$]\w\wVD[MO],[1-9],[1-9],\d?,\w?,[0-W`-w]+,[0-5]\*\w\w")
# The messages that are used, each with the bits that reach its last field of interest.
_LEAST_BITS = {1: 143, 2: 143, 3: 143, 5: 270, 18: 139, 19: 301, 21: 270, 24: 160}
_HIGHEST_TYPE = 28
# What a field holds when its value is not available.
_NO_LATITUDE, _NO_LONGITUDE, _NO_SPEED_KN = 91.0, 181.0, 102.3
_TYPES = {
    30: "fishing",
    31: "tug",
    32: "tug",
    33: "dredger",
    34: "diving",
    35: "military",
    36: "sailing",
    37: "pleasure",
    50: "pilot",
    51: "rescue",
    52: "tug",
    53: "port_tender",
    54: "anti_pollution",
    55: "law_enforcement",
    58: "medical",
}
_TYPES_BY_TENS = {2: "wing_in_ground", 4: "high_speed", 6: "passenger", 7: "cargo", 8: "tanker"}


class Position(NamedTuple):
    """`second` is that of the UTC minute in which the fix was made. None is not available."""

    latitude_deg: float
    longitude_deg: float
    speed_mps: float | None
    course_deg: float | None
    heading_deg: float | None
    second: int | None
    station: StationKind


class Hull(NamedTuple):
    """Metres from the position's antenna to each end and side."""

    bow_m: float
    stern_m: float
    port_m: float
    starboard_m: float

    @property
    def length_m(self) -> float:
        return self.bow_m + self.stern_m

    @property
    def beam_m(self) -> float:
        return self.port_m + self.starboard_m


class Particulars(NamedTuple):
    """A vessel's static data, as far as it is known."""

    name: str | None = None
    vessel_type: str | None = None
    hull: Hull | None = None

    def updated(self, news: "Particulars") -> "Particulars":
        return Particulars(
            news.name or self.name, news.vessel_type or self.vessel_type, news.hull or self.hull
        )


class Report(NamedTuple):
    """One message. It is `own` if the receiver's own ship sent it."""

    mmsi: int
    own: bool
    position: Position | None = None
    particulars: Particulars | None = None


def vessel_type_of(code: int) -> str | None:
    """One word for a ship type's code, whatever cargo it tells of."""
    if not 20 <= code <= 99:
        return None
    return _TYPES.get(code) or _TYPES_BY_TENS.get(code // 10, "other")


class Decoder:
    """Joins the parts of messages. It counts the `sentences`, and the `bad` ones among them."""

    def __init__(self) -> None:
        self.sentences = 0
        self.bad = 0
        self._parts: dict[tuple[str, int | None, int], tuple[float, list[AISSentence]]] = {}

    def decode(self, heard: Heard) -> Report | None:
        """None unless the sentence completes a good message."""
        self.sentences += 1
        self.give_up_parts(heard.due_s - PARTS_WAIT_S)
        if not (_WELL_FORMED.fullmatch(heard.sentence) and is_intact(heard.sentence)):
            self.bad += 1
            return None
        parts = []
        try:
            parts = self._join(AISSentence(heard.sentence.encode()), heard.due_s)
            return _report_in(AISSentence.assemble_from_iterable(parts)) if parts else None
        except (AISBaseException, ValueError):
            self.bad += len(parts) or 1
            return None

    def give_up_parts(self, before_s: float) -> None:
        for key in [key for key, (since_s, _) in self._parts.items() if since_s < before_s]:
            self.bad += len(self._parts.pop(key)[1])

    def _join(self, part: AISSentence, now_s: float) -> list[AISSentence]:
        """All the parts of its message, once it is the last to come."""
        if part.frag_cnt == 1:
            return [part]
        key = part.talker_id + part.type + part.channel, part.seq_id, part.frag_cnt
        since_s, parts = self._parts.pop(key, (now_s, []))
        if part.frag_num == 1:
            self.bad += len(parts)
            since_s, parts = now_s, []
        if part.frag_num != len(parts) + 1:
            self.bad += len(parts) + 1
            return []
        parts.append(part)
        if len(parts) == part.frag_cnt:
            return parts
        self._parts[key] = since_s, parts
        return []


def _report_in(sentence: AISSentence) -> Report:
    kind, own = sentence.ais_id, sentence.type == "VDO"
    if not 1 <= kind <= _HIGHEST_TYPE or len(sentence.bv) < _LEAST_BITS.get(kind, 38):
        raise ValueError("it is of no known type, or too short for its own")
    if kind not in _LEAST_BITS:
        return Report(0, own)
    message: Any = sentence.decode()
    if kind == 21:
        name = _text(message.full_name)
        particulars = Particulars(name, "aid_to_navigation", _hull_of(message))
        return Report(message.mmsi, own, _aid_position(message), particulars)
    position = None if kind in (5, 24) else _position_of(message, own)
    particulars = _particulars_of(message) if kind in (5, 19, 24) else None
    return Report(message.mmsi, own, position, particulars)


def _is_placed(message: Any) -> bool:
    if message.lat == _NO_LATITUDE or message.lon == _NO_LONGITUDE:
        return False
    if abs(message.lat) > 90 or abs(message.lon) > 180:
        raise ValueError("its position is not on the Earth")
    return True


def _position_of(message: Any, own: bool) -> Position | None:
    if not _is_placed(message):
        return None
    station = "class_a" if message.msg_type <= 3 else "class_b"
    return Position(
        latitude_deg=message.lat,
        longitude_deg=message.lon,
        speed_mps=message.speed * KNOT_MPS if message.speed < _NO_SPEED_KN else None,
        course_deg=message.course if message.course < 360 else None,
        heading_deg=float(message.heading) if message.heading < 360 else None,
        second=message.second if message.second < 60 else None,
        station="own" if own else station,
    )


def _aid_position(message: Any) -> Position | None:
    if not _is_placed(message):
        return None
    station = "virtual" if message.virtual_aid else "aid"
    return Position(message.lat, message.lon, 0.0, None, None, None, station)


def _particulars_of(message: Any) -> Particulars:
    """Class B sends its name in one message and the rest in another."""
    return Particulars(
        name=_text(getattr(message, "shipname", None)),
        vessel_type=vessel_type_of(int(getattr(message, "ship_type", None) or 0)),
        hull=_hull_of(message),
    )


def _hull_of(message: Any) -> Hull | None:
    names = ("to_bow", "to_stern", "to_port", "to_starboard")
    hull = Hull(*(float(getattr(message, name, None) or 0) for name in names))
    if hull.bow_m == hull.port_m == 0:  # the size is known, but not where the antenna is
        hull = Hull(hull.length_m / 2, hull.length_m / 2, hull.beam_m / 2, hull.beam_m / 2)
    return hull if hull.length_m else None


def _text(field: str | None) -> str | None:
    """Six-bit text ends at its first @."""
    return (field or "").partition("@")[0].strip() or None
