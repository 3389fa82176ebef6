"""The times that loggers write beside NMEA sentences, as Unix seconds."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

DAY_S = 86_400
# Hours ahead of UTC. Names that several zones share, such as CST and IST, are left out.
_ZONES = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The rest of a month's name may follow, but not that of a word such as "marina".
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|o?ber)?(?![a-z])\.?"
_NAMED_DAYS = (
    re.compile(rf"(?<![\w:.])(?P<day>\d\d?)[-/. ]*{_MONTH}", re.IGNORECASE),
    re.compile(rf"\b{_MONTH}[-/ ]+(?P<day>\d\d?)(?![\d:])", re.IGNORECASE),
)
_TIME = r"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d(?:[.,]\d{1,9}(?!\d))?)"
_ZONE = rf"(?P<zone>{'|'.join(_ZONES)})(?![a-zA-Z])"
_SUFFIX = rf" ?(?P<half>[AP]M)? ?(?:{_ZONE})?(?P<offset>[+-]\d\d(?::?\d\d)?(?!\d))?"
_DATE = r"(?P<first>\d{4}|\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<last>\d{4}|\d\d?)[T_ ,;\t\"]+"
_WRITTEN = re.compile(rf"(?<![\d.])(?:{_DATE})?{_TIME}{_SUFFIX}", re.IGNORECASE)
_COMPACT = re.compile(
    r"(?<![\w.])(?P<first>(?:19|20)\d\d)(?P<middle>[01]\d)(?P<last>[0-3]\d)[T_ -]?"
    rf"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d(?:\.\d+)?)(?!\d){_SUFFIX}"
)
# Seconds from 2001 on, or the same in thousandths, millionths or billionths.
_UNIX = re.compile(r"(?<![\w.])([1-3]\d{9})(?:[.,](\d{1,9})|((?:\d{3}){0,3}))(?![\w.])")


class Stamp(NamedTuple):
    """One with no zone is read as UTC, and is `zoneless`."""

    unix_s: float
    zoneless: bool = False


def stamp_in(text: str, near_s: float) -> Stamp | None:
    """A time with no date, or a date such as 04/05/2014, is read as the one nearest to `near_s`."""
    if match := _WRITTEN.search(text) or _COMPACT.search(text):
        return _written(match, near_s)
    if match := _UNIX.search(text):
        return Stamp(float(f"{match[1]}.{match[2] or match[3] or 0}"))
    return None


def time_told_by(fields: list[str]) -> float | None:
    """The time in an RMC, a ZDA or a Gatehouse sentence, split at its commas."""
    with suppress(ValueError, IndexError, OverflowError):
        if fields[0].endswith("RMC") and fields[2] == "A":
            day = datetime.strptime(fields[9], "%d%m%y").replace(tzinfo=UTC)
            return day.timestamp() + _since_midnight_s(fields[1])
        if fields[0].endswith("ZDA"):
            day = datetime(int(fields[4]), int(fields[3]), int(fields[2]), tzinfo=UTC)
            return day.timestamp() + _since_midnight_s(fields[1])
        if fields[0] == "$PGHP":
            year, month, date, hour, minute, second, milliseconds = map(int, fields[2:9])
            moment = datetime(year, month, date, hour, minute, second, tzinfo=UTC)
            return moment.timestamp() + milliseconds / 1000
    return None


def utc_text(unix_s: float) -> str:
    moment = datetime.fromtimestamp(unix_s, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _since_midnight_s(hhmmss: str) -> float:
    if not re.fullmatch(r"\d{6}(\.\d*)?", hhmmss):
        raise ValueError(hhmmss)
    return 3600 * int(hhmmss[:2]) + 60 * int(hhmmss[2:4]) + float(hhmmss[4:])


def _written(match: re.Match[str], near_s: float) -> Stamp | None:
    hour = int(match["hour"])
    if half := match["half"]:
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    seconds = 3600 * hour + 60 * int(match["minute"]) + float(match["second"].replace(",", "."))
    if offset := match["offset"]:
        digits = offset[1:].replace(":", "")
        ahead_s = 3600 * int(digits[:2]) + 60 * int(digits[2:] or 0)
        seconds += -ahead_s if offset[0] == "+" else ahead_s
    elif zone := match["zone"]:
        seconds -= 3600 * _ZONES[zone.upper()]
    if match["first"] is None:
        nearest = DAY_S * round((near_s - seconds) / DAY_S)
        midnights = _named_midnights(match.string, near_s) or [nearest]
    else:
        midnights = _midnights(int(match["first"]), int(match["middle"]), int(match["last"]))
    if not midnights:
        return None
    midnight = min(midnights, key=lambda each: abs(each + seconds - near_s))
    return Stamp(midnight + seconds, zoneless=not (offset or match["zone"]))


def _named_midnights(text: str, near_s: float) -> list[float]:
    """A day such as "Apr 5" or "05-Apr-2014", in the years about `near_s`."""
    if not (match := _NAMED_DAYS[0].search(text) or _NAMED_DAYS[1].search(text)):
        return []
    month, day = _MONTHS.index(match["month"].lower()) + 1, int(match["day"])
    year = datetime.fromtimestamp(near_s, UTC).year
    return [each for step in (-1, 0, 1) for each in _midnights(year + step, month, day)]


def _midnights(first: int, middle: int, last: int) -> list[float]:
    """Each day that three numbers may stand for."""
    readings = [(first, middle, last), (last, middle, first), (last, first, middle)]
    if max(first, last) < 100:
        readings = [(2000 + year, month, day) for year, month, day in readings]
    midnights = []
    for year, month, day in readings:
        if 1970 < year < 2200:
            with suppress(ValueError):
                midnights.append(datetime(year, month, day, tzinfo=UTC).timestamp())
    return midnights
