"""The header that GNU Radio's ZMQ sinks put before their samples when Pass Tags is on."""

import struct
from typing import NamedTuple

TAG_HEADER = struct.Struct("<HBQQ")
TAG_MAGIC = struct.pack("<HB", 0x5FF0, 1)

# GNU Radio's serialised PMTs, by type byte: those of a fixed size, and its uniform vectors' items.
_FIXED_BYTES = {0: 0, 1: 0, 3: 4, 4: 8, 5: 16, 6: 0, 11: 8, 13: 8}
_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)
_SYMBOL, _PAIR, _VECTOR, _DICT, _UNIFORM, _TUPLE = 2, 7, 8, 9, 10, 12
_NUMBERS = {3: ">i", 4: ">d", 11: ">Q", 13: ">q"}
_RX_TIME, _RX_RATE = b"\2\0\7rx_time", b"\2\0\7rx_rate"
_TUPLE_OF_TWO = b"\x0c\0\0\0\2"


class RadioTime(NamedTuple):
    """In two parts, since one double cannot tell one sample from the next in Unix time."""

    whole_s: int
    fraction_s: float

    def since_s(self, earlier: "RadioTime") -> float:
        return (self.whole_s - earlier.whole_s) + (self.fraction_s - earlier.fraction_s)


class Tagged(NamedTuple):
    """One message. `offset` and the keys of `times` count items since the flowgraph started."""

    offset: int
    samples: memoryview
    times: dict[int, RadioTime]
    rate_hz: float | None


def _after_pmt(data: memoryview, at: int) -> int:
    count = 1
    while count:
        kind = data[at]
        at += 1
        count -= 1
        if kind == _SYMBOL:
            at += 2 + struct.unpack_from(">H", data, at)[0]
        elif kind in (_PAIR, _DICT):
            count += 2
        elif kind in (_VECTOR, _TUPLE):
            count += struct.unpack_from(">I", data, at)[0]
            at += 4
        elif kind == _UNIFORM:
            item, length, padding = struct.unpack_from(">BIB", data, at)
            at += 6 + padding + length * _ITEM_BYTES[item & 0x7F]
        else:
            at += _FIXED_BYTES[kind]
    return at


def _number(pmt: memoryview) -> float | None:
    if pmt[0] not in _NUMBERS:
        return None
    [value] = struct.unpack_from(_NUMBERS[pmt[0]], pmt, 1)
    return value if 0 <= value < 1e12 else None


def _radio_time(pmt: memoryview) -> RadioTime | None:
    """UHD writes whole and fractional seconds as a tuple; some other blocks write a pair."""
    if pmt[:5] == _TUPLE_OF_TWO:
        parts = pmt[5:]
    elif pmt[0] == _PAIR:
        parts = pmt[1:]
    else:
        return None
    whole_s = _number(parts)
    fraction_s = _number(parts[_after_pmt(parts, 0) :])
    if whole_s is None or fraction_s is None:
        return None
    return RadioTime(int(whole_s), whole_s % 1 + fraction_s)


def split_tags(data: memoryview) -> Tagged | None:
    """None unless it is a whole tagged message."""
    if data[:3] != TAG_MAGIC:
        return None
    times: dict[int, RadioTime] = {}
    rate_hz = None
    try:
        _, _, offset, count = TAG_HEADER.unpack_from(data)
        at = TAG_HEADER.size
        for _ in range(count):  # each tag is an offset, then PMTs for its key, value and source
            [item] = struct.unpack_from("<Q", data, at)
            value_at = _after_pmt(data, at + 8)
            source_at = _after_pmt(data, value_at)
            key, value = data[at + 8 : value_at], data[value_at:source_at]
            if key == _RX_TIME and (time := _radio_time(value)):
                times[item] = time
            elif key == _RX_RATE:
                rate_hz = _number(value)
            at = _after_pmt(data, source_at)
    except (struct.error, LookupError):
        return None
    return Tagged(offset, data[at:], times, rate_hz) if at <= len(data) else None
