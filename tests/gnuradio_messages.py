"""Messages as GNU Radio's ZMQ sinks send them with Pass Tags on."""

import struct


def tag(item, key, value):
    """Its source is False."""
    return struct.pack("<Q", item) + struct.pack(">BH", 2, len(key)) + key + value + b"\1"


def rx_time(item, whole_s, fraction_s):
    return tag(item, b"rx_time", struct.pack(">BIBQBd", 12, 2, 11, whole_s, 4, fraction_s))


def rx_rate(item, rate_hz):
    return tag(item, b"rx_rate", struct.pack(">Bd", 4, rate_hz))


def tagged(offset, payload, tags=()):
    tags = [tag(offset, b"other", b"\6"), *tags]
    return struct.pack("<HBQQ", 0x5FF0, 1, offset, len(tags)) + b"".join(tags) + payload
